//! Enqueued runs in CUDA Graphs and beside other streams, which only a GPU has.

use super::*;
use crate::gpu_alone;
use warpq::cudarc::driver::CudaGraph;
use warpq::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};

fn captured(device: &Device, work: impl FnOnce() -> Result<()>) -> Result<CudaGraph> {
    let stream = device.stream().unwrap();
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    let result = work();
    let graph = stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?;
    result.map(|()| graph.unwrap())
}

fn replays<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let (stream, shape) = (device.stream().unwrap(), shape(4, 10));
    let (mut begun, mut totals, mut outcome) =
        (device.zeros(0)?, device.zeros(2)?, Outcome::new(device)?);
    let (seeds, outcome) = (device.zeros::<u64>(50)?, outcome.view());
    let mut after = device.prepare_kernel(
        Accumulate {
            outcome,
            totals: totals.atomics(),
        },
        one_block(),
    )?;
    let mut run = device.prepare(
        Tree::<O, R> {
            shape,
            begun: begun.atomics(),
        },
        seeds.view(),
        Options::default(),
    )?;
    run.set_outcome(outcome)?;
    // SAFETY: no graph is launched.
    let unloaded = captured(device, || unsafe { run.capture() });
    assert!(matches!(unloaded, Err(Error::Capturing)));
    run.load()?;
    assert!(matches!(
        captured(device, || run.enqueue()),
        Err(Error::Capturing)
    ));
    // SAFETY: the graph is launched on the device's stream, while both are alive.
    let graph = captured(device, || unsafe {
        run.capture().and_then(|()| after.capture())
    })?;
    let mut expected = 0;
    for first in 0..1000 {
        let values = Vec::from_iter(first..first + 50);
        // SAFETY: the buffer has that length, and the copy is on the run's stream.
        unsafe {
            warpq::cudarc::driver::result::memcpy_htod_async(
                seeds.device_address() as u64,
                &values,
                stream.cu_stream(),
            )
        }?;
        graph.launch()?;
        expected += shape.expected(values).0;
    }
    assert_right::<Tree<O, R>>(&run.wait()?, shape.expected(999..1049));
    drop((graph, after));
    assert_eq!(totals.to_vec()?, [expected, 0]);
    Ok(())
}

fn replay_fills_up<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    for audit in [false, true] {
        let (mut begun, mut totals, mut outcome) =
            (device.zeros(0)?, device.zeros(2)?, Outcome::new(device)?);
        let (outcome, expected) = (outcome.view(), FILLING.expected(0..20));
        let mut after = device.prepare_kernel(
            Accumulate {
                outcome,
                totals: totals.atomics(),
            },
            one_block(),
        )?;
        let mut run = device.prepare(
            Tree::<O, R> {
                shape: FILLING,
                begun: begun.atomics(),
            },
            0..20,
            tiny_queue(audit),
        )?;
        run.set_outcome(outcome)?;
        run.load()?;
        // SAFETY: the graph is launched on the device's stream, while both are alive.
        let graph = captured(device, || unsafe {
            run.capture().and_then(|()| after.capture())
        })?;
        for _ in 0..3 {
            graph.launch()?;
            assert_right::<Tree<O, R>>(&run.wait()?, expected);
        }
        (0..3).try_for_each(|_| graph.launch())?;
        assert!(matches!(run.wait(), Err(Error::Skipped { runs: 2 })));
        assert_eq!((run.output().hash, run.progress().items), expected);
        drop((graph, after));
        assert_eq!(totals.to_vec()?, [0, 6]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_is_replayed_with_changing_seeds() -> Result<()> {
    let (_alone, device) = gpu_alone();
    device.stream().unwrap().context().bind_to_thread()?;
    in_every_order!(replays)(&unshared(&device)?)
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_that_fills_up_loses_nothing() -> Result<()> {
    let (_alone, device) = gpu_alone();
    in_every_order!(replay_fills_up)(&unshared(&device)?)
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_never_passes_for_another_job() -> Result<()> {
    let (_alone, device) = gpu_alone();
    let (device, shape) = (&unshared(&device)?, shape(3, 3));
    let mut begun = device.zeros(0)?;
    let task = Tree::<0, false> {
        shape,
        begun: begun.atomics(),
    };
    let mut run = device.prepare(task, 0..4, audited())?;
    run.load()?;
    // SAFETY: the graph is launched on the device's stream, while the run is alive.
    let graph = captured(device, || unsafe { run.capture() })?;
    graph.launch()?;
    run.enqueue()?;
    assert_right::<Tree<0, false>>(&run.wait()?, shape.expected(0..4));

    run.restart(task, 7..9)?;
    run.options.timeout = Some(Duration::ZERO);
    assert!(matches!(run.resume(), Err(Error::Stopped { .. })));
    graph.launch()?;
    run.options.timeout = None;
    assert_right::<Tree<0, false>>(&run.resume()?, shape.expected(7..9));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_wait_obeys_its_own_timeout() -> Result<()> {
    use warpq_tests::shapes::{Shape, Shapes};

    let (_alone, device) = gpu_alone();
    let table = device.zeros(0)?;
    let mut run = device.prepare(
        Shapes {
            table: table.view(),
        },
        &[Shape::new(Shape::SPIN, 0)],
        Options::default(),
    )?;
    run.enqueue()?;
    run.options.timeout = Some(Duration::from_millis(20));
    assert!(matches!(
        run.wait(),
        Err(Error::Stopped {
            reason: StopReason::Timeout,
            ..
        })
    ));
    Ok(())
}

/// One run goes on until it is cancelled, which happens only after a run on another stream has ended.
fn overlap<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    use warpq_tests::shapes::{Shape, Shapes};

    let (first, second, cancel) = (unshared(device)?, unshared(device)?, Cancel::new());
    let (table, mut begun) = (first.zeros(0)?, second.zeros(0)?);
    let options = Options {
        blocks: Some(4),
        timeout: Some(Duration::from_secs(20)),
        cancel: Some(cancel.clone()),
        ..Options::default()
    };
    let mut endless = first.prepare(
        Shapes {
            table: table.view(),
        },
        &[Shape::new(Shape::SPIN, 0)],
        options,
    )?;
    let options = Options {
        blocks: (O > 0).then_some(16),
        ..Options::default()
    };
    let mut short = second.prepare(
        Tree::<O, R> {
            shape: shape(5, 5),
            begun: begun.atomics(),
        },
        0..9,
        options,
    )?;
    short.load()?;
    endless.enqueue()?;
    short.enqueue()?;
    assert_right::<Tree<O, R>>(&short.wait()?, shape(5, 5).expected(0..9));
    cancel.cancel();
    assert!(matches!(
        endless.wait(),
        Err(Error::Stopped {
            reason: StopReason::Cancelled,
            ..
        })
    ));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn small_runs_on_different_streams_overlap() -> Result<()> {
    let (_alone, device) = gpu_alone();
    in_every_order!(overlap)(&device)
}

#[test]
#[ignore = "needs a GPU"]
fn another_stream_waits_for_a_run_that_borrows_its_memory() -> Result<()> {
    let (_alone, device) = gpu_alone();
    let (device, other) = (
        unshared(&device)?,
        device.stream().unwrap().context().new_stream()?,
    );
    let mut begun = other.alloc_zeros::<u32>(20_001)?;
    let task = Tree::<1, false> {
        shape: shape(0, 20_000),
        begun: device.atomics_of(&mut begun)?,
    };
    let mut run = device.prepare(task, &[0], Options::default())?;
    run.enqueue()?;
    std::mem::forget(run);
    assert_eq!(other.clone_dtoh(&begun)?, [1; 20_001]);
    Ok(())
}
