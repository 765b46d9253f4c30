//! Runs that the host does not wait for: enqueued, and used again.

mod on_gpu;

use crate::orders::{AnyTree, assert_right, in_every_order, shape};
use crate::{assert_usable, audited, by_device, is_panic_in, unshared};
use std::time::Duration;
use warpq::{Cancel, Device, Error, LaunchOptions, Options, Outcome, Result, StopReason};
use warpq_tests::orders::{Accumulate, Tree, TreeShape};

on_both! {
    each_enqueued_run_feeds_the_next_kernel: in_every_order!(pipeline),
    a_run_that_fills_up_never_looks_finished: in_every_order!(fills_up),
    a_run_that_stops_or_panics_never_looks_finished: in_every_order!(stops_or_panics),
    a_run_is_used_again_without_growing: in_every_order!(used_again),
    each_launch_writes_only_its_own_outcome: in_every_order!(two_outcomes),
    a_restart_forgets_the_launches_that_a_stop_skipped: in_every_order!(restart_after_stop),
    numbered_seeds_that_overflow_are_refused: numbered_overflow,
    dropping_a_run_finishes_it: in_every_order!(dropped),
}

fn one_block() -> LaunchOptions {
    LaunchOptions {
        blocks: Some(1),
        ..LaunchOptions::default()
    }
}

/// A queue that [`FILLING`] overfills in every order.
fn tiny_queue(audit: bool) -> Options {
    Options {
        audit,
        capacity: Some(64),
        blocks: Some(1),
        ..Options::default()
    }
}

const FILLING: TreeShape = TreeShape {
    depth: 12,
    spine: 1000,
    stops: false,
    panics: false,
};

fn pipeline<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    for options in [Options::default(), audited()] {
        let (mut begun, mut totals, mut outcome) =
            (device.zeros(0)?, device.zeros(2)?, Outcome::new(device)?);
        let (begun, outcome, mut expected) = (begun.atomics(), outcome.view(), 0);
        let mut after = device.prepare_kernel(
            Accumulate {
                outcome,
                totals: totals.atomics(),
            },
            one_block(),
        )?;
        let mut run = device.prepare(
            Tree::<O, R> {
                shape: shape(0, 0),
                begun,
            },
            0..0,
            options,
        )?;
        run.set_outcome(outcome)?;
        for step in 0..30 {
            let (shape, seeds) = (shape(step % 4, step), Vec::from_iter(0..u64::from(step)));
            run.restart(Tree { shape, begun }, &seeds)?;
            run.enqueue()?;
            after.enqueue()?;
            expected += shape.expected(seeds).0;
        }
        assert!(!run.is_finished());
        assert_right::<Tree<O, R>>(&run.wait()?, shape(1, 29).expected(0..29));
        after.wait()?;
        drop(after);
        assert_eq!(totals.to_vec()?, [expected, 0]);
    }
    Ok(())
}

fn fills_up<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let (mut begun, mut totals, mut outcome) =
        (device.zeros(0)?, device.zeros(2)?, Outcome::new(device)?);
    let (begun, outcome) = (begun.atomics(), outcome.view());
    let (small, large, seeds) = (
        shape(0, 0).expected(2..4),
        FILLING.expected(0..20),
        Vec::from_iter(0..20),
    );
    let mut after = device.prepare_kernel(
        Accumulate {
            outcome,
            totals: totals.atomics(),
        },
        one_block(),
    )?;
    let mut run = device.prepare(
        Tree::<O, R> {
            shape: shape(0, 0),
            begun,
        },
        2..4,
        tiny_queue(false),
    )?;
    run.set_outcome(outcome)?;
    let mut step = |run: &mut warpq::Run<'_, _>| run.enqueue().and_then(|()| after.enqueue());
    step(&mut run)?;
    run.restart(
        Tree {
            shape: FILLING,
            begun,
        },
        &seeds,
    )?;
    step(&mut run)?;
    // These neither run nor overwrite what the full one needs.
    run.restart(
        Tree {
            shape: shape(1, 1),
            begun,
        },
        &[5; 20],
    )?;
    step(&mut run)?;
    step(&mut run)?;
    assert!(matches!(run.wait(), Err(Error::Skipped { runs: 2 })));
    assert_eq!((run.output().hash, run.progress().items), large);
    assert!(run.progress().growths > 0);
    after.enqueue()?;
    run.enqueue()?;
    assert_right::<Tree<O, R>>(&run.wait()?, shape(1, 1).expected([5; 20]));
    drop(after);
    assert_eq!(totals.to_vec()?, [small.0 + large.0, 3]);

    let mut run = device.prepare(
        Tree::<O, R> {
            shape: FILLING,
            begun,
        },
        &seeds,
        tiny_queue(true),
    )?;
    run.enqueue()?;
    assert_right::<Tree<O, R>>(&run.wait()?, large);
    Ok(())
}

fn stops_or_panics<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let device = &unshared(device)?;
    let (mut begun, mut totals, mut outcome) =
        (device.zeros(0)?, device.zeros(2)?, Outcome::new(device)?);
    let (begun, outcome) = (begun.atomics(), outcome.view());
    let mut after = device.prepare_kernel(
        Accumulate {
            outcome,
            totals: totals.atomics(),
        },
        one_block(),
    )?;
    let cancel = Cancel::new();
    cancel.cancel();
    let endless = shape(0, u32::MAX - 1);
    let large = || Options {
        capacity: Some(1 << 22),
        blocks: Some(1),
        ..Options::default()
    };
    for (shape, options, reason) in [
        (
            TreeShape {
                stops: true,
                ..shape(0, 100)
            },
            large(),
            Some(StopReason::Task),
        ),
        (
            endless,
            Options {
                timeout: Some(Duration::from_millis(1)),
                ..large()
            },
            Some(StopReason::Timeout),
        ),
        (
            endless,
            Options {
                cancel: Some(cancel),
                ..large()
            },
            Some(StopReason::Cancelled),
        ),
        (
            TreeShape {
                panics: true,
                ..shape(0, 5)
            },
            large(),
            None,
        ),
    ] {
        let mut run = device.prepare(Tree::<O, R> { shape, begun }, &[0], options)?;
        run.set_outcome(outcome)?;
        run.enqueue()?;
        run.enqueue()?;
        after.enqueue()?;
        match (run.wait().unwrap_err(), reason) {
            (Error::Stopped { reason, .. }, Some(expected)) => assert_eq!(reason, expected),
            (error, expected) => assert!(
                expected.is_none() && is_panic_in(&error, "orders.rs"),
                "{error}"
            ),
        }
        assert!(matches!(run.enqueue(), Err(Error::Invalid(_))));
    }
    drop(after);
    assert_eq!(totals.to_vec()?, [0, 4]);
    assert_usable(device)
}

fn two_outcomes<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let (mut begun, mut first, mut second) = (
        device.zeros(0)?,
        Outcome::new(device)?,
        Outcome::new(device)?,
    );
    let (begun, first, second, small) = (begun.atomics(), first.view(), second.view(), shape(0, 0));
    let read = |outcome| {
        let mut totals = device.zeros(2)?;
        device.launch_with(
            Accumulate {
                outcome,
                totals: totals.atomics(),
            },
            &one_block(),
        )?;
        totals.to_vec()
    };
    let tree = |shape| Tree::<O, R> { shape, begun };
    let mut run = device.prepare(tree(small), 2..4, tiny_queue(false))?;
    run.set_outcome(second)?;
    run.enqueue()?;
    run.restart(tree(FILLING), 0..20)?;
    run.set_outcome(first)?;
    run.enqueue()?;
    run.restart(tree(small), 5..7)?;
    run.set_outcome(second)?;
    run.enqueue()?;
    assert_eq!([read(first)?, read(second)?], [[0, 1]; 2]);
    assert!(matches!(run.wait(), Err(Error::Skipped { runs: 1 })));
    assert_eq!(
        [read(first)?, read(second)?],
        [[FILLING.expected(0..20).0, 0], [0, 1]]
    );
    assert!(!run.is_finished());
    assert_right::<Tree<O, R>>(&run.wait()?, small.expected(5..7));
    assert_eq!(read(second)?, [small.expected(5..7).0, 0]);
    Ok(())
}

fn restart_after_stop<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let mut begun = device.zeros(0)?;
    let task = Tree::<O, R> {
        shape: TreeShape {
            stops: true,
            ..shape(0, 100)
        },
        begun: begun.atomics(),
    };
    let mut run = device.prepare(
        task,
        &[0],
        Options {
            capacity: Some(1 << 16),
            ..tiny_queue(false)
        },
    )?;
    run.enqueue()?;
    run.enqueue()?;
    assert!(matches!(run.wait(), Err(Error::Stopped { .. })));
    run.restart(
        Tree {
            shape: shape(1, 1),
            ..task
        },
        0..3,
    )?;
    assert_right::<Tree<O, R>>(&run.resume()?, shape(1, 1).expected(0..3));
    Ok(())
}

fn numbered_overflow(device: &Device) -> Result<()> {
    let mut begun = device.zeros(0)?;
    let task = Tree::<0, false> {
        shape: shape(0, 0),
        begun: begun.atomics(),
    };
    let seeds = |count| warpq::Numbered {
        first: u64::from(u32::MAX),
        count,
    };
    device.prepare(task, seeds(1), Options::default())?;
    assert!(matches!(device.run(task, seeds(2)), Err(Error::Invalid(_))));
    Ok(())
}

fn used_again<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let mut begun = device.zeros(0)?;
    let task = Tree::<O, R> {
        shape: FILLING,
        begun: begun.atomics(),
    };
    let mut run = device.prepare(task, &Vec::from_iter(0..40), tiny_queue(true))?;
    let first = run.resume()?.totals;
    for count in [20, 1, 30] {
        let (shape, seeds) = (shape(3, count), Vec::from_iter(0..u64::from(count)));
        run.restart(Tree { shape, ..task }, &seeds)?;
        let report = run.resume()?;
        assert_right::<Tree<O, R>>(&report, shape.expected(seeds));
        assert_eq!(
            (report.totals.memory, report.totals.growths),
            (first.memory, 0)
        );
    }
    Ok(())
}

fn dropped<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let device = &unshared(device)?;
    let mut begun = device.zeros(1001)?;
    device
        .prepare(
            Tree::<O, R> {
                shape: FILLING,
                begun: begun.atomics(),
            },
            0..20,
            tiny_queue(false),
        )?
        .enqueue()?;
    assert_eq!(begun.to_vec()?, [1; 1001]);

    // A buffer that is freed after its run was forgotten is not reused under that run.
    let (mut begun, shape) = (
        device.zeros(20_001)?,
        shape(0, by_device(device, 20_000, 10)),
    );
    let options = Options {
        capacity: Some(1 << 20),
        blocks: Some(1),
        ..Options::default()
    };
    let mut run = device.prepare(
        Tree::<O, R> {
            shape,
            begun: begun.atomics(),
        },
        &[0],
        options,
    )?;
    run.enqueue()?;
    std::mem::forget(run);
    drop(begun);
    assert_eq!(device.zeros::<u32>(20_001)?.to_vec()?, [0; 20_001]);
    Ok(())
}
