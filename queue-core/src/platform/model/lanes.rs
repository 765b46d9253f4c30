//! The collectives of a modelled warp or block.

use super::Checker;
use core::cell::{Cell, RefCell};
use core::panic::Location;
use std::vec;
use std::vec::Vec;

pub struct Lanes {
    count: u32,
    meeting: Meeting,
    /// The collectives that each lane has entered.
    entered: Vec<Cell<usize>>,
    /// The values of even and odd collectives. No lane gets two ahead of another.
    values: [Vec<Cell<u32>>; 2],
    /// Where the first lane to arrive called the current collective.
    site: Cell<Option<(usize, &'static Location<'static>)>>,
}

enum Meeting {
    Loom(RefCell<Vec<loom::thread::Thread>>),
    Shuttle(shuttle::sync::Barrier),
}

impl Lanes {
    pub fn new(checker: Checker, count: u32) -> Self {
        Self {
            count,
            meeting: match checker {
                Checker::Loom => Meeting::Loom(RefCell::default()),
                Checker::Shuttle => Meeting::Shuttle(shuttle::sync::Barrier::new(count as usize)),
            },
            entered: vec![Cell::new(0); count as usize],
            values: [0, 1].map(|_| vec![Cell::new(0); count as usize]),
            site: Cell::new(None),
        }
    }

    /// Makes the calling thread one of the lanes.
    pub fn enrol(&self) {
        if let Meeting::Loom(threads) = &self.meeting {
            threads.borrow_mut().push(loom::thread::current());
        }
    }

    /// Waits for all lanes, and returns the value of each. Under loom it orders no memory, as on a
    /// GPU. Panics if lanes arrive from different places.
    #[track_caller]
    pub fn exchange(&self, lane: u32, value: u32) -> Vec<u32> {
        let round = self.entered[lane as usize].get() + 1;
        self.entered[lane as usize].set(round);
        let here = Location::caller();
        if let Some((earlier_round, there)) = self.site.replace(Some((round, here))) {
            assert!(
                earlier_round != round || there == here,
                "lanes diverged: one is at {there}, another at {here}"
            );
        }
        let values = &self.values[round % 2];
        values[lane as usize].set(value);
        match &self.meeting {
            _ if self.count == 1 => {}
            Meeting::Loom(_) => {
                while self.entered.iter().any(|other| other.get() < round) {
                    loom::thread::yield_now();
                }
            }
            Meeting::Shuttle(barrier) => drop(barrier.wait()),
        }
        values.iter().map(Cell::get).collect()
    }

    /// Waits for all lanes, and orders their memory accesses.
    #[track_caller]
    pub fn barrier(&self, lane: u32) {
        self.exchange(lane, 0);
        if let (Meeting::Loom(threads), 2..) = (&self.meeting, self.count) {
            // To loom, unparking a thread passes on all that this one has seen, and nothing more.
            let this = loom::thread::current().id();
            let others = threads
                .borrow()
                .clone()
                .into_iter()
                .filter(|thread| thread.id() != this);
            others.for_each(|thread| thread.unpark());
            self.exchange(lane, 0);
        }
    }
}
