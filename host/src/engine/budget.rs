//! A run's memory limit.

use crate::{Device, Error, Progress, Result};

/// What bounds the memory of one part of a run.
#[derive(Clone, Copy)]
pub struct Budget {
    pub limit: Option<usize>,
    /// What a GPU's stacks take of it.
    pub stack: usize,
    /// What the run's other parts take.
    pub taken: usize,
}

impl Budget {
    /// Whether even a run's first allocation has to be checked. Asking for the free memory is slow.
    pub fn is_tight(self) -> bool {
        self.limit.is_some() || self.stack > 0
    }

    /// What is left once so many more `bytes` are taken.
    pub fn allowance(self, device: &Device, bytes: usize) -> Result<Allowance> {
        let (quarters, taken) = (
            if device.info().gpu.is_some() { 3 } else { 2 },
            self.taken + bytes,
        );
        let limit = match self.limit {
            Some(limit) => limit,
            None => (device.free_memory()? + taken) / 4 * quarters,
        };
        Ok(Allowance {
            limit,
            stack: self.stack,
            spare: limit.saturating_sub(taken + self.stack),
        })
    }
}

/// A run's memory limit, and how much of it is not taken.
#[derive(Clone, Copy)]
pub struct Allowance {
    limit: usize,
    stack: usize,
    pub spare: usize,
}

impl Allowance {
    /// Fails unless what is needed `fits`.
    pub fn require(self, fits: bool, progress: Progress) -> Result<()> {
        fits.then_some(()).ok_or(Error::MemoryLimit {
            limit: self.limit,
            progress: Progress {
                stack: self.stack,
                ..progress
            },
        })
    }
}
