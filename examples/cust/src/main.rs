//! Runs on a Rust-CUDA program's own `cust` stream and buffers. It needs a GPU.

use cust::prelude::*;
use example_own_stream::{ALL, Histogram};
use std::sync::Arc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let _context = cust::quick_init()?;
    let stream = Arc::new(Stream::new(StreamFlags::NON_BLOCKING, None)?);
    let values = DeviceBuffer::from_slice(&Vec::from_iter((0..1 << 24).map(|index: u32| index as u8)))?;
    let mut counts = DeviceBuffer::from_slice(&[0_u32; 256])?;

    let device = warpq::Device::on_cust_stream(0, stream)?;
    let task = Histogram { values: device.view_of_cust(&values)?, counts: device.atomics_of_cust(&mut counts)? };
    let report = device.run(task, &[ALL])?;

    println!("{} items in {:?} on {device}", report.totals.items, report.totals.time);
    assert_eq!(counts.as_host_vec()?, [1 << 16; 256]);
    Ok(())
}
