//! Runs in the background on a program's own cudarc context, stream and buffers. It needs a GPU.

use example_own_stream::{ALL, Histogram};
use warpq::cudarc::driver::CudaContext;
use warpq::{Device, Options};

fn main() -> warpq::Result<()> {
    // cudarc panics where there is no driver; this gives an error instead.
    Device::gpu_count()?;
    let stream = CudaContext::new(0)?.new_stream()?;
    let values = stream.clone_htod(&Vec::from_iter((0..1 << 24).map(|index: u32| index as u8)))?;
    let mut counts = stream.alloc_zeros::<u32>(256)?;

    let device = Device::on_stream(stream.clone())?;
    let task = Histogram {
        values: device.view_of(&values)?,
        counts: device.atomics_of(&mut counts)?,
    };
    let mut run = device.prepare(task, &[ALL], Options::default())?;
    let report = std::thread::scope(|scope| {
        let background = run.spawn(scope);
        println!("the host is free meanwhile");
        background.join()
    })?;
    drop(run);

    println!(
        "{} items in {:?} on {device}",
        report.totals.items, report.totals.time
    );
    assert_eq!(stream.clone_dtoh(&counts)?, [1 << 16; 256]);
    Ok(())
}
