//! Tests of what each recogniser finds, and of what it leaves.

use super::*;

/// `text` with `«»` around each value, and `‹›` around each near miss that is in none.
fn marked(recogniser: Recogniser, text: &str) -> String {
    let (mut hits, mut out, mut done) = (Vec::new(), String::new(), 0);
    recogniser.find(text, &mut hits);
    let overlaps = |a: &Hit, b: &Hit| a.bytes.start < b.bytes.end && b.bytes.start < a.bytes.end;
    for hit in hits.iter().filter(|hit| hit.is_sure || !hits.iter().any(|other| other.is_sure && overlaps(hit, other)))
    {
        if hit.bytes.start >= done {
            let (open, close) = if hit.is_sure { ('«', '»') } else { ('‹', '›') };
            out += &format!("{}{open}{}{close}", &text[done..hit.bytes.start], &text[hit.bytes.clone()]);
            done = hit.bytes.end;
        }
    }
    out + &text[done..]
}

fn check(recogniser: Recogniser, cases: &[&str]) {
    for case in cases {
        assert_eq!(marked(recogniser, &case.replace(['«', '»', '‹', '›'], "")), *case);
    }
}

#[test]
fn emails_and_urls() {
    check(
        Recogniser::Email,
        &[
            "<«mary.o'neil+x@mail.example.org»>, «a@example.com» «zoë@bücher.example».",
            "https://example.org/unsub?mail=«ida.berg@example.com»&cc=«rob%40example.net» mailto:«k@example.org»",
            "‹root@localhost› said @ida, 3 @ 5",
        ],
    );
    check(
        Recogniser::Url,
        &[
            "(«https://example.org/a_(b)?x=1»), «www.example.de» or «example.com/help».",
            "ida@example.org sent report.pdf.Then left",
        ],
    );
}

#[test]
fn addresses_of_machines() {
    check(
        Recogniser::Ip,
        &[
            "«192.0.2.7»:22, «010.000.002.007». 1.2.3.456 ‹10.1.2.3›.443",
            "source:«2001:db8::8a2e:7334», [«fe80::1»%eth0]:22 «::ffff:192.0.2.7»:80 «::1»: done",
            "std::f32 at 12:30:45, 00:1b:44:11:3a:b7",
        ],
    );
    check(Recogniser::Mac, &["«00:1b:44:11:3a:b7» «00-1B-44-11-3A-B7», «001b.4411.3ab7» 12:30:45"]);
}

#[test]
fn accounts_pass_their_checksums() {
    check(
        Recogniser::Iban,
        &[
            "«GB82WEST12345698765432», «DE89 3704 0044 0532 0130 00» from «nl91abna0417164300» today",
            "‹GB83WEST12345698765432› and BA42 is the flight that they took",
        ],
    );
    check(
        Recogniser::Card,
        &[
            "«4111111111111111», «4111 1111 1111 1111» 12/27, «3782-822463-10005» «5555555555554444»",
            "‹4111 1111 1111 1112› at 1766829600123, 0.4111111111111111",
        ],
    );
    check(Recogniser::Ssn, &["«536-22-8417», ‹000-12-3456›, order 536228417, SSN: «536228417»"]);
}

#[test]
fn phone_numbers_are_no_dates() {
    check(
        Recogniser::Phone,
        &[
            "«555-201-3344» «(212) 555-0188», «555.301.7788 ext. 12» or «+1-415-555-0132x44»",
            "«+44 20 7946 0321» 24 hours, «+49 (0)30 901820», «020 7946 0456», «01.23.45.67.89»",
            "Tel: «2015550143». And now something else entirely, such as ‹853-4471›",
            "call on 2026-03-14 10:30, 14.03.2026, in 1998-2004, for 3.1415926 or 12 500 000 at 192.168.100.200",
        ],
    );
}

#[test]
fn secrets_by_name_prefix_or_look() {
    check(
        Recogniser::Secret,
        &[
            r#"DB_PASSWORD=«hunter2!» {"apiKey": "«a b»"} token: «abc», --password «swordfish» -v"#,
            "postgres://kim:«p@ss»@db/x?sig=«Zm9v»&page=2 Authorization: Bearer «abc.def.123»",
            "my password is «Tr0ub4dor». The password is required. Failed password for root; a bearer certificate",
            "«AKIAIOSFODNN7EXAMPLE» ‹q8Zr2LxV0pTn4KdW9sYb7Hc3› /usr/lib/python3/SitePackages getUserAccountName2",
        ],
    );
}

#[test]
fn any_text_gives_whole_characters_in_order() {
    let parts = "4111|1|0|+|(|)| |\x0b|-|.|:|::|@|é|a|GB82|x|password=|\"|://|/|%40|http|key is |com|--token ";
    let (parts, mut rng, mut hits) = (Vec::from_iter(parts.split('|')), fastrand::Rng::with_seed(7), Vec::new());
    let mut found = 0;
    for _ in 0..5_000 {
        let text = String::from_iter((0..rng.usize(..20)).map(|_| parts[rng.usize(..parts.len())]));
        for recogniser in ALL {
            recogniser.find(&text, &mut hits);
            assert!(
                hits.iter().all(|hit| text.get(hit.bytes.clone()).is_some_and(|value| !value.is_empty())),
                "{text}"
            );
            let sure = Vec::from_iter(hits.iter().filter(|hit| hit.is_sure));
            assert!(sure.windows(2).all(|pair| pair[0].bytes.end <= pair[1].bytes.start), "{text}");
            found += sure.len();
        }
    }
    assert!(found > 1_000, "{found}");
}
