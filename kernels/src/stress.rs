//! Audited stress of the queues and the scheduler.
//!
//! Items have the ids `0..items`. Before it pushes one, a lane writes a byte of side data with a plain
//! store. The lane that pops it reads that byte with a plain, cached load, and marks the id in the
//! audit. An item with wrong side data counts as corrupted.

use crate::{mix, share_of};
use warpq::audit::{Ledger, Tagged, Verdict};
use warpq::bytemuck::{self, Pod};
use warpq::platform::Interrupted;
use warpq::queue::{Fifo, Grain, Kind, Locked, Port, QueueView, Sharded, Stopped, TryFifo};
use warpq::{Cells, Context, Kernel, Param, Task, Warp};

/// An item that carries its id.
pub trait Token: Pod + Send + Sync {
    /// The item with this id.
    fn with_id(id: u64) -> Self;
    /// Its id, and whether the rest of it is right.
    fn check(self) -> (u64, bool);
}

/// The id alone, which a queue packs with its turn. Damage shows as a different id.
impl Token for u32 {
    #[inline(always)]
    fn with_id(id: u64) -> Self {
        id as u32
    }

    #[inline(always)]
    fn check(self) -> (u64, bool) {
        (self.into(), true)
    }
}

/// An item of `12 + 4 * N` bytes.
impl<const N: usize> Token for Tagged<[u32; N]> {
    #[inline(always)]
    fn with_id(id: u64) -> Self {
        Self::new(
            id,
            core::array::from_fn(|word| mix((id as u32).wrapping_add(word as u32))),
        )
    }

    #[inline(always)]
    fn check(self) -> (u64, bool) {
        (self.id(), self.is_whole())
    }
}

/// The item of the built-in stress kernels.
pub type Standard = Tagged<[u32; 1]>;

/// A kind of queue, used through its `try_` forms if it has them.
pub trait Forms: Kind {
    /// Collective. Pushes, and returns the item if it was refused.
    fn offer<T: Pod, W: Warp>(
        port: &mut Port<'_, T, Self, W>,
        item: Option<T>,
    ) -> Result<Option<T>, Stopped<T>>;
    /// Collective. Pops.
    fn request<T: Pod, W: Warp>(
        port: &mut Port<'_, T, Self, W>,
        want: bool,
    ) -> Result<Option<T>, Stopped<T>>;
}

macro_rules! forms {
    ($kind:ident $(<$grain:ident>)?, $push:ident, $refused:expr, $pop:ident) => {
        impl $(<$grain: Grain>)? Forms for $kind $(<$grain>)? {
            #[inline(always)]
            fn offer<T: Pod, W: Warp>(
                port: &mut Port<'_, T, Self, W>,
                item: Option<T>,
            ) -> Result<Option<T>, Stopped<T>> {
                port.$push(item).map($refused)
            }

            #[inline(always)]
            fn request<T: Pod, W: Warp>(
                port: &mut Port<'_, T, Self, W>,
                want: bool,
            ) -> Result<Option<T>, Stopped<T>> {
                port.$pop(want)
            }
        }
    };
}

forms!(Fifo<G>, push, |()| None, pop);
forms!(Locked, try_push, |refused| refused.0, try_pop);
forms!(TryFifo<G>, try_push, |refused| refused.0, try_pop);
forms!(Sharded<G>, try_push, |refused| refused.0, try_pop);

/// A fault to plant in one item, between its tagging and its push.
#[warpq::item]
pub struct Injection {
    /// The item's id.
    pub victim: u64,
    /// How many copies of it to push.
    pub copies: u32,
    /// The bits to flip in its first word.
    pub damage: u32,
}

impl Injection {
    /// No fault.
    pub const NONE: Self = Self {
        victim: u64::MAX,
        copies: 1,
        damage: 0,
    };

    /// The item `id` as it is to be pushed, and how many times.
    #[inline(always)]
    pub fn apply<T: Token>(&self, id: u64) -> (T, u32) {
        let mut item = T::with_id(id);
        if id != self.victim {
            return (item, 1);
        }
        let first_word = &mut bytemuck::bytes_of_mut(&mut item)[..4];
        let damaged = bytemuck::pod_read_unaligned::<u32>(first_word) ^ self.damage;
        first_word.copy_from_slice(&damaged.to_ne_bytes());
        (item, self.copies)
    }
}

/// What producers and consumers share.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Workload<'a> {
    /// The audit of the ids.
    pub ledger: Ledger<'a>,
    /// A zeroed byte for each id. Its length is the number of items.
    pub side_data: Cells<'a, u8>,
    /// The fault to plant.
    pub injection: Injection,
}

impl Workload<'_> {
    /// The side data of the item `id`. Never zero.
    #[inline(always)]
    pub fn side_byte(id: u64) -> u8 {
        mix(id as u32) as u8 | 1
    }

    #[inline(always)]
    fn items(&self) -> u64 {
        self.side_data.len() as u64
    }

    #[inline(always)]
    fn produce<T: Token>(&self, id: u64) -> (T, u32) {
        // SAFETY: each id is produced once, and read only after its item is popped.
        unsafe { self.side_data.write(id as usize, Self::side_byte(id)) };
        self.injection.apply(id)
    }

    #[inline(always)]
    fn consume(&self, item: impl Token) -> Verdict {
        let (id, is_whole) = item.check();
        // SAFETY: the byte was written before the item was pushed.
        let has_side_data = || unsafe { self.side_data.read(id as usize) } == Self::side_byte(id);
        self.ledger
            .consume(id, is_whole && id < self.items() && has_side_data())
    }
}

/// Every warp pushes its share of the items, from a random set of lanes each time, and pops as many.
#[warpq::kernel(
    stress_locked = QueueStress<'_, Standard, Locked>,
    stress_fifo = QueueStress<'_, Standard, Fifo>,
    stress_try_fifo = QueueStress<'_, Standard, TryFifo>,
    stress_sharded = QueueStress<'_, Standard, Sharded>,
)]
pub struct QueueStress<'a, T: Token, K: Forms> {
    /// An empty queue.
    pub queue: QueueView<'a, T, K>,
    /// The items.
    pub workload: Workload<'a>,
}

/// One lane's progress through a [`QueueStress`].
struct Trader<T> {
    /// The ids that the warp has yet to produce.
    ids: core::ops::Range<u64>,
    /// This lane's item, and the copies of it that are still to be pushed.
    held: (T, u32),
    /// The warp's pushes less its pops. Since no warp pops more than it pushed, none waits for a
    /// block that has not started.
    owed: u32,
    round: u32,
}

impl<T: Token, K: Forms> QueueStress<'_, T, K> {
    /// Collective. Pushes and pops once, and says whether any item moved.
    #[inline(always)]
    fn trade<W: Warp>(
        &self,
        warp: W,
        port: &mut Port<'_, T, K, W>,
        trader: &mut Trader<T>,
    ) -> Result<bool, Interrupted> {
        trader.round = trader.round.wrapping_add(1);
        let dice = mix(trader.round ^ mix(warp.index()));
        let lanes = match dice % 4 {
            0 => dice,
            1 => 1 << (dice >> 27),
            _ => u32::MAX,
        };
        // A waiting push of more items than the queue holds would wait for this warp's own pop.
        let takes_part =
            (lanes | 1) >> warp.lane() & 1 != 0 && (warp.lane() as usize) < self.queue.capacity();
        let needs_item = takes_part && trader.held.1 == 0;
        let needy = warp.ballot(needs_item);
        let id = trader.ids.start + u64::from(warp.rank_in(needy));
        if needs_item && id < trader.ids.end {
            trader.held = self.workload.produce(id);
        }
        trader.ids.start += u64::from(needy.count_ones());

        let offered = (trader.held.1 > 0).then_some(trader.held.0);
        let was_pushed = K::offer(port, offered)?.is_none() && offered.is_some();
        trader.held.1 -= u32::from(was_pushed);
        let pushes = warp.ballot(was_pushed).count_ones();
        trader.owed += pushes;

        let popped = K::request(port, warp.lane() < trader.owed)?;
        let pops = warp.ballot(popped.is_some()).count_ones();
        trader.owed -= pops;
        if let Some(item) = popped {
            self.workload.consume(item);
        }
        Ok(pushes + pops > 0 || needy != 0 && !warp.any(trader.held.1 > 0))
    }
}

impl<T: Token, K: Forms> Kernel for QueueStress<'_, T, K> {
    #[inline(always)]
    fn run(&self, warp: impl Warp) {
        let mut port = self.queue.attach(warp);
        let ids = share_of(warp, self.workload.items());
        let mut trader = Trader {
            ids,
            held: (T::zeroed(), 0),
            owed: 0,
            round: 0,
        };
        while !trader.ids.is_empty() || trader.owed > 0 || warp.any(trader.held.1 > 0) {
            let mut outcome = Ok(true);
            let waited = warp.wait(
                2 * warp.count(),
                #[inline(always)]
                || {
                    outcome = self.trade(warp, &mut port, &mut trader);
                    outcome != Ok(false)
                },
            );
            if waited.and(outcome).is_err() || trader.round.is_multiple_of(16) && warp.stopping() {
                return;
            }
        }
    }
}

/// The items form a binary tree: the item `id` spawns `2 * id + 1` and `2 * id + 2`.
#[warpq::task(stress_scheduler = SchedulerStress<'_, Standard>)]
pub struct SchedulerStress<'a, T: Token> {
    /// The items. The host produces item 0.
    pub workload: Workload<'a>,
    /// An item, to name the type.
    pub item: core::marker::PhantomData<T>,
}

impl<T: Token> SchedulerStress<'_, T> {
    /// Consumes `item`, and passes up to three children to `spawn`.
    #[inline(always)]
    pub fn visit_item(&self, item: T, mut spawn: impl FnMut(T)) {
        if self.workload.consume(item) == Verdict::Faulty {
            return;
        }
        let (parent, _) = item.check();
        for child in 1..3 {
            let id = 2 * parent + child;
            if id < self.workload.items() {
                let (child, copies) = self.workload.produce(id);
                (0..copies).for_each(|_| spawn(child));
            }
        }
    }
}

impl<T: Token> Task for SchedulerStress<'_, T> {
    type Item = T;
    type Output = ();
    const MAX_SPAWNS: u32 = 3;

    #[inline(always)]
    fn run(&self, item: T, cx: &mut impl Context<Self>) {
        self.visit_item(item, |child| cx.spawn(child));
    }
}
