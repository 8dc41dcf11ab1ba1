//! `fsner rsyslog`: the helper for mmexternal, which gives one reply for each message and never a stray byte.

mod failure;
mod pipe;
mod reply;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use fsner::output::Answer;

pub use self::failure::explain_usage;
use self::pipe::{MAX_LINE_BYTES, Pipe};
use self::reply::Replier;
use super::{Service, ServiceArgs};
use crate::io::json::{FieldError, read_field};
use crate::io::lines::Line;

#[derive(clap::Args)]
#[command(mut_arg("field", |field| field.help("The property to tag, of fulljson input: `rawmsg`, `$!text` [default: msg]")))]
#[command(mut_arg("into", |into| into.help("The variable under `$!` that gets all we add [default: fsner]")))]
pub struct Args {
    /// A table made by `fsner learn`
    table: PathBuf,
    /// Append notes and errors to this file [default: say nothing, as rsyslog would take it for a reply]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Keep each reply within this size, as newer versions of rsyslog demand
    #[arg(long, value_name = "N", default_value = "8000")]
    max_reply_bytes: NonZeroUsize,
    #[command(flatten)]
    service: ServiceArgs,
}

pub fn run(mut args: Args) -> Result<()> {
    let silenced = pipe::divert_stderr(args.log.as_deref());
    crate::files::fetch::forbid();
    let render = &mut args.service.render;
    let is_json = !render.field.is_empty();
    let is_single = render.field.len() <= 1 && !render.field.iter().any(|name| name.contains('*'));
    let replier = Replier::new(
        render.field.first().map(String::as_str),
        render.into.as_deref(),
        render.redacts(),
        args.max_reply_bytes.get(),
    );
    render.field = vec![replier.path().into()];
    let silenced = silenced.and_then(|()| match is_single {
        true => Ok(()),
        false => Err(crate::io::Usage("under rsyslog, --field names one property".into()).into()),
    });

    let mut pipe = Pipe::open()?;
    match silenced.and_then(|()| replier.check()).and_then(|()| args.service.open(&args.table)) {
        Ok((service, _watcher)) => answer(&mut pipe, &service, &replier, is_json),
        Err(error) => failure::explain(&mut pipe, &replier, &format!("{error:#}")).and(Err(error)),
    }
}

fn answer(pipe: &mut Pipe, service: &Service, replier: &Replier, is_json: bool) -> Result<()> {
    let (mut unescaped, mut out) = (Vec::new(), Vec::new());
    let style = service.renderer.style().as_json().context("the format has no JSON form")?;
    while let Some(line) = pipe.next()? {
        out.clear();
        let line = if let Line::Text(bytes) = line { Some(service.encoding.message("a message", bytes)) } else { None };
        let answered = text_of(line.as_deref(), replier.path(), is_json, &mut unescaped).and_then(|text| {
            let reply = |answer: Answer| replier.write(&mut out, style, answer);
            service.renderer.with_answer(&service.engine, text, reply).map_err(|error| error.to_string())
        });
        if let Err(cause) = answered {
            replier.write_failure(&mut out, &cause);
        }
        pipe.reply(&out)?;
    }
    Ok(())
}

/// The line itself, or a property of it if it is rsyslog's `fulljson`. Unless we were told so, that is known by its
/// `rawmsg`, since a plain message may be JSON too. A line that was too long is `None`.
fn text_of<'a>(
    line: Option<&'a [u8]>,
    path: &str,
    is_json: bool,
    unescaped: &'a mut Vec<u8>,
) -> Result<&'a [u8], String> {
    let Some(line) = line else { return Err(format!("the line is longer than {MAX_LINE_BYTES} bytes")) };
    if !is_json && !line.starts_with(b"{") {
        return Ok(line);
    }
    let json = String::from_utf8_lossy(line);
    let find = |path, text: &mut Vec<u8>| read_field(&json, path, "", text).and_then(|located| located.field);
    match find(path, unescaped) {
        Ok(_) if is_json || find("rawmsg", &mut Vec::new()).is_ok() => Ok(unescaped),
        Err(cause @ (FieldError::NotJson(_) | FieldError::NotObject)) if is_json => {
            Err(format!("{cause}; --field needs interface.input=\"fulljson\""))
        }
        Err(cause) if is_json => Err(cause.to_string()),
        _ => Ok(line),
    }
}
