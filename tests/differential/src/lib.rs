//! Small functions of the kind that people put in tasks. Each must give the same answers on the GPU and the
//! CPU, whatever the compilers between Rust and the card do.
//!
//! A *case* is one function. It is called with arguments drawn from a seed, and its result is hashed. Each
//! group of cases is a kernel.
#![no_std]

mod input;

pub use input::{Draw, Source, Table};

use core::hash::{Hash, Hasher};
use warpq::{Atomics, Param, Warp};
use warpq::{Compiled, Kernel};

/// A case, from its source of arguments to the hash of its result.
pub type Case = fn(&mut Source<'_>) -> u64;

/// A kernel that runs some cases.
pub trait Group<'a>: Kernel + Compiled {
    /// The cases' names.
    const NAMES: &'static [&'static str];

    /// The kernel that fills in `trials`.
    fn new(trials: Trials<'a>) -> Self;
}

/// The fields of every group.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Trials<'a> {
    /// What [`Table`] arguments show: 512 numbers.
    pub table: warpq::View<'a, u32>,
    /// The hashes for each seed of the first case, then those of the second, and so on.
    pub hashes: Atomics<'a, u64>,
}

impl Trials<'_> {
    fn run(&self, warp: impl Warp, cases: &[Case]) {
        let seeds = self.hashes.len() / cases.len();
        let own = warp.index() * warp.lanes() + warp.lane();
        for trial in
            (own as usize..self.hashes.len()).step_by((warp.count() * warp.lanes()) as usize)
        {
            let mut source = Source::new((trial % seeds) as u64, &self.table);
            self.hashes.store(trial, cases[trial / seeds](&mut source));
        }
    }
}

/// FNV-1a. It is called, not inlined, so that the cases stay small.
struct Fnv(u64);

impl Hasher for Fnv {
    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.0 = (self.0 ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

fn hash(result: impl Hash) -> u64 {
    let mut hasher = Fnv(0xcbf2_9ce4_8422_2325);
    result.hash(&mut hasher);
    hasher.finish()
}

/// The bits of a float. All NaNs have the same, since Rust leaves their sign and payload open.
fn bits(float: impl Into<f64>) -> u64 {
    let float = float.into();
    if float.is_nan() { 1 } else { float.to_bits() }
}

/// Declares a [`Group`], with a case for each `name(arguments) { result }`.
macro_rules! cases {
    ($group:ident: $($name:ident($($argument:ident: $ty:ty),+) $body:block)+) => {
        /// A group of cases.
        #[warpq::kernel]
        pub struct $group<'a>($crate::Trials<'a>);

        impl<'a> $crate::Group<'a> for $group<'a> {
            const NAMES: &'static [&'static str] = &[$(stringify!($name)),+];

            fn new(trials: $crate::Trials<'a>) -> Self {
                Self(trials)
            }
        }

        impl warpq::Kernel for $group<'_> {
            fn run(&self, warp: impl warpq::Warp) {
                self.0.run(warp, &[$(|source| {
                    $(#[allow(unused_mut)] let mut $argument: $ty = $crate::Draw::draw(source);)+
                    $crate::hash($body)
                }),+]);
            }
        }
    };
}

pub mod crates;
pub mod data;
pub mod floats;
pub mod integers;
pub mod known;
pub mod slices;

/// The expressions that `build.rs` writes.
#[allow(unused, clippy::all)]
pub mod expressions {
    use crate::Table;

    include!(concat!(env!("OUT_DIR"), "/expressions.rs"));
}
