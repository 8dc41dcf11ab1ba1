//! Noticing that a client has left while its request is at work.
//!
//! A client that has closed its connection looks like one that has only finished sending, until something is written to
//! it. So either is sent an interim response, which the first answers with a reset.

use std::os::fd::RawFd;
use std::time::Duration;

use crate::io::linux::PEER_FINISHED;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const INTERIM: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

/// Ends when the client has gone. `socket` must stay open, and have no response under way. Only a client that speaks
/// HTTP/1.1 `may_be_probed`.
pub async fn of_client(socket: RawFd, mut may_be_probed: bool) {
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let mut state = libc::pollfd { fd: socket, events: PEER_FINISHED, revents: 0 };
        // SAFETY: it is given one live entry, and does not wait.
        unsafe { libc::poll(&raw mut state, 1, 0) };
        if state.revents & (libc::POLLERR | libc::POLLHUP) != 0 {
            return;
        }
        if state.revents & PEER_FINISHED != 0 && std::mem::take(&mut may_be_probed) {
            // SAFETY: the bytes are live. A failure shows at the next look.
            unsafe { libc::send(socket, INTERIM.as_ptr().cast(), INTERIM.len(), libc::MSG_NOSIGNAL) };
        }
    }
}
