//! The sum of response bytes.

use super::{Accumulator, ColumnKind, Metric, PRESENT, Registration, UpdateBatch, prefetch_states};
use crate::{
    aggregate::varint::{push_signed, take_signed, take_tag},
    record::Role,
};

pub(super) const REGISTRATION: Registration = Registration {
    serves: |metric| metric == Metric::Bytes,
    role: Role::Bytes,
    column_kind: ColumnKind::Bytes,
    create: || Box::new(ByteSums::default()),
};

/// The sum of a group in which no record has a value.
const NO_BYTES: i64 = -1;

#[derive(Default)]
struct ByteSums(Vec<i64>);

fn take_state(state: &mut &[u8]) -> Option<i64> {
    take_tag(state, PRESENT)?;
    take_signed(state)
}

impl ByteSums {
    #[inline(always)]
    fn add(&mut self, group: usize, bytes: i64) {
        if bytes >= 0 {
            self.0[group] = self.0[group].max(0).saturating_add(bytes);
        }
    }
}

impl Accumulator for ByteSums {
    fn resize(&mut self, group_count: usize) {
        self.0.resize(group_count, NO_BYTES);
    }

    fn prefetch(&self, groups: &[u32]) {
        prefetch_states(&self.0, groups);
    }

    fn update_batch(&mut self, batch: &UpdateBatch<'_>) {
        batch.get_numbers(Role::Bytes).for_each(|(group, bytes)| self.add(group, bytes));
    }

    fn merge_from(&mut self, group: usize, state: &mut &[u8], _: u64) -> Option<()> {
        take_state(state).map(|bytes| self.add(group, bytes))
    }

    fn serialize(&self, group: usize, out: &mut Vec<u8>) {
        out.push(PRESENT);
        push_signed(out, self.0[group]);
    }

    fn evaluate(&mut self, group: usize, _: Metric, _: u64) -> Option<u64> {
        self.0[group].try_into().ok()
    }

    fn size_bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}
