//! Careless safe code gets an error, and never a hang.

use crate::{assert_usable, by_device, gpu_alone, unshared};
use std::time::Duration;
use warpq::{Device, Error, LaunchOptions, Options, Queue, Result, StopReason};
use warpq_tests::misuse::{Barriers, CountFragile, Disagree, Diverge, LongPull, Miscount};

on_both! {
    a_timeout_ends_a_kernel_whose_blocks_leave_the_barrier,
    all_handles_are_one_grid_barrier,
    leaving_the_grid_barrier_early_is_an_error,
    each_block_must_finish_once,
    the_block_barrier_can_be_reached_from_branches,
    pull_steps_that_fit_no_frontier_stop_and_resume,
    a_panic_in_the_last_merge_is_an_error,
}

/// The barriers that each warp passed.
fn run_barriers(device: &Device, way: u32, timeout: Option<Duration>) -> Result<u32> {
    let mut passed = device.zeros(1)?;
    let options = LaunchOptions {
        timeout,
        ..LaunchOptions::default()
    };
    let warps = device.grid::<Barriers<'_>>(&options)?.warps();
    device.launch_with(
        Barriers {
            way,
            passed: passed.atomics(),
        },
        &options,
    )?;
    Ok(passed.to_vec()?[0] / warps)
}

fn a_timeout_ends_a_kernel_whose_blocks_leave_the_barrier(device: &Device) -> Result<()> {
    let device = &unshared(device)?;
    for _ in 0..20 {
        let result = run_barriers(
            device,
            Barriers::UNTIL_STOPPED,
            Some(Duration::from_millis(20)),
        );
        assert!(
            matches!(
                result,
                Err(Error::Stopped {
                    reason: StopReason::Timeout,
                    ..
                })
            ),
            "{result:?}"
        );
    }
    assert_usable(device)
}

fn all_handles_are_one_grid_barrier(device: &Device) -> Result<()> {
    assert_eq!(run_barriers(device, Barriers::NEW_HANDLES, None)?, 100);
    Ok(())
}

fn leaving_the_grid_barrier_early_is_an_error(device: &Device) -> Result<()> {
    for way in [Barriers::LAST_BLOCK_LEAVES, Barriers::FIRST_WARP_LEAVES] {
        let result = run_barriers(device, way, None);
        assert!(matches!(result, Err(Error::BrokenBarrier)), "{result:?}");
    }
    assert_usable(device)
}

fn each_block_must_finish_once(device: &Device) -> Result<()> {
    for times in [0, 2] {
        let result = device.launch(Miscount(times));
        assert!(matches!(result, Err(Error::BrokenBarrier)), "{result:?}");
    }
    let mut kernel = device.prepare_kernel(Miscount(1), LaunchOptions::default())?;
    kernel.enqueue()?;
    kernel.enqueue()?;
    kernel.wait()
}

/// The lanes that got through.
fn run_diverge(device: &Device, way: u32) -> Result<u32> {
    let mut through = device.zeros(1)?;
    device.launch(Diverge {
        way,
        through: through.atomics(),
    })?;
    Ok(through.to_vec()?[0])
}

fn the_block_barrier_can_be_reached_from_branches(device: &Device) -> Result<()> {
    let warps = device
        .grid::<Diverge<'_>>(&LaunchOptions::default())?
        .warps();
    let through = run_diverge(device, Diverge::BARRIER_FROM_BRANCHES)?;
    assert_eq!(through, warps * device.info().shape.lanes);
    Ok(())
}

/// Only the entry point's own barrier, which all threads reach together, may be the aligned instruction.
#[test]
fn a_kernels_block_barriers_are_not_aligned() {
    use warpq::Compiled;
    let words = Vec::from_iter(Diverge::ptx(false).text.unwrap().split_whitespace());
    let count = |start: &str| words.iter().filter(|word| word.starts_with(start)).count();
    assert_eq!(count("bar.sync") + count("bar.red"), 1);
    assert!(count("barrier.red.or.pred") > 1);
}

fn pull_steps_that_fit_no_frontier_stop_and_resume(device: &Device) -> Result<()> {
    let device = &unshared(device)?;
    let (mut steps_done, steps) = (device.zeros(1)?, by_device(device, 50_000, 20_000));
    let options = Options {
        timeout: Some(Duration::from_millis(2)),
        ..Options::default()
    };
    let task = LongPull {
        steps_done: steps_done.atomics(),
        steps,
        diverges: false,
    };
    let mut run = device.prepare(task, &[0], options)?;
    while let Err(error) = run.resume() {
        assert!(matches!(error, Error::Stopped { .. }), "{error}");
    }
    assert!(run.progress().launches > 1);
    drop(run);
    assert_eq!(steps_done.to_vec()?, [steps]);
    Ok(())
}

fn a_panic_in_the_last_merge_is_an_error(device: &Device) -> Result<()> {
    let mut run = device.prepare(CountFragile, &[1], Options::default())?;
    assert!(matches!(run.resume(), Err(Error::Stopped { .. })));
    let error = run.resume().unwrap_err();
    assert!(crate::is_panic_in(&error, "misuse.rs"), "{error}");
    assert_usable(device)
}

mod on_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn a_collective_in_part_of_a_warp_is_an_error() -> Result<()> {
        let (_alone, device) = gpu_alone();
        for way in [
            Diverge::LEADER_ALONE,
            Diverge::HALF_AT_THE_BARRIER,
            Diverge::LEADER_RETURNS,
        ] {
            let result = run_diverge(&device, way);
            assert!(matches!(result, Err(Error::Diverged)), "{way}: {result:?}");
        }
        for by_count in [0, 1] {
            let mut queue = Queue::new(&device, 64)?;
            let result = device.launch(Disagree {
                queue: queue.view(),
                by_count,
            });
            assert!(matches!(result, Err(Error::Diverged)), "{result:?}");
            assert_eq!(queue.count()?, 0);
        }
        let mut steps_done = device.zeros(1)?;
        let task = LongPull {
            steps_done: steps_done.atomics(),
            steps: 5,
            diverges: true,
        };
        let result = device.run(task, &[0]);
        assert!(matches!(result, Err(Error::Diverged)), "{result:?}");
        assert_usable(&device)
    }
}
