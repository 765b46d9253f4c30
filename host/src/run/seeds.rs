//! The forms in which a run takes its seeds.

use crate::engine::SeedSource;
use crate::{Param, View};
use bytemuck::Pod;
use std::ops::Range;
use warpq_core::param::Borrowed;
use warpq_core::protocol::SeedForm;

/// The seeds of a run whose items are `T`. There can be up to 2<sup>32</sup> - 1.
///
/// | Seeds | Cost |
/// | --- | --- |
/// | A slice, array or `Vec` on the host, by reference | One upload, unless they are at most 16 and take at most 64 bytes |
/// | A [`View`] of a buffer, which is borrowed for `'a` | None: warps read them from there |
/// | A `Range` of integers, if that is the item's type | None |
/// | [`Numbered`], [`Children`] | None |
///
/// # Safety
/// Only warpq implements it.
pub unsafe trait IntoSeeds<'a, T> {
    #[doc(hidden)]
    fn source(&self) -> SeedSource<'_>;
}

/// So many seeds that differ only in their first field, which is a `u32` and counts up: one for each vertex of a
/// graph, say.
#[derive(Clone, Copy, Debug)]
pub struct Numbered<T> {
    /// The first seed.
    pub first: T,
    /// How many there are.
    pub count: u32,
}

/// The seeds [`Task::child`](crate::Task::child)`(parent, index)` for each index, of a task with ranges.
#[derive(Clone, Debug)]
pub struct Children<T> {
    /// What they are made from. It is not run itself.
    pub parent: T,
    /// Their indices.
    pub indices: Range<u32>,
}

fn source(form: SeedForm, first_index: u32, count: u64, host_items: &[u8]) -> SeedSource<'_> {
    SeedSource {
        form,
        first_index,
        count,
        overflows: false,
        host_items,
        device_items: None,
    }
}

// SAFETY: the bytes are those of `count` items.
unsafe impl<T: Pod, S: AsRef<[T]> + ?Sized> IntoSeeds<'_, T> for &S {
    fn source(&self) -> SeedSource<'_> {
        let items = (**self).as_ref();
        source(
            SeedForm::List,
            0,
            items.len() as u64,
            bytemuck::cast_slice(items),
        )
    }
}

// SAFETY: the view keeps its items alive and unwritten for `'a`.
unsafe impl<'a, T: Pod + Send + Sync> IntoSeeds<'a, T> for View<'a, T> {
    fn source(&self) -> SeedSource<'_> {
        let mut seeds = source(SeedForm::List, 0, self.len() as u64, &[]);
        self.visit(&mut |borrowed| {
            if let Borrowed::Buffer(id) = borrowed {
                seeds.device_items = Some((self.device_address().cast_const().cast(), id));
            }
        });
        seeds
    }
}

// SAFETY: the bytes are those of one item.
unsafe impl<T: Pod> IntoSeeds<'_, T> for Numbered<T> {
    fn source(&self) -> SeedSource<'_> {
        const { assert!(size_of::<T>() >= 4, "a numbered seed starts with a `u32`") };
        let bytes = bytemuck::bytes_of(&self.first);
        let start: u32 = bytemuck::pod_read_unaligned(&bytes[..4]);
        SeedSource {
            overflows: start.checked_add(self.count.saturating_sub(1)).is_none(),
            ..source(SeedForm::Numbered, 0, self.count.into(), bytes)
        }
    }
}

// SAFETY: the bytes are those of one item.
unsafe impl<T: Pod> IntoSeeds<'_, T> for Children<T> {
    fn source(&self) -> SeedSource<'_> {
        source(
            SeedForm::Children,
            self.indices.start,
            self.indices.len() as u64,
            bytemuck::bytes_of(&self.parent),
        )
    }
}

macro_rules! integer_ranges {
    ($($integer:ty),+) => {$(
        // SAFETY: the bytes are those of one item.
        unsafe impl IntoSeeds<'_, $integer> for Range<$integer> {
            fn source(&self) -> SeedSource<'_> {
                let count = if self.is_empty() { 0 } else { self.end.abs_diff(self.start) as u64 };
                source(SeedForm::Numbered, 0, count, bytemuck::bytes_of(&self.start))
            }
        }
    )+};
}

integer_ranges!(u32, i32, u64, i64, usize);
