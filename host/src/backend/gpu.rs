//! A GPU, through the CUDA driver.

use super::Tray;
use super::gpu_allocator::Allocation;
use super::gpu_memory::{GpuMemory, Mapped};
use super::gpu_modules::{Function, Modules};
use crate::{DeviceInfo, Error, GpuInfo, Grid, Result};
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use std::any::Any;
use std::sync::Arc;
use warpq_core::Kernel;
use warpq_core::kernel::{Arguments, Errands, Parcel, Ptx, Receipt};
use warpq_core::platform::{Flags, Launch, Shape};

/// CUDA 12.0, as the driver numbers it.
const OLDEST_DRIVER: i32 = 12_000;
/// Volta, the first whose lanes may wait for each other.
const OLDEST_CARD: i32 = 7;

pub struct Gpu {
    pub memory: GpuMemory,
    tray: Mapped<Tray>,
    modules: Modules,
    pub stream: Arc<CudaStream>,
    /// What keeps a borrowed stream alive. It is dropped last.
    _stream_owner: Box<dyn Any + Send + Sync>,
}

impl Gpu {
    /// Starts the driver, and returns its CUDA version.
    fn start_driver() -> Result<(i32, i32)> {
        // SAFETY: only tries to load the driver's library.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::NoDriver);
        }
        // This comes first: cudarc panics on a call that the driver lacks.
        let mut version = 0;
        // SAFETY: writes one integer, and needs no initialization.
        unsafe { sys::cuDriverGetVersion(&mut version) }
            .result()
            .map_err(Error::BrokenDriver)?;
        let (major, minor) = (version / 1000, version % 1000 / 10);
        if version < OLDEST_DRIVER {
            return Err(Error::OldDriver { major, minor });
        }
        match result::init() {
            Ok(()) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Ok((major, minor)),
            Err(error) => Err(Error::BrokenDriver(error)),
        }
    }

    pub fn count() -> Result<usize> {
        Self::start_driver()?;
        // With no device the driver stays uninitialized, and this call fails.
        Ok(result::device::get_count().unwrap_or(0) as usize)
    }

    /// Opens the card with this ordinal, on a stream of its own in the primary context.
    pub fn open(ordinal: usize) -> Result<(Self, DeviceInfo)> {
        let name = Self::describe(ordinal)?.name;
        let context = CudaContext::new(ordinal).map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::NoContext(name),
            _ => error.into(),
        })?;
        Self::on_stream(context.new_stream()?, Box::new(()))
    }

    pub fn on_stream(
        stream: Arc<CudaStream>,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<(Self, DeviceInfo)> {
        let context = stream.context().clone();
        let info = Self::describe(context.ordinal())?;
        context.bind_to_thread()?;
        let gpu = Self {
            memory: GpuMemory::new(stream.clone())?,
            tray: Mapped::new(context.clone(), 1)?,
            modules: Modules::new(context)?,
            stream,
            _stream_owner: owner,
        };
        Ok((gpu, info))
    }

    /// What the card is, or why it will not do.
    fn describe(ordinal: usize) -> Result<DeviceInfo> {
        let (driver, count) = (Self::start_driver()?, Self::count()?);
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

    /// The loaded entry point of `K`.
    pub fn function<K: Kernel>(&self, ptx: &'static Ptx) -> Result<Arc<Function>> {
        let bytes =
            [K::block_bytes, K::local_bytes].map(|bytes| bytes(Shape::CUDA).next_multiple_of(16));
        self.modules.load(ptx, K::LAYOUT, bytes, K::MOST_REGISTERS)
    }

    pub fn tray(&self) -> &Tray {
        &self.tray.as_ref()[0]
    }

    /// Launches the kernels one after another on one state, and waits for the end. There is no receipt if a
    /// lane panicked.
    ///
    /// # Safety
    /// `ptx` is that of `K`, and `launch` and `kernels` point into memory that this GPU reaches. The state
    /// starts at its signals, and has `state_bytes` in two or more whole parcels.
    pub unsafe fn run<K: Kernel>(
        &self,
        kernels: &[K],
        ptx: &'static Ptx,
        launch: Launch,
        state_bytes: usize,
        grid: Grid,
    ) -> Result<Option<Receipt>> {
        let function = self.function::<K>(ptx)?;
        // The next launch like this one will want it zeroed.
        let spare = self.memory.allocator.allocate(state_bytes, false)?;
        let receipt = &self.tray().receipt;
        receipt.write(bytemuck::bytes_of(&Receipt::new(
            Flags::PANICKED,
            Parcel::default(),
        )));
        let errands = Errands {
            receipt: receipt.address(),
            spare: spare.as_ref().map_or(0, |spare| spare.address) as *mut Parcel,
            spare_parcels: spare
                .as_ref()
                .map_or(0, |spare| spare.bytes / size_of::<Parcel>())
                as u32,
        };
        // Only the last launch's receipt counts.
        let unread = Errands {
            receipt: self.tray().unread_receipt.address(),
            spare_parcels: 0,
            ..errands
        };
        let launched =
            kernels
                .iter()
                .zip((0..kernels.len()).rev())
                .try_for_each(|(&kernel, later)| {
                    let errands = if later == 0 { errands } else { unread };
                    // SAFETY: the caller's promise, and nothing else uses the receipts or the spare memory.
                    unsafe {
                        self.launch(
                            &function,
                            Arguments {
                                launch,
                                errands,
                                kernel,
                            },
                            grid,
                        )
                    }
                });
        // What was launched has to be waited for, whatever else failed.
        let ended = self.memory.wait().and(launched);
        if let Some(spare) = spare {
            // SAFETY: only that launch used it.
            unsafe {
                self.memory.allocator.free(Allocation {
                    is_zero: ended.is_ok(),
                    ..spare
                })
            };
        }
        ended?;
        Ok(Some(receipt.read()).filter(|receipt: &Receipt| !receipt.flags.has(Flags::PANICKED)))
    }

    /// # Safety
    /// `function` is that of `K`, and `arguments` are valid on this GPU.
    unsafe fn launch<K: Kernel>(
        &self,
        function: &Function,
        mut arguments: Arguments<K>,
        grid: Grid,
    ) -> Result<()> {
        let stream = self.memory.operate()?;
        let launch = if K::COOPERATIVE {
            result::launch_cooperative_kernel
        } else {
            result::launch_kernel
        };
        // SAFETY: the entry point takes this one parameter, and the caller waits for its end.
        unsafe {
            launch(
                function.handle(),
                (grid.blocks, 1, 1),
                (grid.warps_per_block * Shape::CUDA.lanes, 1, 1),
                function.shared_bytes(grid.warps_per_block),
                stream,
                &mut [(&raw mut arguments).cast()],
            )?;
        }
        Ok(())
    }
}
