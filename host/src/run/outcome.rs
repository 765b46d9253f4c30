//! The host's side of a run's outcome.

use crate::{Buffer, Device, OutcomeView, Output, Result};
use std::marker::PhantomData;

/// Device memory in which a run leaves its status and output, for the kernels that follow it on its stream.
///
/// Give its view to [`Run::set_outcome`](crate::Run::set_outcome), and to the tasks and kernels that read it.
#[derive(Debug)]
pub struct Outcome<O> {
    words: Buffer<u32>,
    output: PhantomData<O>,
}

impl<O: Output> Outcome<O> {
    /// One that says that its run has not finished.
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            words: device.zeros(OutcomeView::<O>::WORDS)?,
            output: PhantomData,
        })
    }

    /// Lends it.
    pub fn view(&mut self) -> OutcomeView<'_, O> {
        OutcomeView::new(self.words.atomics())
    }

    /// Its address, for kernels that are not warpq's. [`OutcomeView`] gives the layout.
    pub fn device_address(&self) -> *const u32 {
        self.words.device_address()
    }
}
