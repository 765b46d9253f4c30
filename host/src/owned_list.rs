//! The host's side of an output list.

use crate::{Buffer, Device, Error, Result};
use bytemuck::Pod;
use warpq_core::Appender;

/// A list in a device's memory that tasks and kernels append to.
#[derive(Debug)]
pub struct List<T> {
    records: Buffer<T>,
    cursor: Buffer<u64>,
}

/// A [`List`] of events, read with [`List::records`]. Their order is the order in which they happened.
pub type EventLog<T> = List<T>;

impl<T: Pod + Send + Sync> List<T> {
    /// Makes an empty list with room for `capacity` records.
    pub fn new(device: &Device, capacity: usize) -> Result<Self> {
        Ok(Self {
            records: device.zeros(capacity)?,
            cursor: device.zeros(1)?,
        })
    }

    /// Lends it to a task or kernel.
    pub fn appender(&mut self) -> Appender<'_, T> {
        // SAFETY: both are private, and borrowed exclusively.
        unsafe { Appender::from_raw(self.records.cells(), self.cursor.atomics()) }
    }

    /// All that was appended, in order. Fails if any of it did not fit.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        match self.records()? {
            (records, 0) => Ok(records),
            (_, dropped) => Err(Error::ListFull {
                capacity: self.records.len(),
                dropped,
            }),
        }
    }

    /// The records that fitted, in order, and the number of later ones that were dropped.
    pub fn records(&self) -> Result<(Vec<T>, u64)> {
        let appended = self.cursor.to_vec()?[0];
        let kept = appended.min(self.records.len() as u64);
        Ok((self.records.read(0, kept as usize)?, appended - kept))
    }

    /// Empties it.
    pub fn clear(&mut self) -> Result<()> {
        self.cursor.fill_bytes(0)
    }
}
