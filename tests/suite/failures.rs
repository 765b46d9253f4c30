//! Panics and bad arguments are errors, and leave the device usable.

use crate::{assert_usable, audited, is_panic_in, run_shapes, with_shapes};
use std::time::Duration;
use warpq::{Device, Error, LaunchOptions, Options, Result};
use warpq_tests::features::{Double, Laps};
use warpq_tests::shapes::{Shape, Shapes};
use warpq_tests::unruly::Unruly;

on_both! {
    a_panic_names_its_line,
    a_panic_frees_a_grid_barrier,
    a_panic_in_any_lane_ends_rounds,
    a_careless_pull_step_loses_nothing_silently,
    a_panic_in_a_sequence_of_launches_is_reported,
    a_grid_barrier_stops_all_blocks_together,
    a_grid_that_cannot_fit_is_refused,
    too_much_memory_is_an_error,
    another_devices_buffer_is_refused,
}

/// The line of the task's source that has `text`.
fn line_with(text: &str) -> u32 {
    include_str!("../src/shapes.rs")
        .lines()
        .position(|line| line.contains(text))
        .unwrap() as u32
        + 1
}

fn a_panic_names_its_line(device: &Device) -> Result<()> {
    let cases = [
        ((Shape::PANIC, 0), "a leaf panics"),
        ((Shape::PANIC, 20), "a leaf panics"),
        ((Shape::OUT_OF_BOUNDS, 1), "self.table["),
        ((Shape::SPAWN, 3), "(Shape::SPAWN, count)"),
    ];
    for ((seed, text), options) in cases
        .into_iter()
        .zip([Options::default(), audited()].into_iter().cycle())
    {
        // Alone; in every lane; and in one lane among others that never end.
        for seeds in [
            vec![seed],
            vec![seed; 64],
            [vec![(Shape::SPIN, 0); 100], vec![seed]].concat(),
        ] {
            with_shapes(device, &seeds, options.clone(), |mut run| {
                let error = run.resume().unwrap_err();
                let expected = crate::by_device(device, line_with(text), 0);
                assert!(is_panic_in(&error, "shapes.rs"), "{error}");
                assert!(
                    matches!(error, Error::Panic { line, .. } if line == expected),
                    "{error}"
                );
                assert!(matches!(run.resume(), Err(Error::Invalid(_))) && !run.is_finished());
                Ok(())
            })?;
        }
        assert_usable(device)?;
    }
    assert_eq!(
        run_shapes(
            device,
            &[(Shape::OUT_OF_BOUNDS, 0), (Shape::SPAWN, 2)],
            audited()
        )?
        .output
        .0,
        9
    );
    Ok(())
}

fn run_laps(
    device: &Device,
    panic_on: u32,
    options: &LaunchOptions,
) -> Result<(Result<()>, Vec<u32>)> {
    let mut laps = device.zeros(device.grid::<Laps<'_>>(options)?.blocks as usize)?;
    let result = device.launch_with(
        Laps {
            laps: laps.atomics(),
            panic_on,
        },
        options,
    );
    Ok((result, laps.to_vec()?))
}

fn a_panic_frees_a_grid_barrier(device: &Device) -> Result<()> {
    let (result, _) = run_laps(device, 5, &LaunchOptions::default())?;
    assert!(matches!(result, Err(Error::Panic { .. })), "{result:?}");
    assert_usable(device)
}

fn a_grid_barrier_stops_all_blocks_together(device: &Device) -> Result<()> {
    // A timeout can pass while other tests have the device, and then nothing is launched.
    for milliseconds in [200, 1000, 5000, 25_000] {
        let options = LaunchOptions {
            timeout: Some(Duration::from_millis(milliseconds)),
            ..LaunchOptions::default()
        };
        let (result, laps) = run_laps(device, 0, &options)?;
        assert!(matches!(result, Err(Error::Stopped { .. })), "{result:?}");
        assert!(laps.iter().all(|lap| *lap == laps[0]), "{laps:?}");
        if laps[0] > 0 {
            return Ok(());
        }
    }
    panic!("no lap was run")
}

fn a_grid_that_cannot_fit_is_refused(device: &Device) -> Result<()> {
    let fit = device.grid::<Laps<'_>>(&LaunchOptions::default())?.blocks;
    let error = run_laps(
        device,
        1,
        &LaunchOptions {
            blocks: Some(fit + 1),
            ..LaunchOptions::default()
        },
    )
    .unwrap_err();
    assert!(
        error.to_string().contains("must all run at once"),
        "{error}"
    );
    for blocks in [0, u32::MAX] {
        let result = run_shapes(
            device,
            &[(Shape::LEAF, 0)],
            Options {
                blocks: Some(blocks),
                ..Options::default()
            },
        );
        assert!(matches!(result, Err(Error::Invalid(_))));
    }
    Ok(())
}

fn too_much_memory_is_an_error(device: &Device) -> Result<()> {
    for len in [1 << 42, usize::MAX] {
        assert!(matches!(
            device.zeros::<u32>(len),
            Err(Error::OutOfMemory { .. })
        ));
    }
    let result = run_shapes(
        device,
        &[(Shape::LEAF, 0)],
        Options {
            capacity: Some(usize::MAX),
            ..Options::default()
        },
    );
    assert!(
        matches!(result, Err(Error::OutOfMemory { .. })),
        "{result:?}"
    );
    assert!(matches!(
        device.zeros::<u8>(4)?.read(3, 2),
        Err(Error::Invalid(_))
    ));
    assert_usable(device)
}

fn another_devices_buffer_is_refused(device: &Device) -> Result<()> {
    let other = Device::cpu();
    for (owner, user) in [(device, &other), (&other, device)] {
        let table = owner.buffer(&[1])?;
        assert!(matches!(
            user.run(
                Shapes {
                    table: table.view()
                },
                &[]
            ),
            Err(Error::WrongDevice(_))
        ));
    }
    let table = device.buffer(&[1_u32])?;
    let view = table.view();
    let read_on_the_host = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| view[0]));
    assert_eq!(read_on_the_host.is_err(), device.info().gpu.is_some());
    Ok(())
}

/// The leaves that ran.
fn run_unruly(device: &Device, panic_at: u32, kept: u32) -> Result<u32> {
    let mut leaves = device.zeros(1)?;
    let options = Options {
        blocks: Some(2),
        capacity: Some(1000),
        ..Options::default()
    };
    device.run_with(
        Unruly {
            leaves: leaves.atomics(),
            panic_at,
            kept,
        },
        &[Unruly::ROOT],
        &options,
    )?;
    Ok(leaves.to_vec()?[0])
}

/// On a GPU these are the first lanes of blocks, the first lanes of other warps, and other lanes.
fn a_panic_in_any_lane_ends_rounds(device: &Device) -> Result<()> {
    for panic_at in [0, 32, 64, 96, 5, 127] {
        let error = run_unruly(device, panic_at, 0).unwrap_err();
        assert!(is_panic_in(&error, "unruly.rs"), "{error}");
    }
    assert_eq!(run_unruly(device, Unruly::PANIC_STRIDE, 0)?, Unruly::FAN);
    assert_usable(device)
}

fn a_careless_pull_step_loses_nothing_silently(device: &Device) -> Result<()> {
    assert_eq!(
        run_unruly(device, Unruly::PANIC_STRIDE, Unruly::COUNTED)?,
        Unruly::COUNTED
    );
    let error = run_unruly(device, Unruly::PANIC_STRIDE, 100_000).unwrap_err();
    assert!(error.to_string().contains("spawned more"), "{error}");
    assert_usable(device)
}

fn a_panic_in_a_sequence_of_launches_is_reported(device: &Device) -> Result<()> {
    let mut word = device.buffer(&[1])?;
    let mut launch = |indices: [u32; 3]| {
        let word = word.atomics();
        let mut kernel =
            device.prepare_kernel(Double { word, index: 0 }, LaunchOptions::default())?;
        for index in indices {
            kernel.set(Double { word, index })?;
            kernel.enqueue()?;
        }
        kernel.wait()
    };
    launch([0; 3])?;
    for indices in [[1, 1, 0], [0, 1, 1]] {
        assert!(matches!(launch(indices), Err(Error::Panic { .. })));
    }
    // No launch runs after a panic.
    assert_eq!(word.to_vec()?, [16]);
    assert_usable(device)
}
