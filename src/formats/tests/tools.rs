//! The exports of annotation tools.

use serde_json::{Value, json};

use super::*;

const EXPECTED: [&str; 2] = ["😀 [Zoë Li](who) left", "so long"];

pub(super) const EXPORTS: [&str; 12] = [
    // doccano: plain, with relations, and as early releases wrote it.
    r#"{"id": 1, "text": "😀 Zoë Li left", "label": [[2, 8, "who"], [2, 8, "who"]]}
{"id": 2, "text": "so long", "label": []}"#,
    r#"{"text": "😀 Zoë Li left", "label": ["sad"], "entities": [{"label": "who", "start_offset": 2, "end_offset": 8}]}
{"text": "so long", "entities": [], "relations": []}"#,
    r#"{"data": "😀 Zoë Li left", "labels": [["2", 8.0, "who"]]}
{"data": "so long", "labels": []}"#,
    // Prodigy.
    r#"{"text": "😀 Zoë Li left", "tokens": [{"text": "😀", "start": 0, "end": 1}], "answer": "accept", "spans": [{"start": 2, "end": 8, "label": "who"}, {"start": 9, "end": 13, "label": "who", "answer": "reject"}]}
{"text": "so long", "answer": "accept"}"#,
    // spaCy: training pairs, the same under a key, and `Doc.to_json`.
    r#"[["😀 Zoë Li left", {"entities": [[2, 8, "who"]]}],
["so long", {"entities": []}]]"#,
    r#"{"classes": ["who"], "annotations": [["😀 Zoë Li left", {"entities": [[2, 9, "who"]]}], ["so long", {"entities": []}]]}"#,
    r#"{"text": "😀 Zoë Li left", "spans": {}, "ents": [{"start": 2, "end": 8, "label": "who"}], "sents": [{"start": 0, "end": 13}]}
{"text": "so long", "ents": []}"#,
    // GLiNER.
    r#"[{"tokenized_text": ["😀", "Zoë", "Li", "left"], "ner": [[1, 2, "who"]]}, {"tokenized_text": ["so", "long"], "ner": []}]"#,
    // Hugging Face.
    r#"{"id": "0", "tokens": ["😀", "Zoë", "Li", "left"], "pos_tags": [1, 2, 2, 3], "ner_tags": ["O", "B-who", "I-who", "O"]}
{"Tokens": ["so", "long"], "NER Tags": ["O", "O"]}"#,
    r#"{"data": [{"words": ["😀", "Zoë", "Li", "left"], "ner": ["O", "who", "who", "O"]}, {"words": ["so", "long"], "ner": ["O", "O"]}]}"#,
    // Label Studio: JSON, and JSON-MIN.
    r#"[{"data": {"review": "😀 Zoë Li left"}, "annotations": [{"was_cancelled": false, "result": [
{"type": "labels", "to_name": "text", "value": {"start": 2, "end": 8, "text": "Zoë Li", "labels": ["who"]}},
{"type": "choices", "to_name": "text", "value": {"choices": ["sad"]}}, {"type": "relation", "labels": ["of"]}]}]},
{"data": {"id": "7", "text": "so long"}, "annotations": [{"result": []}], "predictions": [{"result": [
{"type": "labels", "value": {"start": 0, "end": 2, "labels": ["who"]}}]}]}]"#,
    r#"[{"text": "😀 Zoë Li left", "annotation_id": 1, "names": [{"start": 2, "end": 8, "text": "Zoë Li", "labels": ["who"]}]},
{"text": "so long", "annotation_id": 2}]"#,
];

#[test]
fn every_export_gives_the_same_examples() {
    for text in EXPORTS {
        assert_reads(text, &EXPECTED);
        let values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        assert_reads(&values.map(|value| format!("{:#}\n", value.unwrap())).collect::<String>(), &EXPECTED);
    }
}

#[test]
fn a_named_format_overrides_the_content() {
    let line = r#"{"text": "[a](x)", "spans": []}"#;
    assert_eq!(shown(read_with(line, from(Format::Markup))), [line]);
    let both = r#"{"text": "a b", "spans": [[0, 1, "x"]], "tokens": ["a", "b"], "tags": ["O", "B-y"]}"#;
    assert_eq!(shown(read(both)), ["[a](x) b"]);
    assert_eq!(shown(read_with(both, from(Format::HuggingFace))), ["a [b](y)"]);
    assert_refused(read_with("[a](x)", from(Format::Doccano)), "in:1: ", "broken");
}

#[test]
fn a_browsers_offsets_may_count_an_emoji_twice_and_ours_may_not() {
    for text in [
        r#"{"text": "😀 Zoë Li left", "label": [[3, 9, "who"]]}"#,
        r#"{"text": "😀 Zoë Li left", "label": [{"start": 3, "end": 9, "text": "Zoë Li", "labels": ["who"]}]}"#,
    ] {
        assert!(read(text).unwrap().warnings[0].contains("counts as two"));
        assert_eq!(shown(read(text)), EXPECTED[..1]);
    }
    let ours = r#"{"text": "😀 Zoë Li left", "spans": [{"start": 3, "end": 9, "text": "Zoë Li", "label": "who"}]}"#;
    assert_refused(read(ours), "in:1: ", "offsets count code points");
}

#[test]
fn numbered_tags_need_their_names() {
    let text = r#"{"tokens": ["Zoë", "Li", "left"], "ner_tags": [1, 2, 0]}"#;
    assert_refused(read(text), "in:1: ", "--tag-names");
    let names = ["O", "B-who", "I-who"].map(String::from);
    let named = |count| Hints { tag_names: &names[..count], ..Hints::default() };
    assert_eq!(shown(read_with(text, named(3))), ["[Zoë Li](who) left"]);
    assert_eq!(shown(read_with("Zoë 1\nLi 2\nleft 0", named(3))), ["[Zoë Li](who) left"]);
    assert_refused(read_with(text, named(2)), "in:1: ", "the tag 2 has no name");
}

#[test]
fn bad_exports_name_their_line() {
    let good = r#"{"text": "a", "label": [[0, 1, "x"]]}"#;
    for (bad, cause) in [
        (r#"{"tokenized_text": ["a", "b"], "ner": [[1, 3, "x"]]}"#, "both included"),
        (r#"{"tokens": ["a", "b"], "tags": ["O"]}"#, "2 tokens, but 1 tags"),
        (r#"{"tokens": ["a", "b"]}"#, "no list"),
        (r#"{"text": "a", "annotations": [{"label": 3, "start_offset": 0, "end_offset": 1}]}"#, "--tag-names 3="),
        (r#"{"data": {"a": "x", "b": "y"}, "annotations": [{"result": []}]}"#, "--field"),
        (r#"["a", {"entities": [[0, 2, "x"]]}]"#, "has 1 characters"),
    ] {
        assert_refused(read(format!("[{good},\n{bad}]")), "in:2: ", cause);
    }
    assert_refused(read("// Mine\n[\n [\"a\",\n  {\"entities\": []}]\n]"), "in:1: ", "broken");
}

#[test]
fn label_studio_teaches_only_what_a_person_submitted() {
    let marking =
        |label: &str| json!([{"type": "labels", "value": {"start": 0, "end": 3, "text": "a\\nb", "labels": [label]}}]);
    let tasks = [
        json!({"predictions": [{"result": marking("guess")}], "annotations": []}),
        json!({"drafts": [{"result": marking("draft")}]}),
        json!({"annotations": [{"result": marking("skip"), "was_cancelled": true}]}),
        json!({"annotations": [{"result": marking("truth"), "ground_truth": true}, {"result": marking("other")}]}),
        json!({"annotations": [{"result": marking("late"), "updated_at": "2"}, {"result": marking("early"), "updated_at": "1"}]}),
    ];
    let text = tasks.map(|mut task| {
        task["data"] = json!({"text": "a\nb"});
        task.to_string()
    });
    let reading = read(text.join("\n")).unwrap();
    let starts =
        ["in:1: skipped, as the task has a model's", "in:2 (and 1 more): skipped", "in:4 (and 1 more): the task's"];
    assert_eq!(reading.warnings.len(), 3);
    assert!(reading.warnings.iter().zip(starts).all(|(said, start)| said.starts_with(start)), "{:?}", reading.warnings);
    assert_eq!(shown(Ok(reading)), ["[a\nb](truth)", "[a\nb](late)"]);
    assert_eq!(shown(read_with(&text[0], from(Format::LabelStudioPredictions))), ["[a\nb](guess)"]);
    let flat =
        r#"[{"text": "a", "annotation_id": 1, "label": [{"start": 0, "end": 1, "labels": ["x"]}]}, {"text": "b"}]"#;
    assert_eq!(shown(read(flat)), ["[a](x)"]);
}

#[test]
fn brat_offsets_hold_however_the_two_files_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let write = |name: &str, content: &[u8]| std::fs::write(path(name), content).unwrap();
    let open = |name: &str| read_path(&path(name), Hints::default());
    let expected = ["😀 Title\n[Zoë\nLi](who) left [Oslo](where)\n"];
    let by_lf =
        "T1\twho 8 11;12 14\tZoë Li\nA1\tSure T1\n#1\tNotes T1\thm\nT2\twhere 20 24\tOslo\nR1\tIn Arg1:T1 Arg2:T2";
    let by_crlf = "T1,who 9 12;14 16,Zoë Li\nT2 where 22 26 Oslo ";
    for text in ["😀 Title\nZoë\nLi left Oslo\n", "\u{FEFF}😀 Title\r\nZoë\r\nLi left Oslo\r\n"] {
        write("a.txt", text.as_bytes());
        for annotations in resaved(by_lf).into_iter().chain([by_crlf.into()]) {
            write("a.ann", &annotations);
            for name in ["a.ann", "a.txt", "."] {
                assert_eq!(shown(open(name)), expected);
            }
        }
    }
    write("a.ann", b"T1\tx 2 7;20 24\tTitle Oslo");
    assert!(open("a.ann").unwrap().warnings[0].contains("a mark for each part"));
    write("a.ann", b"");
    assert!(open("a.txt").is_ok_and(|reading| reading.examples.is_empty() && reading.warnings.len() == 1));
    write("a.ann", b"T1\tx 2 7\tTitle\nT2\tx 2 7\tOther");
    assert_refused(open("a.ann"), &format!("{}:2: ", path("a.ann").display()), r#"says "Other""#);
    assert_refused(read(by_lf), "in:1: ", "need their .txt file");
}

#[test]
fn gliner_ends_that_are_exclusive_are_read_so_or_refused() {
    let record = |marks: &str| format!(r#"{{"tokenized_text": ["Ana", "left", "New", "York", "."], "ner": {marks}}}"#);
    let exclusive = record(r#"[[0, 1, "who"], [2, 4, "where"]]"#);
    assert_refused(read(&exclusive), "in:1: ", "look exclusive");
    assert_eq!(shown(read_with(&exclusive, from(Format::Gliner))), ["[Ana left](who) [New York .](where)"]);
    assert_reads(&record(r#"[[0, 0, "who"], [2, 4, "where"]]"#), &["[Ana](who) left [New York .](where)"]);

    let reading = read(exclusive + "\n" + r#"{"tokenized_text": ["to", "Oslo"], "ner": [[1, 2, "where"]]}"#).unwrap();
    assert!(reading.warnings[0].starts_with("in:2: ") && reading.warnings[0].contains("exclusive"));
    assert_eq!(shown(Ok(reading)), ["[Ana](who) left [New York](where) .", "to [Oslo](where)"]);

    let uncased = r#"{"tokenized_text": ["ana", "left", "us"], "ner": [[0, 1, "who"]]}"#;
    assert!(read([uncased; 8].join("\n")).unwrap().warnings[0].contains("exclusive"));
}

#[test]
fn what_is_written_in_place_of_o_is_read_as_o() {
    for o in ["0", "o", "_", "-"] {
        for rows in [
            "Ana B-who\nleft O\nOslo B-where\nearly O\n. O",
            "Ana\tB-NP\tB-who\nleft\tB-VP\tO\nOslo\tB-NP\tB-where\nearly\tB-ADVP\tO\n.\tB-X\tO",
            "word,tag\nAna,B-who\nleft,O\nOslo,B-where\nearly,O\n.,O",
            r#"{"tokens": ["Ana", "left", "Oslo", "early", "."], "tags": ["B-who", "O", "B-where", "O", "O"]}"#,
        ] {
            let rows = rows.replace("Oslo", "Lima").replace('O', o);
            assert_eq!(shown(read(&rows)), ["[Ana](who) left [Lima](where) early ."], "{rows}");
        }
    }
    assert_eq!(shown(read("Ana PER\nleft 0\nus 0")), ["[Ana](PER) left us"]);
}

#[test]
fn a_record_of_any_shape_may_say_what_it_was_not_checked_for() {
    for marks in [
        r#""text": "Ana left", "spans": [{"start": 0, "end": 3, "label": "who"}]"#,
        r#""text": "Ana left", "fields": {"who": "Ana"}"#,
        r#""tokenized_text": ["Ana", "left"], "ner": [[0, 0, "who"]]"#,
    ] {
        let examples = read(format!("{{{marks}, \"unchecked\": [\"who\", \"when\"]}}\n{{{marks}}}")).unwrap().examples;
        assert_eq!(marked(&examples[0]), [("Ana", "who")]);
        assert!(examples[0].unchecked() == ["when"] && examples[1].unchecked().is_empty(), "{examples:?}");
    }
}
