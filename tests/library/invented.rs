//! Log formats that are invented at random, printed from, learnt from a few lines, and parsed.

use fastrand::Rng;
use fsner::{EncoderChoice, Engine, Example, Learner, Mark, Options, Profile};

#[derive(Clone, Copy)]
enum Value {
    Number,
    Address,
    Time(usize),
    Hex,
    Name,
    Path,
    Sentence,
}

enum Piece {
    Literal(String),
    /// It is unmarked without a label, and `-` now and then if it is optional.
    Slot {
        value: Value,
        label: Option<String>,
        optional: bool,
    },
}

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(3..9)).map(|_| rng.char('g'..='z')).collect()
}

fn print(value: Value, rng: &mut Rng) -> String {
    let mut n = |below: u32| rng.u32(1..below);
    match value {
        Value::Number => [format!("{}", n(99_999)), format!("-{}", n(99)), format!("{}.{}", n(99), n(999))]
            [n(9).saturating_sub(6) as usize]
            .clone(),
        Value::Address if n(8) == 1 => format!("2001:db8::{:x}:{:x}", n(9999), n(9999)),
        Value::Address => format!("{}.{}.{}.{}", n(255), n(255), n(255), n(255)),
        Value::Time(layout) => {
            let (month, day, clock) = (n(13), n(29), format!("{:02}:{:02}:{:02}", n(24), n(60), n(60)));
            let name = ["Jan", "May", "Sep", "Dec"][month as usize % 4];
            match layout {
                0 => format!("{name} {day:2} {clock}"),
                1 => format!("2026-{month:02}-{day:02}T{clock}.{:03}Z", n(999)),
                _ => format!("{day:02}/{name}/2026:{clock} {}0{}00", ["+", "-"][day as usize % 2], n(9)),
            }
        }
        Value::Hex => format!("0x{:x}", n(1 << 30)),
        Value::Name => word(rng) + ["", "", "7", "-eu", ".example", "_x"][rng.usize(..6)],
        Value::Path => format!("/{}/{}", word(rng), word(rng)) + ["", ".css", "?id=4"][rng.usize(..3)],
        Value::Sentence => Vec::from_iter((0..rng.usize(1..6)).map(|_| word(rng))).join([" ", ", "][rng.usize(..2)]),
    }
}

/// Format strings, and whether the pieces after the header come in any order, three at a time.
struct Format {
    header: Vec<Piece>,
    messages: Vec<Vec<Piece>>,
    is_shuffled: bool,
}

fn invent(rng: &mut Rng) -> Format {
    let mut labels = 0..;
    let literal = |text: &str| Piece::Literal(text.to_owned());
    let mut field = |rng: &mut Rng, before: String, optional: bool| {
        let value =
            [Value::Number, Value::Address, Value::Hex, Value::Name, Value::Path, Value::Sentence][rng.usize(..6)];
        let [open, close] = if matches!(value, Value::Sentence) {
            ["\"", "\""]
        } else {
            [["", ""], ["", ""], ["[", "]"]][rng.usize(..3)]
        };
        let label = (rng.u8(..4) > 0).then(|| format!("label{}", labels.next().unwrap()));
        [
            Piece::Literal(before + open),
            Piece::Slot { value, label, optional: optional && rng.u8(..4) == 0 },
            literal(close),
        ]
    };
    let time = Piece::Slot { value: Value::Time(rng.usize(..3)), label: Some("time".to_owned()), optional: false };
    let (mut header, style) = (vec![time], rng.usize(..4));
    let messages = match style {
        // Columns.
        0 | 1 => {
            let delimiter = [" ", ",", "\t", "|"][rng.usize(..4)];
            vec![(0..rng.usize(3..9)).flat_map(|_| field(rng, delimiter.to_owned(), true)).collect()]
        }
        // Pairs.
        2 => {
            let pair = |_| {
                let key = format!(" {}=", word(rng));
                field(rng, key, false)
            };
            vec![(0..6).flat_map(pair).collect()]
        }
        // Sentences under a header.
        _ => {
            header.extend(field(rng, " ".to_owned(), false));
            header.push(literal(":"));
            let message = |_| {
                let count = rng.usize(1..4);
                let part = |_| {
                    let words = format!(" {} {} ", word(rng), word(rng));
                    field(rng, words, false)
                };
                (0..count).flat_map(part).collect()
            };
            (0..4).map(message).collect()
        }
    };
    Format { header, messages, is_shuffled: style == 2 }
}

fn line(format: &Format, number: usize, rng: &mut Rng) -> Example {
    let mut fields: Vec<&[Piece]> = format.messages[number % format.messages.len()].chunks(3).collect();
    if format.is_shuffled {
        rng.shuffle(&mut fields);
        fields.truncate(rng.usize(3..=6));
    }
    let (mut text, mut marks) = (String::new(), Vec::new());
    for piece in format.header.iter().chain(fields.into_iter().flatten()) {
        match piece {
            Piece::Literal(literal) => text += literal,
            Piece::Slot { optional: true, .. } if rng.u8(..4) == 0 => text += "-",
            Piece::Slot { value, label, .. } => {
                let start = text.len();
                text += &print(*value, rng);
                marks.extend(label.clone().map(|label| Mark { start, end: text.len(), label }));
            }
        }
    }
    Example::new(text, marks).unwrap()
}

#[test]
fn every_exact_answer_is_the_truth_and_nearly_all_are_exact() {
    const FORMATS: u64 = 60;
    const LINES: usize = 100;
    let mut exact = 0;
    for seed in 0..FORMATS {
        let mut rng = Rng::with_seed(seed);
        let format = invent(&mut rng);
        let lines: Vec<Example> = (0..12 + LINES).map(|number| line(&format, number, &mut rng)).collect();
        let (examples, tests) = lines.split_at(12);
        let (table, _) = Learner::new().profile(Profile::Logs).encoder(EncoderChoice::None).learn(examples).unwrap();
        let engine = Engine::new(table, &Options::new()).unwrap();
        for test in tests {
            let spans = engine.tag(test.text()).unwrap();
            let found = spans.iter().map(|span| Mark { start: span.start, end: span.end, label: span.label.into() });
            if spans.is_exact() {
                assert_eq!(found.collect::<Vec<_>>(), test.marks(), "seed {seed}: {}", test.text());
                exact += 1;
            }
        }
    }
    assert!(100 * exact >= 95 * FORMATS as usize * LINES, "{exact}");
}

#[test]
fn the_cache_changes_no_answer_when_only_digits_differ() {
    let mut hits = 0;
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (format, other) = (invent(&mut rng), invent(&mut rng));
        let examples: Vec<Example> = (0..6).map(|number| line(&format, number, &mut rng)).collect();
        let (table, _) = Learner::new().profile(Profile::Logs).encoder(EncoderChoice::None).learn(&examples).unwrap();
        let [cached, uncached] =
            [true, false].map(|cache| Engine::new(table.clone(), &Options::new().cache(cache)).unwrap());
        for number in 0..40 {
            let extra = ["", "", " ::ffff:10.200.3.4", " #012x %40y 0x1f ssh2 \\u0041 é12 12é"][number % 4];
            let text = line(if number % 3 == 0 { &other } else { &format }, number, &mut rng).text().to_owned() + extra;
            for _ in 0..8 {
                let vary = |c: char| if c.is_ascii_digit() && rng.u8(..4) == 0 { rng.digit(10) } else { c };
                let text: String = text.chars().map(vary).collect();
                let [a, b] = [&cached, &uncached].map(|engine| engine.tag(&text).unwrap());
                let answer = |spans: &fsner::Spans| (format!("{spans:?}"), spans.is_exact(), spans.is_unfamiliar());
                assert_eq!(answer(&a), answer(&b), "seed {seed}: {text}");
            }
        }
        hits += cached.stats().cache_hits;
    }
    assert!(hits > 2000, "{hits}");
}
