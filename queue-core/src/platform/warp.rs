//! What a lane knows of its warp, and the collectives.

use super::{Block, Flags, Interrupted, MemoryAccess, Shape, WarpInternals, word};
use bytemuck::Pod;

/// One lane's handle on its warp. Atomics, fences and shared memory are in [`MemoryAccess`].
///
/// A **collective** must be called by all lanes of the warp together, from code that they have all
/// reached. If some lanes of a [`Kernel`](crate::Kernel) have returned or call another collective, the
/// launch fails with an error. Any lane may call the other methods at any time.
pub trait Warp: MemoryAccess + WarpInternals {
    /// The platform's sizes.
    fn shape(self) -> Shape;

    /// This lane's number in its warp.
    fn lane(self) -> u32;

    /// This warp's block.
    fn block(self) -> Block;

    /// Collective. A bit for each lane that passed `true`. It orders no memory.
    fn ballot(self, vote: bool) -> u32;

    /// Collective. The `value` of lane `from`, modulo the lanes. It orders no memory.
    fn shuffle(self, value: u32, from: u32) -> u32;

    /// Collective. The warp barrier: what any lane did before it precedes what any does after.
    fn sync(self);

    /// Collective of the whole block. The block barrier: what any of its lanes did before it
    /// precedes what any does after. It does nothing to other blocks.
    fn sync_block(self);

    /// Collective of the whole block. The block barrier, and whether any lane passed `true`.
    fn any_in_block(self, vote: bool) -> bool;

    /// Nanoseconds since some fixed moment.
    fn now(self) -> u64;

    /// Backs off after `polls` failed polls, on a GPU for at most about `longest_ns`.
    fn pause(self, polls: u32, longest_ns: u32);

    /// This handle, whose collectives do not check that the whole warp has reached them. In a loop of little
    /// else, that saves about a tenth.
    ///
    /// # Safety
    /// All lanes that have not panicked call the same collectives through it, in the same order.
    #[inline(always)]
    unsafe fn assume_converged(self) -> impl Warp {
        self
    }

    /// This warp's number in the launch.
    #[inline(always)]
    fn index(self) -> u32 {
        self.block().index * self.block().warps + self.block().warp
    }

    /// This warp's number in an order that spreads the first few over all blocks.
    #[inline(always)]
    fn interleaved_index(self) -> u32 {
        self.block().warp * self.block().count + self.block().index
    }

    /// The warps in the launch.
    #[inline(always)]
    fn count(self) -> u32 {
        self.block().count * self.block().warps
    }

    /// This lane's number in its block.
    #[inline(always)]
    fn thread(self) -> u32 {
        self.block().warp * self.lanes() + self.lane()
    }

    /// The lanes in a block.
    #[inline(always)]
    fn threads(self) -> u32 {
        self.block().warps * self.lanes()
    }

    /// The lanes in a warp.
    #[inline(always)]
    fn lanes(self) -> u32 {
        self.shape().lanes
    }

    /// Whether this is lane 0, which acts for its warp.
    #[inline(always)]
    fn is_leader(self) -> bool {
        self.lane() == 0
    }

    /// Collective. Whether any lane passed `true`.
    #[inline(always)]
    fn any(self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Collective. Whether every lane passed `true`. A lane that has panicked has not.
    #[inline(always)]
    fn all(self, vote: bool) -> bool {
        self.ballot(vote) == u32::MAX >> (32 - self.lanes())
    }

    /// How many of the lanes below this one are in `mask`.
    #[inline(always)]
    fn rank_in(self, mask: u32) -> u32 {
        (mask & ((1 << self.lane()) - 1)).count_ones()
    }

    /// Collective. The `value` of the lane whose number differs from this one's in the bits of `mask`.
    #[inline(always)]
    fn shuffle_xor(self, value: u32, mask: u32) -> u32 {
        self.shuffle(value, self.lane() ^ mask)
    }

    /// Collective. The `value` of the lane `distance` below, or anything if there is none.
    #[inline(always)]
    fn shuffle_up(self, value: u32, distance: u32) -> u32 {
        self.shuffle(value, self.lane().wrapping_sub(distance))
    }

    /// Collective. [`Warp::shuffle`] for any plain value.
    #[inline(always)]
    fn shuffle_value<T: Pod>(self, value: T, from: u32) -> T {
        word::map_words(value, |word| self.shuffle(word, from))
    }

    /// Collective. The leader runs `act`, and every lane gets its result. It orders no memory.
    #[inline(always)]
    fn by_leader<T: Pod>(self, act: impl FnOnce() -> T) -> T {
        let result = if self.is_leader() { act() } else { T::zeroed() };
        self.shuffle_value(result, 0)
    }

    /// Collective. Merges the values of all lanes, and gives each the result. `merge` must not
    /// care about order or grouping.
    #[inline(always)]
    fn reduce<T: Pod>(self, mut value: T, merge: impl Fn(T, T) -> T) -> T {
        for bit in 0..self.lanes().trailing_zeros() {
            value = merge(
                value,
                word::map_words(value, |word| self.shuffle_xor(word, 1 << bit)),
            );
        }
        value
    }

    /// Collective. The wrapping sum of `value` over this lane and those below it.
    #[inline(always)]
    fn inclusive_sum(self, mut value: u32) -> u32 {
        for bit in 0..self.lanes().trailing_zeros() {
            let below = self.shuffle_up(value, 1 << bit);
            if self.lane() >= 1 << bit {
                value = value.wrapping_add(below);
            }
        }
        value
    }

    /// Stops the launch: every wait soon ends with [`Interrupted`]. This is how a kernel closes its
    /// queues.
    #[inline(always)]
    fn stop(self) {
        self.raise(Flags::REQUESTED);
    }

    /// Collective. Whether the launch has been told to stop. A loop that may run long asks now and
    /// then, so that it can be cancelled and does not outlive a panic elsewhere.
    #[inline(always)]
    fn stopping(self) -> bool {
        let goes_on = || {
            self.poll_host();
            self.flags().is_empty()
        };
        // A leader that has panicked does not vote, which counts as a stop.
        !self.any(self.is_leader() && goes_on())
    }

    /// Collective. Polls until `ready`, which gives all lanes one answer, or until the launch
    /// stops. Every wait in warpq but the grid barrier's is this one. It polls once before it checks for a
    /// stop.
    #[inline(always)]
    fn wait(
        self,
        longest_pause_ns: u32,
        mut ready: impl FnMut() -> bool,
    ) -> Result<(), Interrupted> {
        let mut polls = 0_u32;
        while !ready() {
            polls = polls.wrapping_add(1);
            let sleeps_long = longest_pause_ns >= 2048 && polls >= 6;
            if (sleeps_long || polls.is_multiple_of(Self::POLLS_PER_STOP_CHECK)) && self.stopping()
            {
                return Err(Interrupted);
            }
            self.pause(polls, longest_pause_ns);
        }
        Ok(())
    }
}
