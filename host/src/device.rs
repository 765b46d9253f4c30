//! Opening a device, and taking turns on it.

use crate::backend::{Backend, Gpu, Host, Workers};
use crate::cancel::Patience;
use crate::turns::{Turn, Turns};
use crate::{Error, Result, StopReason};
use std::fmt;
use std::num::NonZero;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};
use warpq_core::param::Home;
use warpq_core::platform::{Flags, Shape};

/// A GPU or the CPU, with its memory. Clones are handles on the same device.
///
/// Any number of host threads may use it at once. Their runs take turns, about 10 ms each; a
/// [kernel's launch](Device::launch) keeps the device until it ends.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    backend: Backend,
    info: DeviceInfo,
    home: Home,
    turns: Turns,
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
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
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

    /// The CPU, with this many threads, or one if that is 0.
    pub fn cpu_with_threads(threads: u32) -> Self {
        let threads = threads.max(1);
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
        let home = Home::new(SERIAL.fetch_add(1, Relaxed), info.gpu.is_some());
        Self(Arc::new(Shared {
            backend,
            info,
            home,
            turns: Turns::default(),
        }))
    }

    /// What this device is.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The bytes of its memory that are free now.
    pub fn free_memory(&self) -> Result<usize> {
        self.backend().free_memory()
    }

    /// Gives back the freed memory, up to about 1 GiB, that a GPU keeps for the next run. warpq does so by
    /// itself when it runs short, but other code in the process may need it too.
    pub fn trim_memory(&self) -> Result<()> {
        let _turn = self.turn();
        match self.backend() {
            Backend::Gpu(gpu) => Ok(gpu.memory.allocator.trim()?),
            Backend::Host(_) => Ok(()),
        }
    }

    /// Runs `work` with the device to itself, and measures the device's time from its first
    /// operation to its last: by CUDA events on a GPU, and by the clock on the CPU.
    pub fn timed<R, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<R, E>,
    ) -> Result<(R, Duration), E> {
        let _turn = self.turn();
        match self.backend() {
            Backend::Gpu(gpu) => {
                let lap = gpu.memory.stopwatch.start();
                Ok((work()?, lap.stop()?))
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

    pub(crate) fn home(&self) -> Home {
        self.0.home
    }

    pub(crate) fn turns(&self) -> &Turns {
        &self.0.turns
    }

    /// Asks the running launch to stop.
    pub(crate) fn request(&self, reason: Flags) {
        self.backend()
            .tray()
            .request
            .fetch_or(reason.bits(), Relaxed);
    }

    pub(crate) fn turn_within(&self, patience: &Patience) -> Result<Turn<'_>, StopReason> {
        self.turns().take(patience, || self.request(Flags::YIELD))
    }

    pub(crate) fn turn(&self) -> Turn<'_> {
        self.turn_within(&Patience::default())
            .expect("patience without limits does not run out")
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
