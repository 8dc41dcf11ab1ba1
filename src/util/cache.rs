//! A cache of bounded size that allocates nothing for each entry.

use std::mem::size_of;

use xxhash_rust::xxh3::xxh3_64;

/// Bytes of keys and values for each slot.
const BYTES_PER_SLOT: usize = 96;
const FIRST_SLOTS: usize = 256;

#[derive(Clone, Copy, Default)]
struct Slot<N> {
    /// The high half of the key's hash, with its lowest bit set; 0 in an empty slot.
    check: u32,
    key_at: u32,
    value_at: u32,
    key_len: u16,
    value_len: u16,
    note: N,
}

/// A map from byte strings to short lists that forgets everything when it is full. Frequent keys are back at once, and
/// no lookup pays for bookkeeping. A key is compared whole, so a hit is never another key's value; it has only two
/// places, so no choice of keys makes a lookup slow.
/// Beside each list stands a small note, `N`.
pub(crate) struct Cache<T, N = ()> {
    slots: Vec<Slot<N>>,
    keys: Vec<u8>,
    values: Vec<T>,
    budget: usize,
    /// Since it was cleared.
    insertions: usize,
}

impl<T: Copy, N: Copy + Default> Cache<T, N> {
    /// `budget`, a power of two, bounds the bytes of keys and values. Nothing is allocated until the first insertion.
    pub fn new(budget: usize) -> Self {
        Self { slots: Vec::new(), keys: Vec::new(), values: Vec::new(), budget, insertions: 0 }
    }

    pub fn get(&self, key: &[u8]) -> Option<(&[T], N)> {
        let (check, places) = self.places(key)?;
        let slot =
            self.slots[places..places + 2].iter().find(|slot| slot.check == check && self.key_of(slot) == key)?;
        Some((&self.values[slot.value_at as usize..][..usize::from(slot.value_len)], slot.note))
    }

    /// Remembers `value`, unless it would take more than a small share of the budget.
    pub fn insert(&mut self, key: &[u8], value: &[T], note: N) {
        let bytes = key.len() + size_of_val(value);
        if bytes > (self.budget / 64).min(usize::from(u16::MAX)) {
            return;
        }
        if 4 * self.insertions >= self.slots.len() && self.slots.len() < self.budget / BYTES_PER_SLOT {
            self.grow();
        }
        if self.bytes() + bytes > self.budget {
            self.clear();
        }
        let (key_at, value_at) = (self.keys.len() as u32, self.values.len() as u32);
        self.keys.extend_from_slice(key);
        self.values.extend_from_slice(value);
        self.insertions += 1;
        self.place(Slot { check: 0, key_at, value_at, key_len: key.len() as u16, value_len: value.len() as u16, note });
    }

    fn place(&mut self, slot: Slot<N>) {
        let Some((check, places)) = self.places(self.key_of(&slot)) else { return };
        self.slots[places + 1] = self.slots[places];
        self.slots[places] = Slot { check, ..slot };
    }

    #[cold]
    fn grow(&mut self) {
        let wider = vec![Slot::default(); (2 * self.slots.len()).max(FIRST_SLOTS)];
        // Of two slots, the second is the older.
        let old = std::mem::replace(&mut self.slots, wider).into_iter().rev();
        old.filter(|slot| slot.check != 0).for_each(|slot| self.place(slot));
    }

    fn key_of(&self, slot: &Slot<N>) -> &[u8] {
        &self.keys[slot.key_at as usize..][..usize::from(slot.key_len)]
    }

    pub fn clear(&mut self) {
        self.slots.fill(Slot::default());
        self.keys.clear();
        self.values.clear();
        self.insertions = 0;
    }

    fn bytes(&self) -> usize {
        self.keys.len() + self.values.len() * size_of::<T>()
    }

    /// The key's check, and the first of its two slots.
    fn places(&self, key: &[u8]) -> Option<(u32, usize)> {
        let mask = self.slots.len().checked_sub(2)?;
        let hash = xxh3_64(key);
        Some(((hash >> 32) as u32 | 1, hash as usize & mask))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_new_keys_fill_the_budget_and_no_more() {
        let mut cache = Cache::new(1 << 14);
        let mut max = 0;
        for n in 0..50_000u32 {
            cache.insert(n.to_string().as_bytes(), &[n, n + 1], n);
            assert_eq!(cache.get(n.to_string().as_bytes()), Some((&[n, n + 1][..], n)));
            let old = n / 2;
            assert!(cache.get(old.to_string().as_bytes()).is_none_or(|found| found == (&[old, old + 1], old)));
            max = max.max(cache.bytes());
        }
        assert!(((1 << 14) - 16..=1 << 14).contains(&max));
    }

    #[test]
    fn the_slots_grow_with_the_entries_and_keep_them() {
        let mut cache = Cache::new(1 << 20);
        (0..1000u32).for_each(|n| cache.insert(&n.to_le_bytes(), &[n], ()));
        let kept = (0..1000u32).filter(|&n| cache.get(&n.to_le_bytes()) == Some((&[n], ()))).count();
        assert!(cache.slots.len() == 4096 && kept > 900, "{kept}");
    }

    #[test]
    fn an_outsize_entry_is_not_kept() {
        let mut cache = Cache::<u8>::new(1 << 14);
        cache.insert(&[7; 1000], &[], ());
        assert_eq!(cache.get(&[7; 1000]), None);
    }
}
