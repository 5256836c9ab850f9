//! Adds groups that are already aggregated: those of a saved rollup, or of another aggregation under coarser keys.

use crate::{
    aggregate::{
        Aggregator, SortedRuns,
        accumulator::Accumulators,
        table::{AggregateTable, GROUP_INDEX_LEN},
    },
    bytes::{Padded, ReusableBuf},
    error::Error,
};

pub(crate) struct GroupInserter<'a> {
    aggregator: Aggregator<'a>,
    table: AggregateTable,
    /// Of the latest group.
    key: ReusableBuf,
    group_index: usize,
    host_key: Vec<u8>,
}

impl<'a> GroupInserter<'a> {
    pub(crate) fn new(aggregator: Aggregator<'a>) -> Self {
        let table = aggregator.create_table(0, true);
        Self { aggregator, table, key: ReusableBuf::default(), group_index: 0, host_key: Vec::new() }
    }

    /// Returns the accumulators to merge the group's states into, and its index in them.
    pub(crate) fn add_group(&mut self, key: Padded<'_>, records: u64) -> Result<(&mut Accumulators, usize), Error> {
        if self.table.is_full() {
            self.aggregator.flush(&mut self.table)?;
        }
        self.key.set(key);
        self.insert_latest_group(records);
        Ok((&mut self.table.accumulators, self.group_index))
    }

    fn insert_latest_group(&mut self, records: u64) {
        let groups = &mut self.table.groups;
        let offset = groups.find_or_insert(self.key.get(), groups.hash(self.key.get()));
        groups.keys.add_records(offset, records);
        self.group_index = groups.keys.entry_index(offset);
        self.table.accumulators.resize(groups.keys.len());
    }

    /// Adds a host of the latest group.
    pub(crate) fn add_host(&mut self, host: &[u8], records: u64) -> Result<(), Error> {
        if self.table.is_full() {
            self.aggregator.flush(&mut self.table)?;
            self.insert_latest_group(0);
        }
        self.host_key.clear();
        self.host_key.extend_from_slice(&u32::to_be_bytes(self.group_index as u32)[..GROUP_INDEX_LEN]);
        self.host_key.extend_from_slice(host);
        let key = Padded::pad(&mut self.host_key);
        let hosts = &mut self.table.hosts;
        let offset = hosts.find_or_insert(key, hosts.hash(key));
        hosts.keys.add_records(offset, records);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<SortedRuns, Error> {
        self.aggregator.flush(&mut self.table)?;
        self.aggregator.get_groups()
    }
}
