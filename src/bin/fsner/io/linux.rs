//! The program's calls that only Linux has. Elsewhere each does nothing, or says that it cannot.

use std::io;
use std::os::unix::net::SocketAddr;

/// The event of `poll` for a peer that has finished sending.
#[cfg(target_os = "linux")]
pub const PEER_FINISHED: i16 = libc::POLLRDHUP;
#[cfg(not(target_os = "linux"))]
pub const PEER_FINISHED: i16 = 0;

/// glibc sets 64 MiB of address space aside for each thread's heap. Under a limit, that would leave none for a long line.
pub fn fit_heaps_to_limit() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the first writes to a live struct, and the others only set numbers in the allocator.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) == 0 && limit.rlim_cur <= u32::MAX.into() {
                libc::mallopt(libc::M_ARENA_MAX, 1);
                libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
            }
        }
    }
}

/// Left to itself, glibc soon puts bodies of many megabytes on its heaps, where their holes double the peak under overload.
/// Fixing one threshold fixes the other, whose default would trim the heap after every batch.
pub fn keep_large_blocks_off_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set numbers in the allocator, under its lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}

/// The address of a Unix socket: a path, or after `@` an abstract name.
pub fn socket_address(name: &str) -> io::Result<SocketAddr> {
    match name.strip_prefix('@') {
        #[cfg(target_os = "linux")]
        Some(name) => <SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(name),
        _ => SocketAddr::from_pathname(name),
    }
}

/// A size from the kernel's account of this process.
pub fn megabytes(key: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(key))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}
