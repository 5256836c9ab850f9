//! The records in each status class from 2xx to 5xx.

use super::{Accumulator, ColumnKind, Metric, PRESENT, Registration, UpdateBatch, prefetch_states};
use crate::{
    aggregate::varint::{push_varint, take_tag, take_varint},
    record::Role,
};

pub(super) const REGISTRATION: Registration = Registration {
    serves: |metric| matches!(metric, Metric::Status(_)),
    role: Role::Status,
    column_kind: ColumnKind::Count,
    create: || Box::new(StatusCounts::default()),
};

const FIRST_CLASS: usize = 2;

#[derive(Default)]
struct StatusCounts(Vec<[u64; 4]>);

fn take_state(state: &mut &[u8]) -> Option<[u64; 4]> {
    take_tag(state, PRESENT)?;
    Some([take_varint(state)?, take_varint(state)?, take_varint(state)?, take_varint(state)?])
}

impl Accumulator for StatusCounts {
    fn resize(&mut self, group_count: usize) {
        self.0.resize(group_count, [0; 4]);
    }

    fn prefetch(&self, groups: &[u32]) {
        prefetch_states(&self.0, groups);
    }

    fn update_batch(&mut self, batch: &UpdateBatch<'_>) {
        for (group, status) in batch.get_numbers(Role::Status).filter(|(_, status)| (200..600).contains(status)) {
            self.0[group][status as usize / 100 - FIRST_CLASS] += 1;
        }
    }

    fn merge_from(&mut self, group: usize, state: &mut &[u8], records: u64) -> Option<()> {
        let counts = take_state(state)?;
        counts.into_iter().try_fold(records, u64::checked_sub)?;
        self.0[group].iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        Some(())
    }

    fn serialize(&self, group: usize, out: &mut Vec<u8>) {
        out.push(PRESENT);
        self.0[group].into_iter().for_each(|count| push_varint(out, count));
    }

    fn evaluate(&mut self, group: usize, metric: Metric, _: u64) -> Option<u64> {
        let Metric::Status(class) = metric else { return None };
        Some(self.0[group][usize::from(class) - FIRST_CLASS])
    }

    fn size_bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}
