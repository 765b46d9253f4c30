//! The cases of the raw queues.

use super::{BenchError, Sample, Sampler, by_device, checked};
use std::time::Duration;
use warpq::queue::{Locked, PerChunk, Sharded};
use warpq::{Buffer, Device, LaunchOptions, Queue};
use warpq::{Compiled, Kernel};
use warpq_kernels::baselines::BareCounter;
use warpq_kernels::stress::Forms;
use warpq_kernels::throughput::{Alternate, BATCH, Bulk, Tally};

pub fn locked(device: &Device) -> Result<Sampler, BenchError> {
    let one_warp_each = LaunchOptions {
        blocks: Some(device.info().processors),
        warps_per_block: Some(1),
        ..LaunchOptions::default()
    };
    alternate::<Locked>(device, one_warp_each, by_device(device, 128, 1 << 17))
}

pub fn full_grid<K: Forms>(device: &Device) -> Result<Sampler, BenchError>
where
    for<'a> Alternate<'a, K>: Kernel + Compiled,
{
    alternate::<K>(
        device,
        LaunchOptions::default(),
        by_device(device, 256, 1 << 18),
    )
}

/// Every lane alternates a push and a pop of one `u32`, on a queue of 2<sup>20</sup>.
fn alternate<K: Forms>(
    device: &Device,
    options: LaunchOptions,
    rounds: u32,
) -> Result<Sampler, BenchError>
where
    for<'a> Alternate<'a, K>: Kernel + Compiled,
{
    let device = device.clone();
    let mut queue = Queue::<u32, K>::new(&device, 1 << 20)?;
    let mut totals = device.zeros::<u64>(2)?;
    Ok(Box::new(move || {
        let ((), time) = device.timed(|| {
            queue.clear()?;
            totals.fill_bytes(0)?;
            device.launch_with(
                Alternate {
                    queue: queue.view(),
                    totals: totals.atomics(),
                    rounds,
                },
                &options,
            )
        })?;
        let left = queue
            .drain()?
            .into_iter()
            .map(Tally::weight)
            .fold(0, u64::wrapping_add);
        let totals = totals.to_vec()?;
        checked(totals[0] > 0 && totals[1] == left, time, totals[0])
    }))
}

/// Fills a sharded queue to the brim with `u32`, then drains it.
pub fn bulk(device: &Device) -> Result<Sampler, BenchError> {
    let device = device.clone();
    let items: u32 = by_device(&device, 1 << 28, 1 << 24);
    let mut queue = Queue::<u32, Sharded<PerChunk>>::new(&device, items as usize)?;
    let mut totals = device.zeros::<u64>(2)?;
    Ok(Box::new(move || {
        let ((), time) = device.timed(|| {
            queue.clear()?;
            totals.fill_bytes(0)?;
            let (queue, totals, batches) = (queue.view(), totals.atomics(), items / BATCH);
            device.launch(Bulk::<_, false> {
                queue,
                totals,
                batches,
            })?;
            device.launch(Bulk::<_, true> {
                queue,
                totals,
                batches,
            })
        })?;
        drained(&totals, items, time)
    }))
}

/// The baseline for a ring: an array and a counter, filled by one launch and drained by the next.
pub fn bare_counter(device: &Device) -> Result<Sampler, BenchError> {
    let (device, len) = (device.clone(), by_device(device, 1 << 26, 1 << 20));
    let (mut items, mut counter) = (device.zeros(len as usize)?, device.zeros(1)?);
    Ok(Box::new(move || {
        let (mut filling, mut draining) = (device.zeros(0)?, device.zeros(2)?);
        let ((), time) = device.timed(|| {
            [&mut filling, &mut draining]
                .into_iter()
                .try_for_each(|totals| {
                    counter.fill_bytes(0)?;
                    device.launch(BareCounter {
                        items: items.atomics(),
                        counter: counter.atomics(),
                        totals: totals.atomics(),
                    })
                })
        })?;
        drained(&draining, len, time)
    }))
}

/// The sample of a case whose `totals` must be the tally of the numbers below `items`.
fn drained(totals: &Buffer<u64>, items: u32, time: Duration) -> Result<Sample, BenchError> {
    let Tally { count, checksum } = Tally::of_numbers_below(items);
    checked(totals.to_vec()? == [count, checksum], time, count)
}
