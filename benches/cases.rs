//! The cases of `warpq bench` under criterion, with the device's own time.

use criterion::{Criterion, SamplingMode, Throughput};
use std::time::Duration;
use warpq::Device;
use warpq_workloads::bench::{CASES, SLOW_CASES, Sample, Unit};

/// A rate is reported as the time for so many items.
const RATE_ITEMS: u64 = 1_000_000_000;

fn main() {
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
        // A case that is filtered out is never set up, so a rate's items are not known beforehand.
        let is_rate = matches!(case.unit, Unit::MillionsPerSecond | Unit::BillionsPerSecond);
        group.throughput(Throughput::Elements(if is_rate { RATE_ITEMS } else { 1 }));
        let mut sampler = None;
        group.bench_function(case.name, |bencher| {
            let sample = sampler.get_or_insert_with(|| (case.set_up)(&device).expect(case.name));
            let mut time = || match sample().expect(case.name) {
                Sample { time, items } if is_rate => time.mul_f64(RATE_ITEMS as f64 / items as f64),
                Sample { time, .. } => time,
            };
            bencher.iter_custom(|runs| (0..runs).map(|_| time()).sum());
        });
    }
    group.finish();
    criterion.final_summary();
}
