//! The benchmark cases, shared by `warpq bench` and the criterion benchmarks.
//!
//! A sample is one run with default settings, timed on the device from its first operation to its
//! last, with the reset of the queue included and the answer checked. On the CPU the cases are smaller.

mod cases;
mod graphs;
mod host;
mod launches;
mod limits;
mod queues;
mod service;
mod trees;

pub use cases::{CASES, Case, SLOW_CASES};
pub use launches::search_by_launches;

use crate::graph::GraphError;
use std::time::Duration;
use warpq::Device;

/// A sample of a call that takes microseconds is the median of so many, by the host's clock.
const SHORT_CALLS: u32 = 1000;

/// Why a case gave no sample.
#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    /// The run failed.
    #[error(transparent)]
    Run(#[from] warpq::Error),
    /// Its graph could not be made.
    #[error(transparent)]
    Graph(#[from] GraphError),
    /// rayon's threads could not be started.
    #[error(transparent)]
    Threads(#[from] rayon::ThreadPoolBuildError),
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

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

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
