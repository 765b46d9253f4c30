//! The threads' stacks. A context has one size for all of them, and allocates it for as many threads as the
//! card can run at once.

use super::caller::CallerState;
use crate::{Error, Result, lock};
use cudarc::driver::sys::{CUdevice_attribute::*, CUlimit::CU_LIMIT_STACK_SIZE, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};
use std::sync::{Arc, Mutex, MutexGuard};

/// What every context has for each thread from the start.
const INITIAL_BYTES: usize = 1 << 10;
/// The most local memory that a thread can have.
const MAX_BYTES: usize = 512 << 10;

/// A card's is held from setting a size until the launch that needs it is enqueued, since devices may share a
/// context. It counts the card's [`StackPin`]s.
static RESIZING: [Mutex<usize>; 64] = [const { Mutex::new(0) }; _];

/// Keeps a card's stacks from being trimmed, for a CUDA Graph that may be launched at any time.
pub struct StackPin(&'static Mutex<usize>);

impl Drop for StackPin {
    fn drop(&mut self) {
        *lock(self.0) -= 1;
    }
}

/// Raises the size as kernels need it, and keeps it for the next run until it is trimmed.
pub struct Stacks {
    context: Arc<CudaContext>,
    threads: usize,
    raised: Mutex<Option<Raised>>,
}

#[derive(Clone, Copy)]
struct Raised {
    from: usize,
    to: usize,
}

impl Stacks {
    pub fn new(context: Arc<CudaContext>) -> Result<Self> {
        let processors = context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let each = context.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        Ok(Self {
            context,
            threads: (processors * each) as usize,
            raised: Mutex::default(),
        })
    }

    /// The device memory that stacks of so many `bytes` take, beyond what every context has.
    pub fn memory_for(&self, bytes: usize) -> Result<usize> {
        match bytes < MAX_BYTES {
            true => Ok(bytes.saturating_sub(INITIAL_BYTES) * self.threads),
            false => Err(too_large(bytes)),
        }
    }

    /// Makes each stack at least so many `bytes`, until the result is dropped. The context is current.
    pub fn reserve(&self, bytes: usize) -> Result<Option<MutexGuard<'static, usize>>> {
        let memory = self.memory_for(bytes)?;
        if memory == 0 {
            return Ok(None);
        }
        let resizing = lock(self.resizing());
        let now = size()?;
        if now < bytes {
            let from = self.still_raised().map_or(now, |raised| raised.from);
            result::ctx::set_limit(CU_LIMIT_STACK_SIZE, bytes).map_err(|error| match error.0 {
                CUresult::CUDA_ERROR_INVALID_VALUE => too_large(bytes),
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory {
                    device: "the GPU, which has to hold each thread's stack,".into(),
                    bytes: memory,
                },
                _ => error.into(),
            })?;
            *lock(&self.raised) = Some(Raised { from, to: size()? });
        }
        Ok(Some(resizing))
    }

    /// Keeps each stack at so many `bytes`, which it must have already. The context is current.
    pub fn pin(&self, bytes: usize) -> Result<Option<StackPin>> {
        if self.memory_for(bytes)? == 0 {
            return Ok(None);
        }
        let mut pins = lock(self.resizing());
        if size()? < bytes {
            return Err(Error::Capturing);
        }
        *pins += 1;
        Ok(Some(StackPin(self.resizing())))
    }

    /// The bytes that [`Stacks::trim`] would free. The context is current.
    pub fn kept_bytes(&self) -> usize {
        self.still_raised()
            .map_or(0, |raised| (raised.to - raised.from) * self.threads)
    }

    /// Restores the size that the context had. This waits for its running kernels. The context is current.
    pub fn trim(&self) -> Result<()> {
        if lock(&self.raised).is_none() {
            return Ok(());
        }
        let pins = lock(self.resizing());
        if let Some(raised) = self.still_raised().filter(|_| *pins == 0) {
            result::ctx::set_limit(CU_LIMIT_STACK_SIZE, raised.from)?;
            *lock(&self.raised) = None;
        }
        Ok(())
    }

    fn resizing(&self) -> &'static Mutex<usize> {
        &RESIZING[self.context.ordinal() % RESIZING.len()]
    }

    /// The last change, unless other code has made one since.
    fn still_raised(&self) -> Option<Raised> {
        lock(&self.raised).filter(|raised| size() == Ok(raised.to))
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let _caller = CallerState::enter(&self.context);
        let _ = self.trim();
    }
}

fn size() -> Result<usize, DriverError> {
    result::ctx::get_limit(CU_LIMIT_STACK_SIZE)
}

fn too_large(bytes: usize) -> Error {
    Error::Invalid(format!(
        "each thread would need a stack of {bytes} bytes, and a GPU allows just under {} KiB; move large \
         local arrays to a buffer, or lower `Options::stack`",
        MAX_BYTES >> 10
    ))
}
