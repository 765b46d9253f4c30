//! Audited runs with a random queue, capacity, grid, item size and slicing.
//!
//! `WARPQ_SOAK=FIRST..END` gives the seeds, one a run. A failure names its seed.

use crate::by_device;
use crate::orders::{AnyTree, assert_right, in_every_order, shape};
use fastrand::Rng;
use std::time::Duration;
use warpq::queue::{Fifo, Locked, PerChunk, Sharded, TryFifo};
use warpq::{Device, Options, Result};
use warpq_tests::orders::Tree;
use warpq_tests::sizes::{Large, Medium, QueueSoak, SchedulerSoak};
use warpq_workloads::stress::{Outcome, Stress};

on_both!(random_runs_lose_nothing, random_runs_agree_in_every_order: in_every_order!(random_trees));

/// A subject's name, the most items that it moves in a microsecond for each slot and in all, and its run.
type Subject = (
    &'static str,
    f64,
    f64,
    fn(&Stress, &Device) -> Result<Outcome>,
);

macro_rules! queue {
    ($item:ty, $kind:ty, $rate:expr) => {
        (
            concat!(stringify!($kind), " of ", stringify!($item)),
            0.05,
            $rate,
            |stress, device| {
                let mut harness = stress.queue_harness::<$item, $kind>(device)?;
                let timing = harness.launch(QueueSoak)?;
                harness.outcome(timing)
            },
        )
    };
}

macro_rules! scheduler {
    ($item:ty, $rate:expr) => {
        (
            concat!("scheduler of ", stringify!($item)),
            f64::MAX,
            $rate,
            |stress, device| {
                let mut harness = stress.scheduler_harness(device)?;
                let timing = harness.run::<$item, _>(SchedulerSoak)?;
                harness.outcome(timing)
            },
        )
    };
}

const SUBJECTS: [Subject; 14] = [
    queue!(u32, Locked, 1.0),
    queue!(Large, Locked, 1.0),
    queue!(u32, Fifo, 12e3),
    queue!(Medium, Fifo, 12e3),
    queue!(Large, Fifo, 4e3),
    queue!(u32, TryFifo, 8e3),
    queue!(u32, Sharded, 16e3),
    queue!(Medium, Sharded, 12e3),
    queue!(Large, Sharded, 4e3),
    queue!(u32, Fifo<PerChunk>, 1e3),
    queue!(Medium, Sharded<PerChunk>, 1e3),
    scheduler!(u32, 12e3),
    scheduler!(Medium, 10e3),
    scheduler!(Large, 3e3),
];

/// Draws a run, and sizes it to take some tens of milliseconds on an H100.
fn draw(seed: u64, device: &Device) -> (&'static Subject, Stress) {
    let mut rng = Rng::with_seed(seed);
    let subject @ (_, rate_per_slot, rate, _) = &SUBJECTS[rng.usize(..SUBJECTS.len())];
    let capacity = 1
        << if rng.bool() {
            rng.u32(1..23)
        } else {
            rng.u32(18..23)
        };
    let processors = device.info().processors;
    let blocks = [
        rng.u32(1..=processors),
        rng.u32(1..=16 * processors),
        rng.u32(1..=100 * processors),
    ][rng.usize(..3)];
    let rate = rate
        .min(rate_per_slot * capacity as f64)
        .min(20.0 * f64::from(blocks));
    let options = Options {
        capacity: Some(capacity),
        blocks: Some(blocks),
        slice: rng
            .bool()
            .then(|| Duration::from_micros(1 << rng.u32(8..15))),
        audit: rng.u8(..4) == 0,
        timeout: Some(Duration::from_secs(120)),
        ..Options::default()
    };
    let items = (rate * by_device(device, 50_000.0, 200.0) * (0.5 + rng.f64())) as u64;
    (
        subject,
        Stress {
            items: items.max(1000),
            fault: None,
            options,
        },
    )
}

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("WARPQ_SOAK").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").expect("WARPQ_SOAK is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Each seed belongs to one of the six tasks. Its run is used several times, and is enqueued at random.
fn random_trees<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let mut total = 0;
    for seed in seeds().filter(|seed| seed % 6 == 2 * O as u64 + u64::from(R)) {
        let mut rng = Rng::with_seed(seed);
        let mut options = Options {
            audit: rng.u8(..4) > 0,
            capacity: rng.bool().then(|| 1 << rng.u32(..20)),
            slice: rng
                .bool()
                .then(|| Duration::from_micros(1 << rng.u32(4..12))),
            timeout: Some(Duration::from_secs(120)),
            ..Options::default()
        };
        let fit = device.task_grid::<Tree<O, R>>(&options)?.blocks;
        options.blocks = rng.bool().then(|| rng.u32(1..=fit));
        let mut begun = device.zeros(0)?;
        let begun = begun.atomics();
        let mut run = device.prepare(
            Tree::<O, R> {
                shape: shape(0, 0),
                begun,
            },
            0..0,
            options,
        )?;
        for _ in 0..3 {
            let size = by_device(device, 20, 14);
            let depth = rng.u32(..=size);
            let (shape, roots) = (
                shape(depth, rng.u32(..300)),
                0..rng.u64(1..=1 << (size - depth)),
            );
            match rng.bool() {
                true => run.restart(Tree { shape, begun }, roots.clone())?,
                false => run.restart(Tree { shape, begun }, &Vec::from_iter(roots.clone()))?,
            }
            if rng.bool() {
                run.enqueue()?;
            }
            let report = run
                .wait()
                .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            let expected = shape.expected(roots);
            assert_eq!(report.totals.items, expected.1, "seed {seed}");
            assert_right::<Tree<O, R>>(&report, expected);
            total += expected.1;
        }
    }
    println!(
        "{:?}: {total} items on {device}, all right",
        <Tree<O, R> as warpq::Task>::ORDER
    );
    Ok(())
}

fn random_runs_lose_nothing(device: &Device) -> Result<()> {
    let mut total = 0;
    for seed in seeds() {
        let ((name, _, _, run), stress) = draw(seed, device);
        let audit = run(&stress, device)
            .unwrap_or_else(|error| panic!("seed {seed}, {name}: {error}"))
            .audit;
        assert!(
            audit.is_clean() && audit.consumed == stress.items,
            "seed {seed}, {name}: {audit}"
        );
        total += audit.consumed;
    }
    println!(
        "seeds {:?}: {total} items on {device}, none lost, duplicated or corrupted",
        seeds()
    );
    Ok(())
}
