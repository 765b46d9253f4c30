//! The pages that hold a run's items between and during launches.

use crate::memory::Block;
use crate::{Device, Result};
use std::sync::Arc;
use warpq_core::protocol::depth_first::{Link, Stack};

/// Page numbers are 32 bits, with room for the reserve.
const MAX_PAGES: usize = 1 << 31;

/// A clone shares the device memory.
#[derive(Clone)]
pub struct Pool {
    pub links: Arc<Block>,
    pub pages: Arc<Block>,
    page_bytes: usize,
    /// The pages that may be in use before a launch stops to grow.
    capacity: usize,
    /// The further pages that warps may take to park.
    reserve: usize,
    /// The stacks that hold all items.
    pub stacks: Vec<Stack>,
    /// Free pages below `fresh`.
    pub recycled: Vec<u32>,
    /// The first page that has never been used.
    pub fresh: usize,
}

impl Pool {
    pub fn new(
        device: &Device,
        page_bytes: usize,
        capacity: usize,
        reserve: usize,
    ) -> Result<Self> {
        let capacity = capacity.min(MAX_PAGES);
        let (links, pages) = allocate(device, page_bytes, capacity + reserve)?;
        Ok(Self {
            links,
            pages,
            page_bytes,
            capacity,
            reserve,
            stacks: Vec::new(),
            recycled: Vec::new(),
            fresh: 1,
        })
    }

    /// The largest capacity of a pool that takes at most `bytes`.
    pub fn capacity_within(bytes: usize, page_bytes: usize, reserve: usize) -> usize {
        (bytes / (page_bytes + size_of::<Link>()))
            .saturating_sub(reserve + 1)
            .min(MAX_PAGES)
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn bytes(&self) -> usize {
        self.links.bytes() + self.pages.bytes()
    }

    /// The pages that hold items.
    pub fn live(&self) -> usize {
        self.stacks.iter().map(|stack| stack.pages as usize).sum()
    }

    /// The pages that are not known to be free. A warp's free pages are forgotten when it exits.
    pub fn used(&self) -> usize {
        self.fresh - 1 - self.recycled.len()
    }

    /// Forgets all items.
    pub fn clear(&mut self) {
        self.stacks.clear();
        self.recycled.clear();
        self.fresh = 1;
    }

    /// Notes that a launch took `count` pages.
    pub fn take(&mut self, count: usize) {
        let recycled = count.min(self.recycled.len());
        self.recycled.drain(..recycled);
        self.fresh += count - recycled;
    }

    /// Finds the free pages, as those that are in no stack.
    pub fn sweep(&mut self) -> Result<()> {
        let links: Vec<Link> = self.links.region().read(0, self.fresh)?;
        let mut is_live = vec![false; self.fresh];
        for stack in &self.stacks {
            let mut page = stack.top as usize;
            for _ in 0..stack.pages {
                is_live[page] = true;
                page = links[page].below as usize;
            }
        }
        self.fresh = is_live.iter().rposition(|live| *live).unwrap_or(0) + 1;
        self.recycled = (1..self.fresh as u32)
            .filter(|page| !is_live[*page as usize])
            .collect();
        Ok(())
    }

    /// Moves to a larger allocation. Pages keep their numbers.
    pub fn grow(&mut self, capacity: usize) -> Result<()> {
        let (links, pages) = allocate(
            self.links.device(),
            self.page_bytes,
            capacity + self.reserve,
        )?;
        links
            .region()
            .copy_from(0, self.links.region(), 0, self.fresh * size_of::<Link>())?;
        pages
            .region()
            .copy_from(0, self.pages.region(), 0, self.fresh * self.page_bytes)?;
        (self.links, self.pages, self.capacity) = (links, pages, capacity);
        Ok(())
    }
}

/// The links and the pages for `count` pages and page 0.
fn allocate(device: &Device, page_bytes: usize, count: usize) -> Result<(Arc<Block>, Arc<Block>)> {
    Ok((
        Block::new(device, count + 1, size_of::<Link>())?.into(),
        Block::new(device, count + 1, page_bytes)?.into(),
    ))
}
