//! Timing a GPU's work from its first operation to its last, by events on its stream.

use crate::Result;
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaStream, result};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Only the thread with the device's turn uses it, so its measurements nest.
pub struct Stopwatch {
    stream: Arc<CudaStream>,
    marks: Mutex<Marks>,
}

#[derive(Default)]
struct Marks {
    /// For each open measurement, the event before its first operation, once there has been one.
    starts: Vec<Option<Arc<CudaEvent>>>,
    /// An event that no operation has followed.
    end: Option<Arc<CudaEvent>>,
    /// Whether the host has waited for it.
    has_ended: bool,
    /// Every event. One that only this list holds can be recorded again.
    events: Vec<Arc<CudaEvent>>,
}

/// An open measurement.
pub struct Lap<'a>(&'a Stopwatch);

impl Stopwatch {
    pub fn new(stream: Arc<CudaStream>) -> Self {
        Self {
            stream,
            marks: Mutex::default(),
        }
    }

    pub fn start(&self) -> Lap<'_> {
        self.marks().starts.push(None);
        Lap(self)
    }

    pub fn before_operation(&self) -> Result<()> {
        let mut marks = self.marks();
        (marks.end, marks.has_ended) = (None, false);
        if marks.starts.last().is_some_and(Option::is_none) {
            let event = self.record(&mut marks)?;
            marks
                .starts
                .iter_mut()
                .for_each(|start| _ = start.get_or_insert_with(|| event.clone()));
        }
        Ok(())
    }

    /// Marks the end of what is on the stream, and waits for it even if that fails.
    pub fn wait(&self) -> Result<()> {
        let marked = self.mark_end();
        self.stream.synchronize()?;
        let mut marks = self.marks();
        marks.has_ended = marks.end.is_some();
        marked
    }

    fn mark_end(&self) -> Result<()> {
        let mut marks = self.marks();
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

    fn marks(&self) -> MutexGuard<'_, Marks> {
        self.marks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lap<'_> {
    pub fn stop(self) -> Result<Duration> {
        self.0.mark_end()?;
        let marks = self.0.marks();
        let (Some(Some(start)), Some(end)) = (marks.starts.last(), &marks.end) else {
            return Ok(Duration::ZERO);
        };
        if !marks.has_ended {
            end.synchronize()?;
        }
        // SAFETY: both events have been recorded, and have happened.
        let milliseconds = unsafe { result::event::elapsed(start.cu_event(), end.cu_event()) }?;
        Ok(Duration::from_secs_f64(
            f64::from(milliseconds).max(0.0) / 1e3,
        ))
    }
}

impl Drop for Lap<'_> {
    fn drop(&mut self) {
        self.0.marks().starts.pop();
    }
}
