//! The resident service, by the host's clock.

use crate::{header, median, row, scaled};
use anyhow::{Result, ensure};
use std::time::Instant;
use warpq::{Compiled, Handler};
use warpq::{Device, ServiceOptions};
use warpq_benches::Invert;

pub fn sweep(device: &Device) -> Result<()> {
    header(&[
        "µs a request",
        "One at a time",
        "256 at a time",
        "256 at a time, audited",
    ]);
    compare::<1>(device)?;
    compare::<4>(device)?;
    compare::<16>(device)?;
    compare::<64>(device)
}

fn compare<const WORDS: usize>(device: &Device) -> Result<()>
where
    Invert<WORDS>: Compiled + Handler<Request = [u32; WORDS], Response = [u32; WORDS]>,
{
    let requests = scaled(device, 1 << 12) as u32;
    let each = |at_a_time: u32, audit| -> Result<f64> {
        let time = median(|| {
            let ((time, all_right), _) = device.serve(
                Invert,
                &ServiceOptions {
                    audit,
                    ..ServiceOptions::default()
                },
                |service| {
                    // The first call launches the kernel.
                    service.call([0; WORDS])?;
                    let (started, mut all_right) = (Instant::now(), true);
                    for first in (0..requests).step_by(at_a_time as usize) {
                        let numbers = first..requests.min(first + at_a_time);
                        let pending = numbers
                            .clone()
                            .map(|number| service.submit([number; WORDS]));
                        for (number, pending) in
                            numbers.zip(pending.collect::<warpq::Result<Vec<_>>>()?)
                        {
                            all_right &= pending.wait()? == [!number; WORDS];
                        }
                    }
                    Ok((started.elapsed(), all_right))
                },
            )?;
            ensure!(all_right, "an answer was wrong");
            Ok(time)
        })?;
        Ok(time.as_secs_f64() * 1e6 / f64::from(requests))
    };
    row(
        &format!("{} bytes", 4 * WORDS),
        &[each(1, false)?, each(256, false)?, each(256, true)?],
    );
    Ok(())
}
