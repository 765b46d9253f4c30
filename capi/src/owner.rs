//! A queue's memory, for items whose type is known only at run time.

use crate::WarpqConfig;
use std::ffi::c_void;
use std::mem::{offset_of, transmute};
use warpq::__private::audit::Mode;
use warpq::__private::param::{Borrowed, Param};
use warpq::__private::platform::{Flags, HostWords, Launch, LaunchSettings, Signals};
use warpq::__private::queue::RawQueue;
use warpq::audit::Tagged;
use warpq::bytemuck::{self, Pod};
use warpq::queue::TryFifo;
use warpq::{AuditLog, AuditReport, Buffer, Device, Queue};
use warpq_capi_device::{Descriptor, with_item_type};

pub type Failure = Box<dyn std::error::Error>;

/// A [`Queue`] of any item.
trait AnyQueue {
    fn raw(&mut self) -> RawQueue;
    fn count(&mut self) -> warpq::Result<usize>;
    /// Rebuilds the queue with more items at its back, and returns its length.
    fn append(&mut self, bytes: &[u8]) -> warpq::Result<usize>;
}

impl<T: Pod + Send + Sync> AnyQueue for Queue<T, TryFifo> {
    fn raw(&mut self) -> RawQueue {
        let mut raw = None;
        self.view().visit(&mut |borrowed| {
            if let Borrowed::Queue(queue) = borrowed {
                raw = Some(queue);
            }
        });
        raw.expect("a queue's view reports it")
    }

    fn count(&mut self) -> warpq::Result<usize> {
        self.count()
    }

    fn append(&mut self, bytes: &[u8]) -> warpq::Result<usize> {
        let old = self.drain()?;
        let all: Vec<T> = old
            .iter()
            .copied()
            .chain(
                bytes
                    .chunks(size_of::<T>())
                    .map(bytemuck::pod_read_unaligned),
            )
            .collect();
        self.fill(&all)
            .or_else(|error| self.fill(&old).and(Err(error)))?;
        Ok(all.len())
    }
}

pub struct Owner {
    device: Device,
    item_bytes: usize,
    audit_items: u64,
    queue: Box<dyn AnyQueue>,
    log: AuditLog,
    counts: Buffer<u32>,
    /// The [`Signals`], then [`HostWords`] that stay zeros.
    signals: Buffer<u32>,
    descriptor: Buffer<u8>,
}

impl Owner {
    pub fn new(config: &WarpqConfig) -> Result<Self, Failure> {
        if ![4, 8, 16, 32].contains(&config.item_bytes) {
            return Err(format!(
                "an item has 4, 8, 16 or 32 bytes, not {}",
                config.item_bytes
            )
            .into());
        }
        let device = Device::cuda(config.device as usize)?;
        let (item_words, is_audited, capacity) = (
            config.item_bytes / 4,
            config.audit_items > 0,
            usize::try_from(config.capacity)?,
        );
        let mut owner = Self {
            item_bytes: config.item_bytes as usize,
            audit_items: config.audit_items,
            queue: with_item_type!(item_words, is_audited, |T, M| Box::new(Queue::<
                <M as Mode>::Stored<T>,
                TryFifo,
            >::new(
                &device, capacity
            )?)),
            log: AuditLog::with_capacity(&device, config.audit_items)?,
            counts: device.zeros(2)?,
            signals: device.zeros((size_of::<Signals>() + size_of::<HostWords>()) / 4)?,
            descriptor: device.zeros(size_of::<Descriptor>())?,
            device,
        };
        let signals = owner.signals.device_address();
        let time_limit_ns = if config.timeout_ms == 0 {
            u64::MAX
        } else {
            config.timeout_ms.saturating_mul(1_000_000)
        };
        // SAFETY: the owner keeps all these buffers where they are, and touches them only after it has
        // waited for the GPU. The stream copies the descriptor before the wait below ends.
        unsafe {
            let descriptor = Descriptor {
                queue: owner.queue.raw(),
                launch: Launch::new(
                    signals.cast(),
                    signals.wrapping_byte_add(size_of::<Signals>()).cast(),
                    LaunchSettings {
                        time_limit_ns,
                        ..LaunchSettings::default()
                    },
                ),
                counts: transmute::<warpq::Atomics<'_, u32>, warpq::Atomics<'static, u32>>(
                    owner.counts.atomics(),
                ),
                ledger: transmute::<warpq::audit::Ledger<'_>, warpq::audit::Ledger<'static>>(
                    owner.log.ledger(),
                ),
                item_words,
                is_audited: is_audited.into(),
            };
            let stream = owner.device.stream().ok_or("not a GPU")?.cu_stream();
            let to = owner.descriptor.device_address() as u64;
            let from = std::slice::from_ref(&descriptor);
            (owner.device).with_context(|| {
                warpq::cudarc::driver::result::memcpy_htod_async(to, from, stream)
            })?;
            owner.wait_for_gpu()?;
        }
        Ok(owner)
    }

    pub fn handle(&self) -> *const c_void {
        self.descriptor.device_address().cast()
    }

    pub fn item_bytes(&self) -> usize {
        self.item_bytes
    }

    /// The program's kernels are on streams of its own.
    fn wait_for_gpu(&self) -> Result<(), Failure> {
        Ok((self.device).with_context(warpq::cudarc::driver::result::ctx::synchronize)?)
    }

    pub fn add(&mut self, items: &[u8]) -> Result<(), Failure> {
        self.wait_for_gpu()?;
        if self.audit_items == 0 {
            return self.rebuild(items);
        }
        let (first, count) = (self.audit()?.pushed, (items.len() / self.item_bytes) as u64);
        if first + count > self.audit_items {
            return Err(self.audit_is_full());
        }
        let mut tagged = Vec::new();
        for (id, item) in (first..).zip(items.chunks(self.item_bytes)) {
            with_item_type!(self.item_bytes / 4, |T| tagged.extend(bytemuck::bytes_of(
                &Tagged::new(id, bytemuck::pod_read_unaligned::<T>(item))
            )));
        }
        self.rebuild(&tagged)?;
        self.log.expect(first + count)?;
        self.wait_for_gpu()
    }

    pub fn finish(&mut self, queued: &mut u64) -> Result<(), Failure> {
        self.wait_for_gpu()?;
        let flags: Flags = bytemuck::cast(self.signals.to_vec()?[offset_of!(Signals, flags) / 4]);
        let refused = self.counts.to_vec()?[1];
        self.signals.fill_bytes(0)?;
        // A stopped kernel may have walked away from tickets.
        let len = if flags.is_empty() {
            self.queue.count()?
        } else {
            self.queue.append(&[])?
        };
        *queued = len as u64;
        self.set_pending(len)?;
        if refused > 0 {
            Err(format!("the queue was full and refused {refused} spawns, so the result is partial; give it a larger capacity").into())
        } else if !flags.is_empty() {
            Err("time ran out, so the result is partial".into())
        } else {
            Ok(())
        }
    }

    /// Appends to the queue, and counts all its items as pending.
    fn rebuild(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let len = self.queue.append(bytes)?;
        self.set_pending(len)
    }

    fn set_pending(&mut self, len: usize) -> Result<(), Failure> {
        self.counts.write(0, &[len as u32, 0])?;
        self.wait_for_gpu()
    }

    pub fn audit(&self) -> Result<AuditReport, Failure> {
        if self.audit_items == 0 {
            return Err("this queue has no audit; set `audit_items` when you make it".into());
        }
        self.wait_for_gpu()?;
        let report = self.log.report()?;
        if report.pushed > self.audit_items {
            Err(self.audit_is_full())
        } else {
            Ok(report)
        }
    }

    fn audit_is_full(&self) -> Failure {
        format!(
            "more than {} items were pushed; raise `audit_items`",
            self.audit_items
        )
        .into()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // It fails only with the context, under which nothing runs any more.
        let _ = self.wait_for_gpu();
    }
}
