//! The benchmark cases, shared by `warpq bench` and the criterion benchmarks.
//!
//! A sample is one run with default settings, timed on the device from its first operation to its
//! last, with the reset of the queue included and the answer checked. On the CPU the cases are smaller.

mod graphs;
mod queues;
mod service;
mod trees;

use crate::graph::GraphError;
use graphs::Input::{Grid, Rmat};
use queues::{bulk, full_grid, locked};
use service::{round_trip, stream};
use std::time::Duration;
use trees::{nbody, queens, tree};
use warpq::Device;
use warpq::queue::{Fifo, Sharded, TryFifo};

/// Why a case gave no sample.
#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    /// The run failed.
    #[error(transparent)]
    Run(#[from] warpq::Error),
    /// Its graph could not be made.
    #[error(transparent)]
    Graph(#[from] GraphError),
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
    case("bfs_grid", Unit::Milliseconds, |device| {
        graphs::bfs(device, Grid)
    }),
    case("bfs_rmat", Unit::Milliseconds, |device| {
        graphs::bfs(device, Rmat)
    }),
    case("sssp_grid", Unit::Milliseconds, |device| {
        graphs::sssp(device, Grid)
    }),
    case("sssp_rmat", Unit::Milliseconds, |device| {
        graphs::sssp(device, Rmat)
    }),
    case("components_grid", Unit::Milliseconds, |device| {
        graphs::components(device, Grid)
    }),
    case("components_grid_serial", Unit::Milliseconds, |device| {
        graphs::serial_components(device, Grid)
    }),
    case("components_rmat", Unit::Milliseconds, |device| {
        graphs::components(device, Rmat)
    }),
    case("components_rmat_serial", Unit::Milliseconds, |device| {
        graphs::serial_components(device, Rmat)
    }),
    case("nbody", Unit::Milliseconds, |device| nbody(device, false)),
    case("nbody_direct", Unit::Milliseconds, |device| {
        nbody(device, true)
    }),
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
