//! Lookups and records cost no allocation. This file has one test, since the count covers all threads.

#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use sitefold::{Resolver, SuffixList};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's guarantees are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from `System` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn count_allocations(action: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.load(Relaxed);
    action();
    ALLOCATIONS.load(Relaxed) - before
}

#[test]
fn work_does_not_allocate() {
    let values = ["A.Example.com", "https://u@a.b.ck:1/", "192.0.2.7", "[::1]", "%61.com", "a..b", "ios-app://1", "-"];
    let mut resolver = Resolver::new(SuffixList::bundled());
    let mut sites = 0;
    // The test harness allocates a little on its own thread.
    let repeated = values.iter().cycle().take(8000);
    let allocation_count =
        count_allocations(|| resolver.resolve_batch(repeated, |result| sites += usize::from(result.site().is_some())));
    assert!(allocation_count < 100, "{allocation_count} allocations");
    assert_eq!(sites, 6000);

    #[cfg(feature = "pipeline")]
    {
        use sitefold::{EnrichOptions, Input, Job, Output};
        let log: String = (0..100_000).map(|number| format!("{{\"host\":\"www.s{number}.com\"}}\n")).collect();
        let job = Job::new(SuffixList::bundled());
        let inputs = || vec![Input::reader(log.as_bytes())];
        let enrich = || job.enrich(inputs(), Output::Writer(&mut std::io::sink()), &EnrichOptions::default());
        let allocation_count = count_allocations(|| assert_eq!(enrich().unwrap().records, 100_000));
        assert!(allocation_count < 10_000, "{allocation_count} allocations");
        let allocation_count =
            count_allocations(|| assert_eq!(job.counts(inputs(), &Default::default()).unwrap().0.len(), 100_000));
        assert!(allocation_count < 10_000, "{allocation_count} allocations");
    }
}
