//! A run's status and output in device memory, for the kernels that follow it on its stream.

use crate::platform::word_from_bytes;
use crate::{Atomics, Output, Param};
use core::marker::PhantomData;

/// What a run, and later tasks and kernels, are given of an `Outcome`.
///
/// In memory it is a `u32` that is 1 if the run has finished and otherwise 0, and the output from byte 16 on.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct OutcomeView<'a, O: Output> {
    words: Atomics<'a, u32>,
    output: PhantomData<O>,
}

impl<'a, O: Output> OutcomeView<'a, O> {
    const OUTPUT_WORD: usize = 4;
    /// The size of its memory.
    #[doc(hidden)]
    pub const WORDS: usize = Self::OUTPUT_WORD + size_of::<O>().div_ceil(4);

    /// Views so many words as [`OutcomeView::WORDS`].
    #[doc(hidden)]
    #[inline(always)]
    pub fn new(words: Atomics<'a, u32>) -> Self {
        Self {
            words,
            output: PhantomData,
        }
    }

    /// Those words.
    #[doc(hidden)]
    pub fn words(&self) -> Atomics<'a, u32> {
        self.words
    }

    /// The run's output, or `None` unless it has finished: it may have filled its queue, been stopped or panicked.
    #[inline(always)]
    pub fn get(&self) -> Option<O> {
        let load = |index: usize| self.words.at(index).map_or(0, |word| word.load(0));
        let mut output = O::zeroed();
        for (index, part) in bytemuck::bytes_of_mut(&mut output)
            .chunks_mut(4)
            .enumerate()
        {
            part.copy_from_slice(&load(Self::OUTPUT_WORD + index).to_le_bytes()[..part.len()]);
        }
        (load(0) == 1).then_some(output)
    }

    #[inline(always)]
    pub(crate) fn set_finished(&self, is_finished: bool) {
        self.store(0, is_finished.into());
    }

    #[inline(always)]
    pub(crate) fn set_output(&self, output: O) {
        for (index, part) in bytemuck::bytes_of(&output).chunks(4).enumerate() {
            self.store(Self::OUTPUT_WORD + index, word_from_bytes(part));
        }
    }

    #[inline(always)]
    fn store(&self, index: usize, value: u32) {
        if let Some(word) = self.words.at(index) {
            word.store(0, value);
        }
    }
}
