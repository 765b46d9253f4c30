//! The cases of the resident service.

use super::{BenchError, Sampler, checked};
use std::collections::VecDeque;
use std::time::Instant;
use warpq::{Device, Service, ServiceOptions};
use warpq_kernels::throughput::Echo;

/// A percentile of the host's time for single calls of a resident service.
pub fn round_trip(device: &Device, percentile: usize) -> Result<Sampler, BenchError> {
    const CALLS: u32 = 10_000;
    let device = device.clone();
    Ok(Box::new(move || {
        let timed_call = |service: &Service<u32, u32>, request| {
            let started = Instant::now();
            let is_right = service.call(request)? == request + 1;
            Ok((started.elapsed(), is_right))
        };
        let calls = |service: &_| {
            (0..CALLS)
                .map(|request| timed_call(service, request))
                .collect()
        };
        let (mut calls, _): (Vec<_>, _) = device.serve(Echo, &ServiceOptions::default(), calls)?;
        calls.sort_unstable();
        checked(
            calls.iter().all(|call| call.1),
            calls[calls.len() * percentile / 100].0,
            1,
        )
    }))
}

/// One host thread keeps a resident service full, by the host's clock.
pub fn stream(device: &Device) -> Result<Sampler, BenchError> {
    const REQUESTS: u32 = 500_000;
    let (device, options) = (device.clone(), ServiceOptions::default());
    Ok(Box::new(move || {
        let ((time, is_right), _) = device.serve(Echo, &options, |service| {
            let (started, mut in_flight, mut is_right) = (Instant::now(), VecDeque::new(), true);
            for request in 0..REQUESTS {
                in_flight.push_back((request, service.submit(request)?));
                let most = if request + 1 < REQUESTS {
                    options.capacity - 1
                } else {
                    0
                };
                for (request, pending) in in_flight.drain(..in_flight.len().saturating_sub(most)) {
                    is_right &= pending.wait()? == request + 1;
                }
            }
            Ok((started.elapsed(), is_right))
        })?;
        checked(is_right, time, REQUESTS.into())
    }))
}
