//! A kernel that stays up and answers the host's requests.
//!
//! A thread of the service launches the kernel whenever a request is unanswered. The kernel leaves when
//! it is idle, at each slice and when another thread wants the device, so it wedges nothing.

mod mailboxes;

pub use mailboxes::{Pending, Service};

use crate::borrows::Borrows;
use crate::cancel::Deadline;
use crate::engine::{KernelDescription, LaunchRequest, Launcher};
use crate::{AuditLog, AuditReport, Buffer, Cancel, Device, Error, Grid, Result};
use std::thread;
use std::time::Duration;
use warpq_core::Compiled;
use warpq_core::audit::{Instrumented, Instruments, Plain};
use warpq_core::service::{Handler, Server};

/// The requests that the audit has room for before it first grows.
const FIRST_IDS: u64 = 1 << 16;

/// How to [serve](Device::serve).
#[derive(Clone, Debug)]
pub struct ServiceOptions {
    /// The most requests in flight, up to 2<sup>20</sup>. Each has a lane that polls for it, so more
    /// serve slow handlers better and add latency. By default 512.
    pub capacity: usize,
    /// The time without a request after which the kernel leaves. By default 1 ms.
    pub idle: Duration,
    /// The longest that one launch runs. By default 100 ms.
    pub slice: Duration,
    /// Proves that each request was handled exactly once, whole.
    pub audit: bool,
    /// As [`Options::stack`](crate::Options::stack).
    pub stack: Option<usize>,
}

impl Default for ServiceOptions {
    fn default() -> Self {
        Self {
            capacity: 512,
            idle: Duration::from_millis(1),
            slice: Duration::from_millis(100),
            audit: false,
            stack: None,
        }
    }
}

/// A service that has shut down.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServiceReport {
    /// The requests, all of which were answered.
    pub requests: u64,
    /// How often the kernel was launched.
    pub launches: u64,
    /// The audit, if one was asked for. It is clean.
    pub audit: Option<AuditReport>,
}

impl Device {
    /// Keeps `handler` resident while `client` runs. Any number of threads may use the service that it is
    /// given. When `client` returns, all that was submitted is answered and the kernel leaves.
    pub fn serve<H: Handler + Compiled, R>(
        &self,
        handler: H,
        options: &ServiceOptions,
        client: impl FnOnce(&Service<H::Request, H::Response>) -> Result<R>,
    ) -> Result<(R, ServiceReport)> {
        Borrows::of(self, &handler)?;
        if self.turns().is_held_here() {
            return Err(Error::Invalid(
                "a service cannot start while this thread holds the device".into(),
            ));
        }
        let (service, closing) = (Service::new(self, options)?, Cancel::new());
        let mut launcher = Relauncher {
            device: self,
            options,
            answered: self.zeros(options.capacity)?,
            activity: self.zeros(1)?,
            audit: options
                .audit
                .then(|| AuditLog::with_capacity(self, FIRST_IDS))
                .transpose()?,
            launches: 0,
            deadline: Deadline::new(None, &Some(closing.clone())),
        };
        let (result, served) = thread::scope(|scope| {
            let serve = || service.while_open(|| launcher.launch(handler, &service));
            let launching =
                (thread::Builder::new().spawn_scoped(scope, serve)).map_err(Error::Thread)?;
            let result = service.close_after(|| client(&service), || closing.cancel());
            let served = launching
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok::<_, Error>((result, served))
        })?;
        served?;
        let requests = service.submitted();
        let audit = launcher
            .audit
            .map(|mut log| log.expect(requests).and_then(|()| log.report()))
            .transpose()?;
        // Freeing mapped memory may wait for a running kernel.
        let _turn = self.turn();
        drop(service);
        match audit {
            Some(audit) if !audit.is_clean() => Err(Error::Audit(Box::new(audit))),
            audit => Ok((
                result?,
                ServiceReport {
                    requests,
                    launches: launcher.launches,
                    audit,
                },
            )),
        }
    }
}

/// Launches the server again whenever it has left.
struct Relauncher<'a> {
    device: &'a Device,
    options: &'a ServiceOptions,
    answered: Buffer<u32>,
    activity: Buffer<u32>,
    audit: Option<AuditLog>,
    launches: u64,
    /// Cancelled at the shutdown, after which a launch only serves what is there.
    deadline: Deadline,
}

impl Relauncher<'_> {
    fn launch<H: Handler + Compiled>(
        &mut self,
        handler: H,
        service: &Service<H::Request, H::Response>,
    ) -> Result<()> {
        let (device, options) = (self.device, self.options);
        let _turn = device.turn();
        let kernel = KernelDescription::of_either::<
            Server<'_, H, Plain>,
            Server<'_, H, Instrumented>,
            H,
        >(device, options.audit)?;
        let full = device.full_grid(&kernel, None)?;
        let blocks = match device.info().gpu {
            Some(_) => options
                .capacity
                .div_ceil((full.warps_per_block * device.info().shape.lanes) as usize)
                as u32,
            // The clients need cores too.
            None => full.blocks.div_ceil(2),
        };
        if let Some(log) = &mut self.audit {
            log.expect(service.submitted())?;
        }
        let [requests, responses] = service.views(device);
        let server = Server {
            requests,
            responses,
            answered: self.answered.atomics(),
            activity: self.activity.atomics(),
            idle_ns: options.idle.as_nanos().try_into().unwrap_or(u64::MAX),
            instruments: Instruments::<Plain>::new(self.audit.as_mut().map(AuditLog::ledger), None),
            handler,
        };
        let request = LaunchRequest::new(
            &kernel,
            (&raw const server).cast(),
            Grid {
                blocks: blocks.min(full.blocks),
                ..full
            },
            options.stack,
        );
        self.launches += 1;
        // SAFETY: the views are this device's, and a server's layout is the same in both modes.
        unsafe { Launcher::new(device, 0, 0)?.run(request, &self.deadline, Some(options.slice)) }
            .map(drop)
    }
}
