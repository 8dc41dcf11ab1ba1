//! What is going wrong? A worker tries again for ever, so each cause is logged once however often it is met.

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
