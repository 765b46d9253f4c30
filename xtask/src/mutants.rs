//! Showing that each ordering in `queue-core` is needed.
//!
//! The source is not changed. The model platform ignores the ordering, fence or barrier on the line
//! that `WARPQ_WEAKEN` names, and some loom test must then fail.

use crate::shell::{cargo, executables, output, root};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

const MARKERS: [&str; 7] = [
    "Acquire",
    "Release",
    "AcqRel",
    "SeqCst",
    "warp.sync()",
    ".sync_block()",
    ".any_in_block(",
];

/// Says that a barrier is there only for its vote.
const EXEMPTION: &str = "It orders no memory.";

pub fn run() -> Result<()> {
    let built = executables(&mut cargo(
        "test --package warpq-model-tests --test loom --no-run",
    ))?;
    let (_, loom) = built
        .iter()
        .find(|(name, _)| name == "loom")
        .context("the loom tests were not built")?;
    let listing = output(Command::new(loom).arg("--list"))?;
    let mut tests: Vec<_> = listing
        .lines()
        .filter_map(|line| line.strip_suffix(": test"))
        .collect();
    let passes = |test: &str, site: Option<&str>| {
        let result = Command::new(loom)
            .args(["--exact", test])
            .envs(site.map(|site| ("WARPQ_WEAKEN", site)))
            .output();
        result.is_ok_and(|result| result.status.success())
    };
    // The quickest tests go first.
    let mut unmutated_failures = Vec::new();
    tests.sort_by_cached_key(|test| {
        let started = std::time::Instant::now();
        unmutated_failures.extend((!passes(test, None)).then_some(*test));
        started.elapsed()
    });
    ensure!(
        unmutated_failures.is_empty(),
        "these fail as they are: {unmutated_failures:?}"
    );

    let mut sites = Vec::new();
    find_sites(Path::new("queue-core/src"), &mut sites)?;
    let mut survivors = 0;
    for (site, code) in &sites {
        let killer = tests.iter().find(|test| !passes(test, Some(site)));
        survivors += usize::from(killer.is_none());
        println!(
            "{site}  {code}\n    {}",
            killer.map_or("SURVIVED".into(), |test| format!("fails {test}"))
        );
    }
    ensure!(
        survivors == 0,
        "{survivors} of {} mutants survived: each is needless, or lacks a test",
        sites.len()
    );
    println!("All {} mutants fail a test.", sites.len());
    Ok(())
}

/// Appends each `FILE:LINE` under `path` that has a marker, with its code. The platforms only
/// implement the orderings, so they are left out, as is a line after a comment that ends with [`EXEMPTION`].
fn find_sites(path: &Path, sites: &mut Vec<(String, String)>) -> Result<()> {
    if root().join(path).is_dir() {
        let mut names = fs::read_dir(root().join(path))?
            .map(|entry| Ok(entry?.file_name()))
            .collect::<Result<Vec<_>>>()?;
        names.sort();
        return names
            .iter()
            .filter(|name| *name != "platform")
            .try_for_each(|name| find_sites(&path.join(name), sites));
    }
    let mut is_exempt = false;
    for (line, number) in fs::read_to_string(root().join(path))?
        .lines()
        .map(str::trim)
        .zip(1..)
    {
        if !std::mem::replace(&mut is_exempt, line.ends_with(EXEMPTION))
            && !line.starts_with("//")
            && !line.starts_with("use ")
            && MARKERS.iter().any(|marker| line.contains(marker))
        {
            sites.push((format!("{}:{number}", path.display()), line.into()));
        }
    }
    Ok(())
}
