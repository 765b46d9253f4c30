//! The CPU back end beside crossbeam and rayon, on all of the host's threads whatever the device.

use super::{BenchError, Sampler, checked, queues, trees};
use crate::uts::{self, Counts};
use crossbeam_queue::ArrayQueue;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::ops::Range;
use std::time::Instant;
use warpq::{Device, Output, Task};
use warpq_kernels::throughput::Tally;
use warpq_kernels::uts::{Census, Node, Uts};

/// rayon recurses, and T3L is 17,844 deep. The system provides only the pages that are used.
const STACK_BYTES: usize = 1 << 30;

/// As many threads as the CPU back end has.
fn rayon_pool() -> Result<ThreadPool, BenchError> {
    let threads = Device::cpu().info().processors as usize;
    Ok(ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .build()?)
}

pub fn tree(name: &str) -> Result<Sampler, BenchError> {
    trees::tree(&Device::cpu(), name, false)
}

/// The same tree and the same hash code, with `rayon::join`.
pub fn rayon_tree(name: &str) -> Result<Sampler, BenchError> {
    let sample = uts::named(name).expect("the cases name sample trees");
    let searcher = uts::Searcher::new(&Device::cpu(), &sample.tree)?;
    let pool = rayon_pool()?;
    Ok(Box::new(move || {
        let ((task, root), started) = (searcher.task(), Instant::now());
        let (nodes, census) = pool.install(|| subtree(&task, root));
        checked(
            sample.has(Counts::new(nodes, census)),
            started.elapsed(),
            nodes,
        )
    }))
}

fn subtree(task: &Uts<'_>, node: Node) -> (u64, Census) {
    match task.children(&node) {
        0 => (1, Census::of(&node, 0)),
        count => {
            let (nodes, census) = subtrees(task, node, 0..count);
            (nodes + 1, census.merge(Census::of(&node, count)))
        }
    }
}

fn subtrees(task: &Uts<'_>, parent: Node, Range { start, end }: Range<u32>) -> (u64, Census) {
    if end - start == 1 {
        return subtree(task, task.child(parent, start));
    }
    let middle = start.midpoint(end);
    let (left, right) = rayon::join(
        || subtrees(task, parent, start..middle),
        || subtrees(task, parent, middle..end),
    );
    (left.0 + right.0, left.1.merge(right.1))
}

pub fn bulk(_: &Device) -> Result<Sampler, BenchError> {
    queues::bulk(&Device::cpu())
}

/// All threads fill an `ArrayQueue` to the brim with `u32`, then drain it.
pub fn array_queue(_: &Device) -> Result<Sampler, BenchError> {
    // It is contended, so a smaller count gives the same rate sooner.
    const ITEMS: u32 = 1 << 20;
    let (queue, pool) = (ArrayQueue::new(ITEMS as usize), rayon_pool()?);
    Ok(Box::new(move || {
        let started = Instant::now();
        pool.broadcast(|thread| {
            let own = (thread.index() as u32..ITEMS).step_by(thread.num_threads());
            own.for_each(|item| _ = queue.push(item));
        });
        let tallies = pool.broadcast(|_| {
            let mut tally = Tally::default();
            std::iter::from_fn(|| queue.pop()).for_each(|item| tally.add(item));
            tally
        });
        let total = tallies.into_iter().fold(Tally::default(), Tally::merge);
        checked(
            total == Tally::of_numbers_below(ITEMS),
            started.elapsed(),
            ITEMS.into(),
        )
    }))
}
