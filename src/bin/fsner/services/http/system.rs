//! Operating-system settings for the server, and systemd's notifications. All of this is optional, so failures are only
//! noted.

use std::os::unix::net::UnixDatagram;

pub fn prepare() {
    // The usual soft limit of 1,024 open files is below our limit on connections.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        log::debug!("cannot raise the limit on open files: {error}");
    }
    // Left to itself, glibc soon puts bodies of many megabytes on its heaps, where their holes doubled the peak
    // under overload. Fixing one threshold fixes the other, whose default would trim the heap after every batch.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set numbers in the allocator, under its lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}

/// Tells systemd our state, if it started us as `Type=notify`.
pub fn notify(state: &str) {
    let Ok(name) = std::env::var("NOTIFY_SOCKET") else { return };
    let sent = UnixDatagram::unbound().and_then(|socket| match name.strip_prefix('@') {
        #[cfg(target_os = "linux")]
        Some(name) => {
            use std::os::{linux::net::SocketAddrExt, unix::net::SocketAddr};
            socket.send_to_addr(state.as_bytes(), &SocketAddr::from_abstract_name(name)?)
        }
        _ => socket.send_to(state.as_bytes(), &name),
    });
    if let Err(error) = sent {
        log::warn!("cannot notify systemd at {name}: {error}");
    }
}
