//! `fsner label`: a local page on which raw lines are marked, while a table is learnt from them.

mod contradictions;
mod curve;
mod edits;
mod kinds;
mod labels;
mod likeness;
mod offers;
mod precedents;
mod ranking;
mod record;
mod refit;
mod routes;
mod sample;
mod search;
mod session;
mod store;
mod table_file;
mod values;
mod view;
mod words;

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use fsner::{Profile, Speed};

use self::routes::Site;
use self::session::Session;
use super::http::guard::Guard;
use super::shared::listen::{address, answer_each, listen};
use super::shared::shutdown::Shutdown;
use crate::args::engine::EngineArgs;
use crate::args::values::{ProfileChoice, one_of, profile};
use crate::files::tables;
use crate::io::decode::EncodingArgs;

/// The longest that a request may take. Finishing waits for the last refit.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Args {
    /// Raw logs or prose, one text a line; or with --documents, files and folders
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The table to write, and to go on from if it exists. Accepted lines go beside it, in NAME.examples.jsonl
    #[arg(short, long, value_name = "TABLE")]
    output: PathBuf,
    /// Where to listen. Beyond loopback, the page's address holds a secret token [default: 127.0.0.1:7434, or any free port]
    #[arg(long, value_name = "HOST:PORT", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Only print the page's address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// Each line is a JSON object: mark the text at this key or dotted path
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// Each file is a document: mark its sentences, however it is wrapped
    #[arg(long, conflicts_with = "field")]
    documents: bool,
    /// What kind of text this is [default: the table's, else auto]
    #[arg(long, value_parser = profile())]
    profile: Option<ProfileChoice>,
    /// Which built-in encoder to use for prose [default: the table's, else accurate]
    #[arg(long, value_parser = one_of::<Speed>(Speed::NAMES))]
    speed: Option<Speed>,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    fn examples_path(&self) -> PathBuf {
        self.output.with_extension("examples.jsonl")
    }

    fn named_profile(&self) -> Option<Profile> {
        self.profile.and_then(|choice| choice.0).or(self.documents.then_some(Profile::Prose))
    }

    /// The command that runs the table on the same files: for a log it gives fields.
    fn command(&self, profile: Profile) -> String {
        let paths = [&self.output].into_iter().chain(&self.files).map(|path| path.to_string_lossy().into_owned());
        let mut words = Vec::from_iter(["fsner".into(), "tag".into()].into_iter().chain(paths));
        let encoder =
            self.engine.encoder.as_ref().filter(|path| path.exists()).map(|path| path.to_string_lossy().into());
        let encoding = self.encoding.encoding.map(|encoding| encoding.name().into());
        let has_folder = self.files.iter().any(|path| path.is_dir());
        let out_dir = has_folder.then(|| self.output.with_extension("tagged").to_string_lossy().into());
        let format = (profile == Profile::Logs && !self.documents).then(|| "fields".into());
        words.extend(self.documents.then(|| "--documents".into()));
        for (flag, value) in [
            ("--field", self.field.clone()),
            ("--encoding", encoding),
            ("--encoder", encoder),
            ("--out-dir", out_dir),
            ("--format", format),
        ] {
            words.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
        }
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }

    fn check(&self) -> Result<()> {
        if let Some(table) = self.files.iter().find(|path| tables::is_at(path)) {
            Err(crate::io::Usage(format!(
                "{} is a table, and has no lines to mark; give it with -o",
                table.display()
            )))?;
        }
        if let Some(folder) = self.files.iter().find(|path| path.is_dir() && !self.documents) {
            Err(crate::io::Usage(format!(
                "{} is a folder; give --documents to mark the files in it",
                folder.display()
            )))?;
        }
        tables::check_output(&self.output, &self.files)?;
        let (output, examples) = (self.output.display(), self.examples_path());
        ensure!(self.output.is_file() || !self.output.exists(), "{output} is not a file; name the table's own path");
        let folder = self.output.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "cannot write {output}: there is no folder {}", folder.display());
        let is_input = |path: &PathBuf| examples.exists() && path.canonicalize().ok() == examples.canonicalize().ok();
        ensure!(
            !self.files.iter().any(is_input),
            "{} is where accepted lines go, so it cannot be marked",
            examples.display()
        );
        Ok(())
    }
}

pub fn run(args: Args) -> Result<()> {
    args.check()?;
    let session = Arc::new(Session::open(args)?);
    let worker = Arc::clone(&session);
    std::thread::Builder::new().name("fsner-refit".into()).spawn(move || refit::run(&worker))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(serve(Arc::clone(&session)))?;
    runtime.shutdown_background();
    let finished = session.finish();
    let examples = session.args.examples_path();
    match finished {
        Ok(()) => {
            let command = session.args.command(session.lock().profile);
            log::info!("The examples are in {}. To run the table:\n  {command}", examples.display())
        }
        Err(_) if session.lock().store.rows.is_empty() => log::info!("No line was accepted."),
        Err(error) => return Err(error.context(format!("the examples are in {}, but", examples.display()))),
    }
    Ok(())
}

async fn serve(session: Arc<Session>) -> Result<()> {
    let (stop, args) = (Shutdown::listen()?, &session.args);
    let on_loopback = |port| listen(([127, 0, 0, 1], port).into());
    let listener = args.listen.map_or_else(|| on_loopback(7434).or_else(|_| on_loopback(0)), listen)?;
    let address = listener.local_addr().context("cannot listen")?;
    let is_on_loopback = address.ip().is_loopback();
    let token = (!is_on_loopback).then(new_token).transpose()?;
    let url = format!("http://{address}/{}", token.as_ref().map_or(String::new(), |token| format!("#token={token}")));
    log::info!("Open {url} in a browser. Ctrl-C stops.");
    if !args.no_open && std::io::stderr().is_terminal() {
        open_browser(&url);
    }
    let guard =
        Guard { token: token.map(|token| blake3::hash(token.as_bytes())), is_on_loopback, allowed_hosts: Vec::new() };
    let site = Arc::new(Site { session, guard, quit: Default::default() });
    let own = Arc::clone(&site);
    tokio::select! {
        () = answer_each(listener, PATIENCE, move |request| routes::answer(Arc::clone(&own), request)) => {}
        () = stop.asked() => {}
        // The reply is still to be sent.
        () = site.quit.notified() => tokio::time::sleep(Duration::from_millis(200)).await,
    }
    Ok(())
}

fn new_token() -> Result<String> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|cause| anyhow!("cannot make a token: {cause}"))?;
    Ok(format!("{:.32}", blake3::hash(&seed).to_hex()))
}

/// With no display, `xdg-open` would start a text browser on our terminal.
fn open_browser(url: &str) {
    if ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some()) {
        let mut opener = Command::new("xdg-open");
        opener.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        std::thread::spawn(move || opener.status());
    }
}
