//! How a count's memory limit is divided.

use crate::host::lru::CACHE_ENTRY_BYTES;

const MIB: usize = 1 << 20;
/// The first workers get this much for their table and cache, which holds all the groups of most logs.
const LARGE_SHARE: usize = 40 * MIB;
const LARGE_SHARE_COUNT: usize = 2;
/// What each further worker gets. Its buffers and the allocator's pages take about as much again.
const SMALL_SHARE: usize = 5 * MIB;
/// A worker also has a stack, read buffers and parsed columns, so a small limit allows only few.
const LIMIT_PER_THREAD: usize = 32 * MIB;
const MIN_TABLE_BYTES: usize = 32 << 10;

/// Half of the limit is for sorted runs, and at most a quarter for the workers' tables and caches. The rest is left
/// for buffers and the allocator.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryBudget {
    limit: usize,
    thread_count: usize,
}

impl MemoryBudget {
    pub(crate) fn new(limit: usize, max_thread_count: usize) -> Self {
        Self { limit, thread_count: max_thread_count.min(limit / LIMIT_PER_THREAD).max(1) }
    }

    pub(crate) fn thread_count(self) -> usize {
        self.thread_count
    }

    /// Runs past this size spill to disk.
    pub(super) fn run_bytes(self) -> usize {
        self.limit / 2
    }

    fn get_share(self, worker_index: usize) -> usize {
        let get_full_share = |index| if index < LARGE_SHARE_COUNT { LARGE_SHARE } else { SMALL_SHARE };
        let total: usize = (0..self.thread_count).map(get_full_share).sum();
        let scale = (self.limit as f64 / 4.0 / total as f64).min(1.0);
        (get_full_share(worker_index) as f64 * scale) as usize
    }

    /// The entries of all of one worker's caches.
    pub(crate) fn get_cache_entries(self, worker_index: usize) -> usize {
        self.get_share(worker_index) / 20 * 7 / CACHE_ENTRY_BYTES
    }

    pub(crate) fn get_table_bytes(self, worker_index: usize) -> usize {
        (self.get_share(worker_index) / 20 * 13).max(MIN_TABLE_BYTES)
    }

    /// The rows that one thread sorts at a time.
    pub(crate) fn sort_buffer_bytes(self) -> usize {
        self.get_table_bytes(LARGE_SHARE_COUNT)
    }
}

/// Half of the least of physical memory, the cgroup's limit and the address space limit.
pub(crate) fn get_default_memory_limit() -> usize {
    /// Where the system does not say.
    const ASSUMED_MEMORY: u64 = 8 << 30;
    let available = system::list_memory_limits().into_iter().min().unwrap_or(ASSUMED_MEMORY);
    usize::try_from(available / 2).unwrap_or(usize::MAX / 2)
}

#[cfg(unix)]
mod system {
    use std::{fs, path::Path};

    use rustix::process::{Resource, getrlimit};

    pub(super) fn list_memory_limits() -> Vec<u64> {
        #[allow(unsafe_code)]
        // SAFETY: `sysconf` has no preconditions.
        let page_count = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
        let physical = u64::try_from(page_count).ok().map(|count| count * rustix::param::page_size() as u64);
        let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let mut limits = read_cgroup_limits(Path::new("/sys/fs/cgroup"), &membership);
        limits.extend(physical);
        limits.extend(getrlimit(Resource::As).current);
        limits
    }

    /// The limits of this process's cgroup and its ancestors, in version 1 or 2 of the interface.
    fn read_cgroup_limits(root: &Path, membership: &str) -> Vec<u64> {
        let mut limits = Vec::new();
        for line in membership.lines() {
            let (hierarchy, group, file_name) = match Vec::from_iter(line.splitn(3, ':'))[..] {
                [_, "", group] => ("", group, "memory.max"),
                [_, "memory", group] => ("memory", group, "memory.limit_in_bytes"),
                _ => continue,
            };
            for ancestor in Path::new(group.trim_start_matches('/')).ancestors() {
                let text = fs::read_to_string(root.join(hierarchy).join(ancestor).join(file_name));
                limits.extend(text.ok().and_then(|text| text.trim().parse::<u64>().ok()));
            }
        }
        limits
    }

    #[test]
    fn cgroup_limits_include_those_of_ancestors() -> std::io::Result<()> {
        let root = tempfile::tempdir()?;
        fs::create_dir_all(root.path().join("slice/service"))?;
        fs::create_dir_all(root.path().join("memory"))?;
        fs::write(root.path().join("slice/service/memory.max"), "max\n")?;
        fs::write(root.path().join("slice/memory.max"), "2000\n")?;
        fs::write(root.path().join("memory/memory.limit_in_bytes"), "3000\n")?;
        assert_eq!(read_cgroup_limits(root.path(), "0::/slice/service\n"), [2000]);
        assert_eq!(read_cgroup_limits(root.path(), "5:cpu:/slice\n4:memory:/docker/1\n"), [3000]);
        Ok(())
    }
}

#[cfg(not(unix))]
mod system {
    pub(super) fn list_memory_limits() -> Vec<u64> {
        Vec::new()
    }
}
