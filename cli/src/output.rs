//! Printing a result, as text or as JSON.

use anyhow::Result;
use serde_json::{Map, Value};
use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;
use warpq::{AuditReport, Progress};

/// Writes a line to standard error.
pub fn note(text: impl Display) {
    // If that is closed too, there is no one left to tell.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Named values, in order.
#[derive(Default)]
pub struct Record(Map<String, Value>);

impl Record {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    pub fn with_ms(self, name: &str, time: Duration) -> Self {
        self.with(name, time.as_nanos() as f64 / 1e6)
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// Adds the time and the counts of a scheduler run, and its audit if it had one.
    pub fn with_run(self, totals: Progress, audit: Option<&AuditReport>) -> Self {
        let record = self
            .with_ms("run_ms", totals.time)
            .with("items", totals.items)
            .with("peak_queue", totals.peak_queue)
            .with("memory_bytes", totals.memory)
            .with("growths", totals.growths)
            .with("launches", totals.launches);
        match audit {
            Some(audit) => record.with("audit", Self::from(audit)),
            None => record,
        }
    }

    pub fn print(self, json: bool) -> Result<()> {
        let text = if json {
            format!("{}\n", Value::from(self))
        } else {
            self.to_text()
        };
        match io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// A line for each value, and a table for each list of records.
    pub fn to_text(&self) -> String {
        let is_table = |value: &Value| value.get(0).is_some_and(Value::is_object);
        let plain = self.0.iter().filter(|(_, value)| !is_table(value));
        let mut text = align(
            plain
                .map(|(name, value)| vec![name.clone(), cell(value)])
                .collect(),
        );
        for rows in self
            .0
            .values()
            .filter(|value| is_table(value))
            .filter_map(Value::as_array)
        {
            let rows: Vec<_> = rows.iter().filter_map(Value::as_object).collect();
            // Lists within a row are detail for scripts.
            let columns: Vec<_> = rows[0]
                .iter()
                .filter(|(_, value)| !value.is_array())
                .map(|(name, _)| name.clone())
                .collect();
            let cells = rows.iter().map(|row| {
                columns
                    .iter()
                    .map(|name| row.get(name).map(cell).unwrap_or_default())
                    .collect()
            });
            text = text + "\n" + &align([columns.clone()].into_iter().chain(cells).collect());
        }
        text
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => match number.as_f64().unwrap_or_default() {
            small if small != 0.0 && small.abs() < 0.01 => format!("{small:.2e}"),
            large if large.abs() >= 1e6 => format!("{large:.0}"),
            usual => format!("{usual:.3}"),
        },
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| format!("{} {name}", cell(value)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}

fn align(rows: Vec<Vec<String>>) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let line = |row: &Vec<String>| {
        let padded: String = row
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:0$}  ", width(column)))
            .collect();
        padded.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        Self::Object(record.0)
    }
}

impl From<&AuditReport> for Record {
    fn from(audit: &AuditReport) -> Self {
        Self::new()
            .with("pushed", audit.pushed)
            .with("consumed", audit.consumed)
            .with("lost", audit.lost.count)
            .with("duplicated", audit.duplicated.count)
            .with("corrupted", audit.corrupted.count)
    }
}
