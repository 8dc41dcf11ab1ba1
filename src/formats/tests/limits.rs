//! Files that are too large, too deep, or cost far more than their size.

use serde_json::json;

use super::*;

#[test]
fn size_and_nesting_are_limited() {
    assert_refused(parse_examples("in", std::io::repeat(b'a'), Hints::default()), "in: ", "64 MiB");
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let good = r#"{"text":"ab","spans":[]}"#;
    assert_refused(read(format!(r#"{good}{{"text":"ab","spans":{deep}}}"#)), "in:1: ", "recursion limit");
    assert_refused(read_with(&deep, from(Format::Jsonl)), "in:1: ", "recursion limit");
    assert_refused(read(format!("text,spans\na,{deep}")), "in:2: ", "not a list");
    assert_refused(read(format!("text,spans\na{}", ",[]".repeat(5000))), "in:2: ", "more cells");
    let (long, nested) = ("a".repeat(5000), Vec::from_iter((0..20).map(|start| (start, 4999, "x"))));
    for record in [json!({"text": long, "spans": nested}), json!({"tokens": vec!["a"; 5000], "ner": nested})] {
        assert_refused(read(record.to_string()), "in:1: ", "more than 16 times");
    }
    assert_eq!(read("a](x) ".repeat(5000)).unwrap().warnings.len(), 10);
}

#[test]
fn a_lone_record_that_is_too_large_or_too_deep_is_refused_for_that() {
    let record = |value: String| format!(r#"{{"text":"ab","spans":[],"notes":{value}}}"#);
    let nested = |levels| record(format!("{}{}", "[".repeat(levels), "]".repeat(levels)));
    assert_eq!(shown(read(nested(126))), ["ab"]);
    assert_refused(read(nested(127)), "in:1: ", "recursion limit");
    assert_refused(read(record(format!(r#""{}""#, "a".repeat(16 << 20)))), "in:1: ", "the most is 16777216");
}

#[test]
fn examples_rows_and_marks_are_counted() {
    assert_refused(read_with("a\n".repeat(1_000_001), from(Format::Markup)), "in:1000001: ", "1000000 examples");
    assert_refused(read(format!("text,value,label\n{}", "a\n".repeat(1_000_001))), "in:1000002: ", "1000000 rows");
    assert_refused(read(format!("text,value,label\n{},a,x", "a ".repeat(10_001))), "in:2: ", "10000 marks");
}

#[test]
fn a_value_is_found_after_any_number_of_words_that_hold_it() {
    let reading = read(format!("text,value,label\n{}a,a,x", "ab ".repeat(20_000))).unwrap();
    assert_eq!(reading.examples[0].marks(), [Mark { start: 60_000, end: 60_001, label: "x".into() }]);
}

#[test]
fn a_long_text_is_not_searched_without_end() {
    let text = format!("text,value,label\n{} b,,\n{}", "a".repeat(1 << 20), ",b,x\n".repeat(2000));
    assert_refused(read(text), "in:1026: ", "give their offsets");
}

#[test]
fn a_long_label_is_refused_before_each_mark_gets_a_copy() {
    let text = format!("text,value,label\n{},a,{}", "a ".repeat(20_000), "x".repeat(1 << 20));
    assert_refused(read(text), "in:2: ", "the most is 255");
}
