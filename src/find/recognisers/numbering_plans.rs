//! The countries' numbering plans. A plan's patterns are compiled when a number first needs them.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;

use crate::util::pattern::{compile, rows};

/// Some of a region's numbers. `build.rs` writes these.
struct Plan {
    code: &'static str,
    /// What is dialled before a number within the country, and is often written after the code too.
    trunk_prefix: &'static str,
    /// A bit for each length.
    lengths: u32,
    patterns: [(&'static str, OnceLock<Regex>); 2],
}

static PLANS: LazyLock<Vec<Plan>> = LazyLock::new(|| {
    let plan = |[code, trunk_prefix, lengths, general, own]: [&'static str; 5]| {
        let (lengths, patterns) =
            (lengths.parse().unwrap_or(0), [general, own].map(|source| (source, OnceLock::new())));
        Plan { code, trunk_prefix, lengths, patterns }
    };
    rows(include_str!(concat!(env!("OUT_DIR"), "/plans.tsv"))).map(plan).collect()
});

impl Plan {
    fn holds(&self, number: &str) -> bool {
        let fits = |(source, regex): &(&str, OnceLock<Regex>)| {
            regex.get_or_init(|| compile(&format!("^(?:{source})"))).is_match(number.as_bytes())
        };
        self.lengths.unbounded_shr(number.len() as u32) & 1 == 1 && self.patterns.iter().all(fits)
    }
}

/// Whether `digits` are a calling code, and a number that its plan has.
pub(super) fn is_valid(digits: &str) -> bool {
    let mut own = PLANS.iter().filter_map(|plan| Some((plan, digits.strip_prefix(plan.code)?)));
    own.any(|(plan, number)| {
        plan.holds(number) || number.strip_prefix(plan.trunk_prefix).is_some_and(|rest| plan.holds(rest))
    })
}

#[cfg(test)]
mod tests {
    use phonenumber::Type::{FixedLine, Mobile, TollFree, Voip};
    use phonenumber::metadata::DATABASE;

    use super::*;

    #[test]
    fn every_regions_examples_are_valid_and_their_neighbours_are_as_the_phonenumber_crate_says() {
        let (mut random, mut tried, mut differing) = (fastrand::Rng::with_seed(1), 0, Vec::new());
        for region in DATABASE.iter() {
            let (code, trunk) = (region.country_code(), region.national_prefix().unwrap_or_default());
            for example in
                [FixedLine, Mobile, TollFree, Voip].iter().filter_map(|&kind| region.descriptors().get(kind)?.example())
            {
                assert!(
                    is_valid(&format!("{code}{example}")) && is_valid(&format!("{code}{trunk}{example}")),
                    "{code} {example}"
                );
                let other = String::from_iter(example.chars().map(|_| random.digit(10)));
                for digits in [&example[..example.len() - 1], &format!("{example}7"), &other]
                    .map(|number| format!("{code}{number}"))
                {
                    let theirs = phonenumber::parse(None, format!("+{digits}")).is_ok_and(|number| number.is_valid());
                    differing.extend((is_valid(&digits) != theirs).then_some((digits, theirs)));
                    tried += 1;
                }
            }
        }
        // The crate also rewrites some local forms, which nobody writes after a calling code.
        assert!(tried > 2000 && differing.len() * 100 < tried, "{differing:?}");
    }
}
