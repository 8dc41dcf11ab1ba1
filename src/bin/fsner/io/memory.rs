//! Living within `ulimit -v`.

use std::alloc::{GlobalAlloc, Layout, System};

use fsner::internal::cli::is_asking;
pub use fsner::internal::cli::try_reserve;

/// The system's allocator. Where Rust would abort for want of memory, it says why and exits with status 1.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline]
fn or_exit(memory: *mut u8) -> *mut u8 {
    const MESSAGE: &[u8] = b"error: out of memory; raise the limit on memory, or give less input at a time\n";
    if memory.is_null() && !is_asking() {
        // SAFETY: the message is as long as is said, and neither call allocates.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    memory
}

// SAFETY: each call is passed on to the system's allocator as it is, under the same contract.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
