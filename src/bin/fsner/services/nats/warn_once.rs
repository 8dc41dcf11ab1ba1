//! Warnings that are logged once. A worker tries again for ever, and would otherwise repeat them.

use parking_lot::Mutex;

const REMEMBERED: usize = 16;

#[derive(Default)]
pub struct WarnOnce(Mutex<Vec<String>>);

impl WarnOnce {
    pub fn report(&self, cause: String) {
        let mut known = self.0.lock();
        if !known.contains(&cause) {
            log::warn!("{cause}; trying again");
            known.insert(0, cause);
            known.truncate(REMEMBERED);
        }
    }

    pub fn end(&self) {
        if !std::mem::take(&mut *self.0.lock()).is_empty() {
            log::info!("NATS is working now.");
        }
    }
}
