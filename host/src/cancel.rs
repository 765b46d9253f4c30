//! Stopping a run from another thread.

use crate::host_page::HostPage;
use crate::{StopReason, lock};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use warpq_core::platform::Flags;

/// Cancels the runs and launches that were given a clone of it, now and later.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    cancelled: bool,
    /// The host pages of the launches under this handle.
    listeners: Vec<Arc<HostPage>>,
}

impl Cancel {
    /// A handle that has not been used.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cancels. It makes no driver call and does not wait, so it works whatever the GPU is doing.
    pub fn cancel(&self) {
        let mut state = lock(&self.0);
        state.cancelled = true;
        state
            .listeners
            .iter()
            .for_each(|page| page.request(Flags::CANCELLED));
    }

    /// Whether [`Cancel::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }

    /// Passes a cancellation on to the launches that use `page`, until the result is dropped.
    pub(crate) fn subscribe(&self, page: &Arc<HostPage>) -> Subscription {
        let mut state = lock(&self.0);
        if state.cancelled {
            page.request(Flags::CANCELLED);
        }
        state.listeners.push(page.clone());
        Subscription(self.clone(), page.clone())
    }
}

/// See [`Cancel::subscribe`].
pub struct Subscription(Cancel, Arc<HostPage>);

impl Drop for Subscription {
    fn drop(&mut self) {
        lock(&self.0.0)
            .listeners
            .retain(|page| !Arc::ptr_eq(page, &self.1));
    }
}

/// When one call has to return: at its timeout, or once it is cancelled.
#[derive(Clone, Default)]
pub struct Deadline {
    instant: Option<Instant>,
    pub cancel: Option<Cancel>,
}

impl Deadline {
    pub fn new(timeout: Option<Duration>, cancel: &Option<Cancel>) -> Self {
        Self {
            instant: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            cancel: cancel.clone(),
        }
    }

    pub fn time_left(&self) -> Option<Duration> {
        Some(self.instant?.saturating_duration_since(Instant::now()))
    }

    pub fn check(&self) -> Result<(), StopReason> {
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
            Err(StopReason::Cancelled)
        } else if self.time_left() == Some(Duration::ZERO) {
            Err(StopReason::Timeout)
        } else {
            Ok(())
        }
    }
}
