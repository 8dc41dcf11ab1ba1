//! Tests of what tagging allocates. This counts every allocation of the process, so it is a test binary of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use fsner::{Block, Engine, Learner, Options};

static CALLS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.fetch_add(1, Relaxed);
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_stream_of_log_lines_that_are_all_new_stops_allocating_once_the_cache_is_full() {
    let examples = fsner::read_examples(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/ssh.txt")).unwrap();
    let engine = Engine::new(Learner::new().learn(&examples).unwrap().0, &Options::new()).unwrap();
    let (mut random, mut block) = (fastrand::Rng::with_seed(1), Block::default());
    let mut line = *b"Mar 17 09:00:21 web1 sshd[12344]: Failed password for ........ from 10.40.7.50 port 30347 ssh2";
    let mut tag = |blocks| {
        for _ in 0..blocks {
            block.clear();
            for _ in 0..200 {
                line[54..62].fill_with(|| random.u8(b'g'..=b'z'));
                block.push(&line);
            }
            engine.tag_block(&mut block);
        }
        [CALLS.load(Relaxed), LIVE_BYTES.load(Relaxed)]
    };
    let warm = tag(100);
    assert_eq!(tag(200), warm);
    assert!(warm[1] < 8 << 20 && engine.stats().cache_hits == 0, "{warm:?}");
}
