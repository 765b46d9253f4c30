//! The cases that find the device's limits.

use super::{BenchError, Sampler, by_device, checked};
use std::time::Instant;
use warpq::{Device, LaunchOptions};
use warpq_kernels::limits::{Contend, Hash};

/// The `u32`s that a copy within the device moves.
pub fn copy(device: &Device) -> Result<Sampler, BenchError> {
    let (device, len) = (device.clone(), by_device(device, 1 << 28, 1 << 24));
    let (mut source, mut copy) = (device.zeros::<u32>(len)?, device.zeros::<u32>(len)?);
    let mut byte = 0_u8;
    Ok(Box::new(move || {
        byte = byte % 200 + 1;
        source.fill_bytes(byte)?;
        // Reading waits for the fill.
        let last = source.read(len - 1, 1)?;
        let ((), time) = device.timed(|| copy.copy_from(&source))?;
        checked(copy.read(len - 1, 1)? == last, time, len as u64)
    }))
}

/// Fetch-adds on one word, from every warp.
pub fn atomic(device: &Device) -> Result<Sampler, BenchError> {
    let (device, rounds) = (device.clone(), by_device(device, 1 << 10, 1 << 18));
    let additions = rounds
        * device
            .grid::<Contend<'_>>(&LaunchOptions::default())?
            .warps();
    Ok(Box::new(move || {
        let mut counter = device.zeros(1)?;
        let ((), time) = device.timed(|| {
            device.launch(Contend {
                counter: counter.atomics(),
                rounds,
            })
        })?;
        checked(counter.to_vec()? == [additions], time, additions.into())
    }))
}

/// The hashes of the Unbalanced Tree Search alone.
pub fn sha1(device: &Device) -> Result<Sampler, BenchError> {
    const LENGTH: u32 = 256;
    let lanes =
        device.grid::<Hash<'_>>(&LaunchOptions::default())?.warps() * device.info().shape.lanes;
    let (device, chains) = (device.clone(), lanes * by_device(device, 8, 1024));
    Ok(Box::new(move || {
        let mut ends = device.zeros(chains as usize)?;
        let ((), time) = device.timed(|| {
            device.launch(Hash {
                ends: ends.atomics(),
                length: LENGTH,
                one: 1,
            })
        })?;
        let mut sample = (0..).zip(ends.to_vec()?).step_by(997);
        checked(
            sample.all(|(number, end)| end == Hash::chain(number, LENGTH, 1)),
            time,
            u64::from(chains) * u64::from(LENGTH),
        )
    }))
}

/// The host's time to launch one block that does next to nothing, and to wait for it.
pub fn launch(device: &Device) -> Result<Sampler, BenchError> {
    let (device, one_warp) = (
        device.clone(),
        LaunchOptions {
            blocks: Some(1),
            warps_per_block: Some(1),
            ..LaunchOptions::default()
        },
    );
    Ok(Box::new(move || {
        let (mut counter, mut times) = (device.zeros(1)?, Vec::new());
        for _ in 0..super::SHORT_CALLS {
            let started = Instant::now();
            device.launch_with(
                Contend {
                    counter: counter.atomics(),
                    rounds: 1,
                },
                &one_warp,
            )?;
            times.push(started.elapsed());
        }
        checked(
            counter.to_vec()? == [super::SHORT_CALLS],
            super::median(times),
            1,
        )
    }))
}
