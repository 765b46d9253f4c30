//! The device functions of the interface for CUDA C++, and what the host library tells them.
#![no_std]

#[cfg(target_os = "cuda")]
mod exports;

use warpq::Atomics;
use warpq::audit::Ledger;
use warpq::platform::Launch;
use warpq::queue::RawQueue;

/// A queue as the device functions find it, in device memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descriptor {
    /// A `TryFifo` of the items, which are tagged if there is an audit.
    pub queue: RawQueue,
    /// The signals that end its waits.
    pub launch: Launch,
    /// The pending items of the persistent loop, then the spawns that found the queue full.
    pub counts: Atomics<'static, u32>,
    /// The audit, which is empty if there is none.
    pub ledger: Ledger<'static>,
    /// The 32-bit words in an item: 1, 2, 4 or 8.
    pub item_words: u32,
    /// Whether there is an audit.
    pub is_audited: u32,
}

/// Evaluates `$body` with `$wire` as the type in which items of so many `$words` travel.
#[macro_export]
macro_rules! with_wire {
    ($words:expr, $is_audited:expr, |$wire:ident| $body:expr) => {
        $crate::with_wire!(@ ($words, $is_audited), $wire, $body, 1 2 4)
    };
    (@ $choice:expr, $wire:ident, $body:expr, $($len:literal)+) => {
        match $choice {
            $(($len, false) => { type $wire = [u32; $len]; $body })+
            $(($len, true) => { type $wire = ::warpq::audit::Tagged<[u32; $len]>; $body })+
            (_, false) => { type $wire = [u32; 8]; $body }
            (_, true) => { type $wire = ::warpq::audit::Tagged<[u32; 8]>; $body }
        }
    };
}
