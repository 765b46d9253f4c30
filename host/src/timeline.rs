//! A timeline of runs, and its file.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use warpq_core::scheduler::PASS_NAMES;
use warpq_core::trace::{Event, tick_at, time_of};

/// A sample follows the last by at least this part of the time so far, unless it ends a launch.
const FINEST_PART: u32 = 2000;
/// The passes and launches that are kept.
const MAX_BARS: usize = 1 << 18;

/// Collects a timeline of the runs that were given a clone of it, one after another.
///
/// ```
/// let trace = warpq::Trace::new();
/// let options = warpq::Options { trace: Some(trace.clone()), ..Default::default() };
/// // Run with these options, then:
/// trace.write_json(std::io::sink())?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Trace(Arc<Mutex<Timeline>>);

/// A run at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceSample {
    /// The device's time since the first run began.
    pub time: Duration,
    /// The warps that had work.
    pub busy: u32,
    /// The launch's other warps.
    pub idle: u32,
    /// The entries that waited. A range is one entry.
    pub queued: u64,
}

#[derive(Debug, Default)]
struct Timeline {
    samples: Vec<TraceSample>,
    bars: Vec<Bar>,
    /// Where the next launch begins.
    end: Duration,
    dropped: u64,
}

/// A launch or a pass.
#[derive(Debug)]
struct Bar {
    name: &'static str,
    start: Duration,
    length: Duration,
}

/// What one launch logged.
pub(crate) struct TracedLaunch {
    pub events: Vec<Event>,
    /// The events that did not fit.
    pub dropped: u64,
    pub warps: u32,
    pub time: Duration,
}

impl Trace {
    /// An empty timeline.
    pub fn new() -> Self {
        Self::default()
    }

    /// The samples so far, in order of time.
    pub fn samples(&self) -> Vec<TraceSample> {
        self.timeline().samples.clone()
    }

    /// The events for which there was no room. If there were any, the timeline has gaps.
    pub fn dropped(&self) -> u64 {
        self.timeline().dropped
    }

    /// Writes it in the Trace Event Format, which Perfetto and Chrome open.
    pub fn write_json(&self, to: impl Write) -> io::Result<()> {
        let (timeline, mut to) = (self.timeline(), io::BufWriter::new(to));
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        write!(
            to,
            r#"{{"traceEvents":[{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"warpq"}}}}"#
        )?;
        for Bar {
            name,
            start,
            length,
        } in &timeline.bars
        {
            let [start, length] = [*start, *length].map(microseconds);
            write!(
                to,
                ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":1,\"name\":\"{name}\",\"ts\":{start},\"dur\":{length}}}"
            )?;
        }
        for TraceSample {
            time,
            busy,
            idle,
            queued,
        } in &timeline.samples
        {
            let counter = format!(r#""ph":"C","pid":1,"ts":{}"#, microseconds(*time));
            write!(
                to,
                ",\n{{{counter},\"name\":\"warps\",\"args\":{{\"busy\":{busy},\"idle\":{idle}}}}}"
            )?;
            write!(
                to,
                ",\n{{{counter},\"name\":\"queue\",\"args\":{{\"entries\":{queued}}}}}"
            )?;
        }
        writeln!(
            to,
            r#"],"otherData":{{"dropped_events":{}}}}}"#,
            timeline.dropped
        )?;
        to.flush()
    }

    pub(crate) fn add(&self, launch: &TracedLaunch) {
        let mut timeline = self.timeline();
        let start = timeline.end;
        let last = launch
            .events
            .iter()
            .map(|event| event.end)
            .max()
            .unwrap_or(0);
        // The launch's time also has its setting up, which shows as a gap after it.
        let length = Duration::from_nanos(time_of(tick_at(last) + 1));
        timeline.add_bar(Bar {
            name: "launch",
            start,
            length,
        });
        for event in launch
            .events
            .iter()
            .filter(|event| event.kind != Event::WORK)
        {
            timeline.add_bar(Bar {
                name: PASS_NAMES[event.kind as usize],
                start: start + Duration::from_nanos(event.start),
                length: Duration::from_nanos(event.end - event.start),
            });
        }
        for (tick, (busy, queued)) in (0..).zip(count_at_ticks(&launch.events, tick_at(last))) {
            let time = start + Duration::from_nanos(time_of(tick));
            let is_due = |last: &TraceSample| time - last.time >= time / FINEST_PART;
            if time == start + length || timeline.samples.last().is_none_or(is_due) {
                timeline.samples.push(TraceSample {
                    time,
                    busy,
                    idle: launch.warps - busy,
                    queued,
                });
            }
        }
        timeline.end += launch.time.max(length);
        timeline.dropped += launch.dropped;
    }

    fn timeline(&self) -> MutexGuard<'_, Timeline> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Timeline {
    fn add_bar(&mut self, bar: Bar) {
        match self.bars.len() < MAX_BARS {
            true => self.bars.push(bar),
            false => self.dropped += 1,
        }
    }
}

/// The busy warps and the waiting entries at each tick, up to the one after `last_tick`.
fn count_at_ticks(events: &[Event], last_tick: u32) -> Vec<(u32, u64)> {
    let mut ticks = vec![(0, 0); last_tick as usize + 2];
    for event in events {
        for tick in tick_at(event.start) + 1..=tick_at(event.end) {
            let (busy, queued) = &mut ticks[tick as usize];
            *busy += u32::from(event.kind == Event::WORK);
            *queued += u64::from(event.queued);
        }
    }
    ticks
}
