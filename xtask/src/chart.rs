//! The README's chart, from the saved results.

use crate::shell::root;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fs;

/// The output of `warpq bench --all --json`, and the peers' figures from the same run in the same form.
const RESULTS: [&str; 2] = ["docs/results/h100.json", "docs/results/h100-peers.json"];
const CHART: &str = "docs/results/chart.svg";

const PANEL_WIDTH: usize = 440;
const PANEL_HEIGHT: usize = 112;
const LABEL_WIDTH: usize = 140;
const MAX_BAR: f64 = 230.0;
/// The nodes of the tree T1XL, in billions.
const T1XL_NODES: f64 = 1.635_119_272;

const WARPQ: &str = "#0b6bcb";
const OTHER: &str = "#d9822b";
const LIMIT: &str = "#9aa4ae";

struct Panel {
    title: &'static str,
    unit: &'static str,
    /// Each bar's label, colour and value.
    bars: Vec<(&'static str, &'static str, f64)>,
}

pub fn regenerate() -> Result<()> {
    Ok(fs::write(root().join(CHART), draw()?)?)
}

pub fn check_fresh() -> Result<()> {
    ensure!(
        fs::read_to_string(root().join(CHART))? == draw()?,
        "{CHART} is stale; run `cargo xtask chart`"
    );
    Ok(())
}

#[rustfmt::skip]
fn panels(of: impl Fn(&str) -> Result<f64>) -> Result<Vec<Panel>> {
    let (rate, time) = ("G items/s, more is better", "ms, less is better");
    Ok(vec![
        Panel { title: "try_push and try_pop", unit: rate, bars: vec![
            ("warpq, any order", WARPQ, of("sharded_try")?),
            ("warpq, FIFO", WARPQ, of("fifo_try")?),
            ("Broker, FIFO", OTHER, of("fifo_try_broker")?),
        ] },
        Panel { title: "Fill, then drain", unit: rate, bars: vec![
            ("warpq, in bulk", WARPQ, of("bulk")?),
            ("Bare counter, by 32", OTHER, of("bare_counter")?),
            ("Limit: a copy", LIMIT, of("copy_limit")?),
        ] },
        Panel { title: "BFS, 2048 × 2048 grid", unit: time, bars: vec![
            ("warpq", WARPQ, of("bfs_grid")?),
            ("Atos", OTHER, of("bfs_grid_atos")?),
            ("A launch a level", OTHER, of("bfs_grid_launches")?),
        ] },
        Panel { title: "BFS, RMAT scale 20", unit: time, bars: vec![
            ("warpq", WARPQ, of("bfs_rmat")?),
            ("Atos", OTHER, of("bfs_rmat_atos")?),
            ("A launch a level", OTHER, of("bfs_rmat_launches")?),
        ] },
        Panel { title: "Tree search, UTS T1XL", unit: time, bars: vec![
            ("warpq", WARPQ, of("uts_t1xl")?),
            ("warpq, audited", WARPQ, of("uts_t1xl_audited")?),
            ("Limit: its SHA-1", LIMIT, 1e3 * T1XL_NODES / of("sha1_limit")?),
        ] },
        Panel { title: "Host call to result", unit: "µs, less is better", bars: vec![
            ("warpq, resident", WARPQ, of("round_trip")?),
            ("warpq, 10-item run", WARPQ, of("small_run")?),
            ("One plain launch", OTHER, of("launch")?),
        ] },
    ])
}

fn draw() -> Result<String> {
    let read = |path: &str| -> Result<Value> {
        Ok(serde_json::from_slice(
            &fs::read(root().join(path)).context(path.to_owned())?,
        )?)
    };
    let files = [read(RESULTS[0])?, read(RESULTS[1])?];
    let panels = panels(|name| {
        let mut rows = files
            .iter()
            .filter_map(|file| file["results"].as_array())
            .flatten();
        let value = rows
            .find(|row| row["name"] == name)
            .and_then(|row| row["value"].as_f64());
        value.with_context(|| format!("the saved results have no `{name}`"))
    })?;
    let device = files[0]["device"]
        .as_str()
        .context("the saved results name no device")?;
    let (width, height) = (
        2 * PANEL_WIDTH,
        panels.len().div_ceil(2) * PANEL_HEIGHT + 36,
    );
    let body: String = panels
        .iter()
        .enumerate()
        .map(|(place, panel)| draw_panel(place, panel))
        .collect();
    Ok(format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="{width}" height="{height}" fill="white"/>
{body}<text x="16" y="{}" fill="#59636e">{device}. Medians, from one run on one card.</text>
</svg>
"##,
        height - 14
    ))
}

fn draw_panel(place: usize, Panel { title, unit, bars }: &Panel) -> String {
    let greatest = bars.iter().map(|bar| bar.2).fold(0.0, f64::max);
    let draw_bar = |(row, (label, colour, value)): (usize, &(&str, &str, f64))| {
        let (top, length) = (36 + 22 * row, MAX_BAR * value / greatest);
        let (baseline, end) = (top + 13, LABEL_WIDTH as f64 + length + 6.0);
        let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
        format!(
            r#"<text y="{baseline}">{label}</text><rect x="{LABEL_WIDTH}" y="{top}" width="{length:.1}" height="17" fill="{colour}"/><text x="{end:.1}" y="{baseline}">{value:.decimals$}</text>
"#
        )
    };
    format!(
        r##"<g transform="translate({} {})">
<text y="26"><tspan font-weight="bold">{title}</tspan><tspan dx="8" fill="#59636e">{unit}</tspan></text>
{}</g>
"##,
        16 + place % 2 * PANEL_WIDTH,
        place / 2 * PANEL_HEIGHT,
        bars.iter().enumerate().map(draw_bar).collect::<String>()
    )
}
