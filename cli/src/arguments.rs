//! The options that commands share.

use clap::Args;
use std::str::FromStr;
use std::time::Duration;

/// The options of every command that runs something.
#[derive(Args)]
pub struct Common {
    /// Where to run: auto, cpu, cuda or cuda:N. Only auto ever falls back to the CPU
    #[arg(long, default_value = "auto")]
    pub device: DeviceChoice,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Run this many times, and report the median time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
}

/// The options of every command that runs the scheduler.
#[derive(Args, Default)]
pub struct Limits {
    /// Prove that every item ran exactly once
    #[arg(long)]
    pub audit: bool,
    /// The queue's starting size, in items
    #[arg(long, value_name = "N", value_parser = count::<usize>)]
    pub capacity: Option<usize>,
    /// The blocks to launch (on the CPU, threads) [default: fill the device]
    #[arg(long, value_name = "N", value_parser = count::<u32>)]
    pub blocks: Option<u32>,
    /// Suspend and resume this often
    #[arg(long, value_name = "T", value_parser = |text: &str| duration(text, 1e-3))]
    pub slice_ms: Option<Duration>,
    /// Stop a run after this long
    #[arg(long, value_name = "SECONDS", value_parser = |text: &str| duration(text, 1.0))]
    pub timeout: Option<Duration>,
    /// The most memory that the queue may grow to [default: a share of what is free]
    #[arg(long, value_name = "BYTES", value_parser = count::<usize>)]
    pub memory_limit: Option<usize>,
    /// Write a timeline of busy warps and waiting items, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<std::path::PathBuf>,
}

#[derive(Clone, Copy)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => other
                .strip_prefix("cuda:")
                .and_then(|ordinal| ordinal.parse().ok())
                .map(Self::Cuda)
                .ok_or("expected auto, cpu, cuda or cuda:N"),
        }
    }
}

/// A whole number, which may be written as `1_000_000`, `1e6` or `2^20`.
pub fn count<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let digits = text.replace('_', "");
    let value = if let Some((base, power)) = digits.split_once('^') {
        base.parse::<u64>()
            .ok()
            .zip(power.parse().ok())
            .and_then(|(base, power)| base.checked_pow(power))
    } else if digits.contains(['e', 'E']) {
        let is_whole = |value: &f64| value.fract() == 0.0 && (0.0..2_f64.powi(63)).contains(value);
        digits
            .parse()
            .ok()
            .filter(is_whole)
            .map(|value| value as u64)
    } else {
        digits.parse().ok()
    };
    value
        .ok_or("expected a whole number, such as 1000000, 1e6 or 2^20")?
        .try_into()
        .map_err(|_| "that is too large".into())
}

fn duration(text: &str, seconds_per_unit: f64) -> Result<Duration, &'static str> {
    let units = text.parse::<f64>().ok().filter(|units| *units > 0.0);
    units
        .and_then(|units| Duration::try_from_secs_f64(units * seconds_per_unit).ok())
        .ok_or("expected a number above zero")
}
