//! Breadth-first search.

use crate::graph::Graph;
use std::time::Duration;
use warpq::{Buffer, Device, Error, Options, Result};
use warpq_kernels::bfs::{BfsLevel, UNREACHED, Visit};

/// A graph on a device, ready for any number of searches.
pub struct Bfs {
    offsets: Buffer<u32>,
    targets: Buffer<u32>,
    depths: Buffer<u32>,
    order: Buffer<u32>,
    reached: Buffer<u32>,
}

impl Bfs {
    /// Copies `graph` to `device`.
    pub fn new(device: &Device, graph: &Graph) -> Result<Self> {
        let vertices = graph.offsets().len() - 1;
        Ok(Self {
            offsets: device.buffer(graph.offsets())?,
            targets: device.buffer(graph.targets())?,
            depths: device.zeros(vertices)?,
            order: device.zeros(vertices)?,
            reached: device.zeros(1)?,
        })
    }

    /// Finds the depth of every vertex from `source`, and returns the device's time.
    pub fn search(&mut self, source: u32, options: &Options) -> Result<Duration> {
        if source as usize >= self.depths.len() {
            return Err(Error::Invalid(format!("the graph has no vertex {source}")));
        }
        let device = self.depths.device().clone();
        Ok(device
            .timed(|| self.run_levels(&device, source, options))?
            .1)
    }

    /// The depths of the last search. A vertex that it did not reach has `u32::MAX`.
    pub fn depths(&self) -> Result<Vec<u32>> {
        self.depths.to_vec()
    }

    fn run_levels(&mut self, device: &Device, source: u32, options: &Options) -> Result<()> {
        self.depths.fill_bytes(UNREACHED as u8)?;
        self.depths.write(source as usize, &[0])?;
        self.order.write(0, &[source])?;
        self.reached.write(0, &[1])?;
        let (mut frontier, mut depth) = ([0, 1], 0);
        while frontier[0] < frontier[1] {
            depth += 1;
            let level = BfsLevel {
                offsets: self.offsets.view(),
                targets: self.targets.view(),
                depths: self.depths.atomics(),
                order: self.order.atomics(),
                reached: self.reached.atomics(),
                frontier,
                depth,
            };
            device.run_with(level, &[Visit::LEVEL], options)?;
            frontier = [frontier[1], self.reached.to_vec()?[0]];
        }
        Ok(())
    }
}
