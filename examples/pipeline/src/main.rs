//! Captures a kernel, a run and another kernel in a CUDA Graph, and replays it with changing input. It needs a GPU.

use example_pipeline::{Advance, Record, Steps, collatz};
use warpq::cudarc::driver::sys::CUgraphInstantiate_flags;
use warpq::cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
use warpq::{Children, Device, LaunchOptions, List, Options, Outcome};

const NUMBERS: u64 = 1000;
const REPLAYS: u64 = 1000;

fn main() -> warpq::Result<()> {
    let device = Device::first_gpu()?;
    let stream = device.stream().expect("a GPU has a stream");
    let mut numbers = device.buffer(&Vec::from_iter(0..NUMBERS))?;
    let (mut outcome, mut counts) = (
        Outcome::new(&device)?,
        List::new(&device, REPLAYS as usize)?,
    );
    let (numbers, outcome) = (numbers.atomics(), outcome.view());

    let one_block = LaunchOptions {
        blocks: Some(1),
        ..LaunchOptions::default()
    };
    let mut advance = device.prepare_kernel(Advance { numbers }, one_block.clone())?;
    let seeds = Children {
        parent: 0,
        indices: 0..NUMBERS as u32,
    };
    let mut run = device.prepare(Steps { numbers }, seeds, Options::default())?;
    run.set_outcome(outcome)?;
    run.load()?;
    let mut record = device.prepare_kernel(
        Record {
            outcome,
            counts: counts.appender(),
        },
        one_block,
    )?;

    stream.begin_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    // SAFETY: the graph is launched only below, on this stream, while all three are alive.
    unsafe {
        advance.capture()?;
        run.capture()?;
        record.capture()?;
    }
    let graph = stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?
        .expect("it has three nodes");
    for _ in 0..REPLAYS {
        graph.launch()?;
    }
    // Each wait gives the first error of any replay.
    advance.wait()?;
    run.wait()?;
    record.wait()?;
    drop((graph, record));

    let steps = |number: u64| {
        std::iter::successors(Some(number), |n| Some(collatz(*n)))
            .take_while(|n| *n > 1)
            .count() as u64
    };
    let expected = (1..=REPLAYS).map(|replay| {
        (replay * NUMBERS..(replay + 1) * NUMBERS)
            .map(steps)
            .sum::<u64>()
    });
    assert_eq!(counts.to_vec()?, Vec::from_iter(expected));
    println!("{REPLAYS} replays on {device}, each right");
    Ok(())
}
