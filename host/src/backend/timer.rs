//! Timing a GPU's work from its first operation to its last, by events on its stream.

use super::{caller::refuse_capture, driver};
use crate::{Result, lock};
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaStream};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Its methods need the device's turn. Measurements stay open across turns, and may overlap in any way.
pub struct Timer {
    stream: Arc<CudaStream>,
    marks: Mutex<Marks>,
}

#[derive(Default)]
struct Marks {
    /// For each open measurement, by its number, the event before its first operation, once there has been
    /// one.
    starts: BTreeMap<u64, Option<Arc<CudaEvent>>>,
    /// An event that no operation has followed.
    end: Option<Arc<CudaEvent>>,
    /// Whether the host has waited for it.
    has_ended: bool,
    /// Every event. One that only this list holds can be recorded again.
    events: Vec<Arc<CudaEvent>>,
}

/// An open measurement.
pub struct Measurement<'a>(&'a Timer, u64);

impl Timer {
    pub fn new(stream: Arc<CudaStream>) -> Self {
        Self {
            stream,
            marks: Mutex::default(),
        }
    }

    pub fn start(&self) -> Measurement<'_> {
        let starts = &mut lock(&self.marks).starts;
        let number = starts.last_key_value().map_or(0, |(last, _)| last + 1);
        starts.insert(number, None);
        Measurement(self, number)
    }

    pub fn before_operation(&self) -> Result<()> {
        let mut marks = lock(&self.marks);
        (marks.end, marks.has_ended) = (None, false);
        if marks.starts.values().any(Option::is_none) {
            let event = self.record(&mut marks)?;
            marks
                .starts
                .values_mut()
                .for_each(|start| _ = start.get_or_insert_with(|| event.clone()));
        }
        Ok(())
    }

    /// Marks the end of what is on the stream, and waits for it even if that fails.
    pub fn wait(&self) -> Result<()> {
        let marked = self.mark_end();
        self.stream.synchronize()?;
        let mut marks = lock(&self.marks);
        marks.has_ended = marks.end.is_some();
        marked
    }

    fn mark_end(&self) -> Result<()> {
        let mut marks = lock(&self.marks);
        if !marks.starts.is_empty() && marks.end.is_none() {
            marks.end = Some(self.record(&mut marks)?);
        }
        Ok(())
    }

    fn record(&self, marks: &mut Marks) -> Result<Arc<CudaEvent>> {
        let event = match marks
            .events
            .iter()
            .find(|event| Arc::strong_count(event) == 1)
        {
            Some(event) => event.clone(),
            None => {
                let event = self
                    .stream
                    .context()
                    .new_event(Some(CUevent_flags::CU_EVENT_DEFAULT))?;
                marks.events.push_mut(Arc::new(event)).clone()
            }
        };
        event.record(&self.stream)?;
        Ok(event)
    }
}

impl Measurement<'_> {
    pub fn stop(self) -> Result<Duration> {
        refuse_capture(&self.0.stream)?;
        self.0.mark_end()?;
        let marks = lock(&self.0.marks);
        let (Some(Some(start)), Some(end)) = (marks.starts.get(&self.1), &marks.end) else {
            return Ok(Duration::ZERO);
        };
        if !marks.has_ended {
            end.synchronize()?;
        }
        driver::elapsed(start, end)
    }
}

impl Drop for Measurement<'_> {
    fn drop(&mut self) {
        lock(&self.0.marks).starts.remove(&self.1);
    }
}
