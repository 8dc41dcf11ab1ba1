//! National identity, tax and passport numbers: by their checksum where they have one, and by the words before them.

use super::Hit;
use super::search::{count_digits, is_joined, pattern, whole_matches};

/// A kind of number, without its separators.
struct Scheme {
    /// `9` is a digit, `A` a capital, and `X` either.
    shape: &'static str,
    passes: fn(&[u8]) -> bool,
}

/// A digit's value, or a letter's from 10.
fn value(c: u8) -> u64 {
    char::from(c).to_digit(36).map_or(0, u64::from)
}

fn number(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |number, &digit| 10 * number + value(digit))
}

fn weighted(chars: &[u8], weights: impl IntoIterator<Item = u64>) -> u64 {
    chars.iter().zip(weights).map(|(&c, weight)| value(c) * weight).sum()
}

/// ICAO 9303, as on German identity cards and in any passport's machine-readable zone.
fn passes_icao(id: &[u8]) -> bool {
    weighted(&id[..9], [7, 3, 1].into_iter().cycle()) % 10 == value(id[9])
}

fn passes_spanish(id: &[u8]) -> bool {
    let first = b"XYZ".iter().position(|&letter| letter == id[0]).map_or(value(id[0]), |at| at as u64);
    first < 10 && b"TRWAGMYFPDXBNJZSQVHLCKE"[((first * 10_000_000 + number(&id[1..8])) % 23) as usize] == id[8]
}

fn passes_french(id: &[u8]) -> bool {
    // Corsica's two departments have letters.
    let department = match &id[5..7] {
        b"2A" => b"19",
        b"2B" => b"18",
        digits => digits,
    };
    b"1278".contains(&id[0]) && 97 - number(&[&id[..5], department, &id[7..13]].concat()) % 97 == number(&id[13..])
}

fn passes_italian(id: &[u8]) -> bool {
    const ODD: [u64; 26] =
        [1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24, 23];
    let place = |c: u8| if c.is_ascii_digit() { value(c) } else { value(c) - 10 };
    let sum: u64 =
        id[..15].iter().enumerate().map(|(at, &c)| if at % 2 == 0 { ODD[place(c) as usize] } else { place(c) }).sum();
    sum % 26 == place(id[15])
}

/// ISO 7064 MOD 11,10. One digit of the first ten comes two or three times.
fn passes_german_tax(id: &[u8]) -> bool {
    let product = id[..10].iter().fold(10, |product, &digit| 2 * ((value(digit) + product + 9) % 10 + 1) % 11);
    let distinct = (b'0'..=b'9').filter(|digit| id[..10].contains(digit)).count();
    id[0] != b'0' && (8..=9).contains(&distinct) && (11 - product) % 10 == value(id[10])
}

fn passes_german_pension(id: &[u8]) -> bool {
    let digits = [&id[..8], format!("{:02}", value(id[8]) - 9).as_bytes(), &id[9..11]].concat();
    let products =
        digits.iter().zip([2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1]).map(|(&digit, weight)| value(digit) * weight);
    products.map(|product| product / 10 + product % 10).sum::<u64>() % 10 == value(id[11])
}

fn passes_pesel(id: &[u8]) -> bool {
    let is_date = (1..=12).contains(&(number(&id[2..4]) % 20)) && (1..=31).contains(&number(&id[4..6]));
    is_date && weighted(id, [1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10)
}

fn passes_cpf(id: &[u8]) -> bool {
    let check = |len: usize| weighted(&id[..len], (2..len as u64 + 2).rev()) * 10 % 11 % 10 == value(id[len]);
    check(9) && check(10) && id.iter().any(|&digit| digit != id[0])
}

/// Verhoeff's check, in the dihedral group of order ten.
fn passes_aadhaar(id: &[u8]) -> bool {
    let permuted = |(place, &digit): (usize, &u8)| {
        (0..place % 8).fold(value(digit), |digit, _| [1, 5, 7, 6, 2, 8, 3, 0, 9, 4][digit as usize])
    };
    let times = |a: u64, b: u64| (if a < 5 { a + b } else { a + 10 - b }) % 5 + if (a < 5) == (b < 5) { 0 } else { 5 };
    id[0] >= b'2' && id.iter().rev().enumerate().map(permuted).fold(0, times) == 0
}

fn passes_chinese(id: &[u8]) -> bool {
    let sum = id[..17].iter().fold(0, |sum, &digit| (sum + value(digit)) * 2 % 11);
    matches!(&id[6..8], b"19" | b"20") && b"10X98765432"[sum as usize] == id[17]
}

const SCHEMES: [Scheme; 15] = [
    // The UK's National Insurance number and NHS number.
    Scheme { shape: "AA999999A", passes: |id| id[8] <= b'D' },
    Scheme { shape: "9999999999", passes: |id| weighted(id, (1..=10).rev()).is_multiple_of(11) },
    Scheme { shape: "99999999999", passes: passes_german_tax },
    Scheme {
        shape: "AXXXXXXXX9",
        passes: |id| {
            b"CFGHJKLMNPRTVWXY".contains(&id[0]) && !id.iter().any(|c| b"ABDEIOQSU".contains(c)) && passes_icao(id)
        },
    },
    Scheme { shape: "99999999A999", passes: passes_german_pension },
    Scheme { shape: "999999X99999999", passes: passes_french },
    Scheme { shape: "X9999999A", passes: passes_spanish },
    Scheme { shape: "AAAAAAXXAXXAXXXA", passes: passes_italian },
    // The Dutch BSN.
    Scheme { shape: "999999999", passes: |id| weighted(id, [9, 8, 7, 6, 5, 4, 3, 2, 10]).is_multiple_of(11) },
    Scheme { shape: "99999999999", passes: passes_pesel },
    // The Polish identity card.
    Scheme { shape: "AAA999999", passes: |id| weighted(id, [7, 3, 1, 9, 7, 3, 1, 7, 3]).is_multiple_of(10) },
    Scheme { shape: "99999999999", passes: passes_cpf },
    Scheme { shape: "999999999999", passes: passes_aadhaar },
    // India's PAN.
    Scheme { shape: "AAAAA9999A", passes: |id| b"ABCFGHJLPT".contains(&id[3]) },
    Scheme { shape: "99999999999999999X", passes: passes_chinese },
];

fn passes_any(written: &str) -> bool {
    let id = Vec::from_iter(written.bytes().filter(u8::is_ascii_alphanumeric));
    let fits = |(c, kind): (&u8, u8)| kind == b'X' || c.is_ascii_digit() == (kind == b'9');
    SCHEMES.iter().any(|Scheme { shape, passes }| {
        shape.len() == id.len() && id.iter().zip(shape.bytes()).all(fits) && passes(&id)
    })
}

pub(super) fn ids(text: &str, hits: &mut Vec<Hit>) {
    let cued = pattern!(
        r#"(?i) (?: \b (?: passports? | national \p (?: id | identity | identification | insurance ) | identity \p (?: card | number ) | id \p card
                     | (?: driver'?s? | driving ) \p licen[cs]e | tax \p (?: id | number | file ) | taxpayer | nhs | steuer -? (?: id | nummer | identifikationsnummer )
                     | (?: reise )? pass (?: nummer | -nr ) | reisepass | (?: personal )? ausweis | (?: sozial | renten ) versicherungs | passeport | carte \p d .{1,3} identit
                     | sécurité \p sociale | pasaporte | passaporto | codice \p fiscale | carta \p d .{1,3} identit | paspoort | burgerservicenummer | paszport | dow (?: ód | odu )
                     | passaporte | aadhaa?r | voter \p id )
                 | \b (?-i: NINO | NI | ITIN | DNI | NIE | NIF | NIR | BSN | PESEL | CPF | CNPJ | RG | PAN ) \b | 身份证 | 护照 | आधार | पासपोर्ट )
           [^\d\n]{0,40}? \b
           ((?-i: [A-Z]{0,5} [\x20-]? \d [A-Z\d]* (?: [\x20./-] (?: [A-Z]{0,2} \d [A-Z\d]* | [A-Z] \b ) ){0,6} ))"#
    );
    for groups in cued.captures_iter(text.as_bytes()) {
        let Some(id) = groups.get(1).map(|found| text[found.range()].trim_start_matches([' ', '-'])) else { continue };
        let is_date =
            pattern!(r"^ (?: \d\d? [./-] \d\d? [./-] \d{4} | \d{4} - \d\d - \d\d ) $").is_match(id.as_bytes());
        if (count_digits(id) >= 6 || count_digits(id) >= 3 && id.len() >= 8 && !id.contains(' ')) && !is_date {
            hits.push(Hit::new(crate::text::range_in(text, id), true));
        }
    }
    let written = pattern!(
        r"\b (?: [A-Z]{2} (?: \x20 \d\d ){3} \x20 [A-D] | [1278] \x20 \d\d \x20 \d\d \x20 \d[\dAB] (?: \x20 \d{3} ){2} \x20 \d\d | \d\d (?: \x20 \d{3} ){3}
               | \d{3} \. \d{3} \. \d{3} - \d\d | \d{4} (?: [\x20-] \d{4} ){2} | (?: [XYZ] -? \d{7} | \d\d \.? \d{3} \.? \d{3} ) -? [A-Z]
               | \d\d \x20 \d{6} \x20 [A-Z] \x20 \d{3} | [A-Z]{3} \x20 \d{6} | \d{4} \. \d\d \. \d{3} | [A-Z\d]{9,18} ) \b"
    );
    for bytes in whole_matches(written, text).filter(|bytes| !is_joined(text, bytes, b" .-")) {
        let id = &text[bytes.clone()];
        if count_digits(id) >= 3 && passes_any(id) {
            // One in eleven of all numbers of nine or ten digits passes.
            let is_bare = count_digits(id) == id.len();
            hits.push(Hit { is_weak: is_bare && id.len() < 18, ..Hit::new(bytes, !is_bare || id.len() > 10) });
        }
    }
}
