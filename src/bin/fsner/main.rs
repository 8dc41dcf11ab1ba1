//! The `fsner` program: dispatch to a command, and the exit status.

#![cfg_attr(not(feature = "serve"), allow(dead_code, unused_imports, reason = "some helpers are the server's alone"))]

mod args;
mod commands;
mod files;
mod io;
mod output;
mod services;

use std::process::ExitCode;

use crate::args::config;
use crate::commands::*;
use crate::io::{OutputClosed, Usage, terminal};
use clap::{CommandFactory, Parser, Subcommand};

/// Show it a few examples of what you want found; it finds the rest.
#[derive(Parser)]
#[command(name = "fsner", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Mark a few lines, learn a table from them, and tag a stream:

  $ cat ssh.txt
  Failed password for [root](user) from [10.2.3.4](ip) port [50215](port) ssh2
  ...
  $ fsner learn ssh.txt -o ssh.fsner
  $ tail -F auth.log | fsner tag ssh.fsner";

#[derive(Subcommand)]
enum Command {
    /// List the kinds of line in a raw log, and write a table that parses them
    Discover(commands::discover::Args),
    /// Learn a table from examples
    Learn(learn::Args),
    /// Find spans in each line of files or standard input
    Tag(tag::Args),
    /// Put the values of a vault back into redacted text, or into a model's answer
    Restore(restore::Args),
    /// Score a table against examples, or cross-validate
    Eval(eval::Args),
    /// Print the lines most worth marking
    Suggest(suggest::Args),
    /// Mark raw lines on a local page, while a table is learnt from them
    #[cfg(feature = "serve")]
    Label(services::label::Args),
    /// Tag over HTTP, relay log shippers' batches, and show a page that shows results
    #[cfg(feature = "serve")]
    Serve(services::http::Args),
    /// Tag messages for rsyslog's mmexternal
    Rsyslog(services::rsyslog::Args),
    /// Tag messages from NATS JetStream, with any number of other workers
    #[cfg(feature = "nats")]
    Worker(Box<services::nats::Args>),
    /// Describe a table
    Inspect(inspect::Args),
    /// Print examples, or those that a table holds, as JSON lines
    Convert(convert::Args),
    /// Refit a table from its examples, for this release's built-in encoder
    Upgrade(upgrade::Args),
    /// Make a pair of keys for signing tables
    Keygen(keygen::Args),
    /// Sign a table
    Sign(sign::Args),
    /// Check a table's signature, name and revision
    Verify(verify::Args),
    /// Verify and try a new table, then put it in place of the old one
    Install(install::Args),
    /// Measure throughput, latency, memory and time by stage on your own text
    Bench(commands::bench::Args),
    /// Show what this machine can run, and what to install for the rest
    #[cfg(feature = "onnx")]
    Doctor(commands::doctor::Args),
    /// Print the path of ONNX Runtime, fetching it if there is none
    #[cfg(feature = "onnx")]
    Runtime(runtime::Args),
    /// Print the folder of the encoder `best`, or copy it for a host with no network; it is fetched if need be
    #[cfg(feature = "builtin-best")]
    Encoder(encoder::Args),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Args),
    /// Print the manual page
    Man(man::Args),
}

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet, so nothing reads the environment meanwhile.
    // Some releases of ONNX Runtime report to their maker unless this is set before they are loaded.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    terminal::start_logging();
    io::panics::report_without_text();
    io::linux::fit_heaps_to_limit();
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<OutputClosed>() => ExitCode::SUCCESS,
        Err(error) => {
            error.downcast_ref::<clap::Error>().inspect(|help_or_usage| help_or_usage.exit());
            terminal::report_failure(&error);
            let bad_options =
                error.downcast_ref::<fsner::Error>().is_some_and(|e| e.kind() == fsner::ErrorKind::Options);
            ExitCode::from(if bad_options || error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

fn run() -> anyhow::Result<()> {
    match config::parse::<Cli>().inspect_err(services::rsyslog::explain_usage)?.command {
        Command::Discover(args) => commands::discover::run(args),
        Command::Learn(args) => learn::run(args),
        Command::Bench(args) => commands::bench::run(args),
        #[cfg(feature = "onnx")]
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Tag(args) => tag::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Suggest(args) => suggest::run(args),
        #[cfg(feature = "serve")]
        Command::Serve(args) => services::http::run(args),
        #[cfg(feature = "serve")]
        Command::Label(args) => services::label::run(args),
        Command::Rsyslog(args) => services::rsyslog::run(args),
        #[cfg(feature = "nats")]
        Command::Worker(args) => services::nats::run(*args),
        Command::Inspect(args) => inspect::run(args),
        Command::Convert(args) => convert::run(args),
        Command::Upgrade(args) => upgrade::run(args),
        Command::Keygen(args) => keygen::run(args),
        Command::Sign(args) => sign::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Install(args) => install::run(args),
        #[cfg(feature = "onnx")]
        Command::Runtime(args) => runtime::run(args),
        #[cfg(feature = "builtin-best")]
        Command::Encoder(args) => encoder::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Man(args) => man::run(args, Cli::command()),
    }
}
