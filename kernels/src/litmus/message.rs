//! Message passing: one warp writes data and then a flag, and a warp in another block reads the flag
//! and then the data.

use super::{Marks, Score, barrier, dawdle, pass};
use core::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use warpq::platform::Interrupted;
use warpq::{Atomics, Cells, Kernel, Warp};

/// The first half of the blocks send, a word a lane, to the second half.
#[warpq::kernel]
pub struct Message<'a> {
    /// A zeroed word for each sending lane in each round.
    pub data: Cells<'a, u32>,
    /// Zeroed: for each sending lane, the rounds sent and the rounds that its receiver is ready for.
    pub flags: Atomics<'a, u32>,
    /// The result.
    pub score: Score<'a>,
    /// The messages that each pair passes.
    pub rounds: u32,
    /// How the flag is written: `PLAIN`, `ORDERED` or `FENCED`.
    pub send: u32,
    /// How it is read.
    pub receive: u32,
    /// Whether the data is read with a volatile load, which bypasses the multiprocessor's cache.
    pub volatile_data: u32,
    /// `EACH_LANE`, or else the [`barrier`] between the lanes' writes and their leader's one flag.
    pub leader_after: u32,
}

impl Message<'_> {
    /// A volatile access and nothing more.
    pub const PLAIN: u32 = 0;
    /// A release store or an acquire load.
    pub const ORDERED: u32 = 1;
    /// A volatile access and `__threadfence`.
    pub const FENCED: u32 = 2;
    /// Every lane has its own flag.
    pub const EACH_LANE: u32 = u32::MAX;

    #[inline(always)]
    fn publish(&self, warp: impl Warp, flag: usize, round: u32) {
        let flag = self.flags.atom(flag);
        if self.send == Self::FENCED {
            warp.fence(SeqCst);
        }
        match self.send {
            Self::ORDERED => warp.store(flag, round, Release),
            _ => warp.store_volatile(flag, round),
        }
    }

    #[inline(always)]
    fn has_arrived(&self, warp: impl Warp, flag: usize, round: u32) -> bool {
        let flag = self.flags.atom(flag);
        let seen = match self.receive {
            Self::ORDERED => warp.load(flag, Acquire),
            _ => warp.load_volatile(flag),
        };
        if self.receive == Self::FENCED {
            warp.fence(SeqCst);
        }
        seen >= round
    }

    #[inline(always)]
    fn pass_messages(&self, warp: impl Warp, marks: &mut Marks) -> Result<(), Interrupted> {
        let pairs = warp.block().count / 2;
        let (is_sender, lanes) = (
            warp.block().index < pairs,
            (pairs * warp.threads()) as usize,
        );
        let lane = (warp.block().index % pairs * warp.threads() + warp.thread()) as usize;
        let each_lane = self.leader_after == Self::EACH_LANE;
        let flag = if each_lane {
            lane
        } else {
            lane - warp.lane() as usize
        };
        let ready = self.flags.atom(lanes + lane);
        for round in 1..=self.rounds {
            let word = self.data.as_ptr((round - 1) as usize * lanes + lane);
            if is_sender {
                // Pairs with the receiver's release: its first read is over.
                warp.wait(64, || !warp.any(warp.load(ready, Acquire) < round))?;
                // SAFETY: in bounds; see the module for the weakened forms.
                let write = || unsafe { word.write(round) };
                let publishes = each_lane || warp.is_leader();
                if !publishes {
                    dawdle(warp);
                    write();
                } else if self.leader_after == barrier::NONE {
                    write();
                    self.publish(warp, flag, round);
                } else {
                    write();
                }
                pass(warp, self.leader_after);
                if publishes && self.leader_after != barrier::NONE {
                    self.publish(warp, flag, round);
                }
            } else {
                // SAFETY: in bounds, and the sender waits for this. It brings the zero into the cache.
                let before = unsafe { word.read() };
                warp.store(ready, round + before, Release);
                warp.wait(64, || !warp.any(!self.has_arrived(warp, flag, round)))?;
                // SAFETY: in bounds; see the module for the weakened forms.
                let after = unsafe {
                    if self.volatile_data == 0 {
                        word.read()
                    } else {
                        word.read_volatile()
                    }
                };
                marks.trial(after == round);
            }
        }
        Ok(())
    }
}

impl Kernel for Message<'_> {
    const COOPERATIVE: bool = true;

    fn run(&self, warp: impl Warp) {
        let mut marks = Marks::default();
        let has_partner = warp.block().index < warp.block().count / 2 * 2;
        if has_partner && self.pass_messages(warp, &mut marks).is_ok() {
            self.score.add(marks);
        }
    }
}
