//! What a warp's handle allows and checks, which depends on whose code is given it.

use crate::Kernel;

pub trait Role: Copy {
    /// Whether each collective first checks that the whole warp has reached one of its kind.
    const CHECKS_DIVERGENCE: bool;
    const BLOCK_BARRIER: BlockBarrier;
    const HAS_GRID_BARRIER: bool;
}

#[derive(Clone, Copy)]
pub enum BlockBarrier {
    /// The faster instruction, which is undefined unless the whole block executes the same one.
    Aligned,
    /// The one that warps may reach from different places.
    Unaligned,
    /// The scheduler's own barriers are aligned, and must not meet a task's.
    Forbidden,
}

impl BlockBarrier {
    pub const fn is_aligned(self) -> bool {
        assert!(
            !matches!(self, Self::Forbidden),
            "a pull step has no block barrier; a grid barrier follows each step"
        );
        matches!(self, Self::Aligned)
    }
}

impl<K: Kernel> Role for K {
    const CHECKS_DIVERGENCE: bool = !K::IS_SCHEDULER;
    const BLOCK_BARRIER: BlockBarrier = match K::IS_SCHEDULER {
        true => BlockBarrier::Aligned,
        false => BlockBarrier::Unaligned,
    };
    const HAS_GRID_BARRIER: bool = K::COOPERATIVE && !K::IS_SCHEDULER;
}

/// The entry point itself, callers in CUDA C++, and code that has promised to keep its lanes together.
#[derive(Clone, Copy)]
pub struct Trusted;

impl Role for Trusted {
    const CHECKS_DIVERGENCE: bool = false;
    const BLOCK_BARRIER: BlockBarrier = BlockBarrier::Unaligned;
    const HAS_GRID_BARRIER: bool = false;
}

/// A task's own collectives, inside a scheduler.
#[derive(Clone, Copy)]
pub struct InTask;

impl Role for InTask {
    const CHECKS_DIVERGENCE: bool = true;
    const BLOCK_BARRIER: BlockBarrier = BlockBarrier::Forbidden;
    const HAS_GRID_BARRIER: bool = false;
}
