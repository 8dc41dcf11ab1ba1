//! Folders import one way: each part of the source names only the parts that are listed before it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A folder of the source, the module path that it has, and its parts from the lowest to the highest.
const LAYERS: [(&str, &str, &str); 3] = [
    (
        "src",
        "",
        "error choices util example text syntax document patterns find table spans options score encoder formats \
         tagger learn stream engine events suggest fields redact output eval internal",
    ),
    (
        "src/encoder",
        "encoder",
        "priors input interface queue fake places model sessions int8 graph calibrate runtime backend transformer best builtin loaded open embedder",
    ),
    ("src/bin/fsner", "", "io files output args commands services"),
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|&ending| ending == "rs").map(|_| path.to_owned())),
    }
}

/// A file's code without its comments and its tests.
fn code_of(file: &Path) -> String {
    let text = std::fs::read_to_string(file).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    Regex::new("//.*").unwrap().replace_all(code, "").into_owned()
}

/// Every path in `code` that starts with `start`, with its braces multiplied out.
fn paths(code: &str, start: &str) -> Vec<Vec<String>> {
    let tree = Regex::new(&format!(r"\b({start})(::\w+)*(::\{{([^{{}}]|\{{[^{{}}]*\}})*\}})?")).unwrap();
    let piece = Regex::new(r"\w+|[{},]").unwrap();
    let mut found = Vec::new();
    for tree in tree.find_iter(code).map(|tree| tree.as_str()).filter(|tree| tree.contains("::")) {
        let (mut path, mut open) = (Vec::<String>::new(), vec![0]);
        for piece in piece.find_iter(tree).map(|piece| piece.as_str()).chain([","]) {
            match piece {
                "{" => open.push(path.len()),
                "," | "}" => {
                    found.extend((path.len() > open[open.len() - 1]).then(|| path.clone()));
                    open.truncate(open.len() - usize::from(piece == "}"));
                    path.truncate(open[open.len() - 1]);
                }
                name => path.push(name.into()),
            }
        }
    }
    found
}

/// Each use of a part of `folder` that is not listed before its user, and each part that is not listed.
fn violations(folder: &str, module: &str, order: &[&str]) -> Vec<String> {
    let top = ["lib.rs", "mod.rs", "main.rs"].map(|name| Path::new(folder).join(name));
    let top = top.iter().find(|file| file.exists()).unwrap();
    // What the top file re-exports counts as the part's that it comes from.
    let exported = paths(&code_of(top).replace("self::", ""), &order.join("|"));
    let exported = BTreeMap::from_iter(exported.iter().map(|path| (&*path[path.len() - 1], &*path[0])));
    let place = |name: &str| order.iter().position(|&part| part == name);
    let mut wrong = Vec::new();
    for file in sources(Path::new(folder)).into_iter().filter(|file| file != top) {
        let inside = file.strip_prefix(folder).unwrap().with_extension("");
        let inside = Vec::from_iter(inside.iter().map(|name| name.to_str().unwrap()).filter(|&name| name != "mod"));
        if inside[0] == "bin" || inside.contains(&"tests") {
            continue;
        }
        let Some(own) = place(inside[0]) else {
            wrong.push(format!("{} is in no layer", file.display()));
            continue;
        };
        let here = Vec::from_iter(module.split_terminator("::").chain(inside));
        for path in paths(&code_of(&file), "crate|super") {
            let ups = path.iter().take_while(|name| *name == "super").count();
            let base = if ups == 0 { &[] } else { &here[..here.len().saturating_sub(ups)] };
            let mut absolute = base.iter().copied().chain(path[ups.max(1)..].iter().map(String::as_str));
            if module.split_terminator("::").all(|name| absolute.next() == Some(name))
                && let Some(name) = absolute.next()
                && place(name).or_else(|| place(exported.get(name)?)).is_none_or(|used| used > own)
            {
                wrong.push(format!("{} uses {}", file.display(), path.join("::")));
            }
        }
    }
    wrong
}

#[test]
fn each_part_uses_only_those_before_it() {
    for (folder, module, order) in LAYERS {
        let mut order = Vec::from_iter(order.split_whitespace());
        assert_eq!(violations(folder, module, &order), [""; 0]);
        order.reverse();
        assert!(violations(folder, module, &order).len() > 10, "the check sees no imports in {folder}");
    }
}

#[test]
fn the_program_is_a_client_of_the_public_library_but_for_eight_files() {
    let files = sources(Path::new("src/bin/fsner"));
    let insiders = Vec::from_iter(files.iter().filter(|file| code_of(file).contains("internal::")));
    assert!((1..=8).contains(&insiders.len()), "{insiders:?}");
}
