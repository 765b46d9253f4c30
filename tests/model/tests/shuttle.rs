//! Schedules and progress, under shuttle: wide warps, random schedules and blocks that start late.
//!
//! Each seed draws one case, and runs it under several schedules.

use fastrand::Rng;
use warpq::platform::model::{Checker, Model, check_with_shuttle};
use warpq::queue::{Fifo, Locked, PerChunk, Sharded, TryFifo};
use warpq::{Compiled, Device, LaunchOptions, Options, Queue, Trace};
use warpq_model_tests::{model, run_heap};
use warpq_tests::driver::{Play, Subject};
use warpq_tests::ladder::{Ladder, climb};
use warpq_tests::orders::{Tree, TreeShape};
use warpq_tests::script::Step;
use warpq_tests::shapes::{Shape, Shapes};
use warpq_workloads::bfs::Bfs;
use warpq_workloads::device_graph::DeviceGraph;
use warpq_workloads::graph::{Direction, Graph, Weights, reference};
use warpq_workloads::stress::{self, Stress};

fn for_each_seed(seeds: u64, case: impl Fn(&mut Rng) + Copy + Send + Sync + 'static) {
    for seed in 0..seeds {
        println!("seed {seed}");
        check_with_shuttle(seed, 2, move || case(&mut Rng::with_seed(seed)));
    }
}

fn random_model(rng: &mut Rng) -> Model {
    let lanes = [1, 2, 4, 8, 32][rng.usize(..5)];
    model(
        Checker::Shuttle,
        lanes,
        if lanes == 32 { 3 } else { rng.u32(2..7) },
    )
}

/// Every warp tries random pushes and pops on a tiny queue, and may be interrupted.
fn trade<S: Subject>(rng: &mut Rng, forms: u32) {
    let model = Model {
        interrupt_after: (forms != Step::TRY || rng.bool()).then(|| rng.u32(1..60)),
        ..random_model(rng)
    };
    let device = Device::model(model);
    let mut queue = Queue::new(&device, rng.usize(1..40)).unwrap();
    queue
        .fill_from_ticket(&[], 0_u32.wrapping_sub(rng.u32(..40)))
        .unwrap();
    let mut step = || match rng.bool() {
        true => (forms | rng.u32(..2), rng.u32(..)),
        false => (forms | Step::BULK | rng.u32(..2), rng.u32(..50)),
    };
    let play = (0..model.resident_blocks).fold(Play::default(), |play, _| {
        play.warp(&[(); 8].map(|()| step()), 400, 400)
    });
    let outcome = play
        .run::<S>(&device, &mut queue, &LaunchOptions::default())
        .unwrap();
    outcome.assert_conserved(&queue.drain().unwrap());
}

macro_rules! queue_tests {
    ($($name:ident: $subject:ty, $forms:expr;)+) => {$(
        #[test]
        fn $name() {
            for_each_seed(40, |rng| trade::<$subject>(rng, $forms));
        }
    )+};
}

queue_tests! {
    locked_tries: (u32, Locked), Step::TRY;
    locked_waits: (u32, Locked), 0;
    fifo_waits: ([u32; 3], Fifo), 0;
    chunked_fifo_waits: (u32, Fifo<PerChunk>), 0;
    try_fifo_tries: (u32, TryFifo), Step::TRY;
    chunked_try_fifo_tries: (u8, TryFifo<PerChunk>), Step::TRY;
    sharded_tries: (u32, Sharded), Step::TRY;
    sharded_waits: ([u32; 3], Sharded), 0;
    chunked_sharded_tries: ([u32; 3], Sharded<PerChunk>), Step::TRY;
}

/// A tiny capacity, and up to three times the blocks that run at once.
fn random_options(rng: &mut Rng, model: Model) -> Options {
    Options {
        blocks: Some(rng.u32(1..=3 * model.resident_blocks)),
        capacity: Some(rng.usize(..100)),
        audit: rng.bool(),
        ..Options::default()
    }
}

#[test]
fn stress_ends_with_blocks_that_start_late() {
    for_each_seed(60, |rng| {
        use stress::Subject::*;
        let model = random_model(rng);
        let stress = Stress {
            items: 200,
            fault: None,
            options: random_options(rng, model),
        };
        let audit = stress
            .run(
                &Device::model(model),
                [Locked, Fifo, TryFifo, Sharded, Scheduler][rng.usize(..5)],
            )
            .unwrap()
            .audit;
        assert!(audit.is_clean() && audit.consumed == 200, "{audit}");
    });
}

fn interrupted_model(rng: &mut Rng) -> Model {
    Model {
        interrupt_after: rng.bool().then(|| rng.u32(1..40)),
        warps_per_block: rng.u32(1..3),
        ..random_model(rng)
    }
}

#[test]
fn the_scheduler_runs_each_item_once() {
    for_each_seed(40, |rng| {
        let model = interrupted_model(rng);
        run_heap::<0>(model, 40 * model.shape.lanes, &random_options(rng, model));
    });
}

#[test]
fn the_scheduler_spreads_ranges() {
    for_each_seed(40, |rng| {
        let model = interrupted_model(rng);
        let (device, fan, fans, comb) = (
            Device::model(model),
            rng.u32(..300),
            rng.u32(1..20),
            rng.u32(..20),
        );
        let table = device.zeros(0).unwrap();
        let seeds = [
            Shape::new(Shape::FAN, fan),
            Shape::new(Shape::FANS, fans),
            Shape::new(Shape::COMB, comb),
        ];
        let report = device
            .run_with(
                Shapes {
                    table: table.view(),
                },
                &seeds,
                &random_options(rng, model),
            )
            .unwrap();
        assert_eq!(
            report.output.0,
            u64::from(fan + fans * (fans - 1) / 2 + comb + 1)
        );
    });
}

/// A run is enqueued, perhaps fills up, is finished by the wait, and is used again.
fn walk_tree<const O: usize, const R: bool>(rng: &mut Rng)
where
    for<'a> Tree<'a, O, R>: Compiled,
{
    let model = interrupted_model(rng);
    let (device, mut options) = (Device::model(model), random_options(rng, model));
    options.blocks = options
        .blocks
        .filter(|blocks| O == 0 || *blocks <= model.resident_blocks);
    let shape = TreeShape {
        depth: rng.u32(..5),
        spine: rng.u32(..5),
        ..TreeShape::default()
    };
    let (mut begun, seeds) = (device.zeros(6).unwrap(), 0..rng.u64(1..30));
    let task = Tree::<O, R> {
        shape,
        begun: begun.atomics(),
    };
    let mut run = device.prepare(task, seeds.clone(), options).unwrap();
    for is_first in [true, false] {
        run.enqueue().unwrap();
        let report = run.wait().unwrap();
        assert_eq!(
            (report.output.hash, report.totals.items),
            shape.expected(seeds.clone())
        );
        assert!(O != 1 || !is_first || report.output.late == 0);
    }
}

#[test]
fn an_enqueued_run_is_right_in_every_order() {
    for_each_seed(8, walk_tree::<0, false>);
    for_each_seed(8, walk_tree::<1, false>);
    for_each_seed(8, walk_tree::<1, true>);
    for_each_seed(8, walk_tree::<2, false>);
    for_each_seed(8, walk_tree::<2, true>);
}

#[test]
fn rounds_run_each_index_once() {
    for_each_seed(24, |rng| {
        let model = interrupted_model(rng);
        let width = rng.u32(1..40);
        let mut seeds = Vec::from_iter(0..width);
        let audit = rng.bool();
        seeds.extend((!audit).then_some(Ladder::BALLAST));
        let options = Options {
            capacity: Some(rng.usize(..100)),
            audit,
            ..Options::default()
        };
        climb(
            &Device::model(model),
            width,
            width * rng.u32(2..16),
            &seeds,
            &options,
        )
        .unwrap();
    });
}

/// A hub makes the search pull, and long lists that lead elsewhere make its lanes search together.
#[test]
fn a_search_pulls_with_any_width_of_warp() {
    for_each_seed(12, |rng| {
        let vertices = rng.u32(200..400);
        let mut arcs = Vec::from_iter((vertices - 20..vertices).map(|vertex| (0, vertex)));
        for _ in 0..3 * vertices {
            let busy = [
                rng.u32(1..4),
                rng.u32(1..vertices),
                rng.u32(vertices - 20..vertices),
            ];
            arcs.push((busy[rng.usize(..3)], rng.u32(1..vertices)));
        }
        let direction = [Direction::Directed, Direction::Undirected][rng.usize(..2)];
        let graph = Graph::from_arcs(vertices as usize, &arcs, Weights::Unit, direction).unwrap();
        // With more lanes, the search would not think it worth pulling.
        let model = Model {
            resident_blocks: 2,
            warps_per_block: 1,
            ..interrupted_model(rng)
        };
        let on_device = DeviceGraph::new(&Device::model(model), &graph).unwrap();
        let mut bfs = Bfs::new(on_device.view()).unwrap();
        let (trace, mut passes) = (Trace::new(), Vec::new());
        bfs.search(
            0,
            &Options {
                trace: Some(trace.clone()),
                ..Options::default()
            },
        )
        .unwrap();
        trace.write_json(&mut passes).unwrap();
        assert!(String::from_utf8(passes).unwrap().contains("begin pull"));
        assert_eq!(
            bfs.depths().to_vec().unwrap(),
            reference::bfs_depths(&graph, 0)
        );
    });
}
