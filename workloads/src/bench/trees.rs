//! The cases that search trees.

use super::{BenchError, SHORT_CALLS, Sampler, by_device, checked, median};
use crate::nbody::{self, Method, System};
use crate::{queens, uts};
use std::time::Instant;
use warpq::{Device, Options};
use warpq_kernels::throughput::{BinaryTree, Nothing};

/// The host's time for a run of ten items, from its call to its result.
pub fn small_run(device: &Device) -> Result<Sampler, BenchError> {
    const ITEMS: u32 = 10;
    let device = device.clone();
    Ok(Box::new(move || {
        let (mut times, mut all_right) = (Vec::new(), true);
        for _ in 0..SHORT_CALLS {
            let started = Instant::now();
            all_right &= device.run(BinaryTree, &[ITEMS])?.totals.items == ITEMS.into();
            times.push(started.elapsed());
        }
        checked(all_right, median(times), ITEMS.into())
    }))
}

/// The time for each of many such runs that are enqueued one after another, with one wait at the end.
pub fn enqueued_run(device: &Device) -> Result<Sampler, BenchError> {
    const ITEMS: u32 = 10;
    let mut run = device.prepare(BinaryTree, &[ITEMS], Options::default())?;
    Ok(Box::new(move || {
        let started = Instant::now();
        (0..SHORT_CALLS).try_for_each(|_| run.enqueue())?;
        let items = run.wait()?.totals.items;
        checked(
            items == ITEMS.into(),
            started.elapsed() / SHORT_CALLS,
            items,
        )
    }))
}

/// The host's time for a run of a million seeds in its own memory, from its call to its result.
pub fn million_seeds(device: &Device) -> Result<Sampler, BenchError> {
    let (device, seeds) = (device.clone(), Vec::from_iter(0..1_000_000_u64));
    Ok(Box::new(move || {
        let started = Instant::now();
        let items = device.run(Nothing, &seeds)?.totals.items;
        checked(items == seeds.len() as u64, started.elapsed(), items)
    }))
}

pub fn binary_tree(device: &Device) -> Result<Sampler, BenchError> {
    let (device, size) = (device.clone(), by_device(device, u32::MAX, (1 << 24) - 1));
    Ok(Box::new(move || {
        let totals = device.run(BinaryTree, &[size])?.totals;
        checked(totals.items == size.into(), totals.time, totals.items)
    }))
}

pub fn tree(device: &Device, name: &str, audit: bool) -> Result<Sampler, BenchError> {
    let sample = uts::named(name).expect("the cases name sample trees");
    let searcher = uts::Searcher::new(device, &sample.tree)?;
    Ok(Box::new(move || {
        let search = searcher.search(&Options {
            audit,
            ..Options::default()
        })?;
        checked(
            sample.has(search.counts),
            search.totals.time,
            search.counts.nodes,
        )
    }))
}

pub fn queens(device: &Device) -> Result<Sampler, BenchError> {
    let (device, (n, solutions)) = (
        device.clone(),
        by_device(device, (17, 95_815_104), (13, 73_712)),
    );
    Ok(Box::new(move || {
        let count = queens::count(&device, n, &Options::default())?;
        checked(
            count.solutions == solutions,
            count.totals.time,
            count.totals.items,
        )
    }))
}

/// The accelerations in a Plummer sphere of a million bodies: by Barnes-Hut at theta 0.5 with the
/// building of its tree, or else by the baseline that sums over all pairs.
pub fn nbody(device: &Device, is_direct: bool) -> Result<Sampler, BenchError> {
    let (bodies, method) = (
        nbody::plummer(by_device(device, 1_000_000, 10_000), 1),
        Method {
            theta: 0.5,
            softening: 0.01,
        },
    );
    let (device, system) = (device.clone(), System::new(device, &bodies)?);
    Ok(Box::new(move || {
        let (accelerations, time) = match is_direct {
            true => system.direct(method.softening)?,
            false => device.timed(|| {
                system
                    .accelerations(method, &Options::default())
                    .map(|forces| forces.accelerations)
            })?,
        };
        checked(
            nbody::rms_error(&bodies, &accelerations.to_vec()?, method.softening) < 0.01,
            time,
            bodies.len() as u64,
        )
    }))
}
