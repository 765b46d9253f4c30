//! The host's side of a service's mailboxes. `warpq_core::service` describes their words.

use super::ServiceOptions;
use crate::error::catch_panic;
use crate::{Device, Error, Result, lock};
use bytemuck::Pod;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};
use warpq_core::Atomics;
use warpq_core::audit::Tagged;
use warpq_core::service::{receive, send, words_of};

const MAX_CAPACITY: usize = 1 << 20;
/// A waiting thread spins this often before it yields its core between polls.
const SPINS: u32 = 2000;

/// Takes requests `Q` and gives responses `R`, from any number of threads.
pub struct Service<Q, R> {
    /// The requests' words, then the responses'.
    words: Box<dyn AsRef<[AtomicU64]> + Send + Sync>,
    responses_start: usize,
    mailboxes: Vec<Mutex<Mailbox<R>>>,
    /// The next request's id. Request `id` uses mailbox `id % capacity`.
    next_id: AtomicU64,
    is_audited: bool,
    has_failed: AtomicBool,
    /// Whether the launching thread is about to sleep, or sleeps.
    is_sleeping: AtomicBool,
    is_closed: Mutex<bool>,
    wake: Condvar,
    request: PhantomData<fn(Q)>,
}

struct Mailbox<R> {
    /// The sequence number of the latest request.
    sequence: u32,
    /// Where its response is to go, until someone has fetched it.
    awaited: Option<Arc<OnceLock<R>>>,
}

/// A request that has been submitted. It is handled even if this is dropped.
#[derive(Debug)]
pub struct Pending<'a, Q, R> {
    service: &'a Service<Q, R>,
    mailbox: usize,
    response: Arc<OnceLock<R>>,
}

impl<Q, R> fmt::Debug for Service<Q, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service")
            .field("submitted", &self.submitted())
            .finish_non_exhaustive()
    }
}

impl<Q, R> Service<Q, R> {
    fn words(&self) -> &[AtomicU64] {
        (*self.words).as_ref()
    }

    /// The requests and the responses, as the device sees them.
    pub(super) fn views(&self, device: &Device) -> [Atomics<'_, u64>; 2] {
        let (requests, responses) = self.words().split_at(self.responses_start);
        // SAFETY: the device reaches these words at this address, and both sides use only atomics.
        [requests, responses].map(|words| unsafe {
            Atomics::from_raw(words.as_ptr().cast_mut().cast(), words.len(), device.id())
        })
    }

    fn check(&self) -> Result<()> {
        match self.has_failed.load(Relaxed) {
            true => Err(Error::ServiceFailed),
            false => Ok(()),
        }
    }

    /// The requests so far.
    pub fn submitted(&self) -> u64 {
        self.next_id.load(Relaxed)
    }
}

impl<Q: Pod, R: Pod> Service<Q, R> {
    pub(super) fn new(device: &Device, options: &ServiceOptions) -> Result<Self> {
        let capacity = options.capacity;
        if !(1..=MAX_CAPACITY).contains(&capacity) {
            return Err(Error::Invalid(format!(
                "a service's capacity is 1 to {MAX_CAPACITY}, not {capacity}"
            )));
        }
        let request_words = if options.audit {
            words_of::<Tagged<Q>>()
        } else {
            words_of::<Q>()
        };
        let _turn = device.turn();
        Ok(Self {
            words: device
                .backend()
                .shared_words((request_words + words_of::<R>()) * capacity)?,
            responses_start: request_words * capacity,
            mailboxes: (0..capacity)
                .map(|_| {
                    Mutex::new(Mailbox {
                        sequence: 0,
                        awaited: None,
                    })
                })
                .collect(),
            next_id: AtomicU64::new(0),
            is_audited: options.audit,
            has_failed: AtomicBool::new(false),
            is_sleeping: AtomicBool::new(false),
            is_closed: Mutex::new(false),
            wake: Condvar::new(),
            request: PhantomData,
        })
    }

    /// Submits a request, and waits for its response.
    pub fn call(&self, request: Q) -> Result<R> {
        self.submit(request)?.wait()
    }

    /// Submits a request. It waits while the service has its capacity of requests in flight, and is
    /// [`Error::ServiceFailed`] once the service has failed.
    pub fn submit(&self, request: Q) -> Result<Pending<'_, Q, R>> {
        self.submit_tampered(request, |tagged| tagged)
    }

    /// As [`Service::submit`], with an audited request passed through `change`. This is for testing the audit.
    #[doc(hidden)]
    pub fn submit_tampered(
        &self,
        request: Q,
        change: impl FnOnce(Tagged<Q>) -> Tagged<Q>,
    ) -> Result<Pending<'_, Q, R>> {
        self.check()?;
        let id = self.next_id.fetch_add(1, Relaxed);
        let index = (id % self.mailboxes.len() as u64) as usize;
        let mut mailbox =
            self.poll(|| Some(self.fetch(index)).filter(|mailbox| mailbox.awaited.is_none()))?;
        mailbox.sequence = mailbox.sequence.wrapping_add(1);
        let response = mailbox.awaited.insert(Arc::default()).clone();
        let store = |word: usize, bits| {
            self.words()[word * self.mailboxes.len() + index].store(bits, Relaxed)
        };
        match self.is_audited {
            true => send(change(Tagged::new(id, request)), mailbox.sequence, store),
            false => send(request, mailbox.sequence, store),
        }
        drop(mailbox);
        // Pairs with the fence in `while_open`: it sees this request, or this sees that it sleeps.
        fence(SeqCst);
        if self.is_sleeping.load(Relaxed) {
            let _asleep_by_now = lock(&self.is_closed);
            self.wake.notify_one();
        }
        Ok(Pending {
            service: self,
            mailbox: index,
            response,
        })
    }

    /// Locks a mailbox, and passes its response on if that has arrived.
    fn fetch(&self, index: usize) -> MutexGuard<'_, Mailbox<R>> {
        let mut mailbox = lock(&self.mailboxes[index]);
        let load = |word: usize| {
            self.words()[self.responses_start + word * self.mailboxes.len() + index].load(Relaxed)
        };
        if let Some(response) = mailbox
            .awaited
            .as_ref()
            .and_then(|_| receive(mailbox.sequence, load))
        {
            mailbox.awaited.take().map(|place| place.set(response));
        }
        mailbox
    }

    fn poll<T>(&self, mut attempt: impl FnMut() -> Option<T>) -> Result<T> {
        let mut polls = 0_u32;
        loop {
            match attempt() {
                Some(found) => return Ok(found),
                None if polls < SPINS => polls += 1,
                None => std::thread::yield_now(),
            }
            self.check()?;
        }
    }

    /// Calls `launch` whenever a request is unanswered, until the service is closed and none is.
    pub(super) fn while_open(&self, mut launch: impl FnMut() -> Result<()>) -> Result<()> {
        let has_work =
            || (0..self.mailboxes.len()).any(|index| self.fetch(index).awaited.is_some());
        loop {
            self.is_sleeping.store(true, Relaxed);
            // Pairs with the fence in `submit`.
            fence(SeqCst);
            drop(self.wake.wait_while(lock(&self.is_closed), |is_closed| {
                !*is_closed && !has_work()
            }));
            self.is_sleeping.store(false, Relaxed);
            if *lock(&self.is_closed) && !has_work() {
                return Ok(());
            }
            catch_panic(&mut launch)
                .flatten()
                .inspect_err(|_| self.has_failed.store(true, Relaxed))?;
        }
    }

    /// Closes the service and calls `closed` when `client` returns or panics.
    pub(super) fn close_after<T>(&self, client: impl FnOnce() -> T, closed: impl FnOnce()) -> T {
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(client));
        *lock(&self.is_closed) = true;
        self.wake.notify_one();
        closed();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl<Q: Pod, R: Pod> Pending<'_, Q, R> {
    /// The response, if it has arrived, or [`Error::ServiceFailed`] if it never will.
    pub fn try_get(&self) -> Result<Option<R>> {
        match self.response() {
            None => self.service.check().map(|()| None),
            response => Ok(response),
        }
    }

    /// Waits for the response.
    pub fn wait(self) -> Result<R> {
        self.service.poll(|| self.response())
    }

    fn response(&self) -> Option<R> {
        if self.response.get().is_none() {
            drop(self.service.fetch(self.mailbox));
        }
        self.response.get().copied()
    }
}
