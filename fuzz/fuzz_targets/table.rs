//! Any bytes as a table: it is refused, or it can be inspected and tagged with.

#![no_main]

use fsner::{Engine, ErrorKind, Options, Table};
use fsner_fuzz::{check_example, check_tagging};

const HEADER_LEN: usize = 160;
const TEXTS: [&[u8]; 4] =
    [b"", b"a", "Jan 5 10:20:30 app[42]: Zoë paid €12 at 10.2.3.4 中文".as_bytes(), b"\xff=\0 a\xe2\x82\tb=1"];

/// Puts in the length and the checksum, as `docs/table-format.md` has them. No mutation would get past them.
fn seal(file: &mut [u8]) {
    let len = file.len() as u64;
    file[16..24].copy_from_slice(&len.to_le_bytes());
    let digest = blake3::Hasher::new().update(&file[..32]).update(&file[HEADER_LEN..]).finalize();
    let checksum = blake3::Hasher::new().update(digest.as_bytes()).update(&file[64..HEADER_LEN]).finalize();
    file[32..64].copy_from_slice(checksum.as_bytes());
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = bytes.to_vec();
    if file.len() >= HEADER_LEN {
        seal(&mut file);
    }
    let table = match Table::from_bytes(&file) {
        Ok(table) => table,
        Err(error) => return assert!(matches!(error.kind(), ErrorKind::Table | ErrorKind::Untrusted), "{error}"),
    };
    assert!(table.as_bytes() == file && !table.labels().is_empty());
    table.examples().iter().flatten().for_each(check_example);
    // This build runs no encoders, so a table that needs one ends here, as does one with a bad rule.
    if let Ok(engine) = Engine::new(table, &Options::new().threads(1)) {
        for text in TEXTS {
            check_tagging(&engine, text);
        }
    }
});
