//! CoNLL columns, CSV and TSV.

use super::*;

const EXPECTED: [&str; 2] = ["[Zoë Li](who) , in [Oslo](where)", "so \" long"];

pub(super) const TOKEN_ROWS: [&str; 9] = [
    "Zoë,B-who\nLi,I-who\n\",\",O\nin,O\nOslo,B-where\n,\nso,O\n\"\"\"\",O\nlong,O",
    "Zoë,B-who\nLi,I-who\n,,O\nin,O\nOslo,B-where\n\nso,O\n\",O\nlong,O",
    "Zoë; B-who;\nLi; I-who;\n,; O;\nin; O;\nOslo; B-where;\n\nso; O;\n\"; O;\nlong; O;",
    "Zoë\tN\tB-who\nLi\tN\tI-who\n,\t,\tO\nin\tP\tO\nOslo\tN\tB-where\n\nso\tA\tO\n\"\t\"\tO\nlong\tA\tO",
    "My names\n\nTOKEN\tNER Tag\nZoë\tB-who\nLi\tI-who\n,\tO\nin\tO\nOslo\tB-where\n\nso\tO\n\"\"\"\"\tO\nlong\tO",
    "tag word\nB-who Zoë\nI-who Li\nO ,\nO in\nB-where Oslo\n\nO so\nO \"\nO long",
    "Sentence #,Word,Tag,Note\nS: 1,Zoë,B-who\n,Li,I-who,ask\n,\",\",O\n,in,O\n,Oslo,B-where\nS: 2,so,O\n,\"\"\"\",O\n,long,O",
    ",sentence_id,words,labels\n0,7,Zoë,who\n1,7,Li,who\n\n2,7,\",\",O\n3,7,in,O\n4,7,Oslo,where\n5,8,so,O\n6,8,\",O\n7,8,long,O",
    "1|Zoë|B-who\n1|Li|I-who\n1|,|O\n1|in|O\n1|Oslo|B-where\n2|so|O\n2|\"|O\n2|long|O",
];

pub(super) const SHEETS: [&str; 10] = [
    "text,start,end,label\n\"Zoë Li , in Oslo\",0,6,who\n\"so \"\" long\",,,\n\"Zoë Li , in Oslo\",12,16,where",
    "Names, 2024\nText\n\nLabel; End Offset; Start Offset; TEXT; by\nwho; 7.0; 0.0; Zoë Li , in Oslo; me\nwhere; 16; 12;\n;;;\n; ; ; so \" long",
    "sep=\t\nsentence\tentity\ttype\nZoë Li , in Oslo\tZoë Li\twho\nZoë Li , in Oslo\tOslo \twhere\nso \" long",
    "text,word,entity_group,start,end\n\"Zoë Li , in Oslo\",Zoë Li,who,0,6\n,Oslo,where,12,16\nso \" long",
    "id,text\n1,\"[Zoë Li](who) , in [Oslo](where)\"\n2,so \" long",
    "text;entities\nZoë Li , in Oslo;[(0, 6, 'who'), (12, 16, \"where\")]\nso \" long;",
    "annotation_id\tnames\ttext\n1\t[{\"start\": 0, \"end\": 6, \"labels\": [\"who\"]}, {\"start\": 12, \"end\": 16, \"labels\": [\"where\"]}]\tZoë Li , in Oslo\n2\t\tso \" long",
    "tokens\tner_tags\n['Zo\\xeb' 'Li' ',' 'in' 'Oslo']\t['B-who' 'I-who' 'O' 'O' 'B-where']\n['so', '\"', 'long']\t['O', 'O', 'O']",
    "text\tlabels\nZoë Li , in Oslo\tB-who I-who O O B-where\nso \" long\tO,O,O",
    "tokens;tags\nZoë Li , in Oslo;who who O O where\nso \" long;O O O",
];

#[test]
fn a_row_for_each_token_mark_or_text_gives_the_same_examples() {
    for text in TOKEN_ROWS.iter().chain(&SHEETS) {
        assert_reads(text, &EXPECTED);
    }
}

#[test]
fn a_cell_may_hold_lines_and_rows_keep_their_numbers() {
    let text = "text,start,end,label\r\n\"a\r\nb\",2,3,x\r\n\r\nc,0,1,x";
    assert_eq!(shown(read(text)), ["a\n[b](x)", "[c](x)"]);
    assert_eq!(read(text).unwrap().examples[1].origin(), Some("in:5"));
}

#[test]
fn a_value_is_marked_wherever_it_stands_as_a_whole() {
    let reading = read("text,value,label\nAl met Alma and Al,Al,who\ntook 34ms,34,time").unwrap();
    assert!(reading.warnings[0].starts_with("in:2: the value stands more than once"));
    assert_eq!(shown(Ok(reading)), ["[Al](who) met Alma and [Al](who)", "took [34](time)ms"]);
}

#[test]
fn a_marked_log_that_is_csv_stays_whole_and_a_column_can_be_named() {
    let log = ["user,text", "[ana](user),paid [7](sum)"];
    assert_eq!(shown(read(log.join("\n"))), log);
    let review = Hints { field: Some("Review"), ..Hints::default() };
    assert_eq!(shown(read_with("stars,review\n5,ask for [Bo](who)", review)), ["ask for [Bo](who)"]);
    assert_eq!(shown(read_with("text\nyes, [Bo](who)\n\"a,b\"", from(Format::Csv))), ["yes, [Bo](who)", "a,b"]);
}

#[test]
fn a_line_that_merely_has_a_headers_words_is_none() {
    let prose = ["fill in the form and label it", "thank you"];
    assert_eq!(shown(read(prose.join("\n"))), prose);
    assert_refused(read(r#"[{"tokenized_text": ["a", "word"], "ner": []},]"#), "in:1: ", "broken");
}

#[test]
fn bad_sheets_name_their_line_and_the_ambiguity() {
    for (text, cause) in [
        ("text,start,end,label\nHi, Ana,4,7,who", "more cells than the header's 4"),
        ("text,start,end,label\n\"Ana left,0,3,who", "begins with a quote"),
        ("text,start,end,label\nAna left,0,n/a,who", "not both whole numbers"),
        ("text,start,end,label\nAna left,,,who", "does not say where"),
        ("text,start,end,label\n,0,3,who", "has no text"),
        ("text,value,start,end,label\nAna left,Ana,0,2,who", "one past the last"),
        ("text,value,label\nAna left,Bo,who", "not in the text"),
        ("text,label\nAna left,spam", "not a list of spans"),
        ("tokens\ttags\nAna left us\tB-who O", "3 tokens, but 2 tags"),
        ("word,tag\nAna,1\nleft,0", "--tag-names"),
    ] {
        assert_refused(read(text), "in:2: ", cause);
    }
    assert_refused(
        parse_examples("in.csv", &b"Ana left,0,3,who"[..], Hints::default()),
        "in.csv:1: ",
        "expected a header",
    );
    assert_refused(read("My names\n\nAna B-who\nleft O\ntoday O"), "in:1: ", "a title or a header");
    assert_refused(read_with("plain words", from(Format::Conll)), "in:1: ", "a row for each token");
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
    assert_eq!(shown(read("in O\nＮＹ B-x")), ["in [ＮＹ](x)"]);
    assert_eq!(shown(read("住在 O\nNew B-x\nYork I-x")), ["住在[New York](x)"]);
}

#[test]
fn bad_columns_name_their_line() {
    assert_refused(read("a\tO\nb\nc\tO\nd\tO"), "in:2: ", "should have 2 columns, and has 1");
    assert_refused(read("a O\nb B-x\nc X-y\nd O"), "in:3: ", "not a tag");
    assert!(read("a B-x\nb O\nc I-x").unwrap().warnings[0].starts_with("in:3: "));
    assert!(
        parse_examples("in.BIO", &b"a O\nb I-x"[..], Hints::default()).unwrap().warnings[0].starts_with("in.BIO:2: ")
    );
}
