//! The `--config` file, merged with the command line.
//!
//! A key of the file is the name of a flag. Keys are turned into flags and checked by the same parser, so the two
//! cannot drift apart, and a new flag needs no code here.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Command, Parser, ValueHint};
use toml::{Spanned, Value};

use crate::io::Usage;

const MAX_BYTES: usize = 1 << 20;

/// Keys that a user relies on to protect them, each with the commands at which they would. Where such a command does
/// not take the key, it must not pass over it.
const SAFEGUARDS: [(&[&str], &[&str]); 4] = [
    (&["vault", "report"], &["serve", "rsyslog", "worker"]),
    (
        &["always", "never", "recognise", "label", "kind"],
        &["tag", "serve", "rsyslog", "worker", "eval", "label", "install", "upgrade"],
    ),
    (&["no-examples"], &["label", "upgrade"]),
    (&["token-file"], &["label"]),
];

/// The flag is acted on by [`parse`], before any command sees it.
#[derive(clap::Args)]
pub struct ConfigArgs {
    /// A TOML file of flags, such as `threads = 2`; flags given here win
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
}

/// Parses the command line, and fills in what it leaves open from the file that it names.
pub fn parse<P: Parser>() -> Result<P> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let mut program = P::command();
    // The file may hold a flag that is required. What else is wrong is found when all is parsed together.
    let matches = program.clone().ignore_errors(true).try_get_matches_from(&words).unwrap_or_default();
    if let Some((name, given)) = matches.subcommand()
        && let Ok(Some(path)) = given.try_get_one::<PathBuf>("config")
    {
        program.build();
        let (mut added, mut seen) = (Vec::new(), BTreeSet::new());
        for (line, key, value) in read(path)? {
            let wrong = |cause: String| Usage(format!("{}:{line}: {cause}", path.display()));
            let own = program.find_subcommand(name).and_then(|command| setting(command, &key));
            // One file can serve several commands, so a key that is for another is passed over.
            let Some(flag) = own.or_else(|| program.get_subcommands().find_map(|command| setting(command, &key)))
            else {
                Err(wrong(format!("unknown key {key:?}; the keys for `{name}` are {}", keys(&program, name))))?
            };
            let spelt = spell(flag, &value, path).map_err(|cause| wrong(format!("{key}: {cause}")))?;
            let is_safeguard = SAFEGUARDS.iter().any(|(keys, at)| keys.contains(&&*key) && at.contains(&name));
            if own.is_none() && is_safeguard && !spelt.is_empty() {
                let owner = program.get_subcommands().find(|command| setting(command, &key).is_some());
                let owner = owner.map_or("", Command::get_name);
                Err(wrong(format!(
                    "{key} would have no effect on `{name}`; it is for `fsner {owner}`, so give it to that in a file \
                     of its own"
                )))?;
            }
            if key == "trust" && spelt.is_empty() {
                Err(wrong("trust: the list is empty, and with no key any table would be taken".into()))?;
            }
            if !seen.insert(key.clone()) {
                Err(wrong(format!("{key} is given twice")))?;
            }
            if own.is_some() && given.value_source(flag.get_id().as_str()) != Some(ValueSource::CommandLine) {
                added.extend(spelt);
            }
        }
        // The program takes no flags of its own, so the command is the second word.
        words.splice(2..2, added);
    }
    Ok(P::try_parse_from(words)?)
}

/// Each key with its line, in the file's order.
fn read(path: &Path) -> Result<Vec<(usize, String, Value)>> {
    let text = crate::io::input::read_small_text(path, "config", MAX_BYTES);
    let text =
        text.map_err(|error| if error.is::<fsner::Error>() { Usage(error.to_string()).into() } else { error })?;
    let line_of = |at: usize| 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        let line = line_of(error.span().map_or(0, |span| span.start));
        Usage(format!("{}:{line}: this is not TOML: {}", path.display(), error.message()))
    })?;
    let mut keys: Vec<_> = table
        .into_iter()
        .map(|(key, value)| (line_of(key.span().start), key.get_ref().replace('_', "-"), value))
        .collect();
    keys.sort_by_key(|(line, ..)| *line);
    Ok(keys)
}

fn settings(command: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    let flags = command.get_arguments().filter_map(|flag| Some((flag.get_long()?, flag)));
    flags.filter(|(key, _)| !["config", "help"].contains(key))
}

fn setting<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    settings(command).find_map(|(name, flag)| (name == key).then_some(flag))
}

fn keys(program: &Command, name: &str) -> String {
    let keys = program.find_subcommand(name).into_iter().flat_map(settings).map(|(key, _)| key);
    keys.collect::<Vec<_>>().join(", ")
}

/// The words that say `value` on a command line.
fn spell(flag: &Arg, value: &Value, file: &Path) -> Result<Vec<OsString>, String> {
    let name = format!("--{}", flag.get_long().unwrap_or_default());
    let values = match (flag.get_action(), value) {
        (ArgAction::SetTrue, Value::Boolean(set)) => return Ok(set.then(|| name.into()).into_iter().collect()),
        (ArgAction::SetTrue, _) => return Err(format!("expected true or false, found {value}")),
        (ArgAction::Append, Value::Array(values)) => values,
        _ => std::slice::from_ref(value),
    };
    let spell_one = |value: &Value| {
        let mut word = OsString::from(format!("{name}="));
        match value {
            Value::String(text) if name == "--hide-list" && text.contains('=') => {
                let (label, list) = text.split_once('=').unwrap_or_default();
                word.push(format!("{label}="));
                word.push(beside(file, list, ValueHint::FilePath));
            }
            Value::String(text) => word.push(beside(file, text, flag.get_value_hint())),
            Value::Integer(_) | Value::Float(_) => word.push(value.to_string()),
            _ => return Err(format!("expected a string or a number, found {value}")),
        }
        let alone = Arg::new("value").long(flag.get_long().unwrap_or_default().to_owned());
        let parser =
            Command::new("config").no_binary_name(true).arg(alone.value_parser(flag.get_value_parser().clone()));
        match parser.try_get_matches_from([&word]) {
            Ok(_) => Ok(word),
            Err(error) => {
                let message = error.to_string();
                let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
                Err(cause.replace(&format!(" for '{name} <value>'"), "").replace("\n ", ""))
            }
        }
    };
    values.iter().map(spell_one).collect()
}

/// A relative path starts at the config's folder, so that the file means the same from anywhere.
fn beside(file: &Path, text: &str, hint: ValueHint) -> OsString {
    let path = file.parent().unwrap_or(Path::new("")).join(text);
    match hint {
        ValueHint::AnyPath | ValueHint::FilePath if !crate::files::keys::is_spelt_out(Path::new(text)) => path.into(),
        // An encoder is a folder or a name.
        ValueHint::DirPath if path.exists() && !["builtin", "none"].contains(&text) => path.into(),
        _ => text.into(),
    }
}
