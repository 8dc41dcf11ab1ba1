//! What needs the built-in encoder: the ready set of names, and tables from another release.

use crate::{Desk, spans};

#[test]
fn the_ready_set_finds_people_organisations_and_places() {
    let desk = Desk::new();
    let learnt = desk.run("learn examples/names.txt -o t", "").ok().says("profile prose");
    assert!(!learnt.err.contains("splits a unit") && !learnt.err.contains("contradict"), "{}", learnt.err);
    let rows = desk.run("tag t examples/news.txt", "").rows();
    assert_eq!(spans(&rows[0]), [("person", "Elena Petrova"), ("organisation", "Volkswagen"), ("place", "Munich")]);
    assert_eq!(spans(&rows[2]), []);
    desk.run("tag t --format redact --withhold-unfamiliar", "").fails(2, "needs a table for logs");
}

/// The same unsigned table, as if its built-in encoder had been another.
fn of_another_release(mut table: Vec<u8>, fingerprint: &str) -> Vec<u8> {
    const CHECKSUM: std::ops::Range<usize> = 32..64;
    const HEADER_BYTES: usize = 160;
    let at = table.windows(fingerprint.len()).position(|bytes| bytes == fingerprint.as_bytes()).unwrap();
    table[at..at + fingerprint.len()].fill(b'0');
    let digest = blake3::hash(&[&table[..CHECKSUM.start], &table[HEADER_BYTES..]].concat());
    let checksum = blake3::hash(&[digest.as_bytes(), &table[CHECKSUM.end..HEADER_BYTES]].concat());
    table[CHECKSUM].copy_from_slice(checksum.as_bytes());
    table
}

#[test]
fn a_table_of_another_release_is_refitted_at_load_or_for_good() {
    let desk = Desk::new();
    desk.write("ex", "[Ana Ruiz](person) left.\nAsk [Tom](person) about it.\nIt rains.\n");
    for (table, flags) in [("now", ""), ("bare", "--no-examples")] {
        desk.run(&format!("learn ex -o {table} --name n {flags}"), "").ok();
        desk.run(&format!("upgrade {table}"), "").ok().says("needs no upgrade");
        let facts = desk.run(&format!("inspect {table} --json"), "").row();
        let earlier = of_another_release(desk.read(table), facts["encoder"]["fingerprint"].as_str().unwrap());
        desk.write(&format!("earlier-{table}"), earlier);
    }
    let expected = desk.run("tag now examples/news.txt", "").ok().out;
    assert_eq!(desk.run("tag earlier-now examples/news.txt", "").ok().says("refitting").out, expected);

    desk.run("keygen key", "").ok();
    desk.run("sign earlier-now --key key", "").ok();
    desk.run("install earlier-now live --trust key.pub", "").fails(1, "upgrade and sign it again");
    desk.run("upgrade earlier-now", "").ok().says("revision 2").says("the new one is not");
    let upgraded = desk.run("tag earlier-now examples/news.txt", "").ok();
    assert_eq!((upgraded.out, upgraded.err), (expected, String::new()));
    desk.run("upgrade earlier-bare", "").fails(1, "without its examples");
}

#[test]
fn two_examples_find_most_names() {
    let desk = Desk::new();
    let names = String::from_utf8(desk.read("examples/names.txt")).unwrap();
    let lines: Vec<&str> = names.lines().collect();
    desk.run("learn - -o two.fsner", lines[..2].join("\n")).ok();
    let scores = desk.run("eval two.fsner - --json", lines[4..].join("\n")).row();
    assert!(scores["recall"].as_f64().unwrap() > 0.58 && scores["precision"].as_f64().unwrap() > 0.7, "{scores}");
}
