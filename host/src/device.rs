//! Opening a device, and taking turns on it.

use crate::backend::{Backend, CallerState, Gpu, Host, Workers};
use crate::cancel::Deadline;
use crate::engine::MAX_WARPS;
use crate::host_page::HostPagePool;
use crate::turns::{Turn, Turns};
use crate::{Error, Result, StopReason, lock};
use std::fmt;
use std::num::NonZero;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use warpq_core::param::DeviceId;
use warpq_core::platform::Shape;

/// A GPU or the CPU, with its memory. Clones are handles on the same device.
///
/// Any number of host threads may use it at once. Their runs take turns, about 10 ms each; a
/// [kernel's launch](Device::launch) keeps the device until it ends.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    /// Dropped first, while the backend still has its context.
    host_pages: HostPagePool,
    backend: Backend,
    info: DeviceInfo,
    device_id: DeviceId,
    turns: Turns,
}

/// The device's turn, during which a GPU's context is current.
pub struct Access<'a> {
    _caller: Option<CallerState>,
    _turn: Turn<'a>,
}

/// What a device is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The card's name, or "CPU" and its threads.
    pub name: String,
    /// A GPU's multiprocessors, or the CPU's threads.
    pub processors: u32,
    /// The width of its warps.
    pub shape: Shape,
    /// What only a GPU has.
    pub gpu: Option<GpuInfo>,
}

/// What a GPU is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// Its number, as the driver counts.
    pub ordinal: usize,
    /// Its compute capability.
    pub capability: (i32, i32),
    /// The newest CUDA version that its driver supports.
    pub driver: (i32, i32),
    /// Whether a display's watchdog kills long kernels, in which case runs are sliced by default.
    pub watchdog: bool,
}

impl Device {
    /// The first usable GPU, or else the CPU. [`Device::first_gpu`] says why not.
    pub fn auto() -> Self {
        Self::first_gpu().unwrap_or_else(|_| Self::cpu())
    }

    /// The first usable GPU, or what is wrong with GPU 0.
    pub fn first_gpu() -> Result<Self> {
        Self::cuda(0).or_else(|error| {
            let mut others = 1..Self::gpu_count().unwrap_or(0);
            others
                .find_map(|ordinal| Self::cuda(ordinal).ok())
                .ok_or(error)
        })
    }

    /// The number of GPUs that the driver shows.
    pub fn gpu_count() -> Result<usize> {
        Gpu::count()
    }

    /// The GPU with this ordinal. Opening it again gives the same device.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        static OPEN: Mutex<Vec<(usize, Weak<Shared>)>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(shared) = open
            .iter()
            .filter(|entry| entry.0 == ordinal)
            .find_map(|entry| entry.1.upgrade())
        {
            return Ok(Self(shared));
        }
        let (gpu, info) = Gpu::open(ordinal)?;
        let device = Self::new(Backend::Gpu(Box::new(gpu)), info);
        open.retain(|entry| entry.0 != ordinal);
        open.push((ordinal, Arc::downgrade(&device.0)));
        Ok(device)
    }

    /// The CPU, with a thread for each core.
    pub fn cpu() -> Self {
        Self::cpu_with_threads(std::thread::available_parallelism().map_or(1, NonZero::get) as u32)
    }

    /// The CPU, with this many threads, but at least 1 and at most 2<sup>20</sup>.
    pub fn cpu_with_threads(threads: u32) -> Self {
        let threads = threads.clamp(1, MAX_WARPS);
        let name = format!(
            "CPU ({threads} thread{})",
            if threads == 1 { "" } else { "s" }
        );
        Self::on_host(Workers::Threads(threads), name, threads, Shape::CPU)
    }

    /// A device whose lanes are a model checker's threads. Make it inside the check.
    #[cfg(feature = "model")]
    pub fn model(model: warpq_core::platform::model::Model) -> Self {
        Self::on_host(
            Workers::Model(model),
            "the model".into(),
            model.resident_blocks,
            model.shape,
        )
    }

    fn on_host(workers: Workers, name: String, processors: u32, shape: Shape) -> Self {
        Self::new(
            Backend::Host(Host::new(workers)),
            DeviceInfo {
                name,
                processors,
                shape,
                gpu: None,
            },
        )
    }

    pub(crate) fn new(backend: Backend, info: DeviceInfo) -> Self {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let device_id = DeviceId::new(SERIAL.fetch_add(1, Relaxed), info.gpu.is_some());
        Self(Arc::new(Shared {
            host_pages: HostPagePool::default(),
            backend,
            info,
            device_id,
            turns: Turns::default(),
        }))
    }

    /// What this device is.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The bytes of its memory that are free now, with what [`Device::trim_memory`] would give back.
    pub fn free_memory(&self) -> Result<usize> {
        self.backend().free_memory()
    }

    /// Gives back what a GPU keeps for the next run: up to about 1 GiB of freed memory, and the stacks of tasks
    /// that need large ones. warpq does so by itself when it runs short, but other code in the process may
    /// need it too.
    pub fn trim_memory(&self) -> Result<()> {
        let _turn = self.turn();
        self.backend().gpu().map_or(Ok(()), |gpu| gpu.memory.trim())
    }

    /// Runs `work`, and measures the device's time from its first operation to its last: by CUDA events on a
    /// GPU, and by the clock on the CPU. What other threads do on the device meanwhile counts too.
    pub fn timed<R, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<R, E>,
    ) -> Result<(R, Duration), E> {
        match self.backend() {
            Backend::Gpu(gpu) => {
                // `work` may wait for another thread that needs the device, so it runs without the turn.
                let turn = self.turn();
                let measurement = gpu.memory.timer.start();
                drop(turn);
                let result = work()?;
                let _turn = self.turn();
                Ok((result, measurement.stop()?))
            }
            Backend::Host(_) => {
                let start = Instant::now();
                Ok((work()?, start.elapsed()))
            }
        }
    }

    pub(crate) fn backend(&self) -> &Backend {
        &self.0.backend
    }

    pub(crate) fn id(&self) -> DeviceId {
        self.0.device_id
    }

    pub(crate) fn turns(&self) -> &Turns {
        &self.0.turns
    }

    pub(crate) fn host_pages(&self) -> &HostPagePool {
        &self.0.host_pages
    }

    pub(crate) fn turn_within(&self, deadline: &Deadline) -> Result<Access<'_>, StopReason> {
        Ok(Access {
            _turn: self.turns().take(deadline)?,
            _caller: self.backend().enter(),
        })
    }

    pub(crate) fn turn(&self) -> Access<'_> {
        self.turn_within(&Deadline::default())
            .expect("that deadline never passes")
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.info().name).finish()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info().name)
    }
}
