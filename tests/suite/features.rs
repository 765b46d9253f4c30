//! Atomics, lists, joins, maths and the memory-model experiments.

use crate::by_device;
use std::fmt::Debug;
use std::iter::Sum;
use warpq::bytemuck::bytes_of;
use warpq::view::Number;
use warpq::{Compiled, Task};
use warpq::{Device, Error, LaunchOptions, List, Result};
use warpq_tests::features::{Double, Fold, JoinUp, LookUpAndSort, Maths};
use warpq_workloads::litmus;

on_both! {
    atomics_of_u32: |device| atomics(device, |n| (n + 2000) as u32),
    atomics_of_i32: |device| atomics(device, |n| n),
    atomics_of_f32: |device| atomics(device, |n| n as f32 / 2.0),
    atomics_of_subnormal_f32: |device| atomics(device, |n| n as f32 * f32::from_bits(1)),
    atomics_of_u64: |device| atomics(device, |n| ((n + 2000) as u64) << 30),
    atomics_of_i64: |device| atomics(device, |n| i64::from(n) << 30),
    atomics_of_f64: |device| atomics(device, |n| f64::from(n) / 2.0),
    maths_agrees_with_std,
    lookups_and_sorts_are_right,
    a_full_list_is_an_error,
    reused_memory_is_zeroed,
    the_last_child_continues_the_parent,
    nothing_that_must_hold_is_violated,
}

fn atomics<T: Number + PartialOrd + Sum + Debug>(
    device: &Device,
    number: fn(i32) -> T,
) -> Result<()>
where
    for<'a> Fold<'a, T>: Compiled + Task<Item = T>,
{
    let mut items: Vec<T> = (-999..1500).step_by(2).map(number).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut items);
    let mut cells =
        device.buffer(&[T::zeroed(), number(7), number(-7), T::zeroed(), T::zeroed()])?;
    let mut winners = List::new(device, 1)?;
    device.run(
        Fold {
            cells: cells.atomics(),
            winners: winners.appender(),
        },
        &items,
    )?;
    let cells = cells.to_vec()?;
    assert_eq!(
        cells[..4],
        [
            items.iter().copied().sum(),
            number(-999),
            number(1499),
            winners.to_vec()?[0]
        ]
    );
    let bits: Vec<u8> = (0..size_of::<T>())
        .map(|byte| {
            items
                .iter()
                .fold(0, |bits, item| bits | bytes_of(item)[byte])
        })
        .collect();
    assert_eq!(bytes_of(&cells[4]), bits);
    Ok(())
}

fn run_maths(device: &Device, items: &[f64], room: usize, right: &[u8]) -> Result<List<[f64; 8]>> {
    let (mut results, left, right) = (
        List::new(device, room)?,
        device.buffer(b"warp")?,
        device.buffer(right)?,
    );
    device.run(
        Maths {
            results: results.appender(),
            left: left.view(),
            right: right.view(),
        },
        items,
    )?;
    Ok(results)
}

fn maths_agrees_with_std(device: &Device) -> Result<()> {
    let items: Vec<f64> = (-500..500)
        .map(|n| f64::from(n) * 1.000_000_1 / 7.0)
        .collect();
    for (right, is_equal) in [(b"warp", 1.0), (b"warq", 0.0)] {
        let results = run_maths(device, &items, items.len(), right)?.to_vec()?;
        assert_eq!(results.len(), items.len());
        for result @ [x, ..] in results {
            let roots = [x.abs().sqrt(), (x.abs() as f32).sqrt().into()];
            assert_eq!(
                result,
                [
                    x,
                    roots[0],
                    roots[1],
                    x.floor(),
                    x.ceil(),
                    x.trunc(),
                    x.mul_add(x, -1.0),
                    is_equal
                ]
            );
        }
    }
    Ok(())
}

fn lookups_and_sorts_are_right(device: &Device) -> Result<()> {
    let numbers = Vec::from_iter((0..512).map(warpq_kernels::mix));
    let table = device.buffer(&numbers)?;
    for byte in 0..=u8::MAX {
        let at = usize::from(byte);
        let mut window = numbers[at..][..32].to_vec();
        window.sort();
        let [first, second, median] =
            [numbers[256 + (at ^ 128)], numbers[256 + at], window[16]].map(u64::from);
        let found = device
            .run(
                LookUpAndSort {
                    table: table.view(),
                },
                &[byte],
            )?
            .output
            .0;
        assert_eq!(found, first * 1000 + second + median, "for {byte}");
    }
    Ok(())
}

fn a_full_list_is_an_error(device: &Device) -> Result<()> {
    let results = run_maths(device, &[1.0; 100], 30, b"")?;
    assert!(matches!(
        results.to_vec(),
        Err(Error::ListFull {
            capacity: 30,
            dropped: 70
        })
    ));
    assert_eq!(
        results
            .records()
            .map(|(records, dropped)| (records.len(), dropped))?,
        (30, 70)
    );
    Ok(())
}

fn the_last_child_continues_the_parent(device: &Device) -> Result<()> {
    let leaves: u32 = by_device(device, 1 << 22, 1 << 16);
    let mut sums = device.buffer(
        &(0..2 * leaves)
            .map(|node| u64::from(node.saturating_sub(leaves)))
            .collect::<Vec<_>>(),
    )?;
    let mut arrivals = device.zeros(leaves as usize)?;
    let mut seeds: Vec<_> = (leaves..2 * leaves).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut seeds);
    device.run(
        JoinUp {
            sums: sums.cells(),
            arrivals: arrivals.atomics(),
        },
        &seeds,
    )?;
    assert_eq!(sums.read(1, 1)?, [(0..u64::from(leaves)).sum::<u64>()]);
    Ok(())
}

fn nothing_that_must_hold_is_violated(device: &Device) -> Result<()> {
    let findings = litmus::run(device, 50, false, &LaunchOptions::default())?;
    assert_eq!(findings.len(), 15);
    for finding in findings {
        assert!(finding.trials > 0 && finding.violations == 0, "{finding:?}");
    }
    Ok(())
}

fn reused_memory_is_zeroed(device: &Device) -> Result<()> {
    for round in 0..6 {
        let (mut first, mut second) = (device.zeros::<u8>(128)?, device.zeros::<u8>(128)?);
        assert_eq!([first.to_vec()?, second.to_vec()?], [[0; 128]; 2]);
        first.fill_bytes(7)?;
        second.copy_from(&first)?;
        assert_eq!(second.to_vec()?, [7; 128]);
        drop((first, second));
        // A plain launch's state has this size too.
        device.launch(Double {
            word: device.zeros(1)?.atomics(),
            index: 0,
        })?;
        if round == 3 {
            device.trim_memory()?;
        }
    }
    Ok(())
}

/// Where an item is in local memory, the GPU copies it a byte at a time.
#[test]
fn large_items_stay_in_registers() {
    use warpq_tests::sizes::{Large, QueueSoak, SchedulerSoak};
    for ptx in [
        QueueSoak::<Large, warpq::queue::Fifo>::ptx(false),
        SchedulerSoak::<Large>::ptx(true),
    ] {
        assert!(!ptx.text.unwrap().contains(".local"), "{}", ptx.entry);
    }
}
