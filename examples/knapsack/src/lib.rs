//! Branch and bound for the 0/1 knapsack problem.
#![no_std]
use warpq::{Atomics, Context, Task, View};

#[warpq::item]
pub struct Object {
    pub weight: u32,
    pub value: u32,
}

/// A packing in which the objects before `next` have been decided.
#[warpq::item]
pub struct Packing {
    pub next: u32,
    pub room: u32,
    pub value: u32,
}

#[warpq::task]
pub struct Knapsack<'a> {
    /// Sorted by value for weight, best first.
    pub objects: View<'a, Object>,
    /// One element: the best value found so far, which all lanes prune by.
    pub best: Atomics<'a, u32>,
    /// A value at which to stop the search.
    pub good_enough: u32,
}

impl Knapsack<'_> {
    /// The most that `packing` could become if objects could be cut.
    fn bound(&self, mut packing: Packing) -> u32 {
        for object in &self.objects[packing.next as usize..] {
            if object.weight > packing.room {
                return packing.value + packing.room * object.value / object.weight;
            }
            packing.room -= object.weight;
            packing.value += object.value;
        }
        packing.value
    }
}

impl Task for Knapsack<'_> {
    type Item = Packing;
    type Output = ();

    fn run(&self, packing: Packing, cx: &mut impl Context<Self>) {
        let best = self.best.load(0);
        if packing.value > best {
            self.best.fetch_max(0, packing.value);
            if packing.value >= self.good_enough {
                cx.stop();
            }
        }
        if self.bound(packing) <= best.max(packing.value) {
            return;
        }
        let (object, next) = (self.objects[packing.next as usize], packing.next + 1);
        cx.spawn(Packing { next, ..packing });
        // The latest spawn runs first, so the search dives along the greedy choice.
        if object.weight <= packing.room {
            cx.spawn(Packing {
                next,
                room: packing.room - object.weight,
                value: packing.value + object.value,
            });
        }
    }
}
