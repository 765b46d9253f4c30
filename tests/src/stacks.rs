//! Tasks that need much stack, or much of something else that a GPU has little of.

use warpq::platform::Shape;
use warpq::{Atomics, Context, Kernel, Task, Total, Warp};
use warpq_kernels::mix;

/// A way to recurse, from a depth and a seed to a hash of every frame.
pub type Descent = fn(u32, u32) -> u32;

/// With an array in each frame; with two calls; through another function; and through a pointer.
pub const DESCENTS: [Descent; 4] = [with_array, with_two_calls, mutually, through_a_pointer];

fn with_array(depth: u32, seed: u32) -> u32 {
    let words: [u32; 16] = core::array::from_fn(|index| mix(seed ^ index as u32));
    let Some(depth) = depth.checked_sub(1) else {
        return seed;
    };
    let below = with_array(depth, words[seed as usize % 16]);
    below ^ words[below as usize % 16]
}

fn with_two_calls(depth: u32, seed: u32) -> u32 {
    match depth.checked_sub(1) {
        Some(depth) => {
            mix(with_two_calls(depth, mix(seed)) ^ with_two_calls(depth.min(seed % 2), seed))
        }
        None => seed,
    }
}

#[inline(never)]
fn mutually(depth: u32, seed: u32) -> u32 {
    #[inline(never)]
    fn partner(depth: u32, seed: u32) -> u32 {
        (depth.checked_sub(1)).map_or(seed, |depth| mix(mutually(depth, !seed)) ^ seed)
    }
    (depth.checked_sub(1)).map_or(seed, |depth| mix(partner(depth, mix(seed))) ^ seed)
}

fn through_a_pointer(depth: u32, seed: u32) -> u32 {
    let next = core::hint::black_box(through_a_pointer as Descent);
    (depth.checked_sub(1)).map_or(seed, |depth| mix(next(depth, mix(seed))) ^ seed)
}

/// Adds up the descents from each item, which is a seed.
#[warpq::task]
pub struct Recurse {
    /// Which of the [`DESCENTS`].
    pub way: u32,
    /// How deep.
    pub depth: u32,
}

impl Task for Recurse {
    type Item = u32;
    type Output = Total<u64>;

    fn run(&self, seed: u32, cx: &mut impl Context<Self>) {
        (cx.output()).add(DESCENTS[self.way as usize](self.depth, seed).into());
    }
}

/// Each lane descends, and adds the result to a word.
#[warpq::kernel]
pub struct RecurseOnce<'a> {
    /// One element.
    pub sum: Atomics<'a, u64>,
    /// How deep.
    pub depth: u32,
}

impl Kernel for RecurseOnce<'_> {
    fn run(&self, _: impl Warp) {
        self.sum.fetch_add(0, with_array(self.depth, 1).into());
    }
}

/// Fills a local array of so many words, and adds up one of them for each item.
#[warpq::task(frame_16_kib = Frame<4096>, frame_256_kib = Frame<65536>, frame_1_mib = Frame<262144>)]
pub struct Frame<const WORDS: usize>;

impl<const WORDS: usize> Task for Frame<WORDS> {
    type Item = u32;
    type Output = Total<u64>;

    fn run(&self, index: u32, cx: &mut impl Context<Self>) {
        cx.output().add(fill::<WORDS>(index).into());
    }
}

fn fill<const WORDS: usize>(index: u32) -> u32 {
    let mut words = [0; WORDS];
    (0..=index).for_each(|index| words[index as usize] = index);
    core::hint::black_box(&words)[index as usize]
}

/// As [`Frame`], in a function that is called through a pointer.
#[warpq::task]
pub struct FrameBehindPointer;

impl Task for FrameBehindPointer {
    type Item = u32;
    type Output = Total<u64>;

    fn run(&self, index: u32, cx: &mut impl Context<Self>) {
        let call = core::hint::black_box(fill::<4096> as fn(u32) -> u32);
        cx.output().add(call(index).into());
    }
}

/// Has 8 KB of fields.
#[warpq::task]
pub struct Table(pub [u64; 1024]);

impl Task for Table {
    type Item = u32;
    type Output = Total<u64>;

    fn run(&self, index: u32, cx: &mut impl Context<Self>) {
        cx.output().add(self.0[index as usize]);
    }
}

/// Asks for a megabyte of shared memory.
#[warpq::kernel]
pub struct Greedy;

impl Kernel for Greedy {
    fn block_shared_bytes(_: Shape) -> u32 {
        1 << 20
    }

    fn run(&self, _: impl Warp) {}
}
