//! Numbers the vertices of files that do not declare them: each distinct id is a vertex.
//!
//! Small numeric ids are ranked through a table. Other ids are first exchanged for small
//! *tickets* in a hash map, so that they are stored once however often they occur.

use std::hash::{BuildHasher, Hash};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use compact_str::CompactString;
use foldhash::HashMap;
use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::arcs::ArcList;
use super::error::{Cause, ReadError};
use super::input::Input;
use super::text::Line;
use crate::graph::build::ArcBlock;
use crate::graph::{Direction, GraphError, MAX_VERTICES, VertexIds, Weights};

/// Reads the lines from `first_line` on as arcs between numeric ids. `parse_line` appends the
/// line's weight and returns its two ids, or `None` to skip it.
pub(super) fn parse_numbered_arcs(
    input: Input,
    first_line: u64,
    parse_line: impl Fn(Line<'_>, &mut Weights) -> Result<Option<[i128; 2]>, Cause> + Sync,
) -> Result<ArcList, ReadError> {
    let name = input.name.clone();
    let tickets = Tickets::new();
    let mut blocks = parse_ids(input, first_line, parse_line, |ids| {
        let is_small = (ids.as_flattened().iter()).all(|&id| u32::try_from(id).is_ok());
        if is_small {
            Ok((
                ids.iter().map(|ids| ids.map(|id| id as u32)).collect(),
                false,
            ))
        } else {
            Ok((tickets.issue(ids)?, true))
        }
    })?;

    let any_tickets = blocks.iter().any(|&(_, has_tickets)| has_tickets);
    let largest = |(block, _): &(ArcBlock, bool)| block.ends.as_flattened().iter().copied().max();
    let bound = (blocks.par_iter().filter_map(largest).max()).map_or(0, |id| id as usize + 1);
    let arcs = blocks.iter().map(|(block, _)| block.ends.len()).sum();
    let use_table = !any_tickets && table_is_affordable(bound, arcs);
    if !use_table {
        (blocks
            .par_iter_mut()
            .filter(|(_, has_tickets)| !has_tickets))
        .try_for_each(|(block, _)| {
            let ids = block.ends.iter().map(|ids| ids.map(i128::from));
            tickets.issue(ids.collect()).map(|ends| block.ends = ends)
        })
        .map_err(|cause| name.error(cause))?;
    }
    let mut blocks: Vec<_> = blocks.into_iter().map(|(block, _)| block).collect();
    let ids = if use_table {
        rank_small_ids(&mut blocks, bound)
    } else {
        tickets.redeem(&mut blocks)
    };
    Ok(directed(VertexIds::numbers(ids), blocks))
}

/// Like [`parse_numbered_arcs`], for ids that are text.
pub(super) fn parse_labelled_arcs(
    input: Input,
    first_line: u64,
    parse_line: impl Fn(Line<'_>, &mut Weights) -> Result<Option<[CompactString; 2]>, Cause> + Sync,
) -> Result<ArcList, ReadError> {
    let tickets = Tickets::new();
    let blocks = parse_ids(input, first_line, parse_line, |ids| {
        Ok((tickets.issue(ids)?, ()))
    })?;
    let mut blocks: Vec<_> = blocks.into_iter().map(|(block, ())| block).collect();
    let labels = tickets.redeem(&mut blocks);
    Ok(directed(VertexIds::labels(labels), blocks))
}

/// Whether a table with a slot for every id below `bound` is in proportion to a file's `rows`.
pub(super) fn table_is_affordable(bound: usize, rows: usize) -> bool {
    bound <= (1 << 16) + 8 * rows
}

fn directed(ids: VertexIds, blocks: Vec<ArcBlock>) -> ArcList {
    ArcList {
        ids,
        blocks,
        direction: Direction::Directed,
    }
}

/// Parses each block's ids, which `shrink` turns into 32-bit stand-ins and a note on their kind.
fn parse_ids<Id, Kind: Send>(
    input: Input,
    first_line: u64,
    parse_line: impl Fn(Line<'_>, &mut Weights) -> Result<Option<[Id; 2]>, Cause> + Sync,
    shrink: impl Fn(Vec<[Id; 2]>) -> Result<(Vec<[u32; 2]>, Kind), GraphError> + Sync,
) -> Result<Vec<(ArcBlock, Kind)>, ReadError> {
    let name = input.name.clone();
    input.parse(first_line, |lines| {
        let mut ids = Vec::with_capacity(lines.most_lines());
        let mut weights = Weights::Unit;
        for line in lines.filter(Line::has_content) {
            match parse_line(line, &mut weights) {
                Ok(Some(ends)) => ids.push(ends),
                Ok(None) => {}
                Err(cause) => return Err(name.error_at(line.number, cause)),
            }
        }
        let (ends, kind) = shrink(ids).map_err(|cause| name.error(cause))?;
        Ok((ArcBlock { ends, weights }, kind))
    })
}

/// Replaces ids below `bound` by their ranks, and returns the distinct ids in order.
fn rank_small_ids(blocks: &mut [ArcBlock], bound: usize) -> Vec<i128> {
    let seen: Vec<_> = (0..bound).map(|_| AtomicBool::new(false)).collect();
    blocks.par_iter().for_each(|block| {
        for &id in block.ends.as_flattened() {
            // Looking first keeps the threads from taking cache lines from each other.
            if !seen[id as usize].load(Ordering::Relaxed) {
                seen[id as usize].store(true, Ordering::Relaxed);
            }
        }
    });
    let (mut ids, mut ranks) = (Vec::new(), vec![0; bound]);
    for (id, seen) in seen.into_iter().enumerate() {
        if seen.into_inner() {
            ranks[id] = ids.len() as u32;
            ids.push(id as i128);
        }
    }
    if ids.len() < bound {
        renumber(blocks, &ranks);
    }
    ids
}

fn renumber(blocks: &mut [ArcBlock], vertex_of: &[u32]) {
    blocks.par_iter_mut().for_each(|block| {
        for end in block.ends.as_flattened_mut() {
            *end = vertex_of[*end as usize];
        }
    });
}

const SHARDS: usize = 64;

/// Gives each distinct id a small number, from many threads at once.
struct Tickets<Id> {
    /// Shard `s` gives out the tickets `s`, `s + SHARDS` and so on.
    shards: [Mutex<HashMap<Id, u32>>; SHARDS],
    shard_hasher: RandomState,
}

impl<Id: Hash + Ord + Send> Tickets<Id> {
    fn new() -> Self {
        Self {
            shards: std::array::from_fn(|_| Mutex::default()),
            shard_hasher: RandomState::default(),
        }
    }

    /// The tickets of a block's ids. Each shard is locked once for the whole block.
    fn issue(&self, ids: Vec<[Id; 2]>) -> Result<Vec<[u32; 2]>, GraphError> {
        let mut tickets = vec![[0; 2]; ids.len()];
        let share = 3 * ids.len() / SHARDS;
        let mut requests: [_; SHARDS] = std::array::from_fn(|_| Vec::with_capacity(share));
        for (position, id) in ids.into_flattened().into_iter().enumerate() {
            requests[self.shard_hasher.hash_one(&id) as usize % SHARDS].push((position, id));
        }
        let slots = tickets.as_flattened_mut();
        for (shard, mut requests) in requests.into_iter().enumerate() {
            let mut issued = self.shards[shard].lock().expect("no holder panics");
            // Known ids go first, in a loop so short that its cache misses overlap.
            requests.retain(|(position, id)| {
                let Some(&ticket) = issued.get(id) else {
                    return true;
                };
                slots[*position] = ticket;
                false
            });
            for (position, id) in requests {
                let fresh = u32::try_from(issued.len() * SHARDS + shard)
                    .map_err(|_| GraphError::TooManyVertices(MAX_VERTICES + 1))?;
                slots[position] = *issued.entry(id).or_insert(fresh);
            }
        }
        Ok(tickets)
    }

    /// Replaces tickets by the ranks of their ids, and returns the ids in order.
    fn redeem(self, blocks: &mut [ArcBlock]) -> Vec<Id> {
        let mut issued: Vec<(Id, u32)> = (self.shards.into_iter())
            .flat_map(|shard| shard.into_inner().expect("no holder panics"))
            .collect();
        issued.par_sort_unstable();
        let bound = issued.iter().map(|&(_, ticket)| ticket as usize + 1).max();
        let mut ranks = vec![0; bound.unwrap_or(0)];
        for (rank, &(_, ticket)) in issued.iter().enumerate() {
            ranks[ticket as usize] = rank as u32;
        }
        renumber(blocks, &ranks);
        issued.into_iter().map(|(id, _)| id).collect()
    }
}
