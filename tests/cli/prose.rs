//! What needs the built-in encoder: ready-made tables, `best`, and tables from another release.

use crate::{TestDir, run, spans};

#[test]
fn the_ready_set_finds_people_organisations_and_places() {
    let dir = TestDir::new();
    let learnt = dir.run("learn examples/names.txt -o t", "").ok().says("profile prose");
    assert!(!learnt.err.contains("splits a token") && !learnt.err.contains("contradict"), "{}", learnt.err);
    let rows = dir.run("tag t examples/news.txt", "").rows();
    assert_eq!(spans(&rows[0]), [("person", "Elena Petrova"), ("organisation", "Volkswagen"), ("place", "Munich")]);
    assert_eq!(spans(&rows[2]), []);
    dir.run("tag t --format redact --withhold-unfamiliar", "").fails(2, "needs a table for logs");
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
    let dir = TestDir::new();
    dir.write("ex", "[Ana Ruiz](person) left.\nAsk [Tom](person) about it.\nIt rains.\n");
    for (table, flags) in [("now", ""), ("bare", "--no-examples")] {
        dir.run(&format!("learn ex -o {table} --name n {flags}"), "").ok();
        dir.run(&format!("upgrade {table}"), "").ok().says("needs no upgrade");
        let facts = dir.run(&format!("inspect {table} --json"), "").row();
        let earlier = of_another_release(dir.read(table), facts["encoder"]["fingerprint"].as_str().unwrap());
        dir.write(&format!("earlier-{table}"), earlier);
    }
    let expected = dir.run("tag now examples/news.txt", "").ok().out;
    assert_eq!(dir.run("tag earlier-now examples/news.txt", "").ok().says("refitting").out, expected);

    dir.run("keygen key", "").ok();
    dir.run("sign earlier-now --key key", "").ok();
    dir.run("install earlier-now live --trust key.pub", "").fails(1, "upgrade and sign it again");
    dir.run("upgrade earlier-now", "").ok().says("revision 2").says("the new one is not");
    let upgraded = dir.run("tag earlier-now examples/news.txt", "").ok();
    assert_eq!((upgraded.out, upgraded.err), (expected, String::new()));
    dir.run("upgrade earlier-bare", "").fails(1, "without its examples");
}

#[test]
fn two_examples_find_most_names() {
    let dir = TestDir::new();
    let names = String::from_utf8(dir.read("examples/names.txt")).unwrap();
    let lines: Vec<&str> = names.lines().collect();
    dir.run("learn - -o two.fsner", lines[..2].join("\n")).ok();
    let scores = dir.run("eval two.fsner - --json", lines[4..].join("\n")).row();
    assert!(scores["recall"].as_f64().unwrap() > 0.58 && scores["precision"].as_f64().unwrap() > 0.7, "{scores}");
}

#[test]
fn names_alone_find_most_mentions() {
    let dir = TestDir::new();
    let notes = [
        "She takes [20 mg](dose) of [atorvastatin](drug) for her [high cholesterol](illness).",
        "The nurse gave him [two tablets](dose) of [ibuprofen](drug) against the [migraine](illness).",
        "[Metformin](drug) was raised to [850 mg](dose) when the [diabetes](illness) got worse.",
        "Children with [asthma](illness) may have [one puff](dose) of [salbutamol](drug).",
        "We stopped the [warfarin](drug) after a [nosebleed](illness), and now give [5 ml](dose) of [iron syrup](drug).",
        "For [gout](illness), start with [100 mg](dose) of [allopurinol](drug).",
        "The ward was quiet all night.",
    ];
    dir.run("learn --label drug --label dose --label illness -o t", "").ok();
    let scores = dir.run("eval t - --json", notes.join("\n")).row();
    assert!(scores["recall"].as_f64().unwrap() > 0.75 && scores["precision"].as_f64().unwrap() > 0.85, "{scores}");
}

#[test]
fn a_kind_is_shown_set_and_kept() {
    let dir = TestDir::new();
    let examples = "We sent the bill to [Ida Berg](customer) today.\nThe order of [Tom Reyes](customer) cost [90 euros](price_per_night).";
    dir.run("learn - -o guessed", examples).ok().says("customer: name, price_per_night: other");
    dir.run("learn - --kind customer=person -o set", examples).ok();
    dir.run("learn --add set - -o added", "Please ring [Ana Moss](customer).").ok();
    assert_eq!(
        dir.run("inspect added --json", "").row()["kinds"],
        serde_json::json!({"customer": "person", "price_per_night": "other"})
    );
    let letter = "We sent the bill to Kim Stone today. Stone walls";
    assert_eq!(spans(&dir.run("tag set", letter).row()), [("customer", "Kim Stone"), ("customer", "Stone")]);
    dir.run("learn - --kind client=person -o t", examples).fails(2, "no label \"client\"");
    dir.run("learn - --kind customer=human -o t", examples).fails(2, "person, name, other");
    dir.run("learn examples/ssh.txt --kind user=person -o t", "").fails(2, "no effect");
}

#[test]
fn a_ready_made_table_stands_wherever_a_path_does() {
    let dir = TestDir::new();
    assert_eq!(dir.run("inspect builtin:pii --json", "").row()["recognisers"]["iban"], "iban");
    assert!(dir.run("convert builtin:names", "").rows().len() > 1000);
    let unseen = [
        "[Marta Oyelaran](person) joined [Brightwater Foods](organisation) after six years in [Lisbon](place).",
        "The ferry from [Tallinn](place) was late, so [Henrik](person) missed his talk at [Aalto University](organisation).",
        "According to [Priya Nair](person), [Siemens](organisation) will close its plant near [Pune](place) in May.",
        "We drove through [Wales](place) with [Tom Whitlock](person) and his dog.",
    ];
    let (scores, held) =
        (dir.run("eval builtin:names - --json", unseen.join("\n")).row(), dir.run("convert builtin:names", "").rows());
    assert!(scores["f1"].as_f64().unwrap() > 0.85, "{scores}");
    assert!(held.iter().all(|row| !row["text"].as_str().unwrap().contains("Oyelaran")));
    dir.run("tag examples/news.txt builtin:names", "").fails(2, "the table comes first");
    dir.run("install builtin:pii live", "").ok();
    dir.run("learn --add builtin:names --speed fast -o mine -", "I took [warfarin](drug).").ok();
    dir.run("learn examples/ssh.txt -o builtin:pii", "").fails(2, "cannot be written to");
}

/// It downloads 500 MB, so `.ci/run` asks for it by name.
#[test]
#[ignore = "needs the Hugging Face hub"]
fn best_finds_labels_by_their_names_and_works_as_a_folder() {
    let dir = TestDir::new();
    dir.run("learn --speed best --label drug --label dose=how_much_is_taken -o t", "").ok();
    let text = "She takes 20 mg of atorvastatin every night.";
    let expected = [("dose", "20 mg"), ("drug", "atorvastatin")];
    assert_eq!(spans(&run(dir.command("tag t").env("HF_HUB_OFFLINE", "1"), text).row()), expected);
    // Tables name the merged folder by its hash, so every machine and release must make the same bytes.
    let fingerprint = "41202793375581bdeb66b116d09f2d552d012d355eb13ef0c9d57da420bf74b3";
    assert_eq!(dir.run("inspect t --json", "").row()["encoder"]["fingerprint"], fingerprint);

    dir.run("encoder best -o folder", "").ok();
    let mut elsewhere = dir.command("tag t --encoder folder");
    assert_eq!(
        spans(&run(elsewhere.env("XDG_CACHE_HOME", dir.path("none")).env("HF_HUB_OFFLINE", "1"), text).row()),
        expected
    );
    dir.run("learn --add t -o t -", "He stopped [warfarin](drug) and took [two tablets](dose).")
        .ok()
        .says("fsner-en-2-best");
}

#[test]
fn a_general_name_leaves_the_specific_ones_beside_it_their_mentions() {
    let dir = TestDir::new();
    dir.run("learn --label person --label politician --label organisation --label university -o t", "").ok();
    let text = "Senator Elena Petrova, who was elected in May, studied at Leeds University.\n";
    let rows = dir.run("tag t", text).rows();
    assert_eq!(spans(&rows[0]), [("politician", "Elena Petrova"), ("university", "Leeds University")]);
}

#[test]
fn an_encoder_is_found_in_the_cache_by_its_fingerprint_and_its_absence_says_where_it_goes() {
    let dir = TestDir::new();
    std::fs::create_dir(dir.path("own")).unwrap();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/models/fast")).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), dir.path("own").join(file.file_name())).unwrap();
    }
    dir.write("own/encoder.toml", "format = 2\nname = 'mine'\nlayers = [2]");
    dir.run("learn - --encoder ./own -o t", include_str!("../../examples/names.txt")).ok();
    let fingerprint = dir.run("inspect t --json", "").row()["encoder"]["fingerprint"].as_str().unwrap().to_owned();
    // No runtime is to be had either.
    let tag = || {
        let mut command = dir.command("tag t");
        run(command.env("XDG_CACHE_HOME", dir.path("cache")).env("FSNER_RUNTIME", "absent.so"), "Maria Lopez left.")
    };
    let (name, folder) = (format!("mine-{fingerprint:.12}"), dir.path("cache/fsner/encoders"));
    tag().fails(1, &format!("copy it as {name} into")).says(folder.to_str().unwrap());

    std::fs::create_dir_all(&folder).unwrap();
    std::fs::rename(dir.path("own"), folder.join(&name)).unwrap();
    assert_eq!(spans(&tag().row()), [("person", "Maria Lopez")]);
    std::fs::write(folder.join(&name).join("encoder.toml"), "format = 2").unwrap();
    tag().fails(1, "and this one is");
}
