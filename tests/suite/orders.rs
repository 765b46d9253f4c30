//! One task gives the same answer in every order, from every kind of seeds.

use crate::{assert_usable, audited, by_device, is_panic_in};
use std::time::Duration;
use warpq::{
    Children, Compiled, Device, Error, Numbered, Options, Order, Report, Result, StopReason, Task,
};
use warpq_tests::fields::{Choose, Transform};
use warpq_tests::orders::{Node, Sums, Tree, TreeShape};

/// The task of a test that is generic over orders.
pub trait AnyTree: Task<Item = u64, Output = Sums> + Compiled {}
impl<T: Task<Item = u64, Output = Sums> + Compiled> AnyTree for T {}

/// Makes a test of a function that is generic over the parameters of [`Tree`].
macro_rules! in_every_order {
    ($test:ident) => {
        |device: &warpq::Device| {
            $test::<0, false>(device)?;
            $test::<1, false>(device)?;
            $test::<2, false>(device)?;
            $test::<0, true>(device)?;
            $test::<1, true>(device)?;
            $test::<2, true>(device)
        }
    };
}
pub(crate) use in_every_order;

on_both! {
    the_answer_is_the_same: in_every_order!(same_answer),
    also_when_stopped_grown_and_resumed: in_every_order!(stopped_and_grown),
    every_kind_of_seeds_runs: in_every_order!(kinds_of_seeds),
    memory_follows_the_waiting_items: in_every_order!(little_memory),
    a_panic_ends_the_run: in_every_order!(panics),
    planted_faults_are_found: in_every_order!(planted_faults),
    fields_can_be_bools_enums_and_arrays,
}

pub fn shape(depth: u32, spine: u32) -> TreeShape {
    TreeShape {
        depth,
        spine,
        ..TreeShape::default()
    }
}

#[track_caller]
pub fn assert_right<T: AnyTree>(report: &Report<Sums>, (hash, nodes): (u64, u64)) {
    assert_eq!(
        (report.output.hash, report.totals.items),
        (hash, nodes),
        "{:?}",
        T::ORDER
    );
    assert!(
        report
            .audit
            .as_ref()
            .is_none_or(|audit| audit.is_clean() && audit.consumed == nodes)
    );
    assert!(T::ORDER != Order::BreadthFirst || report.output.late == 0);
}

fn same_answer<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let shape = shape(by_device(device, 20, 14), 300);
    let expected = shape.expected(0..5);
    for options in [Options::default(), audited()] {
        let mut begun = device.zeros(400)?;
        let report = device.run_with(
            Tree::<O, R> {
                shape,
                begun: begun.atomics(),
            },
            0..5,
            &options,
        )?;
        assert_right::<Tree<O, R>>(&report, expected);
        match Tree::<O, R>::ORDER {
            Order::BreadthFirst => assert_eq!(report.totals.rounds, 301),
            _ => assert!(report.output.late > 0),
        }
    }
    Ok(())
}

fn stopped_and_grown<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let shape = TreeShape {
        stops: true,
        ..shape(by_device(device, 20, 15), 1000)
    };
    for audit in [false, true] {
        let mut begun = device.zeros(1100)?;
        let options = Options {
            audit,
            capacity: Some(64),
            blocks: Some(3),
            slice: Some(Duration::ZERO),
            ..Options::default()
        };
        let mut run = device.prepare(
            Tree::<O, R> {
                shape,
                begun: begun.atomics(),
            },
            0..5,
            options,
        )?;
        let mut stops = 0;
        let report = loop {
            match run.resume() {
                Err(Error::Stopped {
                    reason: StopReason::Task,
                    ..
                }) => stops += 1,
                result => break result?,
            }
        };
        assert_right::<Tree<O, R>>(&report, shape.expected(0..5));
        assert!(
            stops == 1000 / 64 && report.totals.growths > 0,
            "{stops} stops, {:?}",
            report.totals
        );
    }
    Ok(())
}

fn kinds_of_seeds<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let (shape, mut begun) = (shape(1, 1), device.zeros(0)?);
    let task = Tree::<O, R> {
        shape,
        begun: begun.atomics(),
    };
    let small = Options {
        capacity: Some(64),
        ..audited()
    };
    for count in [0, 1, 8, 9, 33, by_device(device, 1_000_003, 50_003)] {
        let seeds = Vec::from_iter(7..7 + count);
        let (buffer, expected) = (device.buffer(&seeds)?, shape.expected(7..7 + count));
        for options in [&Options::default(), &small] {
            assert_right::<Tree<O, R>>(&device.run_with(task, &seeds, options)?, expected);
            assert_right::<Tree<O, R>>(&device.run_with(task, buffer.view(), options)?, expected);
            assert_right::<Tree<O, R>>(&device.run_with(task, 7..7 + count, options)?, expected);
        }
        let numbered = Numbered {
            first: 7,
            count: count as u32,
        };
        assert_right::<Tree<O, R>>(&device.run(task, numbered)?, expected);
        let children = device.run(
            task,
            Children {
                parent: 9,
                indices: 2..2 + count as u32,
            },
        );
        match R {
            true => assert_right::<Tree<O, R>>(
                &children?,
                shape.expected((2..2 + count as u32).map(|index| task.child(9, index))),
            ),
            false => assert!(children.unwrap_err().to_string().contains("RANGES")),
        }
    }
    assert!(
        device
            .run(task, 0..1 << 32)
            .unwrap_err()
            .to_string()
            .contains("at most")
    );
    let elsewhere = Device::cpu().buffer(&[1])?;
    assert!(matches!(
        device.run(task, elsewhere.view()),
        Err(Error::WrongDevice(_))
    ));
    Ok(())
}

fn little_memory<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let mut begun = device.zeros(0)?;
    let totals = device
        .run(
            Tree::<O, R> {
                shape: shape(1, 1),
                begun: begun.atomics(),
            },
            2..500,
        )?
        .totals;
    let limit = if O == 0 { 64 << 20 } else { 24 << 20 };
    assert!(totals.memory < limit && totals.launches == 1, "{totals:?}");
    Ok(())
}

fn panics<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    let (mut begun, shape) = (device.zeros(0)?, shape(10, 20));
    let task = Tree::<O, R> {
        shape,
        begun: begun.atomics(),
    };
    let mut run = device.prepare(
        Tree {
            shape: TreeShape {
                panics: true,
                ..shape
            },
            ..task
        },
        0..5,
        audited(),
    )?;
    assert!(is_panic_in(&run.resume().unwrap_err(), "orders.rs"));
    assert!(matches!(run.resume(), Err(Error::Invalid(_))));
    run.restart(task, 0..5)?;
    assert_right::<Tree<O, R>>(&run.resume()?, shape.expected(0..5));
    assert_usable(device)
}

fn planted_faults<const O: usize, const R: bool>(device: &Device) -> Result<()>
where
    for<'a> Tree<'a, O, R>: AnyTree,
{
    use crate::audit::{damaged, faults};
    use warpq::audit::Tagged;

    type Plant = fn(&mut [Tagged<u64>]);
    // Each plant, and whether it gives lost, duplicated and corrupted items.
    let plants: [(Plant, [bool; 3]); 2] = [
        (|items| items[0] = damaged(items[0]), [false, false, true]),
        (|items| items[1] = items[0], [true, true, false]),
    ];
    // With ranges, a copy of another item would not fit the span that is stored beside it.
    for (plant, expected) in &plants[..if R { 1 } else { 2 }] {
        let (mut begun, shape) = (
            device.zeros(0)?,
            TreeShape {
                stops: true,
                ..shape(0, 100)
            },
        );
        let options = Options {
            blocks: Some(1),
            ..audited()
        };
        let mut run = device.prepare(
            Tree::<O, R> {
                shape,
                begun: begun.atomics(),
            },
            &[0; 8],
            options,
        )?;
        assert!(matches!(run.resume(), Err(Error::Stopped { .. })));
        run.tamper(plant)?;
        let result = std::iter::repeat_with(|| run.resume())
            .find(|result| !matches!(result, Err(Error::Stopped { .. })));
        assert_eq!(faults(result.unwrap()).map(|count| count > 0), *expected);
    }
    Ok(())
}

fn fields_can_be_bools_enums_and_arrays(device: &Device) -> Result<()> {
    let (first, second, table) = (
        device.buffer(&[0, 1, 2])?,
        device.buffer(&[2, 2, 1])?,
        device.buffer(&[100, 200, 400])?,
    );
    let task = Choose {
        doubles: false,
        is_enabled: [true, false],
        views: [first.view(), second.view()],
        transform: Transform::Keep,
    };
    let sum = |task: Choose<'_>| device.run(task, -2..1).map(|report| report.output.0);
    assert_eq!(sum(task)?, 3);
    assert_eq!(
        sum(Choose {
            doubles: true,
            transform: Transform::Scale(5),
            ..task
        })?,
        30
    );
    assert_eq!(
        sum(Choose {
            is_enabled: [false, true],
            transform: Transform::LookUp {
                table: table.view()
            },
            ..task
        })?,
        1000
    );
    let elsewhere = Device::cpu().buffer(&[1])?;
    for task in [
        Choose {
            views: [first.view(), elsewhere.view()],
            ..task
        },
        Choose {
            transform: Transform::LookUp {
                table: elsewhere.view(),
            },
            ..task
        },
    ] {
        assert!(matches!(sum(task), Err(Error::WrongDevice(_))));
    }
    Ok(())
}

mod on_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn a_round_can_have_more_than_2_to_the_32_indices() -> Result<()> {
        fn check<T: AnyTree>(device: &Device, task: T) -> Result<()> {
            let [fan, leaf] =
                [(Node::FAN, 0), (Node::LEAF, 1)].map(|(id, generation)| Node { id, generation });
            let leaves = 3 * u64::from(Node::FAN_OUT);
            let hash = leaf
                .hash()
                .wrapping_mul(leaves)
                .wrapping_add(3 * fan.hash());
            assert_right::<T>(
                &device.run(task, &[Node::FAN.into(); 3])?,
                (hash, leaves + 3),
            );
            Ok(())
        }
        let (_alone, device) = &crate::gpu_alone();
        let (shape, mut begun) = (shape(0, 0), device.zeros(0)?);
        check(
            device,
            Tree::<1, true> {
                shape,
                begun: begun.atomics(),
            },
        )?;
        check(
            device,
            Tree::<2, true> {
                shape,
                begun: begun.atomics(),
            },
        )
    }
}
