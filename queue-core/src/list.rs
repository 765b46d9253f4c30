//! A list that any lane can append to.

use crate::{Atomics, Cells, Param};
use bytemuck::Pod;

/// What a task or kernel is given of an output list or an event log.
///
/// One atomic cursor numbers the appends. If one append happens before another, it is earlier in the
/// list.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Appender<'a, T: Pod + Send + Sync> {
    records: Cells<'a, T>,
    cursor: Atomics<'a, u64>,
}

impl<'a, T: Pod + Send + Sync> Appender<'a, T> {
    /// Makes one of the records and a cursor of one element.
    ///
    /// # Safety
    /// For `'a`, nothing but this appender and its copies accesses either.
    #[doc(hidden)]
    pub unsafe fn from_raw(records: Cells<'a, T>, cursor: Atomics<'a, u64>) -> Self {
        Self { records, cursor }
    }

    /// The records that it holds when full.
    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.records.len()
    }

    /// Appends a record, from any lane. Returns `false` if the list is full; the host is told too.
    #[inline(always)]
    pub fn push(&self, record: T) -> bool {
        let index = self.cursor.fetch_add(0, 1);
        let fits = index < self.records.len() as u64;
        if fits {
            // SAFETY: the cursor gave this index to this call alone, and only the host reads.
            unsafe { self.records.write(index as usize, record) };
        }
        fits
    }
}
