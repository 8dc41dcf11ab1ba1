//! The long-running services: rsyslog's helper, the HTTP server and the NATS worker. All three take the same flags for
//! the engine and the output. The labelling page's server is here too.

#[cfg(feature = "serve")]
pub mod http;
#[cfg(feature = "serve")]
pub mod label;
#[cfg(feature = "nats")]
pub mod nats;
#[cfg(feature = "serve")]
mod pages;
pub mod rsyslog;
#[cfg(any(feature = "serve", feature = "nats"))]
mod shared;

use std::path::Path;

use anyhow::Result;
use fsner::output::Renderer;
use fsner::{Engine, Table};

use crate::args::engine::TaggerArgs;
use crate::args::output::RenderArgs;
use crate::files::watch::{WatchArgs, Watcher};
use crate::io::decode::EncodingArgs;

#[derive(clap::Args)]
#[command(mut_arg("format", |format| format.help("jsonl, fields or redact [default: jsonl]").hide_possible_values(true)))]
struct ServiceArgs {
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    render: RenderArgs,
    #[command(flatten)]
    tagger: TaggerArgs,
    #[command(flatten)]
    watch: WatchArgs,
}

/// What turns a text into its answer.
struct Service {
    engine: Engine,
    renderer: Renderer,
    encoding: EncodingArgs,
}

impl ServiceArgs {
    /// Serves the table at `path`, and takes its successors for as long as the watcher is kept.
    fn open(&self, path: &Path) -> Result<(Service, Watcher)> {
        let (table, watch) = self.watch.open(path)?;
        let service = self.with_table(table)?;
        let watcher = watch.start(&service.engine, &service.renderer)?;
        Ok((service, watcher))
    }

    fn with_table(&self, table: Table) -> Result<Service> {
        let table = self.tagger.with_lists(&table)?;
        let renderer = self.render.clone().renderer_for_programs(table.labels())?;
        renderer.check(&table)?;
        self.tagger.warn_of_redaction(&renderer);
        Ok(Service { engine: self.tagger.engine(table, &self.watch)?, renderer, encoding: self.encoding })
    }
}
