//! Output files, which appear whole or not at all.

mod matrix_market;
mod results;

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::*;

pub use matrix_market::write_matrix_market;
pub use results::{Cell, Column, write_results};

/// A file could not be written. Any earlier file at its path is unchanged.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    /// The file that was asked for.
    pub path: PathBuf,
    /// What went wrong.
    pub cause: io::Error,
}

/// Lets `fill` write the file at `path`: standard output for `-`, and gzipped for `*.gz`.
pub fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    let encode = |sink: &mut dyn Write| {
        if path
            .extension()
            .is_some_and(|e| e.eq_ignore_ascii_case("gz"))
        {
            let mut encoder = GzEncoder::new(&mut *sink, Compression::fast());
            fill(&mut encoder)?;
            encoder.finish()?;
        } else {
            fill(sink)?;
        }
        sink.flush()
    };
    let written = if path == Path::new("-") || path == Path::new("/dev/stdout") {
        encode(&mut io::stdout().lock())
    } else if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        // A pipe or a device must be written to, never replaced.
        File::create(path).and_then(|mut sink| encode(&mut sink))
    } else {
        replace(path, encode)
    };
    written.map_err(|cause| WriteError {
        path: path.to_owned(),
        cause,
    })
}

/// Writes a temporary file beside `path`, and renames it once it is complete.
fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Resolving the path makes a symbolic link's target change, not the link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut temporary = tempfile::Builder::new()
        .prefix(".warpq-")
        .make_in(folder, |name| File::create_new(name))?;
    if let Ok(existing) = fs::metadata(&path) {
        if existing.permissions().readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        temporary
            .as_file()
            .set_permissions(existing.permissions())?;
    }
    fill(temporary.as_file_mut())?;
    temporary.persist(&path)?;
    Ok(())
}

/// Writes the text of each vertex in order, formatting a batch at a time in parallel.
fn write_vertices(
    sink: &mut dyn Write,
    vertex_count: usize,
    format: impl Fn(u32, &mut String) + Sync,
) -> io::Result<()> {
    const PIECE: usize = 1 << 10;
    const BATCH: usize = 1 << 17;
    let format_piece = |vertices: Range<usize>| {
        let mut text = String::new();
        vertices.for_each(|vertex| format(vertex as u32, &mut text));
        text
    };
    for batch_start in (0..vertex_count).step_by(BATCH) {
        let pieces: Vec<String> = (batch_start..vertex_count.min(batch_start + BATCH))
            .into_par_iter()
            .step_by(PIECE)
            .map(|start| format_piece(start..vertex_count.min(start + PIECE)))
            .collect();
        for piece in pieces {
            sink.write_all(piece.as_bytes())?;
        }
    }
    Ok(())
}

fn push_whole(text: &mut String, number: impl itoa::Integer) {
    text.push_str(itoa::Buffer::new().format(number));
}

/// Appends the shortest text that reads back as `number`.
fn push_real(text: &mut String, number: f64) {
    use std::fmt::Write;
    write!(text, "{number:?}").expect("a string accepts any text");
}
