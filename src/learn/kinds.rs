//! Each label's kind. Unless the user has set it, it is guessed only where the label's name or its marks leave no doubt.

use crate::find::{NameStyle, is_title};
use crate::text::{Languages, is_caseless, plain_words};
use crate::{Example, LabelKind};

/// Names of labels that are for people, however their marks are written. A last word "name" does not count.
const PEOPLE: &str = "per|pers|person|persons|surname|forename|first|last|middle|given|family|full|maiden";
/// Words for people that also name other things, such as a count of people or a profession. Capitals must bear them out.
const ROLES: &str = "person|persons|people|name|patient|author|actor|actress|athlete|clinician|doctor|physician|nurse|\
                     employee|director|singer|writer|student|teacher|politician|scientist|lawyer|judge|witness|passenger";
/// Words for names that hardly ever are a title and one word, and for other proper names.
const PLACES_AND_GROUPS: &str =
    "city|company|corporation|country|facility|gpe|group|loc|location|org|organisation|organization|place|state";
const OTHER_NAMES: &str = "brand|event|misc|product|title|work";
/// Whole names of labels in other languages: for people, for what may be a person's name, and for places and groups.
const PEOPLE_ELSEWHERE: &str = "personen|vorname|nachname|personne|prénom|persona|apellido|apellidos|pessoa|sobrenome|cognome|\
    persoon|voornaam|achternaam|osoba|imię|nazwisko|henkilö|kişi|soyad|человек|персона|имя|фамилия|фио|شخص|व्यक्ति|人名|人物|\
    姓名|氏名|사람|인명|인물";
const NAMES_ELSEWHERE: &str = "nom|nombre|nome|naam|namn|navn|nimi|isim|اسم|الاسم|नाम|名前|名字|이름";
const PLACES_AND_GROUPS_ELSEWHERE: &str = "ort|stadt|firma|lieu|ville|entreprise|lugar|ciudad|empresa|organización|cidade|\
    organização|luogo|città|organizzazione|plaats|organisatie|miejsce|organizacja|yer|kuruluş|место|город|организация|\
    компания|مكان|منظمة|स्थान|संगठन|地点|地名|组织|組織|公司|会社|장소|기관";
/// After one of these, a label's last word does not say what the label is: `price per person`.
const PREPOSITIONS: &str = "per|of|for|by|in|to|from|with";

fn is_among(word: &str, words: &str) -> bool {
    words.split('|').any(|known| known == word)
}

/// What the examples show of one label.
#[derive(Clone, Default)]
pub(super) struct Marks<'a> {
    values: Vec<&'a str>,
    /// How many of them follow a title that was left out.
    after_titles: usize,
    languages: Languages,
}

impl<'a> Marks<'a> {
    /// For each of the sorted `labels`.
    pub fn of(labels: &[String], examples: impl Iterator<Item = &'a Example>, languages: Languages) -> Vec<Self> {
        let mut all = vec![Self { languages, ..Self::default() }; labels.len()];
        for (text, mark) in examples.flat_map(|example| example.marks().iter().map(|mark| (example.text(), mark))) {
            let marks = &mut all[labels.partition_point(|other| *other < mark.label)];
            marks.values.push(text[mark.start..mark.end].trim());
            let before = text[..mark.start].split_whitespace().next_back().unwrap_or_default();
            marks.after_titles += usize::from(before.starts_with(char::is_uppercase) && is_title(before, languages));
        }
        all
    }

    /// Whether most values pass the `test`. With no values, that holds.
    fn are_mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        10 * self.values.iter().filter(|value| test(value)).count() >= 7 * self.values.len()
    }

    fn guess(&self, name: &str) -> LabelKind {
        let is_plain = |value: &str| !value.contains(char::is_numeric);
        let are_names = self.are_mostly(|value| value.starts_with(char::is_uppercase) && is_plain(value));
        let (subject, head) = subject_of(name);
        if self.languages == Languages::Many {
            // A script with no capitals cannot bear a label's name out, nor speak against it.
            let may_start = |c: char| c.is_uppercase() || is_caseless(c);
            let may_be_names = self.are_mostly(|value| value.starts_with(may_start) && is_plain(value));
            let is_role = is_among(head, ROLES) || is_among(name, NAMES_ELSEWHERE);
            if is_among(name, PEOPLE_ELSEWHERE) && self.are_mostly(is_plain) || may_be_names && is_role {
                return LabelKind::Person;
            }
            if may_be_names && (is_among(head, PLACES_AND_GROUPS) || is_among(name, PLACES_AND_GROUPS_ELSEWHERE)) {
                return LabelKind::Name;
            }
        }
        // Alone, "first" and "family" say nothing of people, as they do before "name".
        let is_said = subject != name || subject.starts_with("per") || subject.ends_with("name");
        let is_named_for_people = is_said && is_among(subject, PEOPLE) && self.are_mostly(is_plain);
        let often_follow_titles = 5 * self.after_titles > self.values.len();
        if is_named_for_people || are_names && (is_among(head, ROLES) || often_follow_titles) {
            return LabelKind::Person;
        }
        let is_name = if self.values.is_empty() {
            is_among(head, PLACES_AND_GROUPS) || is_among(head, OTHER_NAMES)
        } else {
            are_names
        };
        if is_name { LabelKind::Name } else { LabelKind::Other }
    }

    /// How the spans of `label` are trimmed, if they are names.
    pub fn style(&self, label: &str, chosen: Option<LabelKind>) -> Option<NameStyle> {
        let name = plain_words(label);
        let kind = chosen.unwrap_or_else(|| self.guess(&name));
        let mut style = (kind != LabelKind::Other)
            .then(|| NameStyle::of(&self.values, kind == LabelKind::Person, self.languages))?;
        // "Mr Marsh" is no place, but "Dr Pepper" may well be a drink.
        style.has_titles |= kind == LabelKind::Name && !is_among(subject_of(&name).1, PLACES_AND_GROUPS);
        Some(style)
    }
}

/// The subject of a label's name, and the subject's head word. For "name of the head nurse" they are "head nurse" and
/// "nurse". A subject that holds a preposition has no head word.
fn subject_of(name: &str) -> (&str, &str) {
    let of =
        ["name of the ", "name of an ", "name of a ", "name of "].iter().find_map(|start| name.strip_prefix(start));
    let subject = of
        .or(name.strip_suffix("name").map(str::trim_end).filter(|rest| is_among(rest, PEOPLE)))
        .or(name.strip_suffix(" name"))
        .unwrap_or(name);
    let (before, last) = subject.rsplit_once(' ').unwrap_or(("", subject));
    (subject, if before.split(' ').any(|word| is_among(word, PREPOSITIONS)) { "" } else { last })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_guessed_only_where_there_is_no_doubt() {
        for (kind, cases) in [
            (
                LabelKind::Person,
                "PER:ida berg; firstName:ida; lastname:berg; name of the patient:Ida; contact_person:Ida Berg; author:; name:Ida",
            ),
            (
                LabelKind::Name,
                "film:Pulp Fiction; drink:Dr Pepper; author affiliation:Leeds University; product_name:Red Bull; city:; first:Gold",
            ),
            (
                LabelKind::Other,
                "price_per_night:90 euros; price per person:; people:two; number of people:; patient_id:P 12; person:4; city tax:; last:",
            ),
        ] {
            for (label, value) in cases.split("; ").map(|case| case.split_once(':').unwrap()) {
                let marks =
                    Marks { values: Vec::from_iter(Some(value).filter(|value| !value.is_empty())), ..Marks::default() };
                assert_eq!(marks.guess(&plain_words(label)), kind, "{label}");
            }
        }
    }

    #[test]
    fn a_kind_is_guessed_in_other_languages_and_without_capitals() {
        let cases = [
            ("[王小明](人名)来了", LabelKind::Person),
            ("[김민수](patient)가", LabelKind::Person),
            ("Frau [Berg](Kunde) zahlt", LabelKind::Person),
            ("[القاهرة](place)", LabelKind::Name),
            ("[三个](quantity)", LabelKind::Other),
            ("[trois](nombre)", LabelKind::Other),
        ];
        for (line, kind) in cases {
            let example = Example::from_markup(line).unwrap();
            let label = [example.marks()[0].label.clone()];
            let marks = &Marks::of(&label, [&example].into_iter(), Languages::Many)[0];
            assert_eq!(marks.guess(&plain_words(&label[0])), kind, "{line}");
        }
    }

    #[test]
    fn titles_that_are_left_out_show_that_a_label_is_for_people() {
        let examples =
            ["Mr. [Berg](customer) paid.", "Ask [Ida Moss](customer)."].map(|line| Example::from_markup(line).unwrap());
        let marks = &Marks::of(&["customer".into()], examples.iter(), Languages::English)[0];
        assert!(
            marks.style("customer", None).unwrap().is_person
                && marks.style("customer", Some(LabelKind::Other)).is_none()
        );
    }
}
