//! Timelines.

use crate::{by_device, run_shapes};
use std::time::Duration;
use warpq::{Device, Options, Result, Trace};
use warpq_tests::ladder::climb;
use warpq_tests::shapes::Shape;

on_both! {
    a_chain_keeps_one_warp_busy,
    a_tree_keeps_many_warps_busy,
    rounds_show_their_passes,
}

fn traced(trace: &Trace) -> Options {
    Options {
        trace: Some(trace.clone()),
        ..Options::default()
    }
}

fn a_chain_keeps_one_warp_busy(device: &Device) -> Result<()> {
    let trace = Trace::new();
    let report = run_shapes(
        device,
        &[(Shape::CHAIN, by_device(device, 20_000, 2_000_000))],
        traced(&trace),
    )?;
    assert!(report.audit.is_none());
    let samples = trace.samples();
    assert_eq!(samples.iter().map(|sample| sample.busy).max(), Some(1));
    assert_eq!(samples.iter().map(|sample| sample.queued).max(), Some(1));
    assert!(samples.iter().all(|sample| sample.idle >= 3));
    assert_eq!(
        (
            samples[0].busy,
            samples[samples.len() - 1].busy,
            trace.dropped()
        ),
        (0, 0, 0)
    );
    Ok(())
}

/// The run is sliced and audited too.
fn a_tree_keeps_many_warps_busy(device: &Device) -> Result<()> {
    let (trace, height) = (Trace::new(), by_device(device, 27, 21));
    let options = Options {
        audit: true,
        slice: Some(Duration::from_millis(2)),
        ..traced(&trace)
    };
    let report = run_shapes(device, &[(Shape::TREE, height)], options)?;
    assert_eq!(report.audit.unwrap().consumed, (2 << height) - 1);
    let samples = trace.samples();
    assert!(report.totals.launches > 1 && samples.is_sorted_by_key(|sample| sample.time));
    assert!(samples.iter().any(
        |sample| sample.busy >= by_device(device, 500, 2) && sample.queued > sample.busy.into()
    ));
    assert!(samples[samples.len() - 1].time <= 2 * report.totals.time);
    Ok(())
}

fn rounds_show_their_passes(device: &Device) -> Result<()> {
    let (trace, mut file) = (Trace::new(), Vec::new());
    let totals = climb(device, 3, 3000, &[0, 1, 2], &traced(&trace))?;
    trace.write_json(&mut file).unwrap();
    let file: serde_json::Value = serde_json::from_slice(&file).unwrap();
    let events = file["traceEvents"].as_array().unwrap();
    let count = |name: &str| events.iter().filter(|event| event["name"] == name).count();
    assert_eq!([count("launch"), count("load")], [1; 2]);
    assert_eq!(1 + count("wide") + count("deep"), totals.rounds as usize);
    assert_eq!(count("warps"), trace.samples().len());
    assert_eq!(
        trace.samples().iter().map(|sample| sample.queued).max(),
        Some(3)
    );
    Ok(())
}
