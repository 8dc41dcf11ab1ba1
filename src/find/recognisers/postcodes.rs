//! Postcodes. Most are only a few digits, so they are known by a town, a state or a word beside them.

use super::Hit;
use super::search::{is_joined, pattern, stands_alone};

pub(super) fn postcodes(text: &str, hits: &mut Vec<Hit>) {
    /// The branches from this one on may well be other numbers in a log.
    const WEAK: usize = 3;
    let forms = pattern!(
        r"(?: \b (?i: zip | post (?: al )? \p? code | pin \p? code | plz | postleitzahl | code \p postal | c (?: o | ó ) digo \p postal | cep | kod \p pocztowy ) | \b CAP | 〒 | 邮编 )
            (?i: \p code )? (?i: \p (?: is | ist | est | es ) )? [\s:\#]* ( \d{2,6} (?: [\x20-] \d{2,4} )? (?: \x20? [A-Z]{2} \b )? )
          | \b ( [A-Z]{1,2} \d [A-Z\d]? \p \d [ABD-HJLNP-UW-Z]{2} | [ABCEGHJ-NPRSTVXY] \d [A-Z] \p \d [A-Z] \d ) \b
          | , \p [A-Z]{2} \p ( \d{5} (?: - \d{4} )? ) \b
          | \b ( \d{5} - \d{3,4} ) \b
          | (?: (?m: ^ ) | , \p | \b in \p ) ( (?: [DF] - )? \d{5} | \d\d - \d{3} | [1-9] \d{3} \x20? [A-Z]{2} ) \p (?: [A-Z] | [\xC3-\xC5] . ) [a-z\x80-\xFF]"
    );
    for groups in forms.captures_iter(text.as_bytes()) {
        let Some((number, bytes)) =
            groups.iter().enumerate().skip(1).find_map(|(number, group)| Some((number, group?.range())))
        else {
            continue;
        };
        if bytes.len() >= 4 && stands_alone(text, &bytes) && !is_joined(text, &bytes, b".-") {
            hits.push(Hit { is_weak: number >= WEAK, ..Hit::new(bytes, true) });
        }
    }
}
