//! How host threads share a device: one at a time, first come first served.

use crate::host_page::HostPage;
use crate::{StopReason, cancel::Deadline, lock};
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};
use warpq_core::platform::Flags;

/// How long a launch that can be suspended runs while another thread waits.
const QUANTUM: Duration = Duration::from_millis(10);
/// How often a waiting thread checks its deadline and the quantum.
const TICK: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Turns {
    state: Mutex<State>,
    passed: Condvar,
}

#[derive(Default)]
struct State {
    /// The holder of the turn, then the threads that wait.
    line: VecDeque<ThreadId>,
    /// The holder's launch, if it can be suspended, and when it began.
    suspendable: Option<(Arc<HostPage>, Instant)>,
}

/// The right to use the device. A thread that has it may take it again.
pub struct Turn<'a> {
    /// Set on the outermost guard, which passes the turn on.
    turns: Option<&'a Turns>,
    stays_on_thread: PhantomData<*const ()>,
}

impl Turns {
    /// Waits for the turn, and asks the holder to yield once it is past its quantum.
    pub fn take(&self, deadline: &Deadline) -> Result<Turn<'_>, StopReason> {
        let this = thread::current().id();
        let mut state = lock(&self.state);
        let is_outermost = state.line.front() != Some(&this);
        if is_outermost {
            state.line.push_back(this);
        }
        while state.line.front() != Some(&this) {
            if let Err(reason) = deadline.check() {
                state.line.retain(|thread| *thread != this);
                return Err(reason);
            }
            if let Some((page, since)) = &state.suspendable
                && since.elapsed() >= QUANTUM
            {
                page.request(Flags::YIELD);
            }
            state = self
                .passed
                .wait_timeout(state, TICK)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
        Ok(Turn {
            turns: is_outermost.then_some(self),
            stays_on_thread: PhantomData,
        })
    }

    pub fn is_held_here(&self) -> bool {
        lock(&self.state).line.front() == Some(&thread::current().id())
    }

    /// Names the host page through which the holder may be asked to yield from now on, if any.
    pub fn set_suspendable(&self, page: Option<&Arc<HostPage>>) {
        lock(&self.state).suspendable = page.map(|page| (page.clone(), Instant::now()));
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(turns) = self.turns {
            let mut state = lock(&turns.state);
            state.line.pop_front();
            if !state.line.is_empty() {
                turns.passed.notify_all();
            }
        }
    }
}
