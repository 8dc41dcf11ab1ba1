//! Tests of the parts that each syntax gives, and of the way back.

use super::*;

fn read(syntax: Syntax, text: &[u8]) -> Structure {
    let mut structure = Structure::default();
    structure.read(text, &Layout::Of(syntax)).unwrap();
    structure
}

/// Each leaf that is no key or header, as `key=text`.
fn leaves(syntax: Syntax, text: impl AsRef<[u8]>) -> String {
    let (text, structure) = (text.as_ref(), read(syntax, text.as_ref()));
    let values =
        structure.leaves().flatten().filter(|&leaf| !matches!(structure.role(Some(leaf)), Role::Key | Role::Header));
    let shown = values.map(|leaf| match structure.role(Some(leaf)) {
        role @ (Role::Attachment | Role::Opaque) => format!("{role:?}"),
        _ => format!("{}={}", structure.key(leaf), String::from_utf8_lossy(structure.text_of(Some(leaf), text)).trim()),
    });
    Vec::from_iter(shown).join("|")
}

const MAIL: &[u8] = b"From: =?iso-8859-1?Q?J=FCrgen?=\r\n =?utf-8?B?IE3DvGxsZXI=?= <j@x.org>\r\nContent-Type: multipart/mixed; boundary=\"b\"\r\n\r\n\
    --b\r\nContent-Type: text/plain; charset=latin1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\nGr=FC=\r\n=DFe\r\n\
    --b\r\nContent-Type: text/html\r\nContent-Transfer-Encoding: base64\r\n\r\nPHA+Wm/DqyAm\r\nYW1wOyBCbzwvcD4=\r\n\
    --b\r\nContent-Type: image/png; name=\"me.png\"\r\nContent-Transfer-Encoding: base64\r\n\r\nAAEC\r\n\
    --b\r\nContent-Type: message/rfc822\r\n\r\nSubject: inner\r\n\r\nHi\r\n--b--\r\nbye\r\n";

#[test]
fn each_syntax_gives_its_values_with_their_keys() {
    let json = r#"12:00 app {"by":{"first":"Zo\u00eb"},"to":["a",7,null],"raw":"{\"pw\":\"x\"}"}"#;
    assert_eq!(leaves(Syntax::Auto, json), "=12:00 app|by.first=Zoë|to=a|to=7|raw.pw=x");
    assert_eq!(leaves(Syntax::Auto, "see\n{\n \"a\": \"b\"\n}\n[x]"), "=see|a=b|=[x]");
    assert_eq!(leaves(Syntax::Csv, "sep=;\nn;\"m\"\r\na,b;\"c\n\"\"d\"\"\"\r\n;e"), "=sep=;|n=a,b|m=c\n\"d\"|m=e");
    let xml = r#"<?xml version="1.0"?><a xmlns="u" b='c&amp;'><!--d--><e name="f">g</e><h><![CDATA[<i]]></h></a>"#;
    assert_eq!(leaves(Syntax::Xml, xml), "a.b=c&|=d|e.name=f|f=g|a.h=<i");
    let html = "<table><tr><th>A<th>B<tr><td>1 < 2<td><b>x</b></table><script>if (a<b) c</script>";
    assert_eq!(leaves(Syntax::Xml, html), "A=1 < 2|B=x|=if (a<b) c");
    assert_eq!(leaves(Syntax::Xml, b"<?xml encoding='latin1'?><n>Zo\xEB</n>"), "n=Zoë");
    let mail = "from=Jürgen Müller <j@x.org>|=Grüße|=Zoë & Bo|attachment=me.png|Attachment|subject=inner|=Hi|=bye";
    assert_eq!(leaves(Syntax::Mail, MAIL), mail);
}

#[test]
fn a_malformed_text_is_plain_and_its_fault_has_a_place() {
    for (syntax, text, at) in [
        (Syntax::Json, "{\"a\":\n1,}", 8),
        (Syntax::Csv, "a,b\n1,\"2\n", 6),
        (Syntax::Xml, "<x><y></x>", 6),
        (Syntax::Mail, "To: x\nDear Ida,\n", 6),
    ] {
        let mut structure = Structure::default();
        assert_eq!(structure.read(text.as_bytes(), &Layout::Of(syntax)).map_err(|fault| fault.at), Err(at), "{text}");
        assert!(structure.is_plain());
    }
}

#[test]
fn what_lies_too_deep_is_opaque() {
    let nested = |levels: usize| "Content-Type: message/rfc822\n\n".repeat(levels) + "\nIda";
    assert_eq!([leaves(Syntax::Mail, nested(MAX_DEPTH - 2)), leaves(Syntax::Mail, nested(5000))], ["=Ida", "Opaque"]);
    assert_eq!(leaves(Syntax::Json, format!("{}\"x\"{}", "[".repeat(100_000), "]".repeat(100_000))), "=x");
}

#[test]
fn every_stretch_of_a_leaf_leads_to_the_original_and_back() {
    for (syntax, text) in [(Syntax::Mail, MAIL), (Syntax::Json, br#"["\ud83d\ude00\n{\"a\":\"\\u00e9x\"}"]"#)] {
        let structure = read(syntax, text);
        for leaf in structure.leaves().filter(|&leaf| structure.role(leaf) != Role::Attachment) {
            let own = str::from_utf8(structure.text_of(leaf, text)).unwrap();
            for (at, c) in own.char_indices() {
                for bytes in [at..at + c.len_utf8(), at..own.len()] {
                    assert_eq!(structure.inward(leaf, structure.original(leaf, bytes.clone())), bytes, "{own}");
                }
            }
        }
    }
}

#[test]
fn any_value_can_be_written_into_any_leaf() {
    let texts: [(Syntax, &[u8]); 4] = [
        (Syntax::Json, br#"{"a":"x","b":"{\"c\":\"y\"}"}"#),
        (Syntax::Csv, b"a,b\nx,\"y\"\n"),
        (Syntax::Xml, b"<r b='x'>y</r>"),
        (Syntax::Mail, b"Subject: =?utf-8?Q?x?=\nContent-Transfer-Encoding: base64\n\neQ==\n"),
    ];
    let (pieces, mut rng) =
        (["a", "é", "\"", "'", ",", "\\", "<", "&", "=", " ", "\n", "😀"], fastrand::Rng::with_seed(1));
    for _ in 0..500 {
        let value = format!("v{}v", String::from_iter((0..rng.usize(..40)).map(|_| pieces[rng.usize(..pieces.len())])));
        for (syntax, text) in texts {
            let (structure, mut out) = (read(syntax, text), Vec::new());
            let chosen = structure.leaves().filter(|&leaf| matches!(structure.text_of(leaf, text), b"x" | b"y"));
            let changes = chosen.map(|leaf| (structure.site(leaf, 0..1), structure.spell(leaf, value.as_bytes())));
            structure.rewrite(text, changes.collect(), &mut out, |_, _| {});
            let again = read(syntax, &out);
            let same = again.leaves().filter(|&leaf| again.text_of(leaf, &out) == value.as_bytes());
            assert_eq!(same.count(), 2, "{value:?} in {}", out.escape_ascii());
        }
    }
}

#[test]
fn any_text_is_read_and_cut_with_nothing_lost() {
    let pieces = [
        "{",
        "}",
        "[",
        "]",
        "\"",
        "\\",
        ",",
        ":",
        "\n",
        "\r\n",
        " ",
        "a",
        "1",
        "é",
        "<a>",
        "</a>",
        "<p ",
        "=",
        ">",
        "&amp;",
        "%41",
        "k: |",
        "name: x",
        "value: y",
        "To: =?utf-8?Q?=C3?=",
        "-----BEGIN PRIVATE KEY-----",
        "Content-Transfer-Encoding: base64\n",
    ];
    let (mut rng, mut structure) = (fastrand::Rng::with_seed(2), Structure::default());
    for _ in 0..5000 {
        let text = String::from_iter((0..rng.usize(..14)).map(|_| pieces[rng.usize(..pieces.len())])).into_bytes();
        for syntax in Syntax::NAMES.iter().map(|name| name.parse().unwrap()) {
            let (mut cutter, mut joined) = (Cutter::new(syntax, true, 30), Vec::new());
            let mut check = |text: &[u8], layout: &Layout| {
                _ = structure.read(text, layout);
                structure.add_asides(text);
                let places =
                    structure.leaves().map(|leaf| structure.original(leaf, 0..structure.text_of(leaf, text).len()));
                let places = Vec::from_iter(places);
                assert!(
                    places.is_sorted_by(|a, b| a.end <= b.start)
                        && places.last().is_none_or(|last| last.end <= text.len())
                );
            };
            check(&text, &Layout::Of(syntax));
            let mut emit = |cut: Cut| {
                check(cut.text, &cut.layout);
                joined.extend([cut.text, cut.end].concat());
            };
            text.split_inclusive(|&byte| byte == b'\n').for_each(|line| cutter.push(line, &mut emit));
            cutter.flush(&mut emit);
            assert_eq!(joined, text);
        }
    }
}
