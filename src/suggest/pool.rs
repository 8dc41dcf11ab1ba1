//! The pool of candidate lines, grouped by their normalised tokens, in bounded memory.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::Profile;
use crate::text::for_each_token;

/// When the groups hold more than this, the rarer half goes.
const MAX_BYTES: usize = 32 << 20;

/// The profile is told from this many lines.
const SAMPLE_LINES: usize = 200;

pub struct Group {
    /// The first line of its kind.
    pub text: String,
    /// In a record, what stands before and after the text's string.
    pub around: Option<(String, String)>,
    /// A hash of each normalised token.
    pub tokens: Vec<u64>,
    pub lines: u64,
    /// Keeps the outcome free of the map's order.
    arrival: u64,
}

impl Group {
    fn bytes(&self) -> usize {
        let around = self.around.as_ref().map_or(0, |(before, after)| before.len() + after.len());
        // Each token comes to several features when lines are chosen.
        size_of::<Self>() + self.text.len() + around + 32 * self.tokens.len()
    }
}

/// A hash of each normalised token of `text`: equal for tokens that a table cannot tell apart.
pub fn tokens_of(profile: Profile, text: &str) -> Vec<u64> {
    let mut hashes = Vec::new();
    for_each_token(profile, text.as_bytes(), |_, normalised| hashes.push(xxh3_64(normalised)));
    hashes
}

#[derive(Default)]
pub struct Pool {
    /// Unless it is given, it is told from the first lines.
    pub profile: Option<Profile>,
    /// Lines that wait for the profile to be told from them.
    sample: Vec<(String, Option<(String, String)>)>,
    groups: HashMap<u64, Group>,
    bytes: usize,
    arrivals: u64,
}

impl Pool {
    pub fn add(&mut self, text: String, around: Option<(&str, &str)>) {
        let owned = || around.map(|(before, after)| (before.to_owned(), after.to_owned()));
        let Some(profile) = self.profile else {
            self.sample.push((text, owned()));
            if self.sample.len() >= SAMPLE_LINES {
                self.settle();
            }
            return;
        };
        let tokens = tokens_of(profile, &text);
        if tokens.is_empty() {
            return;
        }
        self.arrivals += 1;
        let group = self.groups.entry(xxh3_64(bytemuck::cast_slice(&tokens))).or_insert_with(|| {
            let group = Group { text, around: owned(), tokens, lines: 0, arrival: self.arrivals };
            self.bytes += group.bytes();
            group
        });
        group.lines += 1;
        if self.bytes > MAX_BYTES {
            self.thin_out();
        }
    }

    /// Tells the profile, if it is still open, and takes in the lines that waited for it.
    pub fn settle(&mut self) -> Profile {
        let profile = *self.profile.get_or_insert_with(|| Profile::detect(self.sample.iter().map(|(text, _)| text)));
        for (text, around) in std::mem::take(&mut self.sample) {
            self.add(text, around.as_ref().map(|(before, after)| (&**before, &**after)));
        }
        profile
    }

    /// Among equally rare groups the hash decides, so that early and late lines stand the same chance.
    fn thin_out(&mut self) {
        let mut ranks: Vec<_> = self.groups.iter().map(|(&hash, group)| (group.lines, hash)).collect();
        let middle = ranks.len() / 2;
        let median = *ranks.select_nth_unstable(middle).1;
        self.groups.retain(|&hash, group| (group.lines, hash) >= median);
        self.bytes = self.groups.values().map(Group::bytes).sum();
    }

    /// In order of arrival.
    pub fn into_groups(self) -> Vec<Group> {
        let mut groups: Vec<_> = self.groups.into_values().collect();
        groups.sort_unstable_by_key(|group| group.arrival);
        groups
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_of_new_lines_is_bounded_and_keeps_its_frequent_ones() {
        let mut pool = Pool { profile: Some(Profile::Logs), ..Pool::default() };
        let mut rng = fastrand::Rng::with_seed(1);
        for number in 0..4000 {
            pool.add((0..1000).flat_map(|_| [rng.char('g'..='z'), ' ']).collect(), None);
            pool.add(format!("took {number} ms"), None);
            assert!(pool.bytes <= MAX_BYTES);
        }
        let groups = pool.into_groups();
        assert!(groups.len() < 2000);
        assert!(groups.iter().any(|group| (&*group.text, group.lines) == ("took 0 ms", 4000)));
    }
}
