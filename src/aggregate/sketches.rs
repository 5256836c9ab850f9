//! Estimates of how many distinct keys the runs hold.

use super::accumulator::{Sketch, create_sketch};
use crate::bytes::{HashKey, Padded};

/// Estimates the distinct groups and group-host pairs, without a merge.
pub(super) struct KeySketches {
    hash_key: HashKey,
    pub(super) groups: Sketch,
    pub(super) hosts: Sketch,
}

impl KeySketches {
    pub(super) fn new(hash_key: HashKey) -> Self {
        Self { hash_key, groups: create_sketch(), hosts: create_sketch() }
    }

    /// Returns the hash of `key`.
    #[inline(always)]
    pub(super) fn add_group(&mut self, key: Padded<'_>) -> u64 {
        let hash = key.hash(&self.hash_key);
        // One multiplication leaves the hashes of similar keys too regular for a sketch.
        self.groups.insert_hash(self.hash_key.hash_word(hash));
        hash
    }

    #[inline(always)]
    pub(super) fn add_host(&mut self, group_hash: u64, host: Padded<'_>) {
        self.hosts.insert_hash(self.hash_key.hash_word(host.hash_after(group_hash, &self.hash_key)));
    }

    pub(super) fn merge_from(&mut self, other: &Self) {
        self.groups.union(&other.groups).expect("all sketches have one precision");
        self.hosts.union(&other.hosts).expect("all sketches have one precision");
    }
}
