//! The faults that users of similar tools report, each kind by itself.

use fsner::internal::train::{Subwords, TokenizerFile};
use fsner::{EncoderChoice, Engine, Precision, Profile};

use crate::{NAMES, SSH, engine, exactly, found, learner, marked, options};

const NEWS: &str = include_str!("../../examples/news.txt");
const LOG: &str = include_str!("../../examples/auth.log");

#[test]
fn offsets_hold_after_emoji_accents_and_letters_that_change_length() {
    let engine = engine(&NAMES);
    for before in ["", "👩‍👩‍👧 🎉 ", "café e\u{301} ", "İİİ ßß ǅ ﬃ ", "\u{200B}\u{FEFF} ", "\0\t"]
    {
        let spans = found(&engine, format!("{before}and then Maria Lopez flew to Berlin."));
        assert!(spans.ends_with(&["person:Maria Lopez".into(), "place:Berlin".into()]), "{before:?}: {spans:?}");
    }
    assert!(found(&engine, b"\xFF\xC3 and then Maria Lopez flew home.").contains(&"person:Maria Lopez".into()));
}

#[test]
fn on_any_bytes_spans_are_sorted_apart_and_inside_the_text_and_split_no_word() {
    let pieces: [&[u8]; 16] = [
        b"Maria",
        b" Lopez",
        b" ",
        b" in ",
        b"Berlin",
        b"10.2.3.4",
        b"\xFF",
        b"\xE4\xB8",
        "北京".as_bytes(),
        "İ".as_bytes(),
        "\u{301}".as_bytes(),
        "🇩🇪".as_bytes(),
        b"[SEP]",
        b"\0",
        b" port 22 ",
        b"-",
    ];
    let (mut random, mut seen) = (fastrand::Rng::with_seed(1), 0);
    for (engine, whole_words) in [(engine(&NAMES), true), (engine(&SSH), false)] {
        for _ in 0..120 {
            let text: Vec<u8> =
                (0..random.usize(0..12)).flat_map(|_| random.choice(pieces).unwrap()).copied().collect();
            let mut at = 0;
            for span in engine.tag(&text).unwrap().iter() {
                assert!(at <= span.start && span.start < span.end && span.end <= text.len(), "{text:?}");
                assert!((0.0..=1.0).contains(&span.score));
                for cut in [span.start, span.end] {
                    let parts = [&text[..cut], &text[cut..]].map(String::from_utf8_lossy);
                    assert_eq!(parts.concat(), String::from_utf8_lossy(&text), "a character is cut in two");
                    let in_word =
                        cut > 0 && text.get(cut - 1..=cut).is_some_and(|two| two.iter().all(u8::is_ascii_alphanumeric));
                    assert!(!(whole_words && in_word), "{text:?}");
                }
                (at, seen) = (span.end, seen + 1);
            }
        }
    }
    assert!(seen > 50);
}

#[test]
fn neighbouring_entities_of_one_label_stay_two() {
    let examples = marked(
        "flights [Oslo](city) [Paris](city) today\nthe route [New York](city) [Rome](city) is full\n\
         book [Madrid](city) [San Diego](city) for me\nis [Lisbon](city) [Vienna](city) cheap\nfly to [Los Angeles](city)",
    );
    let engine = engine(&learner().learn(&examples).unwrap().0);
    assert_eq!(found(&engine, "flights Berlin Dublin today"), ["city:Berlin", "city:Dublin"]);
}

#[test]
fn a_long_text_is_tagged_to_its_end_and_once_wherever_its_windows_fall() {
    let (engine, mut text) = (engine(&NAMES), String::new());
    for sentence in 0..60 {
        text += &format!("It was {}late when Maria Lopez spoke. ", "very ".repeat(sentence % 7));
    }
    assert_eq!(found(&engine, &text), ["person:Maria Lopez"; 60]);
    let line =
        "Mar 17 09:00:21 web1 sshd[12344]: Failed password for root from 10.40.7.50 port 30347 ssh2 ".repeat(400);
    assert_eq!(found(&crate::engine(&SSH), line).iter().filter(|span| *span == "ip:10.40.7.50").count(), 400);
}

#[test]
fn chinese_is_split_into_characters_beside_latin_too() {
    let examples =
        marked("我住在[北京](city)的家\n他去[上海](city)了\n她在[广州](city)工作\n用iPhone在[北京](city)拍照");
    let table = learner().encoder(EncoderChoice::None).learn(&examples).unwrap().0;
    assert_eq!(
        (table.profile(), found(&engine(&table), "Anna住在上海的家")),
        (Profile::Prose, vec!["city:上海".into()])
    );
}

#[test]
fn control_tokens_in_text_are_text() {
    let subwords = Subwords::new(&TokenizerFile::read("models/en-1".as_ref()).unwrap()).unwrap();
    let ids = subwords.pieces("a [SEP] b [CLS] [PAD]").unwrap().ids;
    let frame = [ids[0], ids[ids.len() - 1], 0];
    assert!(ids[1..ids.len() - 1].iter().all(|id| !frame.contains(id)), "{ids:?}");
}

#[test]
fn spans_are_the_same_alone_batched_shuffled_streamed_and_cached() {
    for (table, lines, precision) in
        [(&NAMES, NEWS, Precision::Int8), (&NAMES, NEWS, Precision::Fp32), (&SSH, LOG, Precision::Auto)]
    {
        let long = NEWS.replace('\n', " ").repeat(2);
        let mut texts: Vec<&str> = lines.lines().chain(["", " ", &long]).chain(lines.lines().take(4)).collect();
        let open = |threads, cache| {
            Engine::new((*table).clone(), &options().precision(precision).threads(threads).cache(cache)).unwrap()
        };
        let plain = open(1, false);
        for (threads, cache) in [(1, true), (2, false)] {
            fastrand::Rng::with_seed(threads as u64).shuffle(&mut texts);
            let alone: Vec<String> = texts.iter().map(|text| exactly(plain.tag(text))).collect();
            assert!(alone.iter().filter(|spans| spans.contains("label")).count() > 5);
            let engine = open(threads, cache);
            assert_eq!(engine.tag_batch(&texts).into_iter().map(exactly).collect::<Vec<_>>(), alone);
            let (mut sender, receiver) = engine.stream().unwrap();
            texts.iter().for_each(|text| sender.send(text).unwrap());
            drop(sender);
            assert_eq!(receiver.map(exactly).collect::<Vec<_>>(), alone);
            assert_eq!(engine.stats().cache_hits > 0, cache);
        }
    }
}

#[test]
fn a_minimum_score_leaves_out_just_the_spans_below_it() {
    let text = NEWS.replace('\n', " ");
    let all = engine(&NAMES).tag(&text).unwrap();
    let mut scores: Vec<f32> = all.iter().map(|span| span.score).collect();
    scores.sort_by(f32::total_cmp);
    let min = scores[scores.len() / 2];
    let kept = Engine::new(NAMES.clone(), &options().min_score(min)).unwrap().tag(&text).unwrap();
    assert!(kept.len() < all.len() && kept.iter().eq(all.iter().filter(|span| span.score >= min)));
}
