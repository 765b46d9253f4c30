//! Times settings that nothing was tuned for, and prints Markdown tables. Every answer is checked.
//!
//! Its arguments are the parts to run, by default all, and graph files to add to `graphs`.

mod graphs;
mod program;
mod queues;
mod service;
mod tasks;

use anyhow::{Result, bail};
use std::path::PathBuf;
use std::time::Duration;
use warpq::Device;

const PARTS: [&str; 5] = ["queues", "tasks", "service", "graphs", "program"];
const SAMPLES: usize = 5;

fn main() -> Result<()> {
    let arguments = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench");
    let (parts, files): (Vec<_>, Vec<_>) =
        arguments.partition(|argument| PARTS.contains(&argument.as_str()));
    let files: Vec<PathBuf> = files.into_iter().map(PathBuf::from).collect();
    if let Some(unknown) = files.iter().find(|file| !file.is_file()) {
        bail!(
            "{} is neither a file nor one of {PARTS:?}",
            unknown.display()
        );
    }
    let device = Device::first_gpu().unwrap_or_else(|reason| {
        println!("Measuring the CPU back end, on smaller cases: {reason}");
        Device::cpu_with_threads(warpq_benches::TEAM)
    });
    println!("Device: {device}");
    let is_chosen = |part: &str| parts.is_empty() || parts.iter().any(|chosen| chosen == part);
    if is_chosen("queues") {
        queues::sweep(&device)?;
    }
    if is_chosen("tasks") {
        tasks::sweep(&device)?;
    }
    if is_chosen("service") {
        service::sweep(&device)?;
    }
    if is_chosen("graphs") {
        graphs::sweep(&device, &files)?;
    }
    if is_chosen("program") {
        program::sweep(&device)?;
    }
    Ok(())
}

/// `count` on a GPU, and on the CPU what takes about as long.
fn scaled(device: &Device, count: u64) -> u64 {
    match device.info().gpu {
        Some(_) => count,
        None => count.min(1000).max(count >> 10),
    }
}

/// The median time of `run`, after a warm-up.
fn median(mut run: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    run()?;
    let mut times = (0..SAMPLES).map(|_| run()).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[SAMPLES / 2])
}

fn header(columns: &[&str]) {
    println!(
        "\n| {} |\n|{}",
        columns.join(" | "),
        " --- |".repeat(columns.len())
    );
}

/// Prints a row of figures, each to three significant digits.
fn row(name: &str, figures: &[f64]) {
    let cell = |figure: &f64| {
        format!(
            " {figure:.*} |",
            (2.0 - figure.log10().floor()).max(0.0) as usize
        )
    };
    println!("| {name} |{}", figures.iter().map(cell).collect::<String>());
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
