//! What the model tests share: small devices, and tasks whose plain memory shows a missing ordering.

use warpq::platform::Shape;
use warpq::platform::model::{Checker, Model};
use warpq::{Cells, Compiled, Context, Device, Options, Order, Task, Total};
use warpq_tests::orders::ORDERS;

/// A device of one-warp blocks, whose pages are as small as they can be.
pub fn model(checker: Checker, lanes: u32, resident_blocks: u32) -> Model {
    Model {
        checker,
        shape: Shape { lanes, page: lanes },
        warps_per_block: 1,
        resident_blocks,
        interrupt_after: None,
    }
}

/// Runs the items 1 to `notes.len() - 1` as a binary heap, and adds them up. Each reads a note that its
/// parent wrote with a plain store.
#[warpq::task(heap_depth_first = Heap<'_, 0>, heap_breadth_first = Heap<'_, 1>)]
pub struct Heap<'a, const ORDER: usize> {
    /// A zeroed word for each item, but for the root's, which is 1.
    pub notes: Cells<'a, u32>,
}

impl<const ORDER: usize> Task for Heap<'_, ORDER> {
    type Item = u32;
    type Output = Total<u32>;
    const ORDER: Order = ORDERS[ORDER];

    fn run(&self, item: u32, cx: &mut impl Context<Self>) {
        // SAFETY: the parent wrote it before it spawned this item, which is what is being checked.
        cx.output().add(unsafe { self.notes.read(item as usize) });
        for child in (2 * item..2 * item + 2).filter(|child| (*child as usize) < self.notes.len()) {
            // SAFETY: as above.
            unsafe { self.notes.write(child as usize, child) };
            cx.spawn(child);
        }
    }
}

/// Runs a [`Heap`] of so many items, and panics unless each ran once and saw its note.
pub fn run_heap<const ORDER: usize>(model: Model, items: u32, options: &Options)
where
    for<'a> Heap<'a, ORDER>: Compiled,
{
    let device = Device::model(model);
    let mut notes = device.zeros(items as usize + 1).unwrap();
    notes.write(1, &[1]).unwrap();
    let report = device
        .run_with(
            Heap::<ORDER> {
                notes: notes.cells(),
            },
            &[1],
            options,
        )
        .unwrap();
    assert_eq!(
        (report.totals.items, report.output.0),
        (items.into(), items * (items + 1) / 2)
    );
}
