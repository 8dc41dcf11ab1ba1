//! Tests of what each recogniser finds, and of what it leaves.

use super::*;

/// `text` with `«»` around each value, and `‹›` around each near miss that is in none.
fn marked(recogniser: Recogniser, text: &str) -> String {
    let (mut hits, mut out, mut done) = (Vec::new(), String::new(), 0);
    recogniser.find(text, &Context::default(), &mut hits);
    if recogniser == Recogniser::Secret {
        let mut keyed = Vec::new();
        crate::find::keys::PairReader::new(text, Lexicon::default()).assigned(&mut keyed);
        hits.extend(
            keyed.into_iter().filter(|one| one.subject == Subject::Secret).map(|one| Hit::new(one.bytes, true)),
        );
        hits.sort_by_key(|hit| hit.bytes.start);
    }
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
            "Das Passwort für das WLAN lautet «Otter77». Mon mot de passe est «a1b2c3». Das Passwort ist abgelaufen.",
            "Mot de passe : «loutre»",
            "echo «otter» | sudo -S ls; Basic «aWRhOmh1bnRlcjI=» or Basic training, CVV «123»",
            "define('DB_PASSWORD', '«otter»'); only(['password', 'email']); Server=db;Password=«a b»;N=1",
            "INSERT INTO t (id, password) VALUES (1, '«otter»'), (2, NULL);",
            "passwords:\n  - «otter»\n  - '«a b»'\nmodes:\n  - fast",
            "La contraseña es «nutria9», hasło to «wydra1», пароль: «vydra», 密码是«ta123456»。",
            "«AKIAIOSFODNN7EXAMPLE» ‹q8Zr2LxV0pTn4KdW9sYb7Hc3› /usr/lib/python3/SitePackages getUserAccountName2",
        ],
    );
}

#[test]
fn every_listed_prefix_and_command_gives_its_secret() {
    for [_, prefixes, _, len] in secrets::prefixes() {
        let body = "A1".repeat(len.parse().unwrap());
        prefixes.split(' ').for_each(|prefix| check(Recogniser::Secret, &[&format!("got «{prefix}{body}» now")]));
    }
    for [names, flags, place] in secrets::commands() {
        let before = [("attached", ""), ("next", " "), ("pair", " ida:")]
            .into_iter()
            .find(|(known, _)| *known == place)
            .unwrap()
            .1;
        for (name, flag) in names.split(' ').flat_map(|name| flags.split(' ').map(move |flag| (name, flag))) {
            check(Recogniser::Secret, &[&format!("{name} {flag}{before}«otter» x")]);
        }
    }
    check(Recogniser::Secret, &["mysql -p shop; mkdir -p x; sk-learn-compatible-estimators-list"]);
}

#[test]
fn national_numbers_by_checksum_or_by_the_words_before_them() {
    check(
        Recogniser::Id,
        &[
            "«AB 12 34 56 C», «86095742719», «65170839J003», «2 55 08 14 168 025 38», «12345678Z», «X1234567L»",
            "«RSSMRA85T10A562S», ‹111222333›, «44051401359», «ABA300000», «529.982.247-25», «2341 2341 2346», «ABCPE1234F», «11010519491231002X»",
            "12345678A, RSSMRA85T10A562T, 44051401358, 529.982.247-26, 2341 2341 2347, 110105194912310021",
            "passport no. «533380006», Reisepass «C01X00T47», 护照号码是«E12345678»; the passport expires 03/04/2031",
        ],
    );
}

#[test]
fn postcodes_hosts_and_users() {
    check(
        Recogniser::Postcode,
        &["Leeds «LS1 4DY», Austin, TX «78701», «10115» Berlin, zip code «94110», 12000 people"],
    );
    check(
        Recogniser::Host,
        &["Apr 13 08:00:05 «gate» sshd[1]: «db.corp.internal» and server «web-01», not org.apache.io.Files"],
    );
    check(
        Recogniser::User,
        &[r"/home/«ida»/x «CORP\bo» ssh «cy»@gate thanks @«dee», user '«eve»' read the user manual"],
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
            recogniser.find(&text, &Context::default(), &mut hits);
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
