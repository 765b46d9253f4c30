//! Orderings, under loom. `cargo xtask mutants` shows that each ordering and barrier is needed by one of
//! these tests.
//!
//! Each case is explored up to the number of preemptions that it states. loom knows no scopes.

use warpq::grid::{self, GridBarrier};
use warpq::platform::model::{Checker, Model, check_with_loom};
use warpq::queue::{Fifo, Locked, PerChunk, Sharded, TryFifo};
use warpq::{Atomics, Cells, Context, Device, Kernel, LaunchOptions, Options, Queue, Task, Warp};
use warpq_model_tests::{model, run_heap};
use warpq_tests::driver::{Play, Subject};
use warpq_tests::features::{JoinUp, Laps};
use warpq_tests::ladder::{Ladder, climb};
use warpq_tests::misuse::Barriers;
use warpq_tests::script::Step;
use warpq_tests::shapes::{Shape, Shapes};
use warpq_workloads::stress::Stress;

const PUSH: (u32, u32) = (Step::PUSH, u32::MAX);
const POP: (u32, u32) = (0, u32::MAX);
const TRY_PUSH: (u32, u32) = (Step::PUSH | Step::TRY, u32::MAX);
const TRY_POP: (u32, u32) = (Step::TRY, u32::MAX);

fn warps(lanes: u32, count: u32) -> Model {
    model(Checker::Loom, lanes, count)
}

/// Every execution runs to its end; one that hangs fails the check.
fn check(preemptions: usize, body: impl Fn() + Copy + Send + Sync + 'static) {
    let executions = check_with_loom(preemptions, None, body);
    println!("{executions} executions");
    assert!(executions > 0);
}

/// Lanes that wait for each other multiply the schedules past counting, so these cases try the first
/// few hundred. A missing barrier shows in any schedule that makes both accesses.
fn sample(body: impl Fn() + Copy + Send + Sync + 'static) {
    assert!(check_with_loom(1, Some(500), body) > 0);
}

/// Plays on the smallest queue, with `full` items in it and its counters about to wrap.
fn play<S: Subject>(model: Model, full: u32, play: Play) {
    let device = Device::model(model);
    let mut queue = Queue::new(&device, 2).unwrap();
    let first: Vec<S::Item> = (100..100 + full).map(warpq_tests::driver::item).collect();
    queue.fill_from_ticket(&first, u32::MAX).unwrap();
    let mut outcome = play
        .run::<S>(&device, &mut queue, &LaunchOptions::default())
        .unwrap();
    assert!(outcome.result.is_ok() || model.interrupt_after.is_some());
    outcome.pushed.extend(first);
    outcome.assert_conserved(&queue.drain().unwrap());
}

/// A producer laps the ring while a consumer follows.
fn lapping(lanes: u32, items: u32) -> Play {
    let steps = items.div_ceil(lanes) as usize;
    Play::default()
        .warp(&vec![PUSH; steps], items, 0)
        .warp(&vec![POP; steps], 0, items)
}

macro_rules! queue_tests {
    ($($name:ident: $subject:ty, lap $lap:literal, preemptions $bound:literal;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn a_lap_reuses_slots() {
                check($bound, || play::<$subject>(warps(1, 2), 0, lapping(1, $lap + 1)));
            }

            #[test]
            fn two_lanes_move_together() {
                sample(|| play::<$subject>(warps(2, 2), 0, lapping(2, 2 * $lap + 2)));
            }

            #[test]
            fn producers_race() {
                let race = || Play::default().warp(&[PUSH], 1, 0).warp(&[PUSH], 1, 0).warp(&[POP; 2], 0, 2);
                check(3, move || play::<$subject>(warps(1, 3), 0, race()));
            }

            #[test]
            fn an_interrupt_loses_nothing() {
                let stall = || Play::default().warp(&[PUSH], 1, 0).warp(&[POP], 0, 1).warp(&[POP], 0, 1);
                check(3, move || play::<$subject>(Model { interrupt_after: Some(1), ..warps(1, 3) }, 0, stall()));
            }
        }
    )+};
}

queue_tests! {
    locked: (u32, Locked), lap 2, preemptions 4;
    fifo_packed: (u32, Fifo), lap 2, preemptions 4;
    fifo_separate: ([u32; 3], Fifo), lap 2, preemptions 4;
    fifo_chunked: (u32, Fifo<PerChunk>), lap 4, preemptions 4;
    try_fifo: (u32, TryFifo), lap 2, preemptions 4;
    sharded: (u32, Sharded), lap 4, preemptions 2;
}

/// Two producers fill one chunk, and the consumer acquires only from the second.
#[test]
fn a_chunk_carries_earlier_parts() {
    check(3, || {
        let device = Device::model(warps(1, 3));
        let mut queue = Queue::new(&device, 16).unwrap();
        let play = Play::default()
            .warp(&[PUSH], 1, 0)
            .warp(&[PUSH], 1, 0)
            .warp(&[(Step::BULK, 2)], 0, 2);
        play.run::<(u32, Fifo<PerChunk>)>(&device, &mut queue, &LaunchOptions::default())
            .unwrap()
            .assert_conserved(&[]);
    });
}

/// A refused warp's excess admits the other side. If it left, that side would hang.
#[test]
fn excess_strands_no_ticket() {
    let bulk = |(form, _): (u32, u32), count| (form | Step::BULK, count);
    check(5, move || {
        let greedy_pop =
            Play::default()
                .warp(&[bulk(TRY_POP, 2)], 0, 2)
                .warp(&[bulk(TRY_PUSH, 3)], 3, 0);
        play::<(u32, TryFifo)>(warps(1, 2), 0, greedy_pop);
    });
    check(3, || {
        let crowd = Play::default()
            .warp(&[TRY_PUSH], 1, 0)
            .warp(&[TRY_POP; 3], 0, 3)
            .warp(&[TRY_PUSH], 1, 0);
        play::<(u32, TryFifo)>(warps(1, 3), 2, crowd);
    });
}

/// The stress kernel's side data is plain memory, written before a push and read after its pop.
#[test]
fn a_packed_item_publishes_side_data() {
    check(3, || {
        let (device, stress) = (
            Device::model(warps(1, 2)),
            Stress {
                items: 2,
                ..Stress::default()
            },
        );
        let mut harness = stress.queue_harness::<u32, Fifo>(&device).unwrap();
        let timing = harness.launch(warpq_tests::sizes::QueueSoak).unwrap();
        assert!(harness.outcome(timing).unwrap().audit.is_clean());
    });
}

fn run_shapes(model: Model, seeds: &[Shape], leaves: u64) {
    let device = Device::model(model);
    let table = device.zeros(0).unwrap();
    assert_eq!(
        device
            .run(
                Shapes {
                    table: table.view()
                },
                seeds
            )
            .unwrap()
            .output
            .0,
        leaves
    );
}

#[test]
fn a_run_ends_exactly() {
    check(3, || run_heap::<0>(warps(1, 2), 3, &Options::default()));
    check(3, || run_heap::<0>(warps(1, 3), 5, &Options::default()));
}

/// A spine that leaves a leaf behind at each step, and lets the other warp run.
#[warpq::task]
struct PoliteComb;

impl Task for PoliteComb {
    type Item = u32;
    type Output = ();

    fn run(&self, length: u32, cx: &mut impl Context<Self>) {
        if length > 0 {
            cx.spawn(0);
            cx.spawn(length - 1);
            loom::thread::yield_now();
        }
    }
}

/// Enough hand-offs to lap the ring, so that a free page goes back to the giver and is used again.
#[test]
fn pages_are_handed_over_and_back() {
    sample(|| {
        assert_eq!(
            Device::model(warps(1, 2))
                .run(PoliteComb, &[12])
                .unwrap()
                .totals
                .items,
            25
        )
    });
}

#[test]
fn four_lanes_divide_short_ranges() {
    sample(|| run_shapes(warps(4, 1), &[Shape::new(Shape::FAN, 2); 2], 4));
}

#[test]
fn a_long_range_is_split_below_a_newer_item() {
    let seeds = [Shape::new(Shape::CHAIN, 9), Shape::new(Shape::FAN, 20)];
    sample(move || run_shapes(warps(2, 2), &seeds, 21));
}

#[test]
fn two_lanes_share_a_deque() {
    sample(|| run_heap::<0>(warps(2, 2), 31, &Options::default()));
}

#[test]
fn two_lanes_share_ranges() {
    sample(|| run_shapes(warps(2, 2), &[Shape::new(Shape::FAN, 24)], 24));
    sample(|| run_shapes(warps(2, 2), &[Shape::new(Shape::FANS, 6)], 15));
}

#[test]
fn a_suspended_run_resumes() {
    for looks in 1..4 {
        check(3, move || {
            run_heap::<0>(
                Model {
                    interrupt_after: Some(looks),
                    ..warps(1, 2)
                },
                5,
                &Options::default(),
            )
        });
    }
}

#[test]
fn a_run_grows_from_one_page() {
    check(3, || {
        run_heap::<0>(
            warps(1, 2),
            7,
            &Options {
                capacity: Some(1),
                ..Options::default()
            },
        )
    });
}

#[test]
fn a_block_that_starts_late_holds_nothing_up() {
    check(3, || {
        run_heap::<0>(
            Model {
                interrupt_after: Some(2),
                ..warps(1, 2)
            },
            5,
            &Options {
                blocks: Some(4),
                ..Options::default()
            },
        )
    });
}

#[test]
fn a_join_publishes_both_children() {
    check(3, || {
        let device = Device::model(warps(1, 2));
        let (mut sums, mut arrivals) = (
            device.buffer(&[0, 0, 0, 0, 1, 2, 3, 4]).unwrap(),
            device.zeros(4).unwrap(),
        );
        device
            .run(
                JoinUp {
                    sums: sums.cells(),
                    arrivals: arrivals.atomics(),
                },
                &[4, 5, 6, 7],
            )
            .unwrap();
        assert_eq!(sums.read(1, 1).unwrap(), [10]);
    });
}

/// Every lane writes its word, and reads all after the grid barrier or in the last block.
#[warpq::kernel]
struct Gather<'a> {
    words: Cells<'a, u32>,
    readers: Atomics<'a, u32>,
    by_barrier: u32,
}

impl Kernel for Gather<'_> {
    const COOPERATIVE: bool = true;

    fn run(&self, warp: impl Warp) {
        // SAFETY: the word is this lane's.
        unsafe { self.words.write(warp.index() as usize, 1) };
        let may_read = match self.by_barrier {
            0 => grid::is_last_block(warp),
            _ => GridBarrier::new(warp).sync().is_ok(),
        };
        // SAFETY: this is what is being checked.
        if may_read && (0..self.words.len()).all(|word| unsafe { self.words.read(word) } == 1) {
            self.readers.fetch_add(0, 1);
        }
    }
}

fn readers_after(by_barrier: bool) -> u32 {
    let device = Device::model(Model {
        warps_per_block: 2,
        ..warps(1, 2)
    });
    let (mut words, mut readers) = (device.zeros(4).unwrap(), device.zeros(1).unwrap());
    device
        .launch(Gather {
            words: words.cells(),
            readers: readers.atomics(),
            by_barrier: by_barrier.into(),
        })
        .unwrap();
    readers.to_vec().unwrap()[0]
}

#[test]
fn the_last_block_sees_all() {
    sample(|| assert_eq!(readers_after(false), 2));
}

#[test]
fn the_grid_barrier_publishes_all() {
    sample(|| assert_eq!(readers_after(true), 4));
}

/// A block that has passed its last barrier returns while the other may still be polling.
#[test]
fn a_block_that_leaves_after_the_grid_barrier_does_not_break_it() {
    check(3, || {
        let device = Device::model(warps(1, 2));
        let (mut words, mut readers) = (device.zeros(2).unwrap(), device.zeros(1).unwrap());
        let kernel = Gather {
            words: words.cells(),
            readers: readers.atomics(),
            by_barrier: 1,
        };
        device.launch(kernel).unwrap();
        assert_eq!(readers.to_vec().unwrap(), [2]);
    });
}

#[test]
fn a_block_that_leaves_early_frees_the_grid_barrier() {
    for way in [Barriers::UNTIL_STOPPED, Barriers::LAST_BLOCK_LEAVES] {
        check(2, move || {
            let interrupt_after = (way == Barriers::UNTIL_STOPPED).then_some(3);
            let device = Device::model(Model {
                interrupt_after,
                ..warps(1, 2)
            });
            let mut passed = device.zeros(1).unwrap();
            let error = device
                .launch(Barriers {
                    way,
                    passed: passed.atomics(),
                })
                .unwrap_err();
            assert_eq!(
                matches!(error, warpq::Error::BrokenBarrier),
                interrupt_after.is_none()
            );
        });
    }
}

#[test]
fn the_grid_barrier_stops_all_blocks_in_one_round() {
    check(3, || {
        let device = Device::model(Model {
            interrupt_after: Some(2),
            ..warps(1, 2)
        });
        let mut laps = device.zeros(2).unwrap();
        assert!(
            device
                .launch(Laps {
                    laps: laps.atomics(),
                    panic_on: 0
                })
                .is_err()
        );
        assert_eq!(laps.to_vec().unwrap(), [3, 3]);
    });
}

#[test]
fn a_worklist_ends_exactly() {
    let run = |model, heights: &[u32]| {
        warpq_tests::driver::run_own_loop(
            &Device::model(model),
            heights,
            16,
            &LaunchOptions::default(),
        )
        .unwrap()
    };
    check(2, move || assert_eq!(run(warps(1, 2), &[1]), [0, 2, 0, 0]));
    sample(move || assert_eq!(run(warps(2, 2), &[0, 1]), [0, 3, 0, 0]));
}

/// One block of two warps, or two blocks of one.
fn climb_with(lanes: u32, warps_per_block: u32, width: u32, len: u32, seeds: &'static [u32]) {
    let model = Model {
        warps_per_block,
        ..warps(lanes, 2 / lanes / warps_per_block)
    };
    let options = || Options {
        capacity: Some(64),
        ..Options::default()
    };
    assert!(
        check_with_loom(1, Some(40), move || {
            climb(&Device::model(model), width, len, seeds, &options()).unwrap();
        }) > 0
    );
}

#[test]
fn rounds_publish_across_blocks() {
    climb_with(1, 1, 2, 6, &[0, 1]);
}

#[test]
fn generations_publish_across_blocks() {
    let options = || Options {
        capacity: Some(64),
        ..Options::default()
    };
    assert!(
        check_with_loom(1, Some(40), move || run_heap::<1>(
            warps(1, 2),
            7,
            &options()
        )) > 0
    );
}

#[test]
fn a_block_selects_together() {
    climb_with(1, 2, 2, 4, &[0, Ladder::BALLAST, 1]);
}

#[test]
fn a_block_goes_deep_together() {
    climb_with(1, 2, 2, 26, &[0, 1]);
}

#[test]
fn two_lanes_reuse_a_buffer() {
    climb_with(2, 1, 8, 15, &[0, 1, 2, 3, 4, 5, 7, 6]);
}
