//! E-mail addresses, URLs, and IP and MAC addresses.

use std::net::Ipv6Addr;
use std::ops::Range;

use linkify::{LinkFinder, LinkKind};

use super::Hit;
use super::search::{is_cued, is_joined, pattern, stands_alone, whole_matches};

/// The longest IPv6 address, with room for a word before it and a port after.
const MAX_IPV6_BYTES: usize = 64;

pub(super) fn emails(text: &str, hits: &mut Vec<Hit>) {
    for link in LinkFinder::new().kinds(&[LinkKind::Email]).email_domain_must_have_dot(false).links(text) {
        let Some((local, domain)) = link.as_str().rsplit_once('@') else { continue };
        // The standard allows these in an address, but in practice they end the URL or the key before it.
        let local = local.rsplit(['/', '?', '=', '&', '|', '{', '#', '`']).next().unwrap_or(local);
        let local = local.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '_');
        let has_suffix = domain.rsplit_once('.').is_some_and(|(_, suffix)| suffix.starts_with(char::is_alphabetic));
        if !local.is_empty() {
            hits.push(Hit::new(link.end() - domain.len() - 1 - local.len()..link.end(), has_suffix));
        }
    }
    if !text.is_ascii() {
        let is_word = |c: char| c.is_alphanumeric() || "._+-".contains(c);
        for word in text.split(|c: char| !is_word(c) && c != '@').map(|word| word.trim_matches(['.', '-'])) {
            let suffix = word
                .split_once('@')
                .filter(|(local, _)| !local.is_empty())
                .and_then(|(_, domain)| domain.rsplit_once('.'));
            if suffix.is_some_and(|(_, suffix)| suffix.starts_with(|c: char| !c.is_ascii())) {
                hits.push(Hit::new(crate::text::range_in(text, word), true));
            }
        }
    }
    if text.contains("%40") {
        let encoded = pattern!(r"[\w.+-]{1,64} %40 [\w-]+ (\.[\w-]+)+");
        hits.extend(whole_matches(encoded, text).map(|bytes| Hit::new(bytes, true)));
    }
}

pub(super) fn urls(text: &str, hits: &mut Vec<Hit>) {
    // With no scheme, `report.pdf` and `end.Then` would pass as hosts.
    let usual =
        pattern!(r"^(?i:www\.) | ^[\w.-]+ \. (?: com|org|net|edu|gov|info|io|co\.[a-z]{2} )\b | ^[\w.-]+\.[a-z]{2,6}/");
    for link in LinkFinder::new().kinds(&[LinkKind::Url]).url_must_have_scheme(false).links(text) {
        let is_in_email = text[..link.start()].ends_with('@') || text[link.end()..].starts_with('@');
        if link.as_str().contains("://") || !is_in_email && usual.is_match(link.as_str().as_bytes()) {
            hits.push(Hit::new(link.start()..link.end(), true));
        }
    }
}

/// `version 4.2.1.7`, `v4.2.1.7` or `Chrome/120.0.0.0`.
fn is_version(text: &str, number: Range<usize>) -> bool {
    let is_product = is_cued(pattern!(r"\b [A-Z] [a-z] [[:alpha:]]* / $"), text, number.start);
    is_product && text[number.clone()].split('.').nth(1) == Some("0") && !text[number.clone()].starts_with("10.")
        || is_cued(
            pattern!(r#"(?i) (?: (?: version | \b ver\.? | \b release | \b firmware ) [\x20:="']{1,4} | \b v ) $"#),
            text,
            number.start,
        )
}

pub(super) fn ip_addresses(text: &str, hits: &mut Vec<Hit>) {
    for found in pattern!(r"\d+ (\.\d+){3}").find_iter(text.as_bytes()) {
        // The standard library refuses leading zeros, which devices do print.
        let is_address = text[found.range()].split('.').all(|part| part.len() <= 3 && part.parse::<u8>().is_ok());
        if is_address && !is_version(text, found.range()) {
            let is_sure = stands_alone(text, &found.range()) && !is_joined(text, &found.range(), b".");
            hits.push(Hit::new(found.range(), is_sure));
        }
    }
    let runs = pattern!(r"[[:xdigit:]]* : [[:xdigit:]]* : [[:xdigit:]:.]*").find_iter(text.as_bytes());
    for run in runs.filter(|run| run.len() <= MAX_IPV6_BYTES) {
        let whole = text[run.range()].trim_end_matches('.');
        // The run may begin with the end of a key, as in `source:`, and end with a port or a colon.
        let starts = [Some(0), whole.find(':').map(|colon| colon + 1)];
        let ends = [Some(whole.len()), whole.rfind(':')];
        let parts =
            starts.into_iter().flatten().flat_map(|start| ends.into_iter().flatten().map(move |end| start..end));
        let mut parts =
            parts.filter(|part| part.start < part.end).map(|part| run.start() + part.start..run.start() + part.end);
        let address = parts.find(|bytes| {
            let (value, before) = (&text[bytes.clone()], &text[..bytes.start]);
            value.contains(|c: char| c.is_ascii_digit())
                && !before.ends_with(|c: char| c.is_ascii_alphanumeric())
                && stands_alone(text, bytes)
                && value.parse::<Ipv6Addr>().is_ok()
        });
        hits.extend(address.map(|bytes| Hit::new(bytes, true)));
    }
}

pub(super) fn mac_addresses(text: &str, hits: &mut Vec<Hit>) {
    let pairs = pattern!(
        r"\b (?: [[:xdigit:]]{2} (?: [:-] [[:xdigit:]]{2} ){5,} | [[:xdigit:]]{4} (?: \. [[:xdigit:]]{4} ){2} ) \b"
    );
    hits.extend(whole_matches(pairs, text).map(|bytes| Hit::new(bytes.clone(), bytes.len() <= 17)));
}
