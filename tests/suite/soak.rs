//! Audited runs with a random queue, capacity, grid, item size and slicing.
//!
//! `WARPQ_SOAK=FIRST..END` gives the seeds, one a run. A failure names its seed.

use crate::by_device;
use fastrand::Rng;
use std::time::Duration;
use warpq::queue::{Fifo, Locked, PerChunk, Sharded, TryFifo};
use warpq::{Device, Options, Result};
use warpq_tests::sizes::{Large, Medium, QueueSoak, SchedulerSoak};
use warpq_workloads::stress::{Outcome, Stress};

on_both!(random_runs_lose_nothing);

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
                let mut rig = stress.queue_rig::<$item, $kind>(device)?;
                let timing = rig.launch(QueueSoak)?;
                rig.outcome(timing)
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
                let mut rig = stress.scheduler_rig(device)?;
                let timing = rig.run::<$item, _>(SchedulerSoak)?;
                rig.outcome(timing)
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

fn random_runs_lose_nothing(device: &Device) -> Result<()> {
    let seeds = std::env::var("WARPQ_SOAK").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").expect("WARPQ_SOAK is FIRST..END");
    let mut total = 0;
    for seed in first.parse().unwrap()..end.parse().unwrap() {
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
    println!("seeds {seeds}: {total} items on {device}, none lost, duplicated or corrupted");
    Ok(())
}
