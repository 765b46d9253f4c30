//! The baseline for BFS: a kernel launch for each level.

use crate::device_graph::GraphView;
use std::time::Duration;
use warpq::{Error, LaunchOptions, Result};
use warpq_kernels::baselines::{BfsLevel, PIECE};

/// The levels that are launched before the host first asks whether the search has ended. Later it launches
/// a quarter of those so far, if that is more.
const MIN_BATCH: usize = 8;
/// A smaller grid than the full one is launched sooner.
const WARPS_PER_BLOCK: u32 = 16;
const BLOCKS_PER_PROCESSOR: u32 = 2;

/// Searches with a launch for each level. Returns the depths and the device's time.
pub fn search_by_launches(graph: GraphView<'_>, source: u32) -> Result<(Vec<u32>, Duration)> {
    graph.check_source(source)?;
    let (device, vertices) = (graph.device, graph.vertex_count());
    let pieces = vertices + graph.forward.targets.len() / PIECE as usize;
    let (mut depths, mut frontiers) = (device.zeros(vertices)?, device.zeros(2 * pieces)?);
    let mut sizes = device.zeros(2 * (vertices + MIN_BATCH))?;
    let info = device.info();
    let options = LaunchOptions {
        blocks: info
            .gpu
            .as_ref()
            .map(|_| BLOCKS_PER_PROCESSOR * info.processors),
        warps_per_block: Some(WARPS_PER_BLOCK),
        ..LaunchOptions::default()
    };
    device.grid::<BfsLevel<'_>>(&options)?;
    let ((), time) = device.timed(|| {
        depths.fill_bytes(u8::MAX)?;
        let mut done = 0;
        while done == 0 || sizes.read(done - 1, 1)? != [0] {
            let levels = done..done + MIN_BATCH.max(done / 4);
            done = levels.end;
            let (depths, frontiers, sizes) =
                (depths.atomics(), frontiers.atomics(), sizes.atomics());
            let kernel = |level: usize| BfsLevel {
                graph: graph.forward,
                depths,
                frontiers,
                sizes,
                level: level as u32,
                source,
            };
            let mut prepared = device.prepare_kernel(kernel(0), options.clone())?;
            for level in levels {
                prepared.set(kernel(level))?;
                prepared.enqueue()?;
            }
            prepared.wait()?;
        }
        Ok::<_, Error>(())
    })?;
    Ok((depths.to_vec()?, time))
}
