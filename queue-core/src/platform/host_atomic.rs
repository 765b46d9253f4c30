//! Atomics on the host's processor.

use crate::platform::{Atom, Update, Word};
use core::sync::atomic::Ordering::{self, Relaxed};
use core::sync::atomic::{AtomicU32, AtomicU64};

#[cfg(not(feature = "model"))]
pub use core::ptr::{read, write};
pub use core::sync::atomic::fence;

/// Evaluates `$body` with `$cell` as the standard atomic of the word's size, and with `Bits`,
/// `Signed` and `Float` as the numbers of that size.
macro_rules! sized {
    ($atom:ident, |$cell:ident| $body:expr) => {
        if W::WIDE {
            sized!($atom, $cell, $body, AtomicU64, u64, i64, f64)
        } else {
            sized!($atom, $cell, $body, AtomicU32, u32, i32, f32)
        }
    };
    ($atom:ident, $cell:ident, $body:expr, $atomic:ty, $bits:ty, $signed:ty, $float:ty) => {{
        #[allow(dead_code)]
        type Signed = $signed;
        #[allow(dead_code)]
        type Float = $float;
        #[allow(dead_code)]
        type Bits = $bits;
        // SAFETY: an `Atom` is an aligned word of this size that only atomics access.
        let $cell = unsafe { <$atomic>::from_ptr($atom.as_ptr().cast()) };
        $body
    }};
}

#[inline(always)]
fn convert<From: Word, To: Word>(word: From) -> To {
    To::truncate(word.into())
}

#[inline(always)]
pub fn load<W: Word>(atom: &Atom<W>, order: Ordering) -> W {
    sized!(atom, |cell| convert(cell.load(order)))
}

#[inline(always)]
pub fn store<W: Word>(atom: &Atom<W>, value: W, order: Ordering) {
    sized!(atom, |cell| cell.store(convert(value), order));
}

#[inline(always)]
pub fn compare_exchange<W: Word>(atom: &Atom<W>, current: W, new: W) -> W {
    sized!(atom, |cell| {
        let (Ok(held) | Err(held)) =
            cell.compare_exchange(convert(current), convert(new), Relaxed, Relaxed);
        convert(held)
    })
}

#[inline(always)]
pub fn update<W: Word>(atom: &Atom<W>, update: Update, value: W, order: Ordering) -> W {
    sized!(atom, |cell| {
        let value: Bits = convert(value);
        let signed = value as Signed;
        convert(match update {
            Update::Swap => cell.swap(value, order),
            Update::Add => cell.fetch_add(value, order),
            Update::Or => cell.fetch_or(value, order),
            Update::Min => cell.fetch_min(value, order),
            Update::Max => cell.fetch_max(value, order),
            Update::MinSigned => cell.update(order, Relaxed, |old| signed.min(old as _) as Bits),
            Update::MaxSigned => cell.update(order, Relaxed, |old| signed.max(old as _) as Bits),
            Update::AddFloat => cell.update(order, Relaxed, |old| {
                (Float::from_bits(old) + Float::from_bits(value)).to_bits()
            }),
        })
    })
}
