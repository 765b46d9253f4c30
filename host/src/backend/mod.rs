//! What differs between a GPU and the host's own processor.

mod caller;
mod driver;
mod gpu;
mod gpu_allocator;
mod gpu_memory;
mod gpu_modules;
mod gpu_stack;
mod host;
mod timer;

pub use caller::{CallerState, refuse_capture};
pub use driver::explain;
pub use gpu::{Gpu, PER_THREAD_STREAM};
pub use gpu_modules::DEFAULT_STACK_BYTES;
pub use gpu_stack::StackPin;
pub use host::{Host, Workers};

use crate::Result;
use std::sync::atomic::AtomicU64;

pub enum Backend {
    Gpu(Box<Gpu>),
    Host(Host),
}

/// A device's memory, by address. Operations take effect in the order of their calls, and one that
/// involves a slice is done with it when it returns. Those that access memory need the device's turn.
pub trait Memory {
    /// Allocates more than 0 bytes, aligned to 16, and says whether they are zeros. `None` if there is no
    /// room.
    fn allocate(&self, bytes: usize, prefers_zeros: bool) -> Result<Option<(*mut u8, bool)>>;

    /// # Safety
    /// This is a whole allocation, which is not used again. If `is_zero`, it holds only zeros.
    unsafe fn free(&self, start: *mut u8, bytes: usize, is_zero: bool);

    /// # Safety
    /// The bytes are allocated, and no launch is using them. The same goes for the next three.
    unsafe fn fill(&self, to: *mut u8, byte: u8, bytes: usize) -> Result<()>;
    unsafe fn upload(&self, to: *mut u8, from: &[u8]) -> Result<()>;
    unsafe fn download(&self, to: &mut [u8], from: *const u8) -> Result<()>;
    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()>;

    fn available(&self) -> Result<usize>;
}

impl Backend {
    pub fn gpu(&self) -> Option<&Gpu> {
        match self {
            Self::Gpu(gpu) => Some(gpu),
            Self::Host(_) => None,
        }
    }

    /// Makes a GPU's context current, until the result is dropped.
    pub fn enter(&self) -> Option<CallerState> {
        Some(CallerState::enter(self.gpu()?.stream.context()))
    }

    pub fn memory(&self) -> &dyn Memory {
        match self {
            Self::Gpu(gpu) => &gpu.memory,
            Self::Host(host) => host,
        }
    }

    pub fn free_memory(&self) -> Result<usize> {
        self.memory().available()
    }

    /// Zeroed words that the host and the device both reach, at the same address.
    pub fn shared_words(&self, len: usize) -> Result<Box<dyn AsRef<[AtomicU64]> + Send + Sync>> {
        Ok(match self {
            Self::Gpu(gpu) => Box::new(gpu_memory::Mapped::new(gpu.stream.context().clone(), len)?),
            Self::Host(_) => Box::new((0..len).map(|_| AtomicU64::new(0)).collect::<Vec<_>>()),
        })
    }
}
