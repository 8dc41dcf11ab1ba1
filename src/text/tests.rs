//! Tests of tokenisation and normalisation.

use super::*;

fn texts(profile: Profile, text: &str) -> Vec<&str> {
    let tokens = Tokens::of(profile, text.as_bytes());
    (0..tokens.len()).map(|token| &text[tokens.bytes_of(token..token + 1)]).collect()
}

fn key(text: &str) -> Vec<u8> {
    Tokens::of(Profile::Logs, text.as_bytes()).all().key().to_vec()
}

#[test]
fn prose_splits_into_words_marks_and_ideographs() {
    for (text, expected) in [
        ("Ana's B2B, ok", "Ana|'|s|B2B|,|ok"),
        ("İzmir Straße cafe\u{301}!", "İzmir|Straße|cafe\u{301}|!"),
        ("我用iPhone在北京", "我|用|iPhone|在|北|京"),
        ("a👩🏽\u{200D}🚀🇳🇴🇸🇪b", "a|👩🏽\u{200D}🚀|🇳🇴|🇸🇪|b"),
        ("\u{FEFF}a\0b\u{A0}c\r", "a|b|c"),
        ("नमस्ते दुनिया", "नमस्ते|दुनिया"),
    ] {
        assert_eq!(texts(Profile::Prose, text).join("|"), expected);
    }
}

#[test]
fn log_tokens_are_fine_enough_to_mark_any_value() {
    for (text, expected) in [
        ("user=root blk_-123", "user|=|root|blk|_|-|123"),
        ("10.0.0.1:22 344ms 512B 7d", "10|.|0|.|0|.|1|:|22|344|ms|512|B|7|d"),
        ("ana%40example.org", "ana|%|40|example|.|org"),
        (r"to\nana \x1bbob", r"to|\|n|ana|\|x1b|bob"),
        ("a#01210.1", "a|#|012|10|.|1"),
        ("0x1F 9f86d081 a4:5e:db:07", "0x1F|9f86d081|a4|:|5e|:|db|:|07"),
    ] {
        assert_eq!(texts(Profile::Logs, text).join("|"), expected);
    }
}

#[test]
fn what_varies_between_log_lines_is_normalised_away() {
    assert_eq!(key("Sun Dec 10 06:55:46 id 9f86d081 pid 7"), key("Monday JAN  1 0:0:1 id 0xff pid 123456"));
    assert_ne!(key("user root"), key("user Root"));
    assert_ne!(key("a =b"), key("a= b"));
    assert_ne!(key("Market"), key("March"));
}

#[test]
fn tokens_are_ordered_and_end_on_characters_for_any_bytes() {
    let parts: [&[u8]; 14] = [
        b"a",
        b"7",
        b" ",
        b"\xff",
        b"\xe2\x82",
        b"\xcc\x81",
        b"\xe2\x80\x8d",
        b"\xe4\xb8\xad",
        b"\xf0\x9f\x87\xb3",
        b"%",
        b"\\",
        b"#0",
        b"\0",
        b"n",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..4000 {
        let text: Vec<u8> = (0..random.usize(..12)).flat_map(|_| parts[random.usize(..parts.len())]).copied().collect();
        let tokens = Tokens::of([Profile::Prose, Profile::Logs][round % 2], &text);
        let mut end = 0;
        for (index, token) in tokens.all().iter().enumerate() {
            let range = tokens.bytes_of(index..index + 1);
            assert!(end <= range.start && range.start < range.end, "{text:?}");
            assert!(text[end..range.start].iter().all(|byte| b" \0".contains(byte)), "{text:?}");
            let halves = [&text[..range.end], &text[range.end..]].map(String::from_utf8_lossy).concat();
            assert_eq!(halves, String::from_utf8_lossy(&text));
            assert!(str::from_utf8(token.text).is_ok() && token.text.iter().all(|&byte| byte >= 0x20), "{text:?}");
            end = range.end;
        }
        assert!(text[end..].iter().all(|byte| b" \0".contains(byte)), "{text:?}");
    }
}

#[test]
fn logs_are_told_from_prose() {
    let logs = [
        "Mar  3 10:01:02 gate the door was opened by the night guard and closed again",
        "GET /shop/cart/12 status=200 took 12ms",
        "cacheManager evicted 12 entries",
    ];
    for line in logs {
        assert_eq!(Profile::detect([line]), Profile::Logs, "{line}");
    }
    let prose = [
        "Ana paid $4.50 on 3/4/2020, at 10:30, in St. John's.",
        "@ana_b loving #NewYork so much http://example.org/a1 see you there",
        "我在北京用iPhone15拍了很多照片",
    ];
    for line in prose {
        assert_eq!(Profile::detect([line]), Profile::Prose, "{line}");
    }
}
