//! The kinds of value that a pattern's slot takes: numbers, addresses, times, words and free text.

use std::net::Ipv6Addr;

use serde::{Deserialize, Serialize};

/// From the narrowest to the widest. Only `Text` holds blanks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    /// With a sign, decimals, thousands separators or an exponent.
    Number,
    /// IPv4 or IPv6.
    Address,
    /// Numbers with dots or slashes between them, such as a version.
    Numbers,
    /// A date, a time of day, or both, without a blank.
    Time,
    /// Hex digits, perhaps after `0x` or in groups, as in a MAC address or a UUID.
    Hex,
    Letters,
    /// A word without the punctuation that gives a line its structure.
    Name,
    /// Anything without a blank.
    Word,
    Text,
}

/// What a `Name` never holds.
const STRUCTURE: &[u8] = b"()[]{}<>\"=,;|";

impl Kind {
    /// The narrowest kind of all `values`, among those that `allowed` lets through.
    pub fn of<'a>(values: impl Iterator<Item = &'a [u8]> + Clone, allowed: impl Fn(Self) -> bool) -> Self {
        use Kind::*;
        // Short words such as `a1` or `db2` are seldom meant as hex.
        let is_surely_hex =
            |value: &[u8]| value.iter().any(u8::is_ascii_digit) && (value.len() >= 6 || value.starts_with(b"0x"));
        let is_date = |value: &[u8]| {
            matches!(
                Vec::from_iter(value.split(|byte| b"./-".contains(byte)).map(<[u8]>::len))[..],
                [2 | 4, 2, 2] | [1 | 2, 1 | 2, 4]
            )
        };
        let fits = |&kind: &Self| {
            allowed(kind)
                && values.clone().all(|value| kind.holds(value))
                && (kind != Numbers || !values.clone().all(is_date))
                && (kind != Hex || values.clone().any(is_surely_hex))
        };
        [Number, Address, Numbers, Time, Hex, Letters, Name, Word].into_iter().find(fits).unwrap_or(Text)
    }

    /// Whether a value's form alone says what it is.
    pub fn is_typed(self) -> bool {
        self <= Self::Hex
    }

    /// Whether a value of this kind may hold `byte`.
    #[inline]
    pub fn allows(self, byte: u8) -> bool {
        match self {
            Self::Number => matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b',' | b'e' | b'E'),
            Self::Address => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b':' | b'%'),
            Self::Numbers => matches!(byte, b'0'..=b'9' | b'.' | b'/' | b'-' | b'+'),
            Self::Time => byte.is_ascii_alphanumeric() || b"-/:.+,_".contains(&byte),
            Self::Hex => byte.is_ascii_hexdigit() || matches!(byte, b'x' | b'X' | b':' | b'-'),
            Self::Letters => byte.is_ascii_alphabetic() || !byte.is_ascii(),
            Self::Name => byte > b' ' && !STRUCTURE.contains(&byte),
            Self::Word => byte > b' ',
            Self::Text => true,
        }
    }

    /// Whether a value of this kind may begin with `byte`, which it allows.
    pub fn may_begin_with(self, byte: u8) -> bool {
        match self {
            Self::Number => matches!(byte, b'0'..=b'9' | b'+' | b'-'),
            Self::Address => byte.is_ascii_hexdigit() || byte == b':',
            Self::Time => byte.is_ascii_digit(),
            _ => true,
        }
    }

    /// Whether `value` is of this kind.
    #[inline]
    pub fn holds(self, value: &[u8]) -> bool {
        value.iter().all(|&byte| self.allows(byte)) && self.accepts(value)
    }

    /// The same, for a value whose bytes are all allowed.
    #[inline(always)]
    pub fn accepts(self, value: &[u8]) -> bool {
        let Some(&last) = value.last() else { return false };
        match self {
            Self::Number => value.iter().all(u8::is_ascii_digit) || is_number(value),
            Self::Address => is_address(value),
            Self::Numbers => last.is_ascii_digit() && value.iter().any(|byte| b"./".contains(byte)),
            Self::Time => is_time(value),
            Self::Hex => is_hex(value),
            Self::Name => last != b':' || is_address(value),
            Self::Letters | Self::Word | Self::Text => true,
        }
    }

    /// The name of the nearest of grok's patterns.
    pub fn grok_name(self) -> &'static str {
        ["NUMBER", "IP", "NUMBERS", "TIMESTAMP", "BASE16NUM", "WORD", "NAME", "NOTSPACE", "DATA"][self as usize]
    }
}

fn digits(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn unsigned(bytes: &[u8]) -> &[u8] {
    if let [b'+' | b'-', rest @ ..] = bytes { rest } else { bytes }
}

fn is_number(value: &[u8]) -> bool {
    let value = unsigned(value);
    let whole = digits(value);
    let mut rest = &value[whole..];
    while let [b',', group @ ..] = rest
        && (1..=3).contains(&whole)
        && digits(group) == 3
    {
        rest = &group[3..];
    }
    if let [b'.', fraction @ ..] = rest
        && digits(fraction) > 0
    {
        rest = &fraction[digits(fraction)..];
        // Without decimals or a sign, `1e5` is more often hex.
        if let [b'e' | b'E', exponent @ ..] = rest {
            return (1..=3).contains(&unsigned(exponent).len()) && unsigned(exponent).iter().all(u8::is_ascii_digit);
        }
    } else if let [b'e' | b'E', b'+' | b'-', exponent @ ..] = rest {
        return whole == 1 && (1..=3).contains(&exponent.len()) && digits(exponent) == exponent.len();
    }
    whole > 0 && rest.is_empty()
}

fn is_address(value: &[u8]) -> bool {
    let (mut dots, mut len) = (0, 0);
    for &byte in value {
        match byte {
            b'0'..=b'9' if len < 3 => len += 1,
            b'.' if len > 0 => (dots, len) = (dots + 1, 0),
            _ => return is_ipv6(value),
        }
    }
    dots == 3 && len > 0
}

/// Perhaps with a zone. As in IPv4, a decimal part may be any three digits.
fn is_ipv6(value: &[u8]) -> bool {
    if value.iter().take(10).filter(|&&byte| byte == b':').count() < 2 {
        return false;
    }
    let address = &value[..memchr::memchr(b'%', value).unwrap_or(value.len())];
    let mut buffer = [0; 45];
    let Some(copy) = buffer.get_mut(..address.len()) else { return false };
    copy.iter_mut().zip(address).for_each(|(out, &byte)| *out = if byte.is_ascii_digit() { b'1' } else { byte });
    str::from_utf8(copy).is_ok_and(|address| address.parse::<Ipv6Addr>().is_ok())
}

/// Digits at the start, and a colon between digits or two other separators. Letters come three at most in a row.
fn is_time(value: &[u8]) -> bool {
    if let [b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9'] = value {
        return true;
    }
    let (mut separators, mut has_colon, mut rest) = (0, false, value);
    while let [byte, after @ ..] = &rest[digits(rest)..] {
        rest = after;
        match byte {
            b'-' | b'/' | b'.' => separators += 1,
            // After the first colon come minutes, and not a port.
            b':' if after.first().is_some_and(u8::is_ascii_digit) && (has_colon || digits(after) <= 2) => {
                (separators, has_colon) = (separators + 2, true);
            }
            b':' => return false,
            b'a'..=b'z' | b'A'..=b'Z' => {
                match after.iter().take(3).take_while(|byte| byte.is_ascii_alphabetic()).count() {
                    3 => return false,
                    more => rest = &after[more..],
                }
            }
            _ => {}
        }
    }
    value[0].is_ascii_digit() && value[value.len() - 1].is_ascii_alphanumeric() && separators >= 2
}

fn is_hex(value: &[u8]) -> bool {
    let value = value.strip_prefix(b"-").unwrap_or(value);
    let value = value.strip_prefix(b"0x").or(value.strip_prefix(b"0X")).unwrap_or(value);
    value.split(|byte| b":-".contains(byte)).all(|group| !group.is_empty() && group.iter().all(u8::is_ascii_hexdigit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_has_the_narrowest_kind_that_holds_it() {
        let cases: [(Kind, &[&str]); 9] = [
            (Kind::Number, &["0", "-40", "+0100", "1,204,377.5", "1.5e-3", "2e+10"]),
            (Kind::Address, &["10.2.3.4", "::1", "2001:db8::", "fe80::1%eth0", "::ffff:10.0.0.1"]),
            (Kind::Numbers, &["2.11.0", "0/-1/0.5"]),
            (Kind::Time, &["09:00", "2026-04-11T06:14:52.1+02:00", "03/Apr/2026:04:11:00", "17/06/09", "1:02:03,456"]),
            (Kind::Hex, &["0x3e1", "7ffdac6f", "aa:bb:cc:00:11:22", "1e5432"]),
            (Kind::Letters, &["sshd", "Zoë", "dead"]),
            (Kind::Name, &["SRV02$", "o'neil", "postfix/qmgr", "db2", "1.", "1.2.3.example"]),
            (Kind::Word, &["/a?b=c", "cron[7]", "INFO:", "1,20"]),
            (Kind::Text, &["a b"]),
        ];
        for (kind, values) in cases {
            for value in values {
                assert_eq!(Kind::of([value.as_bytes()].into_iter(), |_| true), kind, "{value}");
            }
        }
    }
}
