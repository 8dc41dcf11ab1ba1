//! The words that programs write their messages in, which are seldom a value.

use std::sync::LazyLock;

use foldhash::HashSet;

const FUNCTION_WORDS: &str = "a about after again all already an and any are as at be because been before being but by can cannot could did do \
    does for from had has have if in into is it its may more must no not now of on or out over should since than that the then there this \
    to too until up via was were when which while will with without would";

const MESSAGE_WORDS: &str = "accepted access account action added address agent allowed attempt attempts authenticated authentication \
    authorized bad blocked changed check client closed closing command completed config configuration connect connected connecting \
    connection context created data database deleted denied disabled disconnect disconnected enabled entry error exceeded exists expired \
    failed failure file finished found group host id illegal info information input interface invalid key list lock locked logged login \
    logout message missing mode name new opened option packet password permission policy port privacy process profile protocol received \
    refused rejected remote removed request requested reset response role running sent server service session settings space started \
    starting state status stopped string succeeded success successful successfully timed timeout token type unable unknown updated user \
    users using valid value warning";

static WORDS: LazyLock<[HashSet<&[u8]>; 2]> =
    LazyLock::new(|| [FUNCTION_WORDS, MESSAGE_WORDS].map(|words| words.split(' ').map(str::as_bytes).collect()));

fn is_among(words: &HashSet<&[u8]>, word: &[u8]) -> bool {
    let (word, mut lower) = (word.strip_suffix(b".").unwrap_or(word), [0; 16]);
    lower.get_mut(..word.len()).is_some_and(|lower| {
        lower.copy_from_slice(word);
        lower.make_ascii_lowercase();
        words.contains(&*lower)
    })
}

/// Whether `word` is one such as "to" or "the".
pub(crate) fn is_function_word(word: &[u8]) -> bool {
    is_among(&WORDS[0], word)
}

/// Whether it is that, or one such as "connection" or "failed".
pub(crate) fn is_wording(word: &[u8]) -> bool {
    WORDS.iter().any(|words| is_among(words, word))
}
