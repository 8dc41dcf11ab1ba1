//! Graceful shutdown on SIGTERM or SIGINT.

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

#[derive(Clone)]
pub struct Shutdown(watch::Receiver<bool>);

impl Shutdown {
    /// Must be called within a runtime.
    pub fn listen() -> Result<Self> {
        let mut terminate = signal(SignalKind::terminate()).context("cannot listen for SIGTERM")?;
        let mut interrupt = signal(SignalKind::interrupt()).context("cannot listen for SIGINT")?;
        let (tell, told) = watch::channel(false);
        tokio::spawn(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            tell.send_replace(true);
            log::info!("Stopping once the work that was accepted is done.");
            // Supervisors often send SIGTERM twice, to the process and to its group. A second Ctrl-C is meant.
            if interrupt.recv().await.is_some() {
                _ = signal_hook::low_level::emulate_default_handler(libc::SIGINT);
            }
        });
        Ok(Self(told))
    }

    pub fn is_asked(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn asked(&self) {
        _ = self.0.clone().wait_for(|asked| *asked).await;
    }

    /// Does `work`, or drops it as soon as we are asked to stop.
    #[cfg(feature = "nats")]
    pub async fn or<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.asked() => None,
            done = work => Some(done),
        }
    }
}
