//! The cases of `warpq bench` under criterion, with the device's own time.

use criterion::{Criterion, SamplingMode, Throughput};
use std::time::Duration;
use warpq::Device;
use warpq_workloads::bench::{CASES, SLOW_CASES};

fn main() -> anyhow::Result<()> {
    let device = Device::first_gpu().unwrap_or_else(|reason| {
        println!("Measuring the CPU back end, on smaller cases: {reason}");
        Device::cpu()
    });
    println!("Device: {device}");
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let mut group = criterion.benchmark_group(if device.info().gpu.is_some() {
        "cuda"
    } else {
        "cpu"
    });
    group.sampling_mode(SamplingMode::Flat);
    for case in CASES.iter().chain(SLOW_CASES) {
        let mut sample = (case.set_up)(&device)?;
        group.throughput(Throughput::Elements(sample()?.items));
        group.bench_function(case.name, |bencher| {
            bencher.iter_custom(|runs| {
                (0..runs)
                    .map(|_| sample().expect("the case ran before").time)
                    .sum()
            });
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
