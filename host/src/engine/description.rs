//! Kernels and tasks as plain data, which is all that the engine knows of them.

use crate::backend::Host;
use crate::error::catch_panic;
use crate::{Device, Result};
use warpq_core::audit::{Instrumented, Plain};
use warpq_core::kernel::Ptx;
use warpq_core::platform::Launch;
use warpq_core::protocol::{TaskLayout, fingerprint};
use warpq_core::scheduler::TaskKernel;
use warpq_core::{Compiled, Kernel, Task};

/// Runs a kernel on the CPU or the model, as [`Host::run`] does.
type HostEntry = unsafe fn(&Host, *const u8, &Launch, u32, Option<usize>) -> Result<()>;

/// A kernel, for one device.
#[derive(Clone, Copy)]
pub struct KernelDescription {
    pub ptx: &'static Ptx,
    /// A hash of its arguments' layout and of warpq's version. PTX with another is refused.
    pub fingerprint: u64,
    pub argument_bytes: usize,
    pub block_shared_bytes: u32,
    pub warp_shared_bytes: u32,
    pub max_registers: u32,
    pub is_cooperative: bool,
    pub is_scheduler: bool,
    pub run_on_host: HostEntry,
}

impl KernelDescription {
    /// Describes `K`, whose entry point is in `ptx`.
    pub fn of<K: Kernel>(device: &Device, ptx: &'static Ptx) -> Result<Self> {
        let shape = device.info().shape;
        catch_panic(|| Self {
            ptx,
            fingerprint: const { fingerprint::<K>() },
            argument_bytes: size_of::<K>(),
            block_shared_bytes: K::block_shared_bytes(shape),
            warp_shared_bytes: K::warp_shared_bytes(shape),
            max_registers: K::MAX_REGISTERS,
            is_cooperative: K::COOPERATIVE,
            is_scheduler: K::IS_SCHEDULER,
            run_on_host: Host::run::<K>,
        })
    }

    /// Describes the plain kernel `P` or the instrumented kernel `I` of `C`. Both take the same arguments.
    pub fn of_either<P: Kernel, I: Kernel, C: Compiled>(
        device: &Device,
        is_instrumented: bool,
    ) -> Result<Self> {
        const { assert!(size_of::<P>() == size_of::<I>()) };
        let describe = if is_instrumented {
            Self::of::<I>
        } else {
            Self::of::<P>
        };
        describe(device, C::ptx(is_instrumented))
    }
}

/// A task's kernel. Its arguments are the `RunArguments`, and then the task's fields.
#[derive(Clone, Copy)]
pub struct TaskDescription {
    pub kernel: KernelDescription,
    pub layout: TaskLayout,
    /// Where the task's fields start in the arguments.
    pub fields_offset: usize,
    pub item_bytes: usize,
    pub output_bytes: usize,
}

impl TaskDescription {
    pub fn of<T: Task + Compiled>(device: &Device, is_instrumented: bool) -> Result<Self> {
        Ok(Self {
            kernel: KernelDescription::of_either::<
                TaskKernel<T, Plain>,
                TaskKernel<T, Instrumented>,
                T,
            >(device, is_instrumented)?,
            layout: [
                TaskLayout::of::<T, Plain>(),
                TaskLayout::of::<T, Instrumented>(),
            ][usize::from(is_instrumented)],
            fields_offset: TaskKernel::<T, Plain>::TASK_OFFSET,
            item_bytes: size_of::<T::Item>(),
            output_bytes: size_of::<T::Output>(),
        })
    }
}
