//! What opening makes of damaged, foreign and forged tables.

use fsner::{EncoderChoice, Engine, ErrorKind, Options, Table};

use crate::{NAMES, engine, found, learner, marked, options};

const HEADER: usize = 160;

fn small() -> Table {
    learner().encoder(EncoderChoice::None).never("x").learn(&marked("a [b](c)")).unwrap().0
}

/// Writes the checksum as `docs/table-format.md` gives it.
pub fn resealed(mut file: Vec<u8>) -> Vec<u8> {
    let digest = blake3::Hasher::new().update(&file[..32]).update(&file[HEADER..]).finalize();
    let checksum = blake3::Hasher::new().update(digest.as_bytes()).update(&file[64..HEADER]).finalize();
    file[32..64].copy_from_slice(checksum.as_bytes());
    file
}

fn position(table: &Table, part: &[u8]) -> usize {
    table.as_bytes().windows(part.len()).position(|window| window == part).unwrap()
}

/// `table` as a release with another built-in encoder would have made it.
pub fn of_an_earlier_release(table: &Table) -> Table {
    let mut file = table.as_bytes().to_vec();
    file[position(table, table.encoder_fingerprint().unwrap().as_bytes())..][..64].fill(b'0');
    Table::from_bytes(&resealed(file)).unwrap()
}

#[test]
fn every_cut_and_every_changed_byte_is_refused_by_file_name() {
    let (table, folder) = (small(), tempfile::tempdir().unwrap());
    let (whole, path) = (table.as_bytes(), folder.path().join("hurt.fsner"));
    for at in 0..whole.len() {
        let mut changed = whole.to_vec();
        changed[at] ^= 1 << (at % 8);
        for bytes in [&whole[..at], &changed] {
            std::fs::write(&path, bytes).unwrap();
            let error = Table::open(&path).unwrap_err();
            assert!(error.kind() == ErrorKind::Table && error.to_string().contains("hurt.fsner"), "{at}: {error}");
        }
    }
}

#[test]
fn a_table_mapped_in_place_is_verified_too_and_outlives_a_save_over_its_file() {
    let (table, folder) = (small(), tempfile::tempdir().unwrap());
    let path = folder.path().join("mapped.fsner");
    let open = || {
        // SAFETY: the file is written to only while nothing maps it.
        unsafe { Table::open_in_place(&path) }
    };
    for len in [0, 10, table.as_bytes().len() - 1] {
        std::fs::write(&path, &table.as_bytes()[..len]).unwrap();
        let error = open().unwrap_err();
        assert!(error.kind() == ErrorKind::Table && error.to_string().contains("mapped.fsner"), "{len}: {error}");
    }
    table.save(&path).unwrap();
    let mapped = open().unwrap();
    NAMES.save(&path).unwrap();
    assert_eq!(found(&engine(&mapped), "a b"), ["c:b"]);
}

#[test]
fn a_forged_table_with_a_true_checksum_is_refused_or_tags_and_never_panics() {
    let (table, mut random, mut outcomes) = (small(), fastrand::Rng::with_seed(5), [0, 0]);
    for _ in 0..3000 {
        let mut file = table.as_bytes().to_vec();
        let reach = if random.bool() { 600 } else { file.len() };
        let at = random.usize(8..reach);
        file[at] = random.u8(..);
        let engine = Table::from_bytes(&resealed(file))
            .and_then(|table| Engine::new(table, &Options::new().threads(1).cache(false)));
        outcomes[usize::from(engine.and_then(|engine| engine.tag("a b x 1")).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
}

#[test]
fn an_unknown_section_is_passed_over_unless_it_is_required() {
    let table = small();
    let (mut file, entry) = (table.as_bytes().to_vec(), position(&table, b"EXAM"));
    file[entry..entry + 4].copy_from_slice(b"LATE");
    assert_eq!(found(&engine(&Table::from_bytes(&resealed(file.clone())).unwrap()), "a b"), ["c:b"]);
    file[entry + 4] = 1;
    assert!(Table::from_bytes(&resealed(file)).unwrap_err().to_string().contains("needs section LATE"));
}

#[test]
fn an_open_table_survives_its_file_being_overwritten() {
    let file = tempfile::NamedTempFile::new().unwrap();
    small().save(file.path()).unwrap();
    let engine = Engine::open(file.path(), &options()).unwrap();
    std::fs::write(file.path(), "").unwrap();
    assert_eq!(found(&engine, "a b"), ["c:b"]);
}

#[test]
fn a_table_of_an_earlier_builtin_encoder_is_refitted_from_its_examples() {
    let refitted = engine(&of_an_earlier_release(&NAMES)).table();
    assert!(refitted.as_bytes() == NAMES.as_bytes());
    let bare = learner().keep_examples(false).learn(&marked("ask [Ana](person)")).unwrap().0;
    let error = Engine::new(of_an_earlier_release(&bare), &options()).unwrap_err();
    assert!(error.kind() == ErrorKind::EncoderMismatch && error.to_string().contains("no examples"), "{error}");
}

#[test]
fn an_encoder_that_computes_something_else_here_is_caught_by_the_probe() {
    let entry = position(&NAMES, b"PROB");
    let mut file = NAMES.as_bytes().to_vec();
    let [at, len] = [8, 16].map(|field| u64::from_le_bytes(file[entry + field..][..8].try_into().unwrap()) as usize);
    file[at..at + len].rotate_left(4);
    let error = Engine::new(Table::from_bytes(&resealed(file)).unwrap(), &options()).unwrap_err();
    assert!(error.to_string().contains("computes other vectors here"), "{error}");
}
