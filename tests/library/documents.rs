//! Prose as people write it, and what redaction promises of it.

use std::sync::LazyLock;

use fsner::redact::Redactor;
use fsner::{EncoderChoice, Engine, Example, Learner, Mark, Profile, Recogniser, Table};

use crate::{NAMES, SSH, engine, exactly, found, learner, marked, options};

static CONTACTS: LazyLock<Table> =
    LazyLock::new(|| learner().learn(&marked(include_str!("../cases/examples/contacts.txt"))).unwrap().0);

const LETTER: &str =
    "The claimant, Ms Ada Marsh, lives in York.\n\nMarsh appealed in June. MARSH v. the board was heard later.";

fn redacted(engine: &Engine, text: &str) -> String {
    Redactor::new().redact(engine, text).unwrap()
}

#[test]
fn values_are_found_through_markup_and_beside_titles_and_punctuation() {
    let (names, contacts, mut wrong) = (engine(&NAMES), engine(&CONTACTS), Vec::new());
    for case in include_str!("../cases/prose.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(case).unwrap();
        let expected = Example::from_markup(case["expect"].as_str().unwrap()).unwrap();
        let spans = if case["examples"] == "names.txt" { &names } else { &contacts }.tag(expected.text()).unwrap();
        let marks = Vec::from_iter(spans.iter().map(|s| Mark { start: s.start, end: s.end, label: s.label.into() }));
        if marks != expected.marks() {
            wrong.push(Example::new(expected.text(), marks).unwrap().to_markup());
        }
    }
    assert_eq!(wrong, []);
}

#[test]
fn a_name_is_hidden_at_every_mention_and_no_span_crosses_a_cut() {
    let names = engine(&NAMES);
    let expected = "The claimant, Ms <person>, lives in <place>.\n\n<person> appealed in June. <person> v. the board was heard later.";
    assert_eq!(redacted(&names, LETTER), expected);
    assert_eq!(
        found(&names, include_str!("../cases/files/paragraphs.txt")),
        ["person:Helen Marsh", "person:Tom Reyes"]
    );
    let wrapped = "After a long search the trustees have appointed Margaret\r\nThornton to the post, and she starts in the spring.";
    assert_eq!(found(&names, wrapped), ["person:Margaret\r\nThornton"]);
    assert_eq!(redacted(&names, "Ask _Ingrid Moss_ or:\\nTom Reyes"), "Ask _<person>_ or:\\n<person>");
}

#[test]
fn a_document_gets_one_answer_on_any_way_in() {
    let text = [LETTER, include_str!("../../examples/news.txt")].join("\n").repeat(30);
    let alone = exactly(Engine::new(NAMES.clone(), &options().cache(false)).unwrap().tag(&text));
    let threaded = Engine::new(NAMES.clone(), &options().threads(3)).unwrap();
    let (mut sender, receiver) = threaded.stream().unwrap();
    [&*text, "", "Tom Reyes left.", &text].iter().for_each(|text| sender.send(text).unwrap());
    drop(sender);
    let streamed = Vec::from_iter(receiver.map(exactly));
    assert_eq!([&streamed[0], &streamed[3]], [&alone; 2]);
}

#[test]
fn a_name_has_one_pseudonym_however_it_is_composed_and_before_a_possessive() {
    let (names, redactor) = (engine(&NAMES), Redactor::new().secret("0123456789abcdef").unwrap());
    let pseudonyms = |line: &str| {
        let out = redactor.redact(&names, line).unwrap();
        (Vec::from_iter(out.split(['<', '>']).skip(1).step_by(2).map(str::to_owned)), out)
    };
    let composed = Vec::from_iter(include_str!("../cases/files/nfd-pseudonyms.txt").lines().map(pseudonyms));
    assert!(!composed[0].0.is_empty() && composed[0].0 == composed[1].0, "{composed:?}");
    let owned = Vec::from_iter(include_str!("../cases/files/possessive-pseudonyms.txt").lines().map(pseudonyms));
    assert!(owned.iter().all(|(found, _)| found.len() == 1 && *found == owned[0].0), "{owned:?}");
    assert!(owned[1].1.ends_with(">'s desk.") && owned[2].1.ends_with(">’s desk."), "{owned:?}");
}

#[test]
fn a_label_gets_the_recogniser_that_its_marks_pass_or_that_is_asked_for() {
    assert_eq!(Vec::from_iter(CONTACTS.recognisers()), [("email", Recogniser::Email), ("phone", Recogniser::Phone)]);
    let bare = Learner::new().encoder(EncoderChoice::None).profile(Profile::Prose);
    let learnt = |learner: &Learner, markup: &str| learner.learn(&marked(markup)).unwrap().0;
    assert_eq!(learnt(&bare, "From [a@example.org](sender) to b@example.org.").recognisers().count(), 0);

    let roles = learnt(&bare, "From [a@example.org](sender) to [b@example.org](recipient).");
    assert!(!redacted(&engine(&roles), "Nobody reads c@example.net at all").contains("example"));

    let chosen = bare.recognise("account", Some(Recogniser::Iban)).recognise("sender", None).label("ip", "");
    let table = learnt(&chosen, "From [a@example.org](sender) today.");
    let extended = learnt(&Learner::extending(&table).unwrap(), "From [b@example.org](sender) again.");
    assert_eq!(Vec::from_iter(extended.recognisers()), [("account", Recogniser::Iban), ("ip", Recogniser::Ip)]);
    let text = "GB82 WEST 1234 5698 7654 32, mistyped as GB82 WEST 1234 5698 7654 33";
    assert_eq!(
        Redactor::new().labels(["account"]).redact(&engine(&extended), text).unwrap(),
        "<account>, mistyped as <account>"
    );
}

#[test]
fn a_log_table_takes_a_recogniser_and_covers_users_of_any_form() {
    let table = Learner::extending(&SSH).unwrap().recognise("card", Some(Recogniser::Card)).learn(&[]).unwrap().0;
    let ssh = engine(&table);
    assert!(redacted(&ssh, "card 4111111111111111 was declined").contains("<card>"));
    for user in ["e104522", "70311", "Ida Berg", "\"ida\"", "'ida'", "[ida]", "(ida)", "<ida>", "{ida}"] {
        for message in ["Failed password for {}", "Failed password for invalid user {}", "Invalid user {}"] {
            let tail = if message.starts_with('F') { " port 50215 ssh2" } else { " port 50215" };
            let line = format!("Dec 24 18:02:11 web1 sshd[42]: {} from 192.0.2.7{tail}", message.replace("{}", user));
            let out = redacted(&ssh, &line).replace("Invalid", "").replace("invalid", "");
            let mut words = user.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            assert!(!words.any(|word| out.contains(word)), "{line}\n{out}");
        }
    }
}

#[test]
fn a_quote_or_a_bracket_alone_is_never_guessed_to_be_a_value() {
    let ssh = engine(&SSH);
    for user in ["\"ida\"", "'ida'", "[ida]", "(ida)", "<ida>", "{ida}"] {
        let out = redacted(&ssh, &format!("Dec 24 18:02:11 web1 sshd[42]: Invalid user {user} from 192.0.2.7"));
        assert!(out.matches("<user>").count() == 1 && !out.contains("ida"), "{out}");
    }
}

/// Which bytes of `text` redaction leaves. They must come back as they were.
fn bytes_left(text: &[u8], spans: fsner::SpansRef<'_>, redactor: &Redactor) -> Vec<bool> {
    let (mut out, mut is_left, mut expected) = (Vec::new(), vec![true; text.len()], Vec::new());
    redactor.write(text, spans, &mut out);
    let mut done = 0;
    for (bytes, _) in redactor.hidden(text, spans) {
        expected.extend([&text[done..bytes.start], b"\0"].concat());
        is_left[bytes.clone()].fill(false);
        done = bytes.end;
    }
    expected.extend(&text[done..]);
    let label =
        regex::bytes::Regex::new("<(person|place|organisation|email|phone|ip|pid|port|time|user|unknown|x)>").unwrap();
    assert_eq!(label.replace_all(&out, b"\0"), expected, "{}", String::from_utf8_lossy(text));
    is_left
}

#[test]
fn a_rule_or_a_label_never_uncovers_and_other_text_comes_back_as_it_was() {
    let parts = "Margaret Thornton|Thornton|Ada|MARSH|spoke in|York|the|ida@example.org|555-201-3344|Zoe\u{308}|&amp;|**|’s|,|.|\n|\r\n\r\n|\t|\
                 Dec 24 18:02:11 web1 sshd[42]: Failed password for|from 192.0.2.7|port 22 ssh2|mary-ann";
    let rules = ["Thornton", r"\w+ in", "a.a", r"(\d+)-", "example", r"t\s+T", r"\.\d", "ann|Ada", r"(?s)\n.{3}"];
    let (parts, mut rng, mut hidden) = (Vec::from_iter(parts.split('|')), fastrand::Rng::with_seed(11), 0);
    for table in [&*NAMES, &CONTACTS, &SSH] {
        let labels = [table.labels(), &["x".to_owned()]].concat();
        let mut more = Learner::extending(table).unwrap().options(options());
        for _ in 0..4 {
            more = more.always(rng.choice(&labels).unwrap(), *rng.choice(&rules).unwrap());
        }
        let engines = [engine(table), engine(&more.always("x", "York").learn(&[]).unwrap().0)];
        for _ in 0..150 {
            let words =
                (0..rng.usize(1..12)).map(|_| [*rng.choice(&parts).unwrap(), [" ", " ", ""][rng.usize(..3)]].concat());
            let text = String::from_iter(words);
            let [before, after] = engines.each_ref().map(|engine| engine.tag(&text).unwrap());
            let count = rng.usize(1..table.labels().len());
            let chosen = rng.choose_multiple(table.labels(), count);
            let (few, all) = (Redactor::new().labels(chosen), Redactor::new());
            let left = |spans: &fsner::Spans, redactor| bytes_left(text.as_bytes(), spans.view(), redactor);
            for (less, more) in [
                ((&before, &few), (&before, &all)),
                ((&before, &few), (&after, &few)),
                ((&before, &all), (&after, &all)),
            ] {
                let (less, more) = (left(less.0, less.1), left(more.0, more.1));
                let uncovered = text.char_indices().find(|&(at, c)| c.is_alphanumeric() && more[at] && !less[at]);
                assert_eq!(uncovered, None, "{text:?}\n{before:?}\n{after:?}");
                hidden += less.iter().filter(|is_left| !**is_left).count();
            }
        }
    }
    assert!(hidden > 5_000, "{hidden}");
}

#[test]
fn a_rule_for_a_surname_leaves_the_whole_name_hidden() {
    let ruled =
        Learner::extending(&NAMES).unwrap().options(options()).always("person", "Thornton").learn(&[]).unwrap().0;
    assert_eq!(redacted(&engine(&ruled), "Margaret Thornton spoke"), "<person> spoke");
}

#[test]
fn the_ready_made_tables_need_no_example_and_can_be_extended() {
    let names = Engine::open("builtin:names", &options()).unwrap();
    let expected = ["person:Elena Petrova", "organisation:Volkswagen", "place:Munich"];
    assert_eq!(found(&names, include_str!("../../examples/news.txt").lines().next().unwrap()), expected);

    let pii = Table::open("builtin:pii").unwrap();
    let text = "Hi Ingrid,\n\nI was born on 4 May 1988 and live at 12 Mill Lane. Call +44 20 7946 0321 or write to \
                ivo@example.net.\ncard 4111 1111 1111 1111, account GB82WEST12345698765432, SSN 536-22-8417\n\
                GET https://example.org/a from 192.0.2.7 with token=tk4Zq9\n";
    let expected = "Hi <person>,\n\nI was born on <date> and live at <address>. Call <phone> or write to <email>.\n\
                    card <card>, account <iban>, SSN <ssn>\nGET <url> from <ip> with token=<secret>\n";
    assert_eq!(redacted(&engine(&pii), text), expected);
    assert_eq!(pii.labels().len(), 17);
    assert_eq!(
        pii.encoder_fingerprint(),
        NAMES.encoder_fingerprint(),
        "the tables must be made again for a new encoder"
    );
    assert_eq!(names.table().encoder_fingerprint(), NAMES.encoder_fingerprint());
    assert!(Learner::extending(&pii).is_ok() && pii.examples().unwrap().len() == pii.example_count());
    assert!(Table::open("builtin:nouns").unwrap_err().to_string().contains("builtin:names and builtin:pii"));
}
