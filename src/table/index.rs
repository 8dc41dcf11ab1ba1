//! The cuckoo hash table from a feature to its row. A key is in one of two slots or is absent, so a lookup has no
//! branch.
//!
//! A slot holds a key's high 40 bits above a row number of 24. Row 0 stands for "absent".

const ROW_BITS: u32 = 24;
const ROW_MASK: u64 = (1 << ROW_BITS) - 1;
pub(crate) const MAX_ROWS: usize = ROW_MASK as usize;

/// Slots, a power of two of them.
#[derive(Clone, Copy)]
pub(crate) struct Index<'a>(pub &'a [u64]);

#[inline(always)]
fn places(key: u64, len: usize) -> [usize; 2] {
    [(key >> 36) as usize & (len - 1), key.rotate_left(48) as usize & (len - 1)]
}

impl Index<'_> {
    /// The row of `key`, or 0.
    #[inline(always)]
    pub fn row(self, key: u64) -> usize {
        // Spelt so that the compiler sees that both places are in range.
        let slots = &self.0[..=self.0.len() - 1];
        let [first, second] = places(key, slots.len());
        let [first, second] = [slots[first] ^ (key & !ROW_MASK), slots[second] ^ (key & !ROW_MASK)];
        // A matching slot is left with its row alone, so it is the smaller, and below any other.
        let best = first.min(second);
        std::hint::select_unpredictable(best <= ROW_MASK, best, 0) as usize
    }

    /// Whether lookups are safe in a table of `rows` rows, row 0 among them.
    pub(super) fn is_sound(self, rows: usize) -> bool {
        self.0.len().is_power_of_two() && self.0.iter().all(|slot| ((slot & ROW_MASK) as usize) < rows)
    }

    /// Slots that give `keys[n]` the row `n + 1`. The keys are distinct, and fewer than [`MAX_ROWS`].
    pub fn build(keys: &[u64]) -> Vec<u64> {
        let mut len = (keys.len() * 9 / 4).next_power_of_two();
        for attempt in 0.. {
            let mut rows = vec![0; len];
            let homeless = (1..=keys.len()).filter(|&row| !settle(keys, &mut rows, row)).count();
            // Room cannot part three keys that agree in all the bits used. Losing one feature is then the lesser harm.
            if homeless == 0 || attempt == 2 {
                return rows
                    .iter()
                    .map(|&row| if row == 0 { 0 } else { keys[row - 1] & !ROW_MASK | row as u64 })
                    .collect();
            }
            len *= 2;
        }
        unreachable!("the third attempt returns")
    }
}

/// Places `row`, moving others to their second slots. Returns whether all then have one.
fn settle(keys: &[u64], rows: &mut [usize], mut row: usize) -> bool {
    let mut place = places(keys[row - 1], rows.len())[0];
    for _ in 0..500 {
        row = std::mem::replace(&mut rows[place], row);
        if row == 0 {
            return true;
        }
        let [first, second] = places(keys[row - 1], rows.len());
        place = if place == first { second } else { first };
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_finds_its_row_and_no_other_key_finds_any() {
        let mut random = fastrand::Rng::with_seed(4);
        for count in [0, 1, 2, 3, 57, 910, 29_000] {
            let keys: Vec<u64> = (0..count).map(|_| random.u64(..)).collect();
            let slots = Index::build(&keys);
            assert!(Index(&slots).is_sound(count + 1));
            assert!(keys.iter().map(|&key| Index(&slots).row(key)).eq(1..=count));
            assert!((0..1000).all(|_| Index(&slots).row(random.u64(..)) == 0));
        }
    }
}
