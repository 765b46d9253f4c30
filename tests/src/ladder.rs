//! A task for rounds, whose plain memory shows a missing ordering.

use warpq::{Cells, Context, Order, Task};

/// Climbs `width` chains side by side: the child of item `n` is `n + width`. Each item notes its
/// parent's note plus one, with plain accesses, so item `n` ends with the note `n / width + 1`.
#[warpq::task]
pub struct Ladder<'a> {
    /// A zeroed word for each item.
    pub notes: Cells<'a, u32>,
    /// The number of chains, whose seeds are the items below it.
    pub width: u32,
}

impl Ladder<'_> {
    /// A seed that is stale, and has so many indices that the first round selects.
    pub const BALLAST: u32 = u32::MAX;
}

impl Task for Ladder<'_> {
    type Item = u32;
    type Output = ();
    const ORDER: Order = Order::Priority;
    const MAX_SPAWNS: u32 = 1;
    const RANGES: bool = true;

    fn run(&self, item: u32, cx: &mut impl Context<Self>) {
        if item == Self::BALLAST {
            return cx.spawn_range(item, 0..1 << 30);
        }
        // SAFETY: the parent wrote its note before it spawned, which is what is being checked.
        unsafe {
            let below = item
                .checked_sub(self.width)
                .map_or(0, |parent| self.notes.read(parent as usize));
            self.notes.write(item as usize, below + 1);
        }
        cx.spawn_range(
            item,
            0..u32::from(((item + self.width) as usize) < self.notes.len()),
        );
    }

    fn child(&self, parent: u32, _: u32) -> u32 {
        parent + self.width
    }

    fn priority(&self, item: u32) -> f32 {
        item as f32
    }

    fn is_stale(&self, item: u32) -> bool {
        item == Self::BALLAST
    }
}

/// Runs a ladder from `seeds`, and panics unless every item has its note.
#[cfg(not(target_os = "cuda"))]
pub fn climb(
    device: &warpq::Device,
    width: u32,
    len: u32,
    seeds: &[u32],
    options: &warpq::Options,
) -> warpq::Result<warpq::Progress> {
    let mut notes = device.zeros(len as usize)?;
    let report = device.run_with(
        Ladder {
            notes: notes.cells(),
            width,
        },
        seeds,
        options,
    )?;
    assert!(
        notes
            .to_vec()?
            .into_iter()
            .eq((0..len).map(|item| item / width + 1))
    );
    assert_eq!(
        report.totals.items,
        u64::from(len - width) + seeds.len() as u64
    );
    Ok(report.totals)
}
