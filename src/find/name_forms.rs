//! The forms that names take outside English: titles before and after them, and the endings of their cases.

use crate::text::{is_caseless, is_hangul, is_listed};

/// In lower case, and each before any that it begins with. One that is also a name or a word counts only with its stop.
const TITLES: &str = "herr herrn frau hr. fr. monsieur madame mademoiselle mme mlle maître docteur señor señora señorita \
    doña dña sr. sra srta dra senhor senhora doutor doutora signor signore signora sig.ra sig. dott.ssa dott dottor \
    dottoressa prof.ssa avv ing. meneer mevrouw dhr mevr pani mgr inż fru herra rouva sayın sn. господин госпожа г-н г-жа \
    السيد السيدة الدكتور الدكتورة الأستاذ श्री श्रीमती सुश्री डॉ";
/// These follow a name, with a space or without.
const TITLES_AFTER: &str = "さん さま 様 氏 くん ちゃん 先生 女士 小姐 씨 님 जी Bey Hanım";
/// No name ends with one of these.
const DANGLING: &str = "und oder et ou y e en i och og ja ve и von van der de del di";
/// Quotation marks, beside those of English.
pub(super) const PAIRS: [(char, char); 5] = [('„', '“'), ('„', '”'), ('「', '」'), ('『', '』'), ('《', '》')];
/// A German noun has a capital, so after one of these `Koch` is a cook.
const DETERMINERS: &str =
    "der die das den dem des ein eine einen einem einer eines kein keine im am vom zum zur beim als";

/// Each longer one comes before those that it ends with.
const RUSSIAN_ENDINGS: &str = "ого ому ыми ими ами ией ием еем ея ею ом ем ём ой ей ою ым им ых их ий ый ая ую ия ии ию ья ье ьи ью а я у ю е ы и й ь";
const POLISH_ENDINGS: &str = "iego iemu iej im i a ą";
/// A shorter stem would be that of too many words.
const MIN_STEM_CHARS: usize = 3;

/// `name` without the title that it starts with, if it does.
pub(super) fn without_title(name: &str) -> Option<&str> {
    TITLES.split(' ').find_map(|title| {
        let (start, rest) = name.split_at_checked(title.len())?;
        let is_whole = title.ends_with('.') || rest.chars().next().is_none_or(|c| c == '.' || c.is_whitespace());
        (is_whole && start.to_lowercase() == title)
            .then(|| rest.trim_start_matches(|c: char| c == '.' || c.is_whitespace()))
    })
}

/// `name` without the title that follows it, if one does.
pub(super) fn without_title_after(name: &str) -> Option<&str> {
    let rest = TITLES_AFTER.split(' ').find_map(|title| name.strip_suffix(title))?;
    let is_apart = rest.ends_with(|c: char| c.is_whitespace() || crate::text::is_unspaced(c));
    is_apart.then(|| rest.trim_end())
}

/// `name` without a Turkish case ending, which follows an apostrophe: `Ayşe'nin`.
pub(super) fn without_case_ending(name: &str) -> Option<&str> {
    let (rest, ending) = name.rsplit_once(['\'', '’'])?;
    let bare = ending.strip_prefix(['y', 'n']).unwrap_or(ending);
    let is_case = is_listed("a e ı i u ü ın in un ün da de ta te dan den tan ten la le", bare);
    (is_case && rest.chars().count() >= MIN_STEM_CHARS).then_some(rest)
}

pub(super) fn is_dangling(word: &str) -> bool {
    is_listed(DANGLING, word)
}

/// What the cases of a Russian name, or of a Polish surname in -ski, -cki or -dzki, have in common. `word` is in lower case.
pub(super) fn stem(word: &str) -> &str {
    let is_russian = word.ends_with(|c| ('а'..='ё').contains(&c));
    let endings = if is_russian { RUSSIAN_ENDINGS } else { POLISH_ENDINGS };
    let is_stem = |stem: &&str| {
        stem.chars().count() >= MIN_STEM_CHARS
            && (is_russian || ["sk", "ck", "dzk"].iter().any(|end| stem.ends_with(end)))
    };
    endings.split(' ').filter_map(|ending| word.strip_suffix(ending)).find(is_stem).unwrap_or(word)
}

/// The parts of a name in a script with no spaces between its words, if it shows them: `ジョン・スミス`.
pub(super) fn unspaced_parts(name: &str) -> impl Iterator<Item = &str> {
    let parts = name.split(['・', '·', '=', ' ']).filter(move |part| part.len() < name.len());
    parts.filter(|part| part.starts_with(crate::text::is_unspaced) && part.chars().nth(1).is_some())
}

/// Whether `written`, between `before` and `after`, is only a piece of another word. A Korean name may have a particle
/// after it, but nothing before it.
pub(super) fn is_inside_a_word(before: &str, written: &str, after: &str) -> bool {
    let is_katakana = |c| ('ァ'..='ヺ').contains(&c) || c == 'ー';
    before.ends_with(is_hangul) && written.starts_with(is_hangul)
        || before.ends_with(is_katakana) && written.starts_with(is_katakana)
        || written.ends_with(is_katakana) && after.starts_with(is_katakana)
}

/// Whether one word after `before` may be a common noun, whatever its capital.
pub(super) fn may_be_a_noun(before: &str, written: &str) -> bool {
    let last = before.strip_suffix(' ').and_then(|before| before.rsplit(|c: char| !c.is_alphabetic()).next());
    written.chars().all(|c| c.is_alphabetic() && !is_caseless(c))
        && last.is_some_and(|last| is_listed(DETERMINERS, &last.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cases_of_a_name_share_a_stem_that_other_names_lack() {
        let names = [
            "иванов иванова иванову ивановым ивановой",
            "иван ивана иваном",
            "анна анны анне анну анной",
            "сергей сергея сергеем",
            "достоевский достоевского достоевским",
            "мария марии марию марией",
            "kowalski kowalska kowalskiego kowalskiej kowalską",
            "maria",
            "mario",
        ];
        let mut stems = Vec::from_iter(names.iter().flat_map(|forms| forms.split(' ')).map(stem));
        stems.dedup();
        assert_eq!(stems.len(), names.len(), "{stems:?}");
    }
}
