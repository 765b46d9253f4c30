//! `warpq info`.

use crate::output::Record;
use anyhow::Result;
use clap::Args;
use warpq::Device;

#[derive(Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let gpus: Vec<_> = (0..Device::gpu_count().unwrap_or(0).max(1))
        .map(Device::cuda)
        .collect();
    let cpu = Device::cpu();
    let usable: Vec<_> = gpus.iter().flatten().chain([&cpu]).collect();
    let problems: Vec<_> = gpus
        .iter()
        .filter_map(|gpu| Some(gpu.as_ref().err()?.to_string()))
        .collect();
    Record::new()
        .with("version", env!("CARGO_PKG_VERSION"))
        .with("device", usable[0].to_string())
        .with("gpu_problems", (!problems.is_empty()).then_some(problems))
        .with(
            "devices",
            usable
                .into_iter()
                .map(describe)
                .collect::<Result<Vec<_>>>()?,
        )
        .print(arguments.json)
}

fn describe(device: &Device) -> Result<Record> {
    let (info, gpu) = (device.info(), device.info().gpu.as_ref());
    Ok(Record::new()
        .with(
            "device",
            gpu.map_or("cpu".into(), |gpu| format!("cuda:{}", gpu.ordinal)),
        )
        .with("name", info.name.as_str())
        .with("processors", info.processors)
        .with("free_bytes", device.free_memory()?)
        .with(
            "capability",
            gpu.map(|gpu| format!("sm_{}{}", gpu.capability.0, gpu.capability.1)),
        )
        .with(
            "cuda",
            gpu.map(|gpu| format!("{}.{}", gpu.driver.0, gpu.driver.1)),
        )
        .with("watchdog", gpu.map(|gpu| gpu.watchdog)))
}
