//! Kernels that find what the device can do with no queue in the way.

use crate::graph::for_each_own;
use crate::sha1;
use warpq::{Atomics, Kernel, Warp};

/// Every warp adds one to a word, again and again.
#[warpq::kernel]
pub struct Contend<'a> {
    /// The word.
    pub counter: Atomics<'a, u32>,
    /// The additions of each warp.
    pub rounds: u32,
}

impl Kernel for Contend<'_> {
    fn run(&self, warp: impl Warp) {
        for _ in 0..self.rounds {
            warp.by_leader(|| self.counter.fetch_add(0, 1));
        }
    }
}

/// Computes the hashes of the Unbalanced Tree Search, with no tree.
#[warpq::kernel]
pub struct Hash<'a> {
    /// For each chain, the first word of its last hash.
    pub ends: Atomics<'a, u32>,
    /// The hashes in a chain.
    pub length: u32,
    /// Always 1: see [`sha1::digest`].
    pub one: u32,
}

impl Hash<'_> {
    /// The end of one chain.
    #[inline(always)]
    pub fn chain(number: u32, length: u32, one: u32) -> u32 {
        (0..length).fold([number; 5], |[a, b, c, d, e], index| {
            sha1::digest([a, b, c, d, e, index], one)
        })[0]
    }
}

impl Kernel for Hash<'_> {
    fn run(&self, warp: impl Warp) {
        for_each_own(warp, self.ends.len() as u32, |number| {
            self.ends
                .store(number as usize, Self::chain(number, self.length, self.one));
        });
    }
}
