//! Building the octree through the scheduler. No lane ever waits for another.

use super::{Body, Cube, DEPTHS, Octant, SEED};
use warpq::{Atomics, Cells, Context, Task, View};

/// Takes each body down the tree, a depth a step. An item is a body, a cell and its depth.
#[warpq::task]
pub struct Insert<'a> {
    /// The bodies.
    pub bodies: View<'a, Body>,
    /// Zeroed: eight octants for each cell. Cell 0 is the root.
    pub octants: Atomics<'a, u32>,
    /// The parent of each cell.
    pub parents: Atomics<'a, u32>,
    /// Zeroed: for each body, the rest of its list.
    pub rest: Atomics<'a, u32>,
    /// Zeroed: the cells made, beside the root. If they do not fit, the run stops.
    pub cells: Atomics<'a, u32>,
    /// The root's extent.
    pub cube: Cube,
}

impl Insert<'_> {
    fn octant_of(&self, body: u32, depth: u32) -> usize {
        let (position, steps) = (self.bodies[body as usize].position, (1 << DEPTHS) as f32);
        let bit = |axis: usize| {
            let place = ((position[axis] - self.cube.corner[axis]) / self.cube.side * steps) as u32;
            (place.min((1 << DEPTHS) - 1) >> (DEPTHS - 1 - depth) & 1) as usize
        };
        bit(0) | bit(1) << 1 | bit(2) << 2
    }
}

impl Task for Insert<'_> {
    type Item = [u32; 3];
    type Output = ();
    const RANGES: bool = true;

    fn run(&self, item @ [body, cell, depth]: [u32; 3], cx: &mut impl Context<Self>) {
        if item == SEED {
            return cx.spawn_range(item, 0..self.bodies.len() as u32);
        }
        let (octant, own) = (
            8 * cell as usize + self.octant_of(body, depth),
            Octant::Body(body).bits(),
        );
        if depth == DEPTHS - 1 {
            return self
                .rest
                .store(body as usize, self.octants.swap(octant, own));
        }
        let seen = self.octants.load(octant);
        let claim = |new: u32| self.octants.compare_exchange(octant, seen, new).is_ok();
        match Octant::from_bits(seen) {
            Octant::Cell(child) => cx.spawn([body, child, depth + 1]),
            Octant::Empty if claim(own) => {}
            Octant::Body(other) if claim(Octant::Splitting.bits()) => {
                let child = self.cells.fetch_add(0, 1) + 1;
                if child as usize >= self.parents.len() {
                    return cx.stop();
                }
                self.parents.store(child as usize, cell);
                self.octants.store(octant, Octant::Cell(child).bits());
                cx.spawn([other, child, depth + 1]);
                cx.spawn([body, child, depth + 1]);
            }
            // Another lane got there first, and this body tries again.
            _ => cx.spawn(item),
        }
    }

    fn child(&self, _: [u32; 3], body: u32) -> [u32; 3] {
        [body, 0, 0]
    }
}

/// Calls `visit` for each body in the list that starts at `octant`.
#[inline(always)]
fn for_each_listed(rest: &[u32], mut octant: Octant, mut visit: impl FnMut(u32)) {
    while let Octant::Body(body) = octant {
        visit(body);
        octant = Octant::from_bits(rest[body as usize]);
    }
}

/// Finds each cell's centre of mass. An item is an arrival at a cell: its own, or a child cell's. The
/// last to arrive continues the cell.
#[warpq::task]
pub struct Summarize<'a> {
    /// As in [`Insert`].
    pub bodies: View<'a, Body>,
    /// As in [`Insert`].
    pub octants: View<'a, u32>,
    /// As in [`Insert`].
    pub parents: View<'a, u32>,
    /// As in [`Insert`].
    pub rest: View<'a, u32>,
    /// Zeroed: a counter for each cell.
    pub arrivals: Atomics<'a, u32>,
    /// The result: each cell as one body.
    pub centres: Cells<'a, Body>,
    /// The result: the bodies in each cell.
    pub counts: Cells<'a, u32>,
    /// The cells, with the root.
    pub cells: u32,
}

impl Task for Summarize<'_> {
    type Item = [u32; 3];
    type Output = ();
    const MAX_SPAWNS: u32 = 1;
    const RANGES: bool = true;

    fn run(&self, item: [u32; 3], cx: &mut impl Context<Self>) {
        if item == SEED {
            return cx.spawn_range(item, 0..self.cells);
        }
        let cell = item[0] as usize;
        let octants = || {
            self.octants[8 * cell..][..8]
                .iter()
                .map(|bits| Octant::from_bits(*bits))
        };
        let child_cells = octants()
            .filter(|octant| matches!(octant, Octant::Cell(_)))
            .count() as u32;
        if !self.arrivals.join(cell, child_cells + 1) {
            return;
        }
        let (mut moment, mut mass, mut count) = ([0.0_f64; 3], 0.0_f64, 0);
        let mut add = |part: Body, bodies: u32| {
            moment = core::array::from_fn(|axis| {
                moment[axis] + f64::from(part.mass) * f64::from(part.position[axis])
            });
            mass += f64::from(part.mass);
            count += bodies;
        };
        for octant in octants() {
            match octant {
                // SAFETY: the join orders the child's writes before these reads.
                Octant::Cell(child) => unsafe {
                    add(
                        self.centres.read(child as usize),
                        self.counts.read(child as usize),
                    )
                },
                _ => for_each_listed(&self.rest, octant, |body| {
                    add(self.bodies[body as usize], 1)
                }),
            }
        }
        let position = moment.map(|moment| (moment / mass.max(f64::MIN_POSITIVE)) as f32);
        // SAFETY: only the last arrival writes, and the parent reads after its own join.
        unsafe {
            self.centres.write(
                cell,
                Body {
                    position,
                    mass: mass as f32,
                },
            );
            self.counts.write(cell, count);
        }
        if cell > 0 {
            cx.spawn([self.parents[cell], 0, 0]);
        }
    }

    fn child(&self, _: [u32; 3], cell: u32) -> [u32; 3] {
        [cell, 0, 0]
    }
}

/// Lists the bodies depth first, so that a warp's are near each other. An item is a cell and the place of
/// its first body.
#[warpq::task]
pub struct Arrange<'a> {
    /// As in [`Insert`].
    pub octants: View<'a, u32>,
    /// As in [`Insert`].
    pub rest: View<'a, u32>,
    /// From [`Summarize`].
    pub counts: View<'a, u32>,
    /// The result.
    pub order: Atomics<'a, u32>,
}

impl Task for Arrange<'_> {
    type Item = [u32; 2];
    type Output = ();
    const MAX_SPAWNS: u32 = 8;

    fn run(&self, [cell, mut place]: [u32; 2], cx: &mut impl Context<Self>) {
        for bits in &self.octants[8 * cell as usize..][..8] {
            match Octant::from_bits(*bits) {
                Octant::Cell(child) => {
                    cx.spawn([child, place]);
                    place += self.counts[child as usize];
                }
                octant => for_each_listed(&self.rest, octant, |body| {
                    self.order.store(place as usize, body);
                    place += 1;
                }),
            }
        }
    }
}
