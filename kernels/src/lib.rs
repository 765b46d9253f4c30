//! The built-in tasks and kernels. They use only warpq's public API, so a user's can be as fast.
//!
//! Their PTX is committed in `ptx/`. After any change here or in `warpq-core`, run `cargo xtask ptx`.
#![no_std]

pub mod baselines;
pub mod bfs;
pub mod components;
pub mod graph;
pub mod limits;
pub mod litmus;
pub mod nbody;
pub mod queens;
pub mod sha1;
pub mod sssp;
pub mod stress;
pub mod throughput;
pub mod uts;

use core::ops::Range;
use warpq::Warp;

/// Scrambles a number, one to one.
#[inline(always)]
pub fn mix(value: u32) -> u32 {
    let value = (value ^ value >> 16).wrapping_mul(0x85eb_ca6b);
    let value = (value ^ value >> 13).wrapping_mul(0xc2b2_ae35);
    value ^ value >> 16
}

/// This warp's part of `0..total`.
#[inline(always)]
pub fn share_of(warp: impl Warp, total: u64) -> Range<u64> {
    let each = total.div_ceil(warp.count().max(1).into());
    let start = (each * u64::from(warp.index())).min(total);
    start..(start + each).min(total)
}
