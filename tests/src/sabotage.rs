//! A scheduler that misbehaves, to show that the audit of a task can fail.

use crate::shapes::{Shape, Shapes};
use core::ops::Range;
use warpq::audit::{Audited, Tagged};
use warpq::platform::Flags;
use warpq::{Context, Task, Total};

type Victim<'a> = Audited<'a, Shapes<'a>>;

/// Stands between an audited task and the scheduler, and mistreats each `LEAF` that it spawns.
#[warpq::task]
pub struct Saboteur<'a> {
    /// The audited task.
    pub victim: Victim<'a>,
    /// How many copies of a leaf reach the scheduler.
    pub copies: u32,
    /// The bits to flip in a leaf's size.
    pub damage: u32,
}

struct Meddling<'a, 's, C>(&'a Saboteur<'s>, &'a mut C);

impl Task for Saboteur<'_> {
    type Item = Tagged<Shape>;
    type Output = Total<u64>;
    const MAX_SPAWNS: u32 = 3;
    const RANGES: bool = true;

    fn run(&self, item: Self::Item, cx: &mut impl Context<Self>) {
        self.victim.run(item, &mut Meddling(self, cx));
    }

    fn child(&self, parent: Self::Item, index: u32) -> Self::Item {
        self.victim.child(parent, index)
    }
}

impl<'s, C: Context<Saboteur<'s>>> Meddling<'_, 's, C> {
    fn meddle(&mut self, mut item: Tagged<Shape>, pass_on: impl Fn(&mut C, Tagged<Shape>)) {
        if item.item().kind != Shape::LEAF {
            return pass_on(self.1, item);
        }
        warpq::bytemuck::bytes_of_mut(&mut item)[4] ^= self.0.damage as u8;
        (0..self.0.copies).for_each(|_| pass_on(self.1, item));
    }
}

impl<'s, C: Context<Saboteur<'s>>> Context<Victim<'s>> for Meddling<'_, 's, C> {
    fn spawn(&mut self, item: Tagged<Shape>) {
        self.meddle(item, |cx, item| cx.spawn(item));
    }

    fn spawn_range(&mut self, parent: Tagged<Shape>, indices: Range<u32>) {
        self.meddle(parent, |cx, parent| cx.spawn_range(parent, indices.clone()));
    }

    fn output(&mut self) -> &mut Total<u64> {
        self.1.output()
    }

    fn raise(&mut self, reason: Flags) {
        self.1.raise(reason);
    }
}
