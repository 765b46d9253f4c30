//! A GPU, through the CUDA driver.

use super::caller::{CallerState, refuse_capture};
use super::driver;
use super::gpu_memory::GpuMemory;
use super::gpu_modules::{Function, Modules};
use crate::engine::KernelDescription;
use crate::lock;
use crate::{DeviceInfo, Error, GpuInfo, Grid, Result};
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{CudaContext, CudaStream, result};
use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use warpq_core::platform::{Launch, Shape};

/// The handle that stands for a stream of the calling thread's own.
pub const PER_THREAD_STREAM: sys::CUstream = std::ptr::without_provenance_mut(2);
/// Volta, the first whose lanes may wait for each other.
const OLDEST_CARD: i32 = 7;

pub struct Gpu {
    pub memory: GpuMemory,
    modules: Modules,
    pub stream: Arc<CudaStream>,
    /// The other streams whose memory this device has been lent.
    lenders: Mutex<Vec<Weak<CudaStream>>>,
    /// What keeps a borrowed stream alive.
    _stream_owner: Box<dyn Any + Send + Sync>,
    /// Set when the GPU is dropped, and dropped last: cudarc's destructors make their context current.
    closing: Option<Closing>,
}

struct Closing(#[expect(dead_code, reason = "it is kept for its destructor")] CallerState);

// SAFETY: it exists only while its `Gpu` is being dropped, on that thread.
unsafe impl Send for Closing {}
// SAFETY: as for `Send`.
unsafe impl Sync for Closing {}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.closing = Some(Closing(CallerState::enter(self.stream.context())));
    }
}

impl Gpu {
    pub fn count() -> Result<usize> {
        driver::start()?;
        // With no device the driver stays uninitialized, and this call fails.
        Ok(result::device::get_count().unwrap_or(0) as usize)
    }

    /// Opens the card with this ordinal, on a stream of its own in the primary context.
    pub fn open(ordinal: usize) -> Result<(Self, DeviceInfo)> {
        let name = Self::describe(ordinal)?.name;
        let _caller = CallerState::save();
        let context = CudaContext::new(ordinal).map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::NoContext(name),
            _ => error.into(),
        })?;
        // With tracking on, cudarc would first wait for the whole context, which spoils any capture.
        // SAFETY: this context object has no slices yet that could go untracked.
        let stream = unsafe {
            context.disable_event_tracking();
            let stream = context.new_stream();
            context.enable_event_tracking();
            stream
        };
        Self::on_stream(stream?, Box::new(()))
    }

    pub fn on_stream(
        stream: Arc<CudaStream>,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<(Self, DeviceInfo)> {
        let context = stream.context().clone();
        let info = Self::describe(context.ordinal())?;
        let _caller = CallerState::enter(&context);
        if stream.cu_stream() == PER_THREAD_STREAM {
            return Err(Error::Invalid(
                "the per-thread stream differs from thread to thread, and a device is used from several; give it a stream from `new_stream`".into(),
            ));
        }
        let gpu = Self {
            memory: GpuMemory::new(stream.clone())?,
            modules: Modules::new(context)?,
            stream,
            lenders: Mutex::default(),
            _stream_owner: owner,
            closing: None,
        };
        Ok((gpu, info))
    }

    /// What the card is, or why it will not do.
    fn describe(ordinal: usize) -> Result<DeviceInfo> {
        let (driver, count) = (driver::start()?, Self::count()?);
        if ordinal >= count {
            return Err(Error::NoGpu { ordinal, count });
        }
        let card = result::device::get(ordinal as i32)?;
        // SAFETY: the driver has just named this card.
        let attribute = |which| unsafe { result::device::get_attribute(card, which) };
        let name = result::device::get_name(card)?;
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if major < OLDEST_CARD {
            return Err(Error::OldCard { name, major, minor });
        }
        let watchdog = attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0;
        Ok(DeviceInfo {
            name,
            processors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
            shape: Shape::CUDA,
            gpu: Some(GpuInfo {
                ordinal,
                capability: (major, minor),
                driver,
                watchdog,
            }),
        })
    }

    /// The kernel's loaded entry point. The context is current.
    pub fn function(&self, kernel: &KernelDescription) -> Result<Arc<Function>> {
        self.modules.load(kernel)
    }

    /// Loads the kernel, and gives each thread the stack that it needs if recursion may take so many bytes. They
    /// stay so until the guard is dropped. The context is current.
    pub fn reserve_stacks(
        &self,
        kernel: &KernelDescription,
        recursion: Option<usize>,
    ) -> Result<Option<MutexGuard<'static, usize>>> {
        self.memory
            .prepare_launch(self.function(kernel)?.stack_bytes(recursion))
    }

    /// Puts a launch on the stream, or in the graph that the stream is capturing. The context is current.
    ///
    /// # Safety
    /// `arguments` are the bytes of the kernel that `function` was loaded for. They and `launch` are valid on this
    /// GPU until the launch ends, and the threads' stacks are large enough.
    pub unsafe fn launch(
        &self,
        function: &Function,
        mut launch: Launch,
        arguments: *const u8,
        grid: Grid,
    ) -> Result<()> {
        let submit = match function.is_cooperative {
            true => result::launch_cooperative_kernel,
            false => result::launch_kernel,
        };
        // SAFETY: the caller's promise, and every entry point takes these two parameters.
        unsafe {
            submit(
                function.handle(),
                (grid.blocks, 1, 1),
                (grid.warps_per_block * Shape::CUDA.lanes, 1, 1),
                function.shared_bytes(grid.warps_per_block),
                self.stream.cu_stream(),
                &mut [(&raw mut launch).cast(), arguments.cast_mut().cast()],
            )?;
        }
        Ok(())
    }

    /// Notes that memory which is used and freed on `stream` has been lent to this device.
    pub fn add_lender(&self, stream: &Arc<CudaStream>) {
        let mut lenders = lock(&self.lenders);
        lenders.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(stream));
        lenders.push(Arc::downgrade(stream));
    }

    /// Makes those streams wait for what is on this one, so that they cannot free memory under a kernel. One that
    /// is being captured runs nothing. The context is current.
    pub fn hold_lenders(&self) -> Result<()> {
        let lenders = lock(&self.lenders);
        let mut running = lenders
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|lender| refuse_capture(lender).is_ok());
        Ok(running.try_for_each(|lender| lender.join(&self.stream))?)
    }
}
