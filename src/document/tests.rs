//! Tests of normalisation and segments.

use super::*;

fn read(text: impl AsRef<[u8]>) -> Document {
    let mut document = Document::default();
    document.set(text.as_ref(), Some(Languages::English));
    document
}

fn segments(text: &str) -> Vec<String> {
    let document = read(text);
    let words = |range: &Range<usize>| Vec::from_iter(document.text[range.clone()].split_whitespace()).join(" ");
    document.segments().iter().map(words).collect()
}

fn span(range: Range<usize>, label: u32) -> RawSpan {
    RawSpan { start: range.start as u32, end: range.end as u32, label, score: 0.9 }
}

#[test]
fn a_name_is_read_through_its_markup_and_leads_back_to_its_bytes() {
    for (before, written, after, name) in [
        ("to ", "Ｚｏë", ".", "Zoë"),
        ("", "Zoe\u{308}", "", "Zoë"),
        ("\u{FEFF}", "Ma\u{200B}r\u{AD}sh", "\u{200E}", "Marsh"),
        ("&lt;", "Jos&eacute; Garc&#237;a", "&gt;", "José García"),
        ("a _**", "Ada", "**_ b", "Ada"),
        ("<td><b>", "Ada</b> Marsh", "</td>", "Ada Marsh"),
        ("\x1b[1;31m", "Ada", "\x1b[0m", "Ada"),
        ("to:\\n", "Jos\\u00e9", "\\t", "José"),
        ("", "Acme", "™", "Acme"),
        ("", "O´Brien", "", "O´Brien"),
        ("", "\u{1112}\u{1161}\u{11AB}", "", "한"),
    ] {
        let document = read(format!("{before}{written}{after}"));
        let start = document.text().find(name).unwrap_or_else(|| panic!("{:?}", document.text()));
        let original = document.original(span(start..start + name.len(), 0)).bytes();
        assert_eq!(original, before.len()..before.len() + written.len(), "{written}");
        assert_eq!(document.normalised(original), start..start + name.len());
    }
}

#[test]
fn what_only_looks_like_markup_stays() {
    for text in [
        r"C:\new\temp and D:\Users\nora, as CORP\tom",
        "snake_case_name, _apt, 2 * 3 * 4, 4111********1111, ~5 or ~6",
        "AT&T, R&D; &nosuch; a<b and c>d <a href=\"mailto:ida@example.org\">",
        "_ida_@example.org",
    ] {
        assert_eq!(read(text).text(), text);
    }
}

#[test]
fn a_document_is_cut_at_its_structure_and_its_sentences() {
    let cases: [(&str, &[&str]); 11] = [
        ("Ada\r\r- Marsh", &["Ada", "Marsh"]),
        ("Ada\r\n\r\nMarsh\tYork", &["Ada", "Marsh", "York"]),
        ("| Ada | York |\n|---|---|", &["Ada", "York", "---", "---"]),
        ("# Who\n- Ada Marsh\n* Ivo\n1. Kim", &["Who", "Ada Marsh", "Ivo", "1. Kim"]),
        (
            "Best regards\nAda Marsh\nHead of Sales, Acme Holdings\nYork",
            &["Best regards", "Ada Marsh", "Head of Sales, Acme Holdings", "York"],
        ),
        (
            "> The board met on Monday and thanked Ada\r\n> Marsh for all of her work.\r\n> Ivo",
            &["The board met on Monday and thanked Ada Marsh for all of her work.", "Ivo"],
        ),
        ("Subject: notes on the call with Ada\nFrom: Ivo", &["Subject: notes on the call with Ada", "From: Ivo"]),
        (
            "Dr. J. Marsh left the U.S. Army. \"Why?\" Nobody knew.",
            &["Dr. J. Marsh left the U.S. Army.", "\"Why?\"", "Nobody knew."],
        ),
        ("flights to St . Louis", &["flights to St . Louis"]),
        ("Ada <ada@example.org>, Ivo🎉🎉 <3 C♯", &["Ada", "<ada@example.org>", ", Ivo", "🎉🎉", "<3 C♯"]),
        (" \n\t", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(segments(text), expected);
    }
}

#[test]
fn any_bytes_give_ordered_segments_that_lead_back_into_the_original() {
    let parts = "a|Z|é|e\u{301}|\u{301}|ﷺ|½|\u{200B}|&amp;|&|_|**|\\n|\\|<b>|<p>|\x1b[1m|\n|\r|\t| |. |> |- |。|’s";
    let parts = Vec::from_iter(parts.split('|').map(str::as_bytes).chain([&b"\xFF"[..], b"\xE2\x82", b"|"]));
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let original = Vec::from_iter((0..rng.usize(..14)).flat_map(|_| parts[rng.usize(..parts.len())].to_vec()));
        let (document, mut end) = (read(&original), 0);
        for segment in document.segments() {
            assert!(segment.start >= end && !document.text()[segment.clone()].trim().is_empty(), "{original:?}");
            let bytes = document.original(span(segment.clone(), 0)).bytes();
            assert!(bytes.start < bytes.end && bytes.end <= original.len(), "{original:?}");
            let back = document.normalised(bytes);
            assert!(back.start <= segment.start && segment.end <= back.end, "{original:?}");
            end = segment.end;
        }
    }
}

#[test]
fn one_line_that_overruns_the_margin_cuts_none_of_its_neighbours() {
    let text = "the report was sent on Monday to Walter\n\
                Kistler, who read it through and then put\n\
                it up at https://example.org/reports/2024/march/final and told\n\
                all of the others who work with Roberta\n\
                Citron that they should read it as well";
    assert_eq!(segments(text), [text.replace('\n', " ")]);
}

#[test]
fn sentences_end_as_they_do_in_other_languages() {
    for text in [
        "Sie kam am 17. Oktober zu Dr. Berg.¦ Ihr Büro liegt in der Hauptstr. Ecke Ring bzw. Markt.",
        "Er sagte: „Das war 1990.“¦ Ludwig XVIII. Bourbon starb.",
        "Vraiment ?¦ Oui, avec M. Dupont !¦ « Merci »",
        "Llegó ayer.¦ ¿Y la Dra. Ruiz?¦ Chiama l'avv. Rossi o la dott.ssa Neri.",
        "Он живёт на ул. Ленина.¦ Она тоже.",
        "他来了。¦“你好吗?¦我很好!¦谢谢",
        "김민수가 왔다.¦ 비가 온다.",
        "डॉ. शर्मा आए।¦ वे खुश हैं।",
        "هل وصل د. أحمد؟¦ نعم وصل.¦ شكرا",
        "Ask Mr. Berg of Yahoo! today.¦ He knows.",
    ] {
        let mut document = Document::default();
        document.set(text.replace('¦', "").as_bytes(), Some(Languages::Many));
        let found = Vec::from_iter(document.segments().iter().map(|range| &document.text[range.clone()]));
        assert_eq!(found, Vec::from_iter(text.split('¦').map(str::trim)));
    }
    assert_eq!(segments("He is 17. Ask him। Now"), ["He is 17.", "Ask him। Now"]);
}
