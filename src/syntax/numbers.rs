//! Numbers that JSON can hold with nothing lost.

/// Past this, a reader that holds numbers as doubles rounds an integer.
const MAX_INTEGER: &str = "9007199254740992";
const MAX_SIGNIFICANT_DIGITS: usize = 17;
/// With more digits than this, what follows a plus is a phone number.
const MAX_DIGITS_AFTER_PLUS: usize = 4;

fn are_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is a number that loses nothing as a JSON number, and has one reading. `1,250` has two, unless its comma is
/// known to part `thousands`.
#[inline]
pub(crate) fn is_json_number(text: &str, thousands: bool) -> bool {
    if text.len() < MAX_INTEGER.len() && are_digits(text) {
        return text.len() == 1 || !text.starts_with('0');
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) =
        unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(before, after)| (before, Some(after)));
    let (whole, fraction) = mantissa.split_once('.').map_or((mantissa, None), |(before, after)| (before, Some(after)));
    let (first, groups) = (whole.split(',').next().unwrap_or_default(), whole.split(',').skip(1));
    let is_grouped_well = groups.clone().all(|group| group.len() == 3 && are_digits(group))
        && (first == whole || first.len() <= 3 && (thousands || groups.count() > 1 || fraction.is_some()));
    if !(are_digits(first)
        && is_grouped_well
        && (whole == "0" || !whole.starts_with('0'))
        && fraction.is_none_or(are_digits))
    {
        return false;
    }
    let digits = mantissa.replace([',', '.'], "");
    match (fraction, exponent) {
        (None, None) if text.starts_with('+') => digits.len() <= MAX_DIGITS_AFTER_PLUS,
        (None, None) => (digits.len(), &*digits) <= (MAX_INTEGER.len(), MAX_INTEGER),
        // With neither decimals nor a sign, `1e5` is more often hex.
        (None, Some(exponent)) if !exponent.starts_with(['+', '-']) => false,
        _ => {
            let significant = digits.trim_matches('0').len();
            let value = unsigned.replace(',', "").parse::<f64>();
            significant <= MAX_SIGNIFICANT_DIGITS && value.is_ok_and(|value| value.is_normal() || significant == 0)
        }
    }
}

/// Appends a number that [`is_json_number`] holds, as JSON spells it.
#[inline]
pub(crate) fn write_number(out: &mut Vec<u8>, text: &str) {
    text.strip_prefix('+')
        .unwrap_or(text)
        .as_bytes()
        .split(|&byte| byte == b',')
        .for_each(|digits| out.extend_from_slice(digits));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_one_only_if_nothing_is_lost() {
        for text in ["0", "-40", "+7", "0.250", "1,204,377", "1,204.5", "1.5e-3", "2e+10", "9007199254740992", "0.0e0"]
        {
            let mut out = Vec::new();
            write_number(&mut out, text);
            assert!(is_json_number(text, false), "{text}");
            assert_eq!(serde_json::from_slice::<f64>(&out).ok(), text.replace(',', "").parse().ok());
        }
        let lossy = [
            "02134",
            "-00.5",
            "0,125",
            "1,25",
            "1.5e999",
            "1.0e-999",
            "9007199254740993",
            "+4712345678",
            "1e5",
            "1.",
            ".5",
        ];
        for text in lossy.into_iter().chain(["", "-", "1.0e", "1.0einf", "0.123456789012345678901", "1234,567"]) {
            assert!(!is_json_number(text, true), "{text}");
        }
        assert!(is_json_number("1,250", true) && !is_json_number("1,250", false));
    }
}
