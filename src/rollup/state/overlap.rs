//! Finds inputs that two saved rollups have both counted.

use std::collections::{BTreeMap, HashMap};

use crate::{rollup::provenance::CountedInput, source::get_live_path};

/// The most inputs that an error names.
const MAX_NAMED_INPUTS: usize = 3;

/// The inputs of the rollups so far.
#[derive(Default)]
pub(super) struct InputIndex {
    pub(super) inputs: Vec<CountedInput>,
    /// For each input, the index of its rollup.
    owners: Vec<usize>,
    by_tag: HashMap<u64, Vec<usize>>,
    by_lines: BTreeMap<Vec<u32>, Vec<usize>>,
}

pub(super) enum Overlap {
    /// With this earlier rollup, which has the very same input.
    SameInput(usize),
    /// With this earlier rollup, in the inputs that the text names.
    Content(usize, String),
}

impl InputIndex {
    pub(super) fn extend(&mut self, inputs: Vec<CountedInput>, owner: usize) {
        for input in inputs {
            let index = self.inputs.len();
            input.tag.inspect(|&tag| self.by_tag.entry(tag).or_default().push(index));
            if let Some(content) = input.content.as_ref().filter(|content| !content.line_hashes.is_empty()) {
                self.by_lines.entry(content.line_hashes.clone()).or_default().push(index);
            }
            self.inputs.push(input);
            self.owners.push(owner);
        }
    }

    pub(super) fn find_overlap(&self, inputs: &[CountedInput]) -> Option<Overlap> {
        let find_same_input = |input: &CountedInput| {
            self.by_tag
                .get(&input.tag?)?
                .iter()
                .find(|&&index| self.inputs[index].time_range.overlaps(input.time_range))
        };
        if let Some(&index) = inputs.iter().find_map(find_same_input) {
            return Some(Overlap::SameInput(self.owners[index]));
        }
        let mut pairs = inputs.iter().filter_map(|input| Some((input, self.find_same_log(input)?))).peekable();
        let owner = self.owners[pairs.peek()?.1];
        let describe = |(input, index): (&CountedInput, usize)| match &self.inputs[index].name {
            name if *name == input.name => format!("{name:?}"),
            name => format!("{:?} (there {name:?})", input.name),
        };
        let names: Vec<_> =
            pairs.filter(|&(_, index)| self.owners[index] == owner).map(describe).take(MAX_NAMED_INPUTS).collect();
        Some(Overlap::Content(owner, names.join(", ")))
    }

    /// An earlier input of which this one is a longer or a shorter version.
    fn find_same_log(&self, input: &CountedInput) -> Option<usize> {
        let content = input.content.as_ref().filter(|content| !content.line_hashes.is_empty())?;
        let line_hashes = &content.line_hashes;
        let shorter = (1..line_hashes.len()).filter_map(|count| self.by_lines.get(&line_hashes[..count]));
        let longer = self.by_lines.range(line_hashes.clone()..).take_while(|(other, _)| other.starts_with(line_hashes));
        let is_same_log = |&index: &usize| {
            let other = &self.inputs[index];
            other.content.as_ref().is_some_and(|other_content| {
                // A few equal lines may well be other records, unless they are in one log's files.
                let is_distinctive = content.is_distinctive() && other_content.is_distinctive();
                (is_distinctive
                    || input.is_file
                        && other.is_file
                        && get_live_path(input.name.as_ref()) == get_live_path(other.name.as_ref()))
                    && other.time_range.overlaps(input.time_range)
                    && (content.may_be_prefix_of(other_content) || other_content.may_be_prefix_of(content))
            })
        };
        shorter.chain(longer.map(|(_, indexes)| indexes)).flatten().copied().find(is_same_log)
    }
}
