//! The audit passes what is right and names what is wrong.

use crate::by_device;
use warpq::audit::Tagged;
use warpq::bytemuck::{Pod, bytes_of_mut};
use warpq::{Device, Error, Options, Result, ServiceOptions};
use warpq_tests::features::Lookup;
use warpq_workloads::stress::{Fault, Stress, Subject};

on_both! {
    faults_planted_in_a_service_fail_it,
    stress_passes_with_any_capacity_and_grid,
    each_planted_fault_is_named,
}

const SUBJECTS: [Subject; 5] = [
    Subject::Locked,
    Subject::Fifo,
    Subject::TryFifo,
    Subject::Sharded,
    Subject::Scheduler,
];

fn stress_passes_with_any_capacity_and_grid(device: &Device) -> Result<()> {
    for subject in SUBJECTS {
        let fit = Stress::default().run(device, subject)?.grid.blocks;
        for (capacity, blocks) in [
            (None, None),
            (Some(64), None),
            (Some(2), Some(2)),
            (None, Some(1)),
            (None, Some(10 * fit)),
        ] {
            let items = if capacity == Some(2) {
                10_000
            } else {
                by_device(device, 300_001, 50_001)
            };
            let stress = Stress {
                items,
                fault: None,
                options: Options {
                    capacity,
                    blocks,
                    ..Options::default()
                },
            };
            let audit = stress.run(device, subject)?.audit;
            assert!(
                audit.is_clean() && audit.consumed == items,
                "{subject:?}, capacity {capacity:?}, blocks {blocks:?}: {audit}"
            );
        }
    }
    Ok(())
}

fn each_planted_fault_is_named(device: &Device) -> Result<()> {
    for subject in SUBJECTS {
        for items in [1, 10_000] {
            for (place, fault) in [Fault::Drop, Fault::Duplicate, Fault::Corrupt]
                .into_iter()
                .enumerate()
            {
                let stress = Stress {
                    items,
                    fault: Some(fault),
                    options: Options::default(),
                };
                let audit = stress.run(device, subject)?.audit;
                let mut expected = [(0, vec![]), (0, vec![]), (0, vec![])];
                expected[place] = (1, vec![stress.victim()]);
                let found = [audit.lost, audit.duplicated, audit.corrupted]
                    .map(|faults| (faults.count, faults.ids));
                assert_eq!(found, expected, "{subject:?} with {fault:?}");
            }
        }
    }
    Ok(())
}

/// The lost, duplicated and corrupted items of an audit that failed.
#[track_caller]
pub fn faults<T: std::fmt::Debug>(result: Result<T>) -> [u64; 3] {
    let Err(Error::Audit(report)) = result else {
        panic!("{result:?}")
    };
    [
        report.lost.count,
        report.duplicated.count,
        report.corrupted.count,
    ]
}

pub fn damaged<T: Pod>(mut item: Tagged<T>) -> Tagged<T> {
    bytes_of_mut(&mut item)[size_of::<T>()] ^= 1;
    item
}

fn faults_planted_in_a_service_fail_it(device: &Device) -> Result<()> {
    type Plant = fn(Tagged<[u32; 3]>) -> Tagged<[u32; 3]>;
    let plants: [(Plant, [u64; 3]); 2] = [
        (damaged, [0, 0, 1]),
        (|request| Tagged::new(0, request.item()), [1, 1, 0]),
    ];
    let (table, options) = (
        device.buffer(&[1])?,
        ServiceOptions {
            audit: true,
            ..ServiceOptions::default()
        },
    );
    for (plant, expected) in plants {
        let result = device.serve(
            Lookup {
                table: table.view(),
            },
            &options,
            |service| {
                service.call([0; 3])?;
                service.submit_tampered([0; 3], plant)?.wait()
            },
        );
        assert_eq!(faults(result), expected);
    }
    Ok(())
}
