//! Files with keys, columns or neighbours that mean something in another format.

use serde_json::json;

use super::*;

fn field(name: &str) -> Hints<'_> {
    Hints { field: Some(name), ..Hints::default() }
}

#[test]
fn a_records_other_keys_are_passed_over() {
    for record in [
        r#"{"text": "a b", "spans": [{"start": 0, "end": 1, "label": "x", "annotation_id": 7}]}"#,
        r#"{"text": "a b", "spans": [[0, 1, "x"]], "data": {"source": "mail"}}"#,
        r#"{"tokens": ["a", "b"], "tags": ["B-x", "O"], "data": {}}"#,
        r#"{"text": "a b", "label": [[0, 1, "x"]], "error": "timeout"}"#,
    ] {
        assert_reads(record, &["[a](x) b"]);
    }
}

#[test]
fn a_named_text_keeps_the_annotations_beside_it() {
    let record = r#"{"review": "a b", "annotations": [{"start": 0, "end": 1, "label": "x"}]}"#;
    assert_eq!(shown(read_with(record, field("review"))), ["[a](x) b"]);
}

#[test]
fn a_tagged_log_keeps_its_spans_whatever_keys_it_has() {
    let line =
        r#"{"msg": "a b", "labels": {"app": "shop"}, "fsner": {"spans": [{"start": 0, "end": 1, "label": "x"}]}}"#;
    assert_eq!(shown(read_with(line, field("msg"))), ["[a](x) b"]);
}

#[test]
fn a_record_with_no_tokens_is_an_empty_text() {
    let text = "{\"tokens\": [\"a\"], \"ner_tags\": [\"B-x\"]}\n{\"tokens\": [], \"ner_tags\": []}";
    assert_eq!(shown(read(text)), ["[a](x)", ""]);
}

#[test]
fn a_tasks_marks_stay_on_their_own_text() {
    let task = |names: [&str; 2]| {
        let result = names.map(|name| json!({"to_name": name, "value": {"start": 0, "end": 1, "labels": [name]}}));
        json!({"data": {"text": "a b", "title": "c d"}, "annotations": [{"result": result}]}).to_string()
    };
    assert_eq!(shown(read(task(["text", "title"]))), ["[a](text) b", "[c](title) d"]);
    assert_eq!(shown(read_with(task(["text", "title"]), field("title"))), ["[c](title) d"]);
    assert_refused(read(task(["left", "right"])), "in:1: ", "several texts");
}

#[test]
fn a_second_column_of_the_same_tags_is_warned_of() {
    let rows = "New B-org B-place\nYork I-org I-place\nTimes I-org O\nin O O\nOslo B-place O\n\nfolds O O";
    assert!(read(rows).unwrap().warnings[0].starts_with("in:1: column 3 is read, but column 2"));
    assert_reads(&format!("token tag inner\n{rows}"), &["[New York Times](org) in [Oslo](place)", "folds"]);
}

#[test]
fn a_hash_with_a_numbered_tag_is_a_token() {
    let tag_names = ["O", "B-x"].map(String::from);
    assert_eq!(shown(read_with("# 0\nOslo 1", Hints { tag_names: &tag_names, ..Hints::default() })), ["# [Oslo](x)"]);
}

#[test]
fn a_text_file_that_is_cut_down_to_one_column_is_warned_of() {
    let text = "INFO|data|started\nINFO|[ana](user)|login";
    let reading = parse_examples("in.txt", text.as_bytes(), Hints::default()).unwrap();
    assert!(reading.warnings[0].starts_with("in.txt:1: this is read as a header"));
}

#[test]
fn a_broken_brat_file_is_not_read_as_markup() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("a.txt"), "Ana left").unwrap();
    std::fs::write(path("a.ann"), "T1 who 0-3 Ana").unwrap();
    for name in ["a.txt", ""] {
        let place = format!("{}:1: ", path("a.ann").display());
        assert_refused(read_path(&path(name), Hints::default()), &place, "not an annotation");
    }
}
