//! Any bytes as a text, in both profiles: how it is split and normalised, and what is found in it.

#![no_main]

use std::sync::LazyLock;

use fsner::internal::fuzz::for_each_token;
use fsner::{EncoderChoice, Engine, Example, Learner, Options, Profile};
use fsner_fuzz::check_tagging;

const EXAMPLES: [&str; 3] = [
    "[Jan 5 10:20:30](time) sshd[[42](pid)]: no entry for [root](user) from [10.2.3.4](ip)",
    "[Zoë Li](user) met [张三](user) at [a4:5e:db:07](ip) 😀",
    "nothing here",
];

/// For each profile, an engine with no rules and one with some.
static ENGINES: LazyLock<[(Profile, [Engine; 2]); 2]> = LazyLock::new(|| {
    let examples = EXAMPLES.map(|line| Example::from_markup(line).unwrap());
    [Profile::Prose, Profile::Logs].map(|profile| {
        let plain = Learner::new().profile(profile).encoder(EncoderChoice::None);
        let ruled = plain.clone().always("pid", r"=(?-u:(..?))").always("ip", r"\d\.\d").never(r"r\w+");
        let engine = |learner: Learner| Engine::new(learner.learn(&examples).unwrap().0, &Options::new()).unwrap();
        (profile, [plain, ruled].map(engine))
    })
});

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    Profile::detect([text]);
    let shown = String::from_utf8_lossy(text);
    for (profile, [plain, ruled]) in &*ENGINES {
        let mut tokens = Vec::new();
        for_each_token(*profile, text, |range, normalised| tokens.push((range, normalised.to_vec())));
        let (mut end, mut pieces) = (0, String::new());
        for (range, normalised) in &tokens {
            assert!(end <= range.start && range.start < range.end);
            let gap = str::from_utf8(&text[end..range.start]).unwrap();
            assert!(!gap.contains(|c: char| c.is_alphanumeric() || c.is_ascii_graphic()), "{gap:?} is in no token");
            assert!(
                str::from_utf8(normalised)
                    .is_ok_and(|normalised| !normalised.is_empty() && !normalised.contains(|c| c < ' '))
            );
            assert!(normalised.len() <= 3 * range.len());
            pieces.extend([gap, &String::from_utf8_lossy(&text[range.clone()])]);
            end = range.end;
        }
        assert!(!String::from_utf8_lossy(&text[end..]).contains(char::is_alphanumeric));
        assert_eq!(pieces + &String::from_utf8_lossy(&text[end..]), shown, "a token cuts a character in two");

        // A pattern may end a value inside a token, as between the letters and digits of what looks like hex.
        for span in check_tagging(plain, text).into_iter().filter(|_| *profile == Profile::Prose) {
            assert!(tokens.binary_search_by_key(&span.start, |(range, _)| range.start).is_ok());
            assert!(tokens.binary_search_by_key(&span.end, |(range, _)| range.end).is_ok());
        }
        for span in check_tagging(ruled, text) {
            assert!(str::from_utf8(text).map_or(true, |text| text.get(span).is_some()));
        }
    }
});
