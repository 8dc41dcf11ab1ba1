//! Detection of the profile: prose or logs.

use super::{Gap, Kind, Tokens};
use crate::util::pattern::pattern;
use crate::{Example, Profile};

impl Profile {
    /// The profile that suits `texts`. They are logs when a sixth of their space-separated fields look made by a
    /// program, or when most of them begin with a time. HTML's tags count for nothing.
    pub fn detect<T: AsRef<[u8]>>(texts: impl IntoIterator<Item = T>) -> Self {
        detect(texts, 6)
    }
}

/// The profile that suits `examples`. Where nearly all that is marked holds a digit, as in messages cut from their
/// time and level, a few such fields are enough.
pub(crate) fn profile_of(examples: &[&Example]) -> Profile {
    let marked =
        examples.iter().flat_map(|example| example.marks().iter().map(|mark| &example.text()[mark.start..mark.end]));
    let numeric = marked.clone().filter(|text| text.contains(|c: char| c.is_ascii_digit())).count();
    detect(examples.iter().map(|example| example.text()), if numeric * 3 > marked.count() * 2 { 25 } else { 6 })
}

/// `one_in` is the share of mechanical fields that makes logs.
fn detect<T: AsRef<[u8]>>(texts: impl IntoIterator<Item = T>, one_in: usize) -> Profile {
    let (mut fields, mut mechanical, mut lines, mut timed) = (0, 0, 0, 0);
    let mut tokens = Tokens::default();
    for text in texts {
        let text = text.as_ref();
        tokens.truncate(0);
        let html = pattern!(
            r"(?i) </? (?: [abipqsu] | abbr | article | blockquote | body | br | cite | code | d[dlt] | div | em | font | h[1-6r] | head
                     | html | img | li | link | mark | meta | [ou]l | section | small | span | strong | su[bp] | table | tbody
                     | t[dhr] | title ) (?: \s [^<>]* )? /?> | & \#? \w+ ;"
        );
        tokens.split(Profile::Logs, &html.replace_all(&text[..text.len().min(4096)], &b" "[..]));
        let normalised: Vec<_> = tokens.all().iter().collect();
        let shapes: Vec<Vec<u8>> = normalised
            .chunk_by(|_, next| next.gap == Gap::None)
            .map(|field| {
                let shape = field.iter().map(|token| match token.kind {
                    Kind::Number | Kind::Hex => b'0',
                    Kind::Ideograph => b'c',
                    Kind::Symbol if token.text.is_ascii() => token.text[0],
                    Kind::Symbol => b'\'',
                    Kind::Word if is_camel_case(token.text) => b'C',
                    _ => b'a',
                });
                shape.collect()
            })
            .collect();
        lines += 1;
        timed += usize::from(shapes.iter().take(5).any(|shape| holds(shape, b"0:0:0")));
        // Text without spaces has few fields, so each of its characters counts as one.
        fields += shapes.iter().map(|shape| shape.iter().filter(|&&c| c == b'c').count().max(1)).sum::<usize>();
        mechanical += shapes.iter().filter(|shape| is_mechanical(shape)).count();
    }
    if mechanical * one_in > fields || timed * 2 > lines { Profile::Logs } else { Profile::Prose }
}

fn holds(shape: &[u8], part: &[u8]) -> bool {
    shape.windows(part.len()).any(|window| window == part)
}

/// `sendFailed`, but not `McCain` or `iPhone`.
fn is_camel_case(word: &[u8]) -> bool {
    word.windows(4).any(|w| w[..3].iter().all(u8::is_ascii_lowercase) && w[3].is_ascii_uppercase())
}

/// Identifiers, assignments, paths, addresses and the `name:` of a message; not dates, prices, scores or handles.
fn is_mechanical(shape: &[u8]) -> bool {
    let is_social = matches!(shape, [b'@' | b'#', ..]) || shape.starts_with(b"a://");
    let parts: [&[u8]; 13] =
        [b"0.0.0", b"0:0:0", b"a:0", b"0:a", b"a:a", b"a(", b"a[", b"[0", b"/a/", b"a.a.a", b"a0", b"\":", b"a:"];
    !is_social
        && shape.len() > usize::from(shape != b"C")
        && (shape.iter().any(|c| b"=_\\{|C".contains(c)) || parts.iter().any(|part| holds(shape, part)))
}
