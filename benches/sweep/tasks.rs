//! The scheduler, beside a plain launch that does the same work with no tree to discover.

use crate::{header, median, milliseconds, row, scaled};
use anyhow::{Result, ensure};
use warpq::{Compiled, Task};
use warpq::{Device, Options};
use warpq_benches::{CARGO, Cost, Flat, Tree};

/// A step of work takes about this long on an idle H100.
const STEP_NS: u32 = 20;

pub fn sweep(device: &Device) -> Result<()> {
    let even = |nanoseconds: u32| Cost {
        steps: nanoseconds / STEP_NS,
        rare_steps: nanoseconds / STEP_NS,
    };
    header(&["A binary tree, ms", "Scheduler", "Audited", "Plain launch"]);
    for power in [1, 3, 5, 7, 10] {
        compare::<1>(
            device,
            &format!("10^{power} empty items"),
            10_u64.pow(power),
            even(0),
        )?;
    }
    let many = 10_u64.pow(8);
    compare::<1>(device, "10^8 empty items of 4 bytes", many, even(0))?;
    compare::<4>(device, "16 bytes", many, even(0))?;
    compare::<16>(device, "64 bytes", many, even(0))?;
    compare::<64>(device, "256 bytes", many, even(0))?;
    compare::<4>(device, "10^8 items of 20 ns", many, even(20))?;
    compare::<4>(device, "10^8 items of 1 µs", many, even(1_000))?;
    compare::<4>(device, "10^7 items of 30 µs", many / 10, even(30_000))?;
    compare::<4>(device, "10^6 items of 1 ms", many / 100, even(1_000_000))?;
    let uneven = Cost {
        rare_steps: 100_000 / STEP_NS,
        ..even(100)
    };
    compare::<4>(
        device,
        "10^7 items of 100 ns, one in 1024 of 100 µs",
        many / 10,
        uneven,
    )
}

fn compare<const WORDS: usize>(device: &Device, name: &str, items: u64, cost: Cost) -> Result<()>
where
    Tree<WORDS>: Compiled + Task<Item = [u32; WORDS], Output = warpq::Total<u64>>,
{
    let items = scaled(device, items);
    let trees = items.div_ceil(1 << 31);
    let (size, items) = ((items / trees) as u32, items / trees * trees);
    let mut root = [CARGO; WORDS];
    root[0] = size;
    let seeds = vec![root; trees as usize];
    let scheduled = |audit| {
        median(|| {
            let report = device.run_with(
                Tree { cost },
                &seeds,
                &Options {
                    audit,
                    ..Options::default()
                },
            )?;
            ensure!(
                report.output.0 == items,
                "the tree had {} items",
                report.output.0
            );
            Ok(report.totals.time)
        })
    };
    let flat = median(|| {
        let mut totals = device.zeros(2)?;
        let ((), time) = device.timed(|| {
            (0..trees).try_for_each(|_| {
                device.launch(Flat {
                    cost,
                    totals: totals.atomics(),
                    items: size,
                })
            })
        })?;
        ensure!(
            totals.to_vec()? == [items, 0],
            "the plain launch missed items"
        );
        Ok(time)
    });
    row(
        name,
        &[scheduled(false)?, scheduled(true)?, flat?].map(milliseconds),
    );
    Ok(())
}
