//! Restoring a redacted text gives it back, in every syntax.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use fsner::redact::{Redactor, Restorer, Vault};
use fsner::{EncoderChoice, Engine, Example, Learner, Options, Recogniser, Syntax};

const PIECES: [&str; 24] = [
    "ida@example.org",
    "Zoë \"Z\" O'Neil",
    "ZOË \"Z\"\nO'NEIL",
    "4111 1111 1111 1111",
    "password=a\\b&c",
    "ida%40example.org",
    " ",
    " ",
    " ",
    "\n",
    "\r\n",
    ",",
    "\\",
    "\"",
    "<",
    ">",
    "&",
    "<email_1>",
    "&lt;Person_1&gt;",
    "\\<card\\_1\\>",
    "é",
    "😀",
    "{\"pin\":4821}",
    "[",
];

fn engine() -> Engine {
    let learner = [Recogniser::Email, Recogniser::Card, Recogniser::Secret]
        .into_iter()
        .fold(Learner::new(), |learner, one| learner.recognise(one.to_string(), Some(one)));
    let examples = ["I met [Ida Berg](person) at noon.", "Then [Tom](person) left."]
        .map(|line| Example::from_markup(line).unwrap());
    let table = learner.encoder(EncoderChoice::None).learn(&examples).unwrap().0;
    Engine::new(table, &Options::new().hide_list("person", ["Zoë \"Z\" O'Neil"])).unwrap()
}

/// Two values in each syntax, spelt in one of its ways.
fn files([a, b]: [&str; 2], is_odd: bool) -> [(Syntax, Vec<u8>); 6] {
    let json =
        |text: &str| serde_json::Value::from(text).to_string().replace('ë', if is_odd { "\\u00EB" } else { "ë" });
    let xml = |text: &str| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('"', if is_odd { "&#34;" } else { "&quot;" })
    };
    let lines =
        Vec::from_iter(a.as_bytes().chunks(if is_odd { 12 } else { 57 }).map(|line| BASE64_STANDARD.encode(line)))
            .join("\n");
    let printable =
        String::from_iter(b.bytes().map(|byte| {
            if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("={byte:02X}=\n") }
        }));
    let mail = format!(
        "From: =?utf-8?b?{}?= <ida@example.org>\nContent-Type: multipart/mixed; boundary=q\n\n--q\nContent-Transfer-Encoding: base64\n\n{lines}\n\
         --q\nContent-Transfer-Encoding: quoted-printable\n\n{printable}\n--q\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n{lines}\n--q--\n",
        BASE64_STANDARD.encode(b)
    );
    [
        (Syntax::Auto, [a.as_bytes(), if is_odd { b"\xFF" } else { b"\n" }, b.as_bytes()].concat()),
        (
            Syntax::Auto,
            format!("{{\"surname\":{},\n\"n\":[{},4111111111111111]}}", json(a), json(&format!("[{}]", json(b))))
                .into(),
        ),
        (
            Syntax::Csv,
            format!(
                "surname,n\r\n\"{}\",\"{}\"\r\nBerg,ida@example.org",
                a.replace('"', "\"\""),
                b.replace('"', "\"\"")
            )
            .into(),
        ),
        (Syntax::Xml, format!("<r a=\"{}\"><surname>{}</surname></r>", xml(a), xml(b)).into()),
        (Syntax::Mail, mail.into()),
        (Syntax::Text, format!("{a}{b}").into()),
    ]
}

#[test]
fn any_text_comes_back_byte_for_byte_however_it_arrives() {
    let (engine, vault, mut rng, mut changed) = (engine(), Vault::new(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let [a, b] =
            [(); 2].map(|()| String::from_iter((0..rng.usize(..7)).map(|_| PIECES[rng.usize(..PIECES.len())])));
        for (syntax, text) in files([&a, &b], rng.bool()) {
            let safe = Redactor::new().vault(&vault).syntax(syntax).redact_bytes(&engine, &text).unwrap();
            let (mut restorer, mut restored) = (Restorer::new(&vault, syntax), Vec::new());
            safe.chunks(rng.usize(1..40)).for_each(|piece| restored.push(restorer.push(piece).unwrap()));
            restored.push(restorer.finish().unwrap());
            let bytes = Vec::from_iter(restored.iter().flat_map(|piece| piece.bytes.clone()));
            assert_eq!(
                bytes.escape_ascii().to_string(),
                text.escape_ascii().to_string(),
                "{syntax}: {}",
                safe.escape_ascii()
            );
            assert!(restored.iter().all(|piece| piece.missing.is_empty()), "{}", safe.escape_ascii());
            changed += usize::from(safe != text);
        }
    }
    assert!(changed > 2000, "{changed}");
}

#[test]
fn a_value_is_escaped_for_the_place_that_a_model_puts_it_in() {
    let vault = Vault::new();
    assert_eq!(Redactor::new().vault(&vault).redact(&engine(), "Zoë \"Z\" O'Neil").unwrap(), "<person_1>");
    for (syntax, answer, expected) in [
        (Syntax::Auto, "{\"a\":\"<person_1>\"}", r#"{"a":"Zoë \"Z\" O'Neil"}"#),
        (Syntax::Auto, "<p>&lt;person_1&gt;</p>", "<p>Zoë &quot;Z&quot; O'Neil</p>"),
        (Syntax::Csv, "a,b\n\"<person_1>\",1", "a,b\n\"Zoë \"\"Z\"\" O'Neil\",1"),
    ] {
        assert_eq!(vault.restore_as(answer, syntax).unwrap().text(), expected);
    }
}
