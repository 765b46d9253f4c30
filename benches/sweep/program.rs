//! The program that `WARPQ_PROGRAM` names, or else `warpq`, as a whole process.

use crate::{SAMPLES, header, milliseconds, row, scaled};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use warpq::Device;

pub fn sweep(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (items, scale) = (
        scaled(device, 1_000_000_000),
        scaled(device, 1 << 20).ilog2(),
    );
    run(folder.path(), "generate grid --width 8 --output small.mtx")?;
    run(
        folder.path(),
        &format!("generate rmat --scale {scale} --output rmat.mtx"),
    )?;
    header(&["`warpq`, ms", "Whole process", "Its run"]);
    for arguments in [
        "bfs small.mtx --verify",
        "bfs rmat.mtx",
        "queens 8",
        "stress --queue sharded --items 10",
        &format!("stress --queue sharded --items {items}"),
        &format!("stress --queue fifo --items {items}"),
    ] {
        let mut times = Vec::new();
        // The first run fills the driver's cache of compiled kernels.
        for _ in 0..=SAMPLES / 2 + 1 {
            times.push(run(folder.path(), arguments)?);
        }
        times[1..].sort_by_key(|(time, _)| *time);
        let (time, result) = &times[1 + (times.len() - 1) / 2];
        row(
            &format!("`{arguments}`"),
            &[
                milliseconds(*time),
                result["run_ms"].as_f64().context("no `run_ms`")?,
            ],
        );
    }
    Ok(())
}

fn run(folder: &Path, arguments: &str) -> Result<(Duration, Value)> {
    let program = std::env::var_os("WARPQ_PROGRAM").unwrap_or("warpq".into());
    let started = Instant::now();
    let output = Command::new(program)
        .args(arguments.split(' '))
        .arg("--json")
        .current_dir(folder)
        .output();
    let (time, output) = (
        started.elapsed(),
        output.context("install `warpq`, or give its full path in WARPQ_PROGRAM")?,
    );
    ensure!(
        output.status.success(),
        "{arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok((time, serde_json::from_slice(&output.stdout)?))
}
