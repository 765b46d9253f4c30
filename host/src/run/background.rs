//! A run that goes on while its caller does something else.

use super::{Report, Run};
use crate::{Cancel, Result, Task};
use std::thread::{self, Scope, ScopedJoinHandle};

/// A run on a thread of a [`std::thread::scope`], which joins it before its buffers can be freed.
///
/// If the scope's own code panics while it holds this, the run is cancelled.
#[must_use = "the run's result comes from `join`"]
#[derive(Debug)]
pub struct Background<'scope, O> {
    thread: ScopedJoinHandle<'scope, Result<Report<O>>>,
    cancel: CancelOnPanic,
}

#[derive(Debug)]
struct CancelOnPanic(Cancel);

impl Drop for CancelOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.cancel();
        }
    }
}

impl<T: Task> Run<'_, T> {
    /// Resumes this run in the background.
    pub fn spawn<'scope>(
        &'scope mut self,
        scope: &'scope Scope<'scope, '_>,
    ) -> Background<'scope, T::Output> {
        let given = self.options.cancel.clone();
        let cancel = self.options.cancel.get_or_insert_default().clone();
        let thread = scope.spawn(move || {
            let result = self.resume();
            self.options.cancel = given;
            result
        });
        Background {
            thread,
            cancel: CancelOnPanic(cancel),
        }
    }
}

impl<O> Background<'_, O> {
    /// Whether [`Background::join`] would return at once.
    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    /// Stops the run soon, through the handle in its options if it has one. It can be resumed.
    pub fn cancel(&self) {
        self.cancel.0.cancel();
    }

    /// Waits for the run to end or stop.
    pub fn join(self) -> Result<Report<O>> {
        self.thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
