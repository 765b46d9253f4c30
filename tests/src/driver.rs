//! The host's side of [`Script`]: building scripts, running them and checking what moved.

use crate::features::OwnLoop;
use crate::script::{BulkForms, Part, Script, Step};
use std::vec::Vec;
use warpq::bytemuck::{self, Pod};
use warpq::{Compiled, Kernel};
use warpq::{Device, LaunchOptions, Queue, Result};

/// An item type and a kind of queue for which [`Script`] is compiled.
pub trait Subject {
    /// The item.
    type Item: Pod + Send + Sync;
    /// The kind.
    type Kind: BulkForms;

    /// Launches `script` with at least this many warps.
    fn launch(
        device: &Device,
        script: Script<'_, Self::Item, Self::Kind>,
        warps: u32,
        options: &LaunchOptions,
    ) -> Result<()>;
}

impl<T: Pod + Send + Sync, K: BulkForms> Subject for (T, K)
where
    for<'a> Script<'a, T, K>: Kernel + Compiled,
{
    type Item = T;
    type Kind = K;

    fn launch(
        device: &Device,
        script: Script<'_, T, K>,
        warps: u32,
        options: &LaunchOptions,
    ) -> Result<()> {
        let blocks = warps.div_ceil(device.grid::<Script<'_, T, K>>(options)?.warps_per_block);
        device.launch_with(
            script,
            &LaunchOptions {
                blocks: Some(blocks),
                ..options.clone()
            },
        )
    }
}

/// The parts of all warps.
#[derive(Debug, Default)]
pub struct Play {
    parts: Vec<Part>,
    steps: Vec<Step>,
}

/// What a [`Play`] did.
pub struct Outcome<T> {
    /// How its launch ended.
    pub result: Result<()>,
    /// The items that entered the queue, warp after warp.
    pub pushed: Vec<T>,
    /// The items that each warp popped, in order.
    pub popped: Vec<Vec<T>>,
    /// How many items each operation moved.
    pub moved: Vec<u32>,
}

/// The item with this number. Those of four bytes or more differ, and some are all ones or all zeros.
pub fn item<T: Pod>(number: u32) -> T {
    let mut item = T::zeroed();
    let first_word = number.wrapping_sub(1).to_le_bytes();
    for (index, byte) in bytemuck::bytes_of_mut(&mut item).iter_mut().enumerate() {
        *byte = if index < 4 || number < 2 {
            first_word[index % 4]
        } else {
            warpq_kernels::mix(number ^ (index as u32) << 24) as u8
        };
    }
    item
}

/// The items' bytes, for comparing them.
pub fn bytes<T: Pod>(items: &[T]) -> Vec<&[u8]> {
    items.iter().map(bytemuck::bytes_of).collect()
}

/// Panics unless both hold the same items, in any order.
#[track_caller]
pub fn assert_same_items<T: Pod>(left: &[T], right: &[T]) {
    let [mut left, mut right] = [left, right].map(bytes);
    left.sort_unstable();
    right.sort_unstable();
    assert!(
        left == right,
        "{} items and {} items differ",
        left.len(),
        right.len()
    );
}

impl Play {
    /// Adds a warp that takes these steps, and moves at most so many items.
    pub fn warp(mut self, steps: &[(u32, u32)], pushes: u32, pops: u32) -> Self {
        let last = self.parts.last().copied().unwrap_or_default();
        let after = |[_, end]: [u32; 2], len: u32| [end, end + len];
        self.parts.push(Part {
            steps: after(last.steps, steps.len() as u32),
            source: after(last.source, pushes),
            sink: after(last.sink, pops),
        });
        self.steps
            .extend(steps.iter().map(|&(form, amount)| Step { form, amount }));
        self
    }

    /// Plays it. The warps push [`item`]`(0)`, `item(1)` and so on, one warp's after another's.
    pub fn run<S: Subject>(
        &self,
        device: &Device,
        queue: &mut Queue<S::Item, S::Kind>,
        options: &LaunchOptions,
    ) -> Result<Outcome<S::Item>> {
        let last = self.parts.last().copied().unwrap_or_default();
        let items: Vec<S::Item> = (0..last.source[1]).map(item).collect();
        let (parts, steps, source) = (
            device.buffer(&self.parts)?,
            device.buffer(&self.steps)?,
            device.buffer(&items)?,
        );
        let mut sink = device.zeros(last.sink[1] as usize)?;
        let (mut marks, mut moved) = (
            device.zeros(items.len() + sink.len())?,
            device.zeros(steps.len())?,
        );
        let script = Script {
            queue: queue.view(),
            parts: parts.view(),
            steps: steps.view(),
            source: source.view(),
            sink: sink.cells(),
            marks: marks.atomics(),
            moved: moved.atomics(),
        };
        let result = S::launch(device, script, self.parts.len() as u32, options);

        let (marks, sink) = (marks.to_vec()?, sink.to_vec()?);
        assert!(
            marks.iter().all(|times| *times <= 1)
                || matches!(result, Err(warpq::Error::Panic { .. })),
            "an item was moved twice"
        );
        let marked = |items: &[S::Item], marks: &[u32]| {
            items
                .iter()
                .zip(marks)
                .filter(|(_, times)| **times == 1)
                .map(|(item, _)| *item)
                .collect()
        };
        let popped = |part: &Part| {
            let [start, end] = part.sink.map(|index| index as usize);
            marked(&sink[start..end], &marks[items.len() + start..])
        };
        Ok(Outcome {
            result,
            pushed: marked(&items, &marks),
            popped: self.parts.iter().map(popped).collect(),
            moved: moved.to_vec()?,
        })
    }
}

impl<T: Pod> Outcome<T> {
    /// Panics unless each item that was pushed was popped or is `left`.
    #[track_caller]
    pub fn assert_conserved(&self, left: &[T]) {
        assert_same_items(&self.pushed, &[&self.popped.concat(), left].concat());
    }
}

/// Runs [`OwnLoop`] on trees of these heights. Returns its counts.
pub fn run_own_loop(
    device: &Device,
    heights: &[u32],
    capacity: usize,
    options: &LaunchOptions,
) -> Result<Vec<u32>> {
    let (mut queue, mut counts) = (
        Queue::new(device, capacity)?,
        device.buffer(&[heights.len() as u32, 0, 0, 0])?,
    );
    queue.fill(heights)?;
    device.launch_with(
        OwnLoop {
            queue: queue.view(),
            counts: counts.atomics(),
        },
        options,
    )?;
    assert!(queue.drain()?.is_empty());
    counts.to_vec()
}
