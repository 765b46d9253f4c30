//! What a [`Run`](super::Run) needs of a scheduler.

use super::records::Records;
use super::{Options, Progress};
use crate::cancel::Patience;
use crate::launch_state::LaunchState;
use crate::{Device, Error, Grid, Result};
use std::time::Duration;
use warpq_core::platform::Flags;
use warpq_core::{Output, Param};

/// What a device can run: a [`Task`](trait@crate::Task), or an [`Ordered`](crate::Ordered) task in
/// [`InRounds`](crate::InRounds).
pub trait Job: Param {
    /// A seed.
    type Item: Copy + Send;
    /// What the run adds up.
    type Output: Output;
    #[doc(hidden)]
    type Storage: Storage;
    /// Whether an item that waits for the audit to grow is counted each time that it is tried.
    #[doc(hidden)]
    const COUNTS_RETRIES: bool = false;

    #[doc(hidden)]
    fn grid(device: &Device, options: &Options) -> Result<Grid>;
    /// Allocates, and stores at least one seed.
    #[doc(hidden)]
    fn store(
        &self,
        device: &Device,
        seeds: &[Self::Item],
        options: &Options,
    ) -> Result<Self::Storage>;
    /// Launches once, on storage that has just made room, and finds what is left.
    #[doc(hidden)]
    fn launch(self, storage: &mut Self::Storage, slice: Slice<'_, Self::Output>) -> Result<Flags>;
}

/// A run's device memory.
pub trait Storage: Send {
    fn has_items(&self) -> bool;
    /// The zeroed bytes that each launch needs.
    fn state_bytes(&self) -> usize;
    fn records(&mut self) -> Option<&mut Records>;
    /// Frees or allocates what the next launch needs. At the limit it fails and keeps every item.
    fn make_room(&mut self, limit: Option<usize>, progress: &mut Progress) -> Result<()>;
}

/// One launch's limits, and where its results go.
pub struct Slice<'a, O> {
    pub(super) state: &'a LaunchState,
    pub(super) patience: &'a Patience,
    pub(super) length: Duration,
    pub(super) progress: &'a mut Progress,
    pub(super) output: &'a mut O,
}

/// A run's memory limit, and how much of it is not taken.
#[derive(Clone, Copy)]
pub struct Allowance {
    limit: usize,
    pub spare: usize,
}

impl Allowance {
    pub fn new(device: &Device, limit: Option<usize>, taken: usize) -> Result<Self> {
        let quarters = if device.info().gpu.is_some() { 3 } else { 2 };
        let limit = match limit {
            Some(limit) => limit,
            None => (device.free_memory()? + taken) / 4 * quarters,
        };
        Ok(Self {
            limit,
            spare: limit.saturating_sub(taken),
        })
    }

    /// Fails unless what is needed `fits`.
    pub fn require(self, fits: bool, progress: Progress) -> Result<()> {
        fits.then_some(()).ok_or(Error::MemoryLimit {
            limit: self.limit,
            progress,
        })
    }
}
