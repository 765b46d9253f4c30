//! Adding up accelerations, with a gravitational constant of 1.

use super::{Body, DEPTHS, Octant};
use crate::graph::for_each_own;
use warpq::math::Float;
use warpq::platform::Shape;
use warpq::{Atomics, Cells, Kernel, View, Warp};

/// Adds the pull of a `mass` at `offset`, whose softened length is `squared`.
#[inline(always)]
fn attract(acceleration: &mut [f32; 3], offset: [f32; 3], squared: f32, mass: f32) {
    // A body does not pull on itself, nor on one in the same place.
    let strength = if squared > 0.0 {
        mass / squared / Float::sqrt(squared)
    } else {
        0.0
    };
    *acceleration =
        core::array::from_fn(|axis| Float::mul_add(offset[axis], strength, acceleration[axis]));
}

/// The way from `position` to `source`, and its squared length plus `softening` squared.
#[inline(always)]
fn offset(position: [f32; 3], source: Body, softening: f32) -> ([f32; 3], f32) {
    let offset: [f32; 3] = core::array::from_fn(|axis| source.position[axis] - position[axis]);
    (
        offset,
        offset.iter().fold(softening * softening, |sum, part| {
            Float::mul_add(*part, *part, sum)
        }),
    )
}

/// Each warp walks the tree once for a run of bodies, and opens a cell if any of them is too near. One
/// lane fetches each node, and shares it through the warp's memory.
#[warpq::kernel]
pub struct Walk<'a> {
    /// The bodies.
    pub bodies: View<'a, Body>,
    /// As in [`Insert`](super::Insert).
    pub octants: View<'a, u32>,
    /// As in [`Insert`](super::Insert).
    pub rest: View<'a, u32>,
    /// From [`Summarize`](super::Summarize).
    pub centres: View<'a, Body>,
    /// From [`Arrange`](super::Arrange).
    pub order: View<'a, u32>,
    /// The place in `order` of the next run. A launch that was stopped goes on from it.
    pub next: Atomics<'a, u32>,
    /// The result, for each body.
    pub accelerations: Cells<'a, [f32; 3]>,
    /// The root is opened within this distance: its side over theta.
    pub reach: f32,
    /// The Plummer softening length.
    pub softening: f32,
}

/// A node as the leader shares it.
#[warpq::item]
struct Node {
    body: Body,
    /// A cell is opened within this squared distance. For a body it is negative.
    reach_squared: f32,
    /// The nodes that wait on the stack, with the octants of this one, and without.
    stacked: [u32; 2],
    unused: u32,
}

/// The stack, of an octant's bits and its depth, follows the node in the warp's memory.
const STACK: u32 = size_of::<Node>() as u32;

impl Walk<'_> {
    /// The leader's part: pops a node, pushes what lies below or behind it, and shares it.
    ///
    /// # Safety
    /// The stack has `len` entries, at least one, and no lane is reading the node.
    #[inline(always)]
    unsafe fn fetch(&self, warp: impl Warp, mut len: u32) {
        len -= 1;
        // SAFETY: only the leader uses the stack.
        let [bits, depth]: [u32; 2] = unsafe { warp.read_warp_shared(STACK + 8 * len) };
        let mut top = len;
        let mut push = |bits: u32, depth: u32| {
            if bits != Octant::Empty.bits() && top < 8 * DEPTHS {
                // SAFETY: as above, and within its size.
                unsafe { warp.write_warp_shared(STACK + 8 * top, [bits, depth]) };
                top += 1;
            }
        };
        let node = match Octant::from_bits(bits) {
            Octant::Cell(cell) => {
                self.octants[8 * cell as usize..][..8]
                    .iter()
                    .for_each(|bits| push(*bits, depth + 1));
                let reach = self.reach / (1 << depth) as f32;
                Node {
                    body: self.centres[cell as usize],
                    reach_squared: reach * reach,
                    stacked: [top, len],
                    unused: 0,
                }
            }
            Octant::Body(body) => {
                if depth == DEPTHS {
                    push(self.rest[body as usize], depth);
                }
                Node {
                    body: self.bodies[body as usize],
                    reach_squared: -1.0,
                    stacked: [top; 2],
                    unused: 0,
                }
            }
            _ => unreachable!("a finished tree has only cells and bodies"),
        };
        // SAFETY: the caller's promise.
        unsafe { warp.write_warp_shared(0, node) };
    }

    /// Collective. The acceleration at each lane's position.
    #[inline(always)]
    fn walk(&self, warp: impl Warp, position: [f32; 3]) -> [f32; 3] {
        let (mut acceleration, mut len) = ([0.0; 3], 1);
        if warp.is_leader() {
            // SAFETY: only the leader uses the stack.
            unsafe { warp.write_warp_shared(STACK, [Octant::Cell(0).bits(), 0]) };
        }
        while warp.all(len > 0) {
            // Ends the reads of the last node.
            warp.sync();
            if warp.is_leader() {
                // SAFETY: `len` is the stack's length, and the barrier is above.
                unsafe { self.fetch(warp, len) };
            }
            // Brings the leader's write before the reads. A fence would not wait for it.
            warp.sync();
            // SAFETY: between the two barriers.
            let node: Node = unsafe { warp.read_warp_shared(0) };
            let (offset, squared) = offset(position, node.body, self.softening);
            let is_opened =
                warp.any(squared - self.softening * self.softening <= node.reach_squared);
            if !is_opened {
                attract(&mut acceleration, offset, squared, node.body.mass);
            }
            len = if is_opened {
                node.stacked[0]
            } else {
                node.stacked[1]
            };
        }
        acceleration
    }
}

impl Kernel for Walk<'_> {
    fn warp_shared_bytes(_: Shape) -> u32 {
        STACK + 8 * 8 * DEPTHS
    }

    fn run(&self, warp: impl Warp) {
        // SAFETY: every branch around a collective is on a vote.
        let warp = unsafe { warp.assume_converged() };
        while !warp.stopping() {
            let first = warp.by_leader(|| self.next.fetch_add(0, warp.lanes())) as usize;
            if warp.any(first >= self.order.len()) {
                return;
            }
            let place = first + warp.lane() as usize;
            let body = self.order[place.min(self.order.len() - 1)] as usize;
            let acceleration = self.walk(warp, self.bodies[body].position);
            if place < self.order.len() {
                // SAFETY: each body is once in the order.
                unsafe { self.accelerations.write(body, acceleration) };
            }
        }
    }
}

/// The baseline: each lane adds the pull of some bodies to those that are its own.
#[warpq::kernel]
pub struct Direct<'a> {
    /// The bodies.
    pub bodies: View<'a, Body>,
    /// The sums so far, for each body.
    pub accelerations: Cells<'a, [f32; 3]>,
    /// The start and the end of the bodies that pull in this launch.
    pub sources: [u32; 2],
    /// The Plummer softening length.
    pub softening: f32,
}

impl Kernel for Direct<'_> {
    fn run(&self, warp: impl Warp) {
        for_each_own(warp, self.bodies.len() as u32, |body| {
            let position = self.bodies[body as usize].position;
            // SAFETY: each body is one lane's.
            let mut acceleration = unsafe { self.accelerations.read(body as usize) };
            for source in &self.bodies[self.sources[0] as usize..self.sources[1] as usize] {
                let (offset, squared) = offset(position, *source, self.softening);
                attract(&mut acceleration, offset, squared, source.mass);
            }
            // SAFETY: each body is one lane's.
            unsafe { self.accelerations.write(body as usize, acceleration) };
        });
    }
}
