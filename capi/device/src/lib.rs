//! The device functions of the interface for CUDA C++, and what the host library tells them.
#![no_std]

#[cfg(target_os = "cuda")]
mod exports;

use warpq::__private::platform::Launch;
use warpq::__private::queue::RawQueue;
use warpq::Atomics;
use warpq::audit::Ledger;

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

/// Evaluates `$body` with `$item` as the type of items of so many `$words`, and `$mode` as the audit's mode.
#[macro_export]
macro_rules! with_item_type {
    ($words:expr, $is_audited:expr, |$item:ident, $mode:ident| $body:expr) => {
        match $is_audited {
            false => {
                type $mode = ::warpq::__private::audit::Plain;
                $crate::with_item_type!($words, |$item| $body)
            }
            true => {
                type $mode = ::warpq::__private::audit::Instrumented;
                $crate::with_item_type!($words, |$item| $body)
            }
        }
    };
    ($words:expr, |$item:ident| $body:expr) => {
        match $words {
            1 => {
                type $item = [u32; 1];
                $body
            }
            2 => {
                type $item = [u32; 2];
                $body
            }
            4 => {
                type $item = [u32; 4];
                $body
            }
            _ => {
                type $item = [u32; 8];
                $body
            }
        }
    };
}
