use super::*;

fn read(text: impl AsRef<[u8]>) -> Result<Reading> {
    parse_examples("in", text.as_ref(), None)
}

fn shown(reading: Result<Reading>) -> Vec<String> {
    reading.unwrap().examples.iter().map(|example| to_markup(example).unwrap()).collect()
}

#[track_caller]
fn assert_refused(reading: Result<Reading>, place: &str, cause: &str) {
    let error = reading.unwrap_err();
    let message = error.to_string();
    assert!(message.starts_with(place) && message.contains(cause), "{message}");
    assert_eq!(error.kind(), ErrorKind::Examples);
}

fn marked(example: &Example) -> Vec<(&str, &str)> {
    example.marks().iter().map(|mark| (&example.text()[mark.start..mark.end], &*mark.label)).collect()
}

#[test]
fn markup_tells_marks_from_other_brackets() {
    let cases: [(&str, &str, &[(&str, &str)]); 9] = [
        ("sshd[[24324](pid)]: ok", "sshd[24324]: ok", &[("24324", "pid")]),
        ("[a[0]](cell) ] [", "a[0] ] [", &[("a[0]", "cell")]),
        ("[İß 😀](x)[张三](人名)", "İß 😀张三", &[("İß 😀", "x"), ("张三", "人名")]),
        (r"\[a\](b)", "[a](b)", &[]),
        (r"C:\Users\\[ana](user)\x", r"C:\Users\ana\x", &[("ana", "user")]),
        (r"[C:\\](drive) \\host\", r"C:\ \\host\", &[(r"C:\", "drive")]),
        (r"[a\]](x)", "a]", &[("a]", "x")]),
        ("[x](a.b-c/d_1)(y)", "x(y)", &[("x", "a.b-c/d_1")]),
        ("", "", &[]),
    ];
    for (line, text, marks) in cases {
        let example = Example::from_markup(line).unwrap();
        assert_eq!((example.text(), &*marked(&example)), (text, marks), "{line}");
    }
}

#[test]
fn nested_and_empty_marks_are_refused() {
    assert_refused(read("fine\n\n[New [York](city)](state)"), "in:3: ", "nested");
    assert_refused(read("[[York](city)](state)"), "in:1: ", "nested");
    assert_refused(read("a [](user)"), "in:1: ", "empty");
}

#[test]
fn near_misses_stay_text_and_are_warned_of() {
    for (line, cause) in [
        ("for [root] (user)", "a space"),
        ("for root](user)", "[ is missing"),
        ("for [root](user", ") is missing"),
        ("for [root](user name)", "a label is"),
        ("for [root]()", "a label is"),
        ("for [root](1st)", "a label is"),
        ("for [root]{user}", "ASCII parentheses"),
        ("for [张三]（人名）", "ASCII parentheses"),
        ("for (root)[user]", "the text belongs"),
    ] {
        let Reading { examples, warnings } = read(line).unwrap();
        assert_eq!((examples[0].text(), examples[0].marks().len(), warnings.len()), (line, 0, 1));
        assert!(warnings[0].starts_with("in:1: ") && warnings[0].contains(cause), "{warnings:?}");
    }
    assert_eq!(read("[error] (13)Denied su(pam)[7] a[1][2] \\[x\\] (y)").unwrap().warnings, [""; 0]);
}

#[test]
fn any_line_survives_printing_and_reading() {
    let parts = ["[", "]", "(", ")", "\\", "\\\\", "](", "(x)", "](x)", "a", " ", "é", "😀", "{x}", "\r", "\0"];
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..20_000 {
        let (mut text, mut marks) = (String::new(), Vec::new());
        for _ in 0..rng.usize(..6) {
            let start = text.len();
            text.extend((0..rng.usize(1..5)).map(|_| parts[rng.usize(..parts.len())]));
            if rng.bool() {
                marks.push(Mark { start, end: text.len(), label: "x".into() });
            }
        }
        let example = Example::new(text, marks).unwrap();
        let line = to_markup(&example).unwrap();
        let mut near_misses = Vec::new();
        assert_eq!(markup::parse(&line, &mut near_misses).unwrap(), example, "{line}");
        assert_eq!(near_misses, [""; 0], "{line}");
    }
}

#[test]
fn printing_escapes_only_where_needed_and_refuses_what_markup_cannot_say() {
    let line = "[[Mon 9:00](time)] sshd[[7](pid)]: C:\\x";
    assert_eq!(shown(read(line)), [line]);
    let mark = |start, end, label: &str| Mark { start, end, label: label.into() };
    assert_eq!(to_markup(&Example::new("abc", vec![mark(0, 2, "x"), mark(1, 3, "y")]).unwrap()), None);
    assert_eq!(to_markup(&Example::new("abc", vec![mark(0, 2, "first name")]).unwrap()), None);
}

#[test]
fn every_way_of_saving_gives_the_same_examples() {
    let json = concat!(
        r#"{"text":"Zoë 😀 left","spans":[{"start":0,"end":3,"label":"who"}]}"#,
        "\n",
        r#"{"text":"so long","spans":[]}"#
    );
    for text in ["[Zoë](who) 😀 left\nso long", json, "Zoë\tB-who\n😀\tO\nleft\tO\n\nso\tO\nlong\tO"] {
        let wide = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
        let windows = format!("\u{FEFF}{}\r\n", text.replace('\n', "\r\n"));
        for bytes in [
            text.into(),
            format!("\n \n{text}\n\n").into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', "\r\r\n\u{FEFF}").into(),
            wide(&windows, u16::to_le_bytes),
            wide(&windows, u16::to_be_bytes),
            wide(text, u16::to_le_bytes),
            windows.into_bytes(),
        ] {
            assert_eq!(shown(read(&bytes)), ["[Zoë](who) 😀 left", "so long"], "{bytes:?}");
        }
    }
}

#[test]
fn other_encodings_are_refused_with_the_line() {
    assert_refused(read(b"fine\n[Zo\xEB](who)"), "in:2: ", "0xEB is not UTF-8");
    assert_refused(read(b"\xFF\xFEa\0\n\0\x3D\xD8b\0"), "in:2: ", "UTF-16");
    assert_refused(read(b"\x1F\x8B\x08"), "in: ", "compressed");
}

#[test]
fn records_count_code_points_and_may_be_laid_out_freely() {
    let record = r#"{"text": "😀 İz", "spans": [{"start": 2, "end": 4, "label": "x", "text": "İz", "score": 0.5}]}"#;
    for text in [format!("{record}\n{record}"), format!("[{record},\n{record}]"), record.repeat(2).replace(", ", ",\n")]
    {
        assert_eq!(shown(read(&text)), ["😀 [İz](x)"; 2]);
    }
    let reading = read(format!("[\n{record},\n\n{record}]")).unwrap();
    assert_eq!(reading.examples[1].origin(), Some("in:4"));
}

#[test]
fn bad_records_are_refused_with_line_and_cause() {
    let good = r#"{"text":"ab","spans":[]}"#;
    for (bad, cause) in [
        (r#"{"text":"ab","spans":[{"start":0,"end":3,"label":"x"}]}"#, "has 2 characters"),
        (r#"{"text":"ab","spans":[{"start":1,"end":1,"label":"x"}]}"#, "empty"),
        (r#"{"text":"ab","spans":[{"start":-1,"end":1,"label":"x"}]}"#, "-1"),
        (r#"{"text":"ab","spans":[{"start":0,"end":1,"label":"x","text":"b"}]}"#, r#"says "b""#),
        (r#"{"text":"ab","spans":[{"start":0,"end":1}]}"#, "label"),
        (r#"{"text":"ab","spans":[{"start":0,"end":1,"label":""}]}"#, "label is empty"),
        (r#"{"text":"ab","span":[]}"#, r#"no "spans""#),
        (r#"{"spans":[]}"#, r#"no "text""#),
        (r#"{"text":"ab","spans":["#, "broken"),
        ("plain [words](x)", "broken"),
    ] {
        assert_refused(read(format!("{good}\n{bad}\n{good}")), "in:2: ", cause);
        assert_refused(read(format!("{bad}\n{good}")), "in:1: ", cause);
    }
    assert_refused(read(r#"{"text":"ab","spans":[],}"#), "in:1: ", "broken");
    assert_refused(read(r#"{"text":"ab","label":[[0,1,"x"]]}"#), "in:1: ", "this is JSON");
}

#[test]
fn failed_and_rejected_records_teach_nothing() {
    let text = r#"{"text":"","spans":[],"error":"too long"}
        {"text":"a","spans":[],"answer":"reject"}
        {"text":"b","answer":"accept"}"#;
    assert_eq!(read(text).unwrap().warnings.len(), 2);
    assert_eq!(shown(read(text)), ["b"]);
}

#[test]
fn marked_logs_that_look_like_json_are_markup() {
    for line in [r#"{"text": "hi", "user": "[root](user)"}"#, "[[12](pid)] up", "[12] up", "{main} [a](b)", "[1](n)"] {
        assert_eq!(shown(read(line)), [line]);
    }
}

#[test]
fn every_tagging_scheme_gives_its_marks() {
    let tokens = ["Ana", "Ruiz", "Bo", "met", "Oslo"];
    let apart = "[Ana Ruiz](P) [Bo](P) met [Oslo](L)";
    for (tags, expected) in [
        ("B-P I-P B-P O B-L", apart),
        ("I-P I-P B-P O I-L", apart),
        ("B-P E-P S-P O S-L", apart),
        ("B-P L-P U-P O U-L", apart),
        ("I-P I-P I-P O I-L", "[Ana Ruiz Bo](P) met [Oslo](L)"),
        ("P P L O L", "[Ana Ruiz](P) [Bo](L) met [Oslo](L)"),
    ] {
        for row in ["TOKEN TAG", "TOKEN\tTAG\t", "TOKEN  NNP B-NP TAG", "1\tTOKEN\tTAG"] {
            let rows =
                tokens.iter().zip(tags.split(' ')).map(|(token, tag)| row.replace("TOKEN", token).replace("TAG", tag));
            let text = format!("-DOCSTART- -X- O\n\n# Comment\n# id = 1\n{}\n", rows.collect::<Vec<_>>().join("\n"));
            assert_eq!(read(&text).unwrap().warnings, [""; 0]);
            assert_eq!(shown(read(&text)), [expected], "{text}");
        }
    }
}

#[test]
fn columns_keep_odd_tokens() {
    assert_eq!(shown(read("#\tO\n#1\tB-x\nNew York\tB-y\nO\tO")), ["# [#1](x) [New York](y) O"]);
    assert_eq!(shown(read("O\tsee\nB-x\tOslo")), ["see [Oslo](x)"]);
    assert_eq!(shown(read("在 O\nI B-x\nB I-x\nM I-x\n。 O")), ["在[IBM](x)。"]);
    assert_eq!(shown(read("住在 O\nNew B-x\nYork I-x")), ["住在[New York](x)"]);
}

#[test]
fn bad_columns_name_their_line() {
    assert_refused(read("a\tO\nb\nc\tO\nd\tO"), "in:2: ", "1 of the 2 columns");
    assert_refused(read("a O\nb B-x\nc X-y\nd O"), "in:3: ", "not a tag");
    assert!(read("a B-x\nb O\nc I-x").unwrap().warnings[0].starts_with("in:3: "));
    assert!(parse_examples("in.bio", b"a O\nb I-x", None).unwrap().warnings[0].starts_with("in.bio:2: "));
}

#[test]
fn a_field_holds_markup_or_has_spans_beside_it() {
    let text = r#"{"n": 1, "log": {"msg": "a\n[\u00e9](x) \\[b\\](c)"}}
        {"log.msg": "[literal](x)", "log": {"msg": "nested"}}
        {"log": {"msg": "é b"}, "fsner": {"spans": [{"start": 2, "end": 3, "label": "x"}]}}
        {"log": {"msg": "[mended](x)"}, "fsner": {"spans": []}}
        {"fsner": {"spans": [], "error": "the object lacks the field"}}"#;
    let read = |text: &str| parse_examples("in", text.as_bytes(), Some("log.msg"));
    assert_eq!(shown(read(text)), ["a\n[é](x) \\[b\\](c)", "[literal](x)", "é [b](x)", "[mended](x)"]);
    assert_refused(read("\n{\"log\": 1}"), "in:2: ", "lacks the field");
    assert_refused(read("plain"), "in:1: ", "not JSON");
}

#[test]
fn fields_are_located_by_key_or_path() {
    let text = |line: &str, field| {
        let mut text = Vec::new();
        unescape(&line[locate(line, field, ADDED_KEY)?.field?], &mut text);
        Ok(String::from_utf8(text).unwrap())
    };
    assert_eq!(text(r#" {"a": {"b.c": "x"}, "z": [{"a": 1}]} "#, "a.b.c"), Ok("x".into()));
    assert_eq!(text(r#"{"\u006d": "\ud83d\ude00 \ud83d!\"", "\ud800": 0}"#, "m"), Ok("😀 \u{FFFD}!\"".into()));
    assert_eq!(text(r#"{"m": "a", "m": "b"}"#, "m"), Err(FieldError::Repeated));
    assert_eq!(text(r#"{"a": {"m": "a"}, "a": {"m": "b"}}"#, "a.m"), Err(FieldError::Repeated));
    assert_eq!(text(r#"{"m": null}"#, "m"), Err(FieldError::NotString));
    assert_eq!(text(r#"{"mm": "a", "x": {"m": "b"}}"#, "m"), Err(FieldError::Missing));
    assert_eq!(text(r#"["m"]"#, "m"), Err(FieldError::NotObject));
    assert_eq!(text(r#"{"m": "a"} x"#, "m"), Err(FieldError::NotJson(12)));
    assert_eq!(text(&format!(r#"{{"d": {}{}, "m": ""}}"#, "[".repeat(9999), "]".repeat(9999)), "m"), Ok(String::new()));
}
