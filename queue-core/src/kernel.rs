//! Code that every warp of a launch runs, and its link to compiled PTX.

use crate::Param;
use crate::platform::{Shape, Warp};

/// Code that every lane of a launch runs once. Declare one with [`kernel`](macro@crate::kernel).
///
/// Most work is simpler as a [`Task`](trait@crate::Task). A kernel is for using the queues and the warp directly.
pub trait Kernel: Param {
    /// Whether all blocks must run at once, as a [`GridBarrier`](crate::grid::GridBarrier) needs. A
    /// grid too large for that is refused.
    const COOPERATIVE: bool = false;

    /// Set by warpq's schedulers, which keep their lanes together and their grid barrier to themselves.
    #[doc(hidden)]
    const IS_SCHEDULER: bool = false;

    /// The most registers that the GPU's compiler may give a lane. Fewer let more warps run at once.
    const MAX_REGISTERS: u32 = 255;

    /// The bytes of [shared memory](crate::MemoryAccess::read_shared) that a block needs.
    #[inline(always)]
    fn block_shared_bytes(_shape: Shape) -> u32 {
        0
    }

    /// The bytes of [shared memory](crate::MemoryAccess::read_warp_shared) that each warp needs for itself.
    #[inline(always)]
    fn warp_shared_bytes(_shape: Shape) -> u32 {
        0
    }

    /// The kernel's body. Blocks start in any order and some only after others have ended, so
    /// wait only for work that a running warp has taken on.
    fn run(&self, warp: impl Warp);

    /// Collective. One warp of a scheduler calls it, after all have returned from [`Kernel::run`]. Returns how many
    /// bytes of the state after the signals a complete launch has used.
    #[doc(hidden)]
    #[inline(always)]
    fn finish(&self, _warp: impl Warp) -> u32 {
        0
    }

    /// One lane calls it in place of a launch that is skipped.
    #[doc(hidden)]
    #[inline(always)]
    fn skip(&self) {}
}

/// One entry point's PTX module.
#[derive(Clone, Copy, Debug)]
pub struct Ptx {
    /// The entry point's symbol.
    pub entry: &'static str,
    /// The module, or `None` in a crate built for the CPU alone.
    pub text: Option<&'static str>,
}

/// A task, kernel or handler that has entry points for the GPU. The attribute that declares it implements this.
/// Generic code that runs one needs this bound.
///
/// # Safety
/// The PTX was compiled from this type.
pub unsafe trait Compiled: Param {
    /// The plain entry point or, for a task or handler, the one that is audited and traced.
    #[doc(hidden)]
    fn ptx(is_instrumented: bool) -> &'static Ptx;
}

/// Emits the entry point `$symbol` for the kernel type `$kernel`.
#[cfg(target_os = "cuda")]
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(abi_ptx)]
macro_rules! entry_point {
    ($symbol:literal, $kernel:ty) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "ptx-kernel" fn entry(launch: $crate::platform::Launch, kernel: $kernel) {
                // SAFETY: only the host crate launches entry points, and it upholds the contract.
                unsafe { $crate::platform::cuda::enter(&launch, &kernel) }
            }
        };
    };
}
