use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{
    Aggregator, ChunkStore, GroupInserter, MemoryBudget, SortedRuns,
    accumulator::{AccumulatorSet, Metric},
    varint::{push_bytes, push_signed},
};
use crate::{bytes::Padded, error::Error, runtime::LazyThreadPool};

const SMALL_LIMIT: usize = 64 << 10;
const LARGE_LIMIT: usize = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq)]
struct Group {
    records: u64,
    bytes: u64,
    hosts: Vec<(Vec<u8>, u64)>,
}

/// A key, a host and a byte count.
type Record = (Vec<u8>, Vec<u8>, u64);

/// Half of the keys are longer than a run's index keeps. Keys differ in trailing zeros, and one has many hosts.
fn generate_records(record_count: usize, key_count: u32) -> Vec<Record> {
    let mut rng = fastrand::Rng::with_seed(12);
    let generate_record = |_| {
        let number = if rng.u8(..10) == 0 { 0 } else { rng.u32(..key_count) };
        let prefix = vec![b'k'; if number % 2 == 0 { 0 } else { 150 }];
        let key = [prefix, (number / 6).to_string().into_bytes(), vec![0; number as usize % 3]].concat();
        let host = rng.u32(..if number == 0 { 50_000 } else { 3 }).to_string();
        (key, host.into_bytes(), rng.u64(..1000))
    };
    (0..record_count).map(generate_record).collect()
}

fn aggregate_naively(records: &[Record]) -> Vec<(Vec<u8>, Group)> {
    let mut groups = BTreeMap::<_, (u64, BTreeMap<_, u64>)>::new();
    for (key, host, bytes) in records {
        let (byte_sum, hosts) = groups.entry(key.clone()).or_default();
        *byte_sum += bytes;
        *hosts.entry(host.clone()).or_default() += 1;
    }
    let build_group = |(bytes, hosts): (u64, BTreeMap<_, u64>)| Group {
        records: hosts.values().sum(),
        bytes,
        hosts: hosts.into_iter().collect(),
    };
    groups.into_iter().map(|(key, state)| (key, build_group(state))).collect()
}

fn create_store(memory_limit: usize, directory: &Path) -> Arc<ChunkStore> {
    ChunkStore::new(MemoryBudget::new(memory_limit, 1), directory.to_owned(), Arc::default())
}

fn aggregate(records: &[Record], store: &Arc<ChunkStore>, max_groups: usize) -> Result<SortedRuns, Error> {
    let pool = LazyThreadPool::new(3);
    let accumulators = AccumulatorSet::for_metrics(&[Metric::Bytes]);
    let mut inserter = GroupInserter::new(Aggregator::new(store.clone(), accumulators, max_groups, &pool));
    for (key, host, bytes) in records {
        let mut state = vec![1];
        push_signed(&mut state, *bytes as i64);
        let mut payload = Vec::new();
        push_bytes(&mut payload, &state);
        let (accumulators, group_index) = inserter.add_group(Padded::pad(&mut key.clone()), 1)?;
        accumulators.merge_payloads(group_index, &payload);
        inserter.add_host(host, 1)?;
    }
    inserter.finish()
}

fn read_groups(runs: SortedRuns) -> Vec<(Vec<u8>, Group)> {
    let partitions = runs.map_partitions(&LazyThreadPool::new(3), |mut reader| {
        let mut groups = Vec::new();
        while let Some(entry) = reader.next_group()? {
            let key = entry.key.bytes().to_vec();
            let mut group =
                Group { records: entry.records, bytes: reader.evaluate(Metric::Bytes)?.unwrap(), hosts: Vec::new() };
            while let Some((host, records)) = reader.next_host()? {
                group.hosts.push((host.bytes().to_vec(), records));
            }
            groups.push((key, group));
        }
        Ok(groups)
    });
    partitions.unwrap().concat()
}

#[test]
fn groups_equal_a_naive_aggregation_in_memory_and_spilled() {
    let directory = tempfile::tempdir().unwrap();
    // Few keys cause compactions, and many keys more runs than one merge takes.
    for key_count in [1, 2_000, 1_000_000] {
        let records = generate_records(60_000, key_count);
        let expected = aggregate_naively(&records);
        for memory_limit in [SMALL_LIMIT, 2 << 20, LARGE_LIMIT] {
            let store = create_store(memory_limit, directory.path());
            let groups = read_groups(aggregate(&records, &store, usize::MAX).unwrap());
            assert_eq!(groups.len(), expected.len(), "{key_count} keys, limit {memory_limit}");
            assert_eq!(groups.iter().zip(&expected).find(|(actual, expected)| actual != expected), None);
            match memory_limit {
                SMALL_LIMIT => assert_ne!(store.spilled_bytes(), 0),
                LARGE_LIMIT => assert_eq!(store.spilled_bytes(), 0),
                _ => {}
            }
        }
    }
}

#[test]
fn the_spill_file_has_no_name_and_does_not_grow_with_repeated_keys() {
    let directory = tempfile::tempdir().unwrap();
    let records = generate_records(3_000, 3_000);
    let measure_spill = |repeat_count| {
        let store = create_store(SMALL_LIMIT, directory.path());
        let _runs = aggregate(&vec![records.clone(); repeat_count].concat(), &store, usize::MAX).unwrap();
        if cfg!(unix) {
            assert_eq!(directory.path().read_dir().unwrap().count(), 0);
        }
        store.spilled_bytes()
    };
    let (short_run_bytes, long_run_bytes) = (measure_spill(5), measure_spill(50));
    assert!(long_run_bytes < 2 * short_run_bytes, "{short_run_bytes} bytes, and then {long_run_bytes}");
}

#[test]
fn max_groups_is_exact_and_counts_group_host_pairs() {
    let directory = tempfile::tempdir().unwrap();
    let records = generate_records(10_000, 2_000);
    let pair_count = aggregate_naively(&records).iter().map(|(_, group)| group.hosts.len()).sum();
    for memory_limit in [SMALL_LIMIT, LARGE_LIMIT] {
        let store = create_store(memory_limit, directory.path());
        assert_eq!(aggregate(&records, &store, pair_count).err().map(|error| error.to_string()), None);
        for max_groups in [pair_count - 1, 10] {
            let error = aggregate(&records, &store, max_groups).err();
            assert!(matches!(error, Some(Error::TooManyGroups(limit)) if limit == max_groups), "{error:?}");
        }
    }
}

#[test]
fn an_unwritable_spill_directory_fails_only_a_run_that_spills() {
    let parent = tempfile::tempdir().unwrap();
    let absent = parent.path().join("absent");
    let records = generate_records(5_000, 5_000);
    aggregate(&records, &create_store(LARGE_LIMIT, &absent), usize::MAX).unwrap();
    let error = aggregate(&records, &create_store(SMALL_LIMIT, &absent), usize::MAX).err();
    assert!(matches!(&error, Some(Error::Spill { directory, .. }) if *directory == absent), "{error:?}");
}
