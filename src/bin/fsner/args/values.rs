//! Parsers for flags' values, where clap has none.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use fsner::Profile;

/// Parses one of the library's named choices, and lists them in the help.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = fsner::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

pub fn share(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

/// Bytes, with a suffix as GNU tools take it: `M` and `MiB` are 1024², and `MB` is 1000².
pub fn size(text: &str) -> Result<u64, &'static str> {
    let parse = || {
        let (number, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
        let suffix = suffix.to_ascii_uppercase();
        let unit = match suffix.as_bytes() {
            [] | b"B" => 1.0,
            [prefix, base @ ..] => {
                let power = 1 + b"KMGT".iter().position(|known| known == prefix)? as i32;
                f64::powi(if base == b"B" { 1000.0 } else { matches!(base, b"" | b"IB").then_some(1024.0)? }, power)
            }
        };
        Some(number.trim().parse::<f64>().ok()? * unit).filter(|bytes| (1.0..u64::MAX as f64).contains(bytes))
    };
    parse().map(|bytes| bytes as u64).ok_or("expected a size such as 512MiB or 2GiB")
}

/// `None` is `auto`.
#[derive(Clone, Copy)]
pub struct ProfileChoice(pub Option<Profile>);

pub fn profile() -> impl TypedValueParser<Value = ProfileChoice> {
    PossibleValuesParser::new([&["auto"], Profile::NAMES].concat())
        .try_map(|name| Profile::or_auto(&name).map(ProfileChoice))
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_take_binary_and_decimal_suffixes() {
        let sizes = ["7", "7B", "2k", "512MiB", "1.5 G", "2GB"].map(|text| super::size(text).unwrap());
        assert_eq!(sizes, [7, 7, 2048, 512 << 20, 3 << 29, 2_000_000_000]);
        assert!(["", "0", "-1M", "2X", "2GiBs", "inf", "1e9", "99999999999T"].iter().all(|t| super::size(t).is_err()));
    }
}
