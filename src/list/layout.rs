//! The trie's arrays, and how rules are placed in them.
//!
//! Each label of each rule is an edge from its parent, and all edges share one array. A perfect hash of the
//! path leads to the only slot where an edge can be, so a lookup takes one probe a label, hit or miss.
//! The slot's number is the node's identity. An edge is 16 bytes, little-endian:
//!
//! | Bits    | Content                                                                              |
//! |---------|--------------------------------------------------------------------------------------|
//! | 0-63    | the label's first eight bytes, then zeros                                            |
//! | 64-71   | the label's length; 0 in an empty slot                                               |
//! | 72-95   | the parent's slot, or `ROOT`                                                         |
//! | 96-101  | the [`Section`] of the listed, the wildcard and the exception rule at this node, or 0 |
//! | 104-127 | where the label's remaining bytes start in `tails`                                   |

use std::{borrow::Cow, cmp::Reverse, collections::HashMap};

use super::rules::{ListError, Rule, RuleType, Section};
use crate::bytes::{HashKey, Padded, array_at};

pub(crate) const ROOT: u32 = (1 << 24) - 1;
const MAX_NODES: usize = 1 << 20;
const MAX_TAIL_BYTES: usize = 1 << 24;

#[derive(Clone)]
pub(crate) struct Tables {
    pub(crate) edges: Cow<'static, [[u8; 16]]>,
    /// The low byte of each slot's hash. These fit in the L1 cache, and reject most misses.
    pub(crate) tags: Cow<'static, [u8]>,
    /// For each bucket of paths, the multiplier that maps all of them to free slots.
    pub(crate) pilots: Cow<'static, [[u8; 2]]>,
    pub(crate) tails: Cow<'static, [u8]>,
    pub(crate) seed: u64,
}

/// Depends on the parent's hash and not on its slot, so that the probes for several labels overlap.
#[inline(always)]
pub(crate) fn path_hash(parent_hash: Option<u64>, label: Padded<'_>, key: &HashKey) -> u64 {
    match parent_hash {
        None if label.len <= 8 => key.hash_word(label.head()),
        _ => label.hash_after(parent_hash.unwrap_or(0), key),
    }
}

/// `buckets` is a power of two.
#[inline(always)]
pub(crate) fn bucket_of(hash: u64, buckets: usize) -> usize {
    (hash >> 20) as usize & (buckets - 1)
}

/// `slots` is a power of two.
#[inline(always)]
pub(crate) fn slot_of(hash: u64, pilot: [u8; 2], slots: usize) -> usize {
    (hash.wrapping_mul(u16::from_le_bytes(pilot).into()) >> 40) as usize & (slots - 1)
}

#[inline(always)]
pub(crate) fn link(parent: u32, label_len: usize) -> u32 {
    parent << 8 | label_len as u32
}

#[inline(always)]
pub(crate) fn section_code(rules: u32, rule_type: RuleType) -> u32 {
    rules >> (2 * rule_type as u32) & 3
}

/// The rules at a node, given the last 32 bits of its edge.
pub(crate) fn rules_at(rules: u32, name: &str) -> impl Iterator<Item = Rule> {
    [RuleType::Listed, RuleType::Wildcard, RuleType::Exception].into_iter().filter_map(move |rule_type| {
        let section = Section::ALL[section_code(rules, rule_type) as usize];
        (section != Section::Unlisted).then(|| Rule { name: name.to_owned(), rule_type, section })
    })
}

struct Node<'a> {
    /// Always earlier in the list of nodes.
    parent: Option<usize>,
    label: &'a str,
    rules: u32,
}

impl Tables {
    pub(crate) fn build(rules: &[Rule]) -> Result<Self, ListError> {
        let nodes = build_nodes(rules);
        if nodes.len() > MAX_NODES || nodes.iter().map(|node| node.label.len()).sum::<usize>() > MAX_TAIL_BYTES {
            return Err(ListError::TooLarge);
        }
        // A seed fails only if two paths share a 64-bit hash.
        (0..64).find_map(|seed| Self::try_build(&nodes, seed)).ok_or(ListError::TooLarge)
    }

    /// Reads the rules back, in no particular order.
    pub(crate) fn rules(&self) -> Vec<Rule> {
        let word = |slot: usize, at: usize| u32::from_le_bytes(*array_at(&self.edges[slot], at));
        let label = |slot: usize| {
            let len = usize::from(self.edges[slot][8]);
            let tail = &self.tails[(word(slot, 12) >> 8) as usize..];
            self.edges[slot][..8].iter().chain(tail).take(len).map(|&byte| char::from(byte)).collect::<String>()
        };
        let parent =
            |&slot: &usize| Some(word(slot, 8) >> 8).filter(|&parent| parent != ROOT).map(|parent| parent as usize);
        let mut rules = Vec::new();
        for slot in (0..self.edges.len()).filter(|&slot| word(slot, 12) as u8 != 0) {
            let labels: Vec<String> = std::iter::successors(Some(slot), parent).map(label).collect();
            rules.extend(rules_at(word(slot, 12), &labels.join(".")));
        }
        rules
    }

    fn try_build(nodes: &[Node<'_>], seed: u64) -> Option<Self> {
        let key = HashKey::from_seed(seed);
        let mut scratch = Vec::new();
        let slot_count = (nodes.len() + nodes.len() / 4).next_power_of_two();
        let mut buckets = vec![Vec::new(); slot_count.div_ceil(4)];
        let mut hashes: Vec<u64> = Vec::with_capacity(nodes.len());
        for (index, node) in nodes.iter().enumerate() {
            let label = Padded::copied(node.label.as_bytes(), &mut scratch);
            hashes.push(path_hash(node.parent.map(|parent| hashes[parent]), label, &key));
            let bucket = bucket_of(hashes[index], buckets.len());
            buckets[bucket].push(index);
        }

        let mut buckets_by_size: Vec<usize> = (0..buckets.len()).collect();
        buckets_by_size.sort_by_key(|&bucket| Reverse(buckets[bucket].len()));
        let mut pilots = vec![[0; 2]; buckets.len()];
        let mut is_occupied = vec![false; slot_count];
        let mut slots = vec![0; nodes.len()];
        for bucket in buckets_by_size {
            let members = &buckets[bucket];
            pilots[bucket] = (0..=u16::MAX).map(u16::to_le_bytes).find(|&pilot| {
                members.iter().enumerate().all(|(index, &node)| {
                    slots[node] = slot_of(hashes[node], pilot, slot_count);
                    !is_occupied[slots[node]] && members[..index].iter().all(|&other| slots[other] != slots[node])
                })
            })?;
            members.iter().for_each(|&node| is_occupied[slots[node]] = true);
        }

        let mut edges = vec![[0; 16]; slot_count];
        let mut tags = vec![0; slot_count];
        let mut tails = Vec::new();
        for ((node, &slot), &hash) in nodes.iter().zip(&slots).zip(&hashes) {
            tags[slot] = hash as u8;
            let (head, tail) = node.label.as_bytes().split_at(node.label.len().min(8));
            let parent = node.parent.map_or(ROOT, |parent| slots[parent] as u32);
            edges[slot][..head.len()].copy_from_slice(head);
            edges[slot][8..12].copy_from_slice(&link(parent, node.label.len()).to_le_bytes());
            edges[slot][12..].copy_from_slice(&((tails.len() as u32) << 8 | node.rules).to_le_bytes());
            tails.extend_from_slice(tail);
        }
        Some(Self { edges: edges.into(), tags: tags.into(), pilots: pilots.into(), tails: tails.into(), seed })
    }
}

fn build_nodes(rules: &[Rule]) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    let mut by_edge = HashMap::with_capacity(rules.len() * 2);
    for rule in rules {
        let last = rule.name.rsplit('.').fold(None, |parent, label| {
            Some(*by_edge.entry((parent, label)).or_insert_with(|| {
                nodes.push(Node { parent, label, rules: 0 });
                nodes.len() - 1
            }))
        });
        let node = &mut nodes[last.expect("a name has a label")];
        // Of a repeated rule, keep a copy that also applies with ICANN only.
        let earlier = section_code(node.rules, rule.rule_type);
        if earlier == Section::Unlisted as u32 || earlier == Section::Private as u32 {
            let shift = 2 * rule.rule_type as u32;
            node.rules = node.rules & !(3 << shift) | (rule.section as u32) << shift;
        }
    }
    nodes
}
