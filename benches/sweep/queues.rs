//! The raw queues, with their waiting forms.

use crate::{header, median, row, scaled};
use anyhow::{Result, ensure};
use warpq::queue::{Fifo, Kind, Sharded, TryFifo};
use warpq::{Compiled, Kernel};
use warpq::{Device, LaunchOptions, Queue};
use warpq_benches::{TEAM, Traffic, weight};

const CAPACITY: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Setting {
    lanes: u32,
    producers: u32,
    /// The items in the queue at first.
    filled: usize,
    operations: u32,
}

pub fn sweep(device: &Device) -> Result<()> {
    let usual = Setting {
        lanes: 32,
        producers: 0,
        filled: CAPACITY / 2,
        operations: scaled(device, 1 << 20) as u32,
    };
    header(&["G items/s", "`Fifo`", "`TryFifo`", "`Sharded`"]);
    compare::<1>(device, "4 bytes, 32 lanes, half full", usual)?;
    compare::<4>(device, "16 bytes", usual)?;
    compare::<16>(device, "64 bytes", usual)?;
    compare::<64>(device, "256 bytes", usual)?;
    for (name, setting) in [
        ("7 lanes", Setting { lanes: 7, ..usual }),
        ("1 lane", Setting { lanes: 1, ..usual }),
        ("Nearly empty", Setting { filled: 0, ..usual }),
        (
            "Nearly full",
            Setting {
                filled: CAPACITY - CAPACITY / 16,
                ..usual
            },
        ),
        (
            "7 producers to 1 consumer",
            Setting {
                producers: 7,
                ..usual
            },
        ),
        (
            "1 producer to 1 consumer",
            Setting {
                producers: 4,
                ..usual
            },
        ),
        (
            "1 producer to 7 consumers",
            Setting {
                producers: 1,
                ..usual
            },
        ),
    ] {
        compare::<1>(device, name, setting)?;
    }
    Ok(())
}

fn compare<const WORDS: usize>(device: &Device, name: &str, setting: Setting) -> Result<()>
where
    for<'a> Traffic<'a, Fifo, WORDS>: Kernel + Compiled,
    for<'a> Traffic<'a, TryFifo, WORDS>: Kernel + Compiled,
    for<'a> Traffic<'a, Sharded, WORDS>: Kernel + Compiled,
{
    row(
        name,
        &[
            rate::<Fifo, WORDS>(device, setting)?,
            rate::<TryFifo, WORDS>(device, setting)?,
            rate::<Sharded, WORDS>(device, setting)?,
        ],
    );
    Ok(())
}

fn rate<K: Kind, const WORDS: usize>(
    device: &Device,
    Setting {
        lanes,
        producers,
        filled,
        operations,
    }: Setting,
) -> Result<f64>
where
    for<'a> Traffic<'a, K, WORDS>: Kernel + Compiled,
{
    let full = device.grid::<Traffic<'_, K, WORDS>>(&LaunchOptions::default())?;
    let whole_teams = LaunchOptions {
        blocks: Some(full.warps() / TEAM * TEAM / full.warps_per_block),
        timeout: Some(std::time::Duration::from_secs(10)),
        ..LaunchOptions::default()
    };
    let mut queue = Queue::<[u32; WORDS], K>::new(device, CAPACITY)?;
    queue.fill(&vec![[0; WORDS]; filled])?;
    let mut totals = device.zeros::<u64>(2)?;
    let mut launches = 0;
    let time = median(|| {
        launches += 1;
        let kernel = Traffic {
            queue: queue.view(),
            totals: totals.atomics(),
            operations,
            lanes,
            producers,
        };
        Ok(device.timed(|| device.launch_with(kernel, &whole_teams))?.1)
    })?;
    let items = u64::from(operations * lanes.min(device.info().shape.lanes));
    let left = queue.drain()?;
    ensure!(
        left.len() == filled,
        "`{}` lost or repeated an item",
        K::NAME
    );
    // The zeros that it began with weigh one each.
    let left = left
        .into_iter()
        .map(weight)
        .fold((filled as u64).wrapping_neg(), u64::wrapping_add);
    ensure!(
        totals.to_vec()? == [launches * items, left],
        "`{}` lost or changed an item",
        K::NAME
    );
    Ok(items as f64 / time.as_secs_f64() / 1e9)
}
