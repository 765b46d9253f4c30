//! Exact termination, with any shape of work and any grid.

use crate::{audited, by_device, run_shapes};
use warpq::{Compiled, Task};
use warpq::{Device, Options, Result, Total};
use warpq_tests::shapes::{Shape, Shapes};
use warpq_tests::sizes::Bytes;

on_both! {
    no_seeds_need_no_launch,
    a_chain_has_one_live_item,
    a_slow_task_fans_out_later,
    ranges_cover_every_index,
    any_bit_pattern_is_an_item,
    many_seeds_all_run,
    any_grid_and_capacity_will_do,
    memory_follows_the_live_items,
    one_deep_stack_grows_the_queue,
    items_of_1_byte: whole_items::<1, 0>,
    items_of_4_bytes: whole_items::<4, 0>,
    items_of_12_bytes: whole_items::<12, 0>,
    items_of_24_bytes: whole_items::<24, 0>,
    items_of_128_bytes: whole_items::<128, 0>,
    items_of_40_bytes_by_priority: whole_items::<40, 2>,
    items_of_256_bytes_breadth_first: whole_items::<256, 1>,
    items_of_256_bytes_by_priority: whole_items::<256, 2>,
}

/// Panics unless the seeds have so many leaves and items, with and without the audit.
#[track_caller]
fn assert_counts(device: &Device, seeds: &[(u32, u32)], leaves: u64, items: u64) -> Result<()> {
    for options in [Options::default(), audited()] {
        let report = run_shapes(device, seeds, options)?;
        assert_eq!((report.output.0, report.totals.items), (leaves, items));
        assert!(
            report
                .audit
                .is_none_or(|audit| audit.pushed == items && audit.is_clean())
        );
    }
    Ok(())
}

fn no_seeds_need_no_launch(device: &Device) -> Result<()> {
    assert_eq!(run_shapes(device, &[], audited())?.totals.launches, 0);
    assert_counts(device, &[], 0, 0)
}

fn a_chain_has_one_live_item(device: &Device) -> Result<()> {
    assert_counts(device, &[(Shape::CHAIN, 100_000)], 1, 100_001)
}

fn a_slow_task_fans_out_later(device: &Device) -> Result<()> {
    assert_counts(
        device,
        &[(Shape::LEAF, 0), (Shape::SLOW, 100_000)],
        100_001,
        100_002,
    )
}

fn ranges_cover_every_index(device: &Device) -> Result<()> {
    for size in [0, 1, 31, 32, 33, 65, 3_000_000] {
        assert_counts(
            device,
            &[(Shape::FAN, size)],
            size.into(),
            u64::from(size) + 1,
        )?;
    }
    let leaves = 2000 * 1999 / 2;
    assert_counts(device, &[(Shape::FANS, 2000)], leaves, leaves + 2001)?;
    let longest = by_device(device, u32::MAX, 1 << 24);
    assert_eq!(
        run_shapes(device, &[(Shape::FAN, longest); 2], Options::default())?
            .output
            .0,
        2 * u64::from(longest)
    );
    Ok(())
}

fn any_bit_pattern_is_an_item(device: &Device) -> Result<()> {
    assert_counts(
        device,
        &[(0, 0), (u32::MAX, u32::MAX)].repeat(100),
        200,
        200,
    )
}

fn many_seeds_all_run(device: &Device) -> Result<()> {
    assert_counts(device, &vec![(Shape::TREE, 1); 300_001], 600_002, 900_003)
}

fn any_grid_and_capacity_will_do(device: &Device) -> Result<()> {
    let fit = device.task_grid::<Shapes<'_>>(&audited())?.blocks;
    for blocks in [1, 3, fit, 10 * fit] {
        for capacity in [Some(0), Some(64), None] {
            let options = Options {
                blocks: Some(blocks),
                capacity,
                ..audited()
            };
            let report = run_shapes(
                device,
                &[(Shape::TREE, 17), (Shape::FANS, 300), (Shape::COMB, 5000)],
                options,
            )?;
            assert_eq!(
                report.output.0,
                (1 << 17) + 300 * 299 / 2 + 5001,
                "{blocks} blocks, capacity {capacity:?}"
            );
        }
    }
    Ok(())
}

fn memory_follows_the_live_items(device: &Device) -> Result<()> {
    let height = by_device(device, 32, 22);
    let report = run_shapes(
        device,
        &[(Shape::TREE, height)],
        Options {
            capacity: Some(64),
            ..Options::default()
        },
    )?;
    assert_eq!(report.output.0, 1 << height);
    assert!(
        report.totals.items > 1000 * report.totals.peak_queue,
        "{:?}",
        report.totals
    );
    Ok(())
}

/// With one CPU thread, all of a comb's teeth wait on one stack.
fn one_deep_stack_grows_the_queue(device: &Device) -> Result<()> {
    let options = Options {
        capacity: Some(64),
        blocks: Some(1),
        ..audited()
    };
    let report = run_shapes(device, &[(Shape::COMB, 20_000); 64], options)?;
    assert_eq!(report.output.0, 64 * 20_001);
    assert!(report.totals.growths > 0);
    Ok(())
}

fn whole_items<const N: usize, const O: usize>(device: &Device) -> Result<()>
where
    Bytes<N, O>: Compiled + Task<Item = [u8; N], Output = Total<u64>>,
{
    let height = by_device(device, if O == 0 { 14 } else { 12 }, 9);
    for audit in [false, true] {
        let options = Options {
            audit,
            capacity: Some(64),
            ..Options::default()
        };
        assert_eq!(
            device
                .run_with(Bytes::<N, O>, &[Bytes::<N, O>::item(height)], &options)?
                .output
                .0,
            3_u64.pow(height.into())
        );
    }
    Ok(())
}
