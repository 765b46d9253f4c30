//! The one interface between warpq's algorithms and what they run on.
//!
//! | Platform | Lanes | Use |
//! | --- | --- | --- |
//! | `cuda` | 32 | A GPU. All inline PTX is there. |
//! | `cpu` | 1 | One thread a warp. |
//! | `model` | 1 to 32, each a thread | loom and shuttle. |

#[cfg(feature = "std")]
pub mod cpu;
#[cfg(target_os = "cuda")]
pub mod cuda;
#[cfg(not(target_os = "cuda"))]
pub(crate) mod host_atomic;
mod internals;
mod memory_access;
#[cfg(feature = "model")]
pub mod model;
mod signals;
mod warp;
mod word;

// `native` is the memory operations of the target.
#[cfg(target_os = "cuda")]
pub(crate) use cuda::atomic as native;
#[cfg(not(any(target_os = "cuda", feature = "model")))]
pub(crate) use host_atomic as native;
#[cfg(feature = "model")]
pub(crate) use model::memory as native;

pub use internals::WarpInternals;
pub use memory_access::MemoryAccess;
pub use signals::{Fault, Flags, HostWords, Launch, LaunchSettings, Signals};
pub(crate) use signals::{HOST_POLL_NS, launch_start};
pub use warp::Warp;
pub use word::{Atom, Padded, Update, Word};

/// The sizes that the host and the device must agree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Lanes in a warp: a power of two, at most 32.
    pub lanes: u32,
    /// Entries that the scheduler moves at once: a power of two, at least `lanes`.
    pub page: u32,
}

impl Shape {
    /// A GPU's warps.
    pub const CUDA: Self = Self {
        lanes: 32,
        page: 32,
    };
    /// CPU threads.
    pub const CPU: Self = Self { lanes: 1, page: 32 };
}

/// A block of warps, and one warp's place in it. On the CPU a block is one warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its number in the launch.
    pub index: u32,
    /// The blocks in the launch.
    pub count: u32,
    /// The warp's number in it.
    pub warp: u32,
    /// The warps in it.
    pub warps: u32,
}

/// The bytes at the start of a GPU block's shared memory that the platform keeps for itself.
pub const SHARED_HEADER_BYTES: u32 = 32;

/// The launch was told to stop while a warp waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;

/// The bytes between values of `T` in an array in shared memory: whole words, and never a
/// multiple of 32, which would put neighbouring lanes on the same banks.
pub const fn shared_stride<T>() -> u32 {
    let bytes = size_of::<T>().next_multiple_of(4) as u32;
    if bytes > 0 && bytes.is_multiple_of(32) {
        bytes + 16
    } else {
        bytes
    }
}

/// `value`, in whole registers. A GPU's compiler would otherwise copy a large array of bytes one byte at a time.
#[inline(always)]
pub(crate) fn in_words<T: bytemuck::Pod>(value: T) -> T {
    #[cfg(target_os = "cuda")]
    if size_of::<T>() > 16 && align_of::<T>() < 4 {
        return word::map_words(value, cuda::opaque);
    }
    value
}

pub(crate) use word::from_bytes as word_from_bytes;

mod sealed {
    pub trait Sealed {}
}
