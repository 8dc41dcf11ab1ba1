//! Any line as typed markup, and as a text with marks: what is printed reads back the same.

#![no_main]

use fsner::{Example, Mark};
use fsner_fuzz::check_example;

fn check_round_trip(example: &Example) {
    let printed = example.to_markup().expect("the marks are apart, and markup can spell their labels");
    assert_eq!(&Example::from_markup(&printed).unwrap(), example, "{printed}");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let line = String::from_utf8_lossy(bytes);
    if let Ok(example) = Example::from_markup(&line) {
        check_example(&example);
        check_round_trip(&example);
    }
    // The same line as plain text, of which every other part between bars is marked.
    let (mut text, mut marks) = (String::new(), Vec::new());
    for (index, part) in line.split('|').enumerate() {
        if index % 2 == 1 && !part.is_empty() {
            marks.push(Mark { start: text.len(), end: text.len() + part.len(), label: "x".into() });
        }
        text.push_str(part);
    }
    check_round_trip(&Example::new(text, marks).unwrap());
});
