//! The benchmark cases, shared by `warpq bench` and the criterion benchmarks.
//!
//! A sample is one run with default settings, timed on the device from its first operation to its
//! last, with the reset of the queue included and the answer checked. On the CPU the cases are smaller.

use crate::{queens, uts};
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use warpq::kernel::CompiledKernel;
use warpq::queue::{Fifo, Locked, PerChunk, Sharded, TryFifo};
use warpq::{Device, LaunchOptions, Options, Queue, Service, ServiceOptions};
use warpq_kernels::stress::Forms;
use warpq_kernels::throughput::{Alternate, BATCH, Bulk, Echo, Tally};

/// Why a case gave no sample.
#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    /// The run failed.
    #[error(transparent)]
    Run(#[from] warpq::Error),
    /// The run's answer was wrong.
    #[error("the answer was wrong")]
    WrongAnswer,
}

/// One checked run.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// The device's time.
    pub time: Duration,
    /// The items that went through. An item counts once for its push and its pop together.
    pub items: u64,
}

/// Takes samples of a case that has been set up.
pub type Sampler = Box<dyn FnMut() -> Result<Sample, BenchError>>;

/// How a case's figure is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Millions of items a second.
    MillionsPerSecond,
    /// Billions of items a second.
    BillionsPerSecond,
    /// Milliseconds.
    Milliseconds,
    /// Microseconds.
    Microseconds,
}

impl Unit {
    /// Its symbol.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::MillionsPerSecond => "M/s",
            Self::BillionsPerSecond => "G/s",
            Self::Milliseconds => "ms",
            Self::Microseconds => "us",
        }
    }

    /// A sample's figure.
    pub fn of(self, sample: Sample) -> f64 {
        let seconds = sample.time.as_secs_f64();
        match self {
            Self::MillionsPerSecond => sample.items as f64 / seconds / 1e6,
            Self::BillionsPerSecond => sample.items as f64 / seconds / 1e9,
            Self::Milliseconds => seconds * 1e3,
            Self::Microseconds => seconds * 1e6,
        }
    }
}

/// A benchmark.
pub struct Case {
    /// Its name.
    pub name: &'static str,
    /// How its figure is given.
    pub unit: Unit,
    /// Allocates and uploads what it needs.
    pub set_up: fn(&Device) -> Result<Sampler, BenchError>,
}

const fn case(
    name: &'static str,
    unit: Unit,
    set_up: fn(&Device) -> Result<Sampler, BenchError>,
) -> Case {
    Case { name, unit, set_up }
}

/// All cases.
pub static CASES: &[Case] = &[
    case("locked", Unit::MillionsPerSecond, locked),
    case("fifo_try", Unit::BillionsPerSecond, full_grid::<TryFifo>),
    case("fifo", Unit::BillionsPerSecond, full_grid::<Fifo>),
    case("sharded_try", Unit::BillionsPerSecond, full_grid::<Sharded>),
    case("bulk", Unit::BillionsPerSecond, bulk),
    case("uts_t1xl", Unit::Milliseconds, |device| {
        tree(device, by_device(device, "T1XL", "T1"))
    }),
    case("uts_t3l", Unit::Milliseconds, |device| {
        tree(device, by_device(device, "T3L", "T3"))
    }),
    case("queens_17", Unit::Milliseconds, queens),
    case("round_trip", Unit::Microseconds, |device| {
        round_trip(device, 50)
    }),
    case("round_trip_p99", Unit::Microseconds, |device| {
        round_trip(device, 99)
    }),
    case("service_stream", Unit::MillionsPerSecond, stream),
];

fn by_device<T>(device: &Device, on_gpu: T, on_cpu: T) -> T {
    if device.info().gpu.is_some() {
        on_gpu
    } else {
        on_cpu
    }
}

fn checked(is_right: bool, time: Duration, items: u64) -> Result<Sample, BenchError> {
    is_right
        .then_some(Sample { time, items })
        .ok_or(BenchError::WrongAnswer)
}

fn locked(device: &Device) -> Result<Sampler, BenchError> {
    let one_warp_each = LaunchOptions {
        blocks: Some(device.info().processors),
        warps_per_block: Some(1),
        ..LaunchOptions::default()
    };
    alternate::<Locked>(device, one_warp_each, by_device(device, 128, 1 << 17))
}

fn full_grid<K: Forms>(device: &Device) -> Result<Sampler, BenchError>
where
    for<'a> Alternate<'a, K>: CompiledKernel,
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
    for<'a> Alternate<'a, K>: CompiledKernel,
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
        checked(totals[1] == left, time, totals[0])
    }))
}

/// Fills a sharded queue to the brim with `u32`, then drains it.
fn bulk(device: &Device) -> Result<Sampler, BenchError> {
    let device = device.clone();
    let items: u32 = by_device(&device, 1 << 28, 1 << 24);
    let mut queue = Queue::<u32, Sharded<PerChunk>>::new(&device, items as usize)?;
    let mut totals = device.zeros::<u64>(2)?;
    let count = u128::from(items);
    let sum_of_squares = ((count - 1) * count * (2 * count - 1) / 6) as u64;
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
        checked(
            totals.to_vec()? == [items.into(), sum_of_squares],
            time,
            items.into(),
        )
    }))
}

fn tree(device: &Device, name: &str) -> Result<Sampler, BenchError> {
    let sample = uts::named(name).expect("the cases name sample trees");
    let searcher = uts::Searcher::new(device, &sample.tree)?;
    Ok(Box::new(move || {
        let search = searcher.search(&Options::default())?;
        checked(
            sample.has(search.counts),
            search.totals.time,
            search.counts.nodes,
        )
    }))
}

fn queens(device: &Device) -> Result<Sampler, BenchError> {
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

/// A percentile of the host's time for single calls of a resident service.
fn round_trip(device: &Device, percentile: usize) -> Result<Sampler, BenchError> {
    const CALLS: u32 = 10_000;
    let device = device.clone();
    Ok(Box::new(move || {
        let timed_call = |service: &Service<u32, u32>, request| {
            let started = Instant::now();
            let is_right = service.call(request)? == request + 1;
            Ok((started.elapsed(), is_right))
        };
        let calls = |service: &_| {
            (0..CALLS)
                .map(|request| timed_call(service, request))
                .collect()
        };
        let (mut calls, _): (Vec<_>, _) = device.serve(Echo, &ServiceOptions::default(), calls)?;
        calls.sort_unstable();
        checked(
            calls.iter().all(|call| call.1),
            calls[calls.len() * percentile / 100].0,
            1,
        )
    }))
}

/// One host thread keeps a resident service full, by the host's clock.
fn stream(device: &Device) -> Result<Sampler, BenchError> {
    const REQUESTS: u32 = 500_000;
    let (device, options) = (device.clone(), ServiceOptions::default());
    Ok(Box::new(move || {
        let ((time, is_right), _) = device.serve(Echo, &options, |service| {
            let (started, mut in_flight, mut is_right) = (Instant::now(), VecDeque::new(), true);
            for request in 0..REQUESTS {
                in_flight.push_back((request, service.submit(request)?));
                let most = if request + 1 < REQUESTS {
                    options.capacity - 1
                } else {
                    0
                };
                for (request, pending) in in_flight.drain(..in_flight.len().saturating_sub(most)) {
                    is_right &= pending.wait()? == request + 1;
                }
            }
            Ok((started.elapsed(), is_right))
        })?;
        checked(is_right, time, REQUESTS.into())
    }))
}
