//! A resident service that looks keys up in a sorted table.
#![no_std]
use warpq::{Handler, View};

#[warpq::service]
pub struct Rank<'a> {
    pub sorted: View<'a, u64>,
}

impl Handler for Rank<'_> {
    type Request = u64;
    /// How many entries are less than the key.
    type Response = u32;

    fn handle(&self, key: u64) -> u32 {
        self.sorted.partition_point(|entry| *entry < key) as u32
    }
}
