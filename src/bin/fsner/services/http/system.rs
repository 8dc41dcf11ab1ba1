//! Operating-system settings for the server, and systemd's notifications. All of this is optional, so failures are only
//! noted.

use std::os::unix::net::UnixDatagram;

use crate::io::linux;

pub fn prepare() {
    // The usual soft limit of 1,024 open files is below our limit on connections.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        log::debug!("cannot raise the limit on open files: {error}");
    }
    linux::keep_large_blocks_off_heaps();
}

/// Tells systemd our state, if it started us as `Type=notify`.
pub fn notify(state: &str) {
    let Ok(name) = std::env::var("NOTIFY_SOCKET") else { return };
    let sent = UnixDatagram::unbound()
        .and_then(|socket| socket.send_to_addr(state.as_bytes(), &linux::socket_address(&name)?));
    if let Err(error) = sent {
        log::warn!("cannot notify systemd at {name}: {error}");
    }
}
