//! Swapping tables while text flows, and refusing those that are not trusted.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::atomic::{AtomicBool, Ordering};

use fsner::{Engine, ErrorKind, Learner, SecretKey, Table};

use crate::tables::{of_an_earlier_release, resealed};
use crate::{NAMES, SSH, engine, found, learner, marked, options, tiny};

fn table(name: &str, revision: u64) -> Table {
    let examples = marked(&format!("id=[1](r{revision}) to=[2](r{revision})"));
    learner().name(name).revision(revision).learn(&examples).unwrap().0
}

#[test]
fn each_text_of_a_stream_is_tagged_wholly_by_one_table_while_they_are_swapped() {
    let (tables, done) = ([table("t", 1), table("t", 2)], AtomicBool::new(false));
    let engine = Engine::new(tables[0].clone(), &options().threads(2).allow_rollback(true)).unwrap();
    let (mut sender, receiver) = engine.stream().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || while sender.send("id=7 to=8").is_ok() {});
        scope.spawn(|| {
            let swaps = tables.iter().cycle().take_while(|_| !done.load(Ordering::Relaxed));
            swaps.for_each(|table| engine.replace(table.clone()).unwrap());
        });
        let (mut changes, mut last) = (0, 1);
        let mixed = receiver.map(Result::unwrap).find(|spans| {
            changes += usize::from(std::mem::replace(&mut last, spans.revision()) != last);
            changes > 20 || spans.len() != 2 || spans.iter().any(|span| span.label != format!("r{last}"))
        });
        done.store(true, Ordering::Relaxed);
        assert!(changes > 20, "{mixed:?}");
    });
}

#[test]
fn a_reload_may_change_the_encoder_and_a_refused_one_changes_nothing() {
    let (mine, other) = (tiny::folder("bert", 1), tiny::folder("bert", 2));
    let with = |folder: &tiny::Tiny| {
        learner().options(options().encoder(folder.path())).learn(&marked("a [b](c) d")).unwrap().0
    };
    let engine = Engine::new(with(&mine), &options().encoder(mine.path())).unwrap();
    let error = engine.replace(with(&other)).unwrap_err();
    let names = [&mine, &other].map(|folder| folder.path().file_name().unwrap().to_str().unwrap());
    assert!(error.kind() == ErrorKind::EncoderMismatch && names.iter().all(|name| error.to_string().contains(name)));
    assert_eq!(found(&engine, "a b d"), ["c:b"]);
    for next in [&*NAMES, &*SSH] {
        engine.replace(next.clone()).unwrap();
        let text = "Maria Lopez came from 10.2.3.4 port 22";
        assert_eq!(found(&engine, text), found(&crate::engine(next), text));
    }
}

#[test]
fn with_trusted_keys_only_a_signed_table_of_the_same_name_and_no_lower_revision_is_taken() {
    let (ours, theirs) = (SecretKey::from_seed([1; 32]), SecretKey::from_seed([2; 32]));
    let signed = |name, revision| ours.sign(&table(name, revision)).unwrap();
    let trusting = options().trust(ours.public().to_string().parse().unwrap());
    let engine = Engine::new(signed("ssh", 5), &trusting).unwrap();
    let refused = [
        (table("ssh", 6), "not signed"),
        (theirs.sign(&table("ssh", 6)).unwrap(), "not trusted"),
        (signed("web", 6), "named \"web\""),
        (signed("ssh", 4), "below the running 5"),
    ];
    for (table, reason) in refused {
        let error = engine.replace(table).unwrap_err();
        assert!(error.kind() == ErrorKind::Untrusted && error.to_string().contains(reason), "{error}");
    }
    engine.replace(signed("ssh", 6)).unwrap();
    assert_eq!(engine.table().revision(), 6);

    let strict = trusting.clone().min_revision(5);
    assert!(Engine::new(signed("ssh", 4), &strict).unwrap_err().to_string().contains("minimum of 5"));
    Engine::new(signed("ssh", 5), &strict.allow_rollback(true)).unwrap().replace(signed("ssh", 4)).unwrap();
    let stale = ours.sign(&of_an_earlier_release(&NAMES)).unwrap();
    assert_eq!(Engine::new(stale, &trusting).unwrap_err().kind(), ErrorKind::EncoderMismatch);
}

#[test]
fn without_keys_revisions_are_compared_only_within_a_name() {
    let engine = engine(&table("ssh", 5));
    assert_eq!(engine.replace(table("ssh", 4)).unwrap_err().kind(), ErrorKind::Untrusted);
    assert_eq!(engine.table().revision(), 5);
    for (name, revision) in [("ssh", 5), ("web", 4), ("", 3), ("", 2)] {
        engine.replace(table(name, revision)).unwrap();
        assert_eq!(engine.table().revision(), revision);
    }
}

#[test]
fn what_is_made_of_a_private_file_is_saved_private() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, content: &[u8], mode| {
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        path
    };
    let saved_mode = |table: &Table| {
        let path = file("out", b"", 0o644);
        table.save(&path).unwrap();
        path.metadata().unwrap().mode() & 0o777
    };
    let (private, examples) = (file("t", SSH.as_bytes(), 0o600), file("e", b"id=[1](id)", 0o600));
    let opened = Table::open(&private).unwrap();
    let tables = [
        // SAFETY: nothing writes to the file.
        unsafe { Table::open_in_place(&private) }.unwrap(),
        SecretKey::from_seed([1; 32]).sign(&opened).unwrap(),
        Learner::extending(&opened).unwrap().learn(&[]).unwrap().0,
        learner().learn(&fsner::read_examples(examples).unwrap()).unwrap().0,
        engine(&opened).table(),
    ];
    assert_eq!(tables.each_ref().map(saved_mode), [0o600; 5]);
    assert_eq!(saved_mode(&table("ssh", 1)), 0o644);
}

#[test]
fn a_signature_does_not_survive_a_change_even_with_a_new_checksum() {
    let signed = SecretKey::from_seed([1; 32]).sign(&table("ssh", 5)).unwrap();
    assert_eq!(found(&engine(&signed), "id=7 to=8").len(), 2);
    let mut file = signed.as_bytes().to_vec();
    let at = file.windows(12).position(|window| window == b"\"revision\":5").unwrap();
    file[at + 11] = b'9';
    assert_eq!(Table::from_bytes(&resealed(file)).unwrap_err().kind(), ErrorKind::Untrusted);
}
