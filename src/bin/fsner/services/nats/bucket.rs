//! Loading of a table from NATS's object store. We ask for the object's description every second. Unlike a watch, that
//! cannot miss an update while the server or the connection is down.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use async_nats::jetstream::Context;
use async_nats::jetstream::object_store::Object;
use fsner::output::Renderer;
use fsner::{Engine, Table};
use tokio::io::AsyncReadExt;

use super::WarnOnce;
use crate::files::watch::{self, Reloads};

const POLL: Duration = Duration::from_secs(1);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);

/// A larger object is something else, put under the table's name by mistake.
const MAX_BYTES: usize = 1 << 30;

pub struct Bucket {
    jetstream: Context,
    bucket: String,
    name: String,
    /// The id of the upload that was last taken or refused.
    seen: Option<String>,
}

impl Bucket {
    pub fn new(jetstream: &Context, bucket: String, name: &Path) -> Self {
        Self { jetstream: jetstream.clone(), bucket, name: name.to_string_lossy().into(), seen: None }
    }

    fn place(&self) -> String {
        format!("{} in the bucket {}", self.name, self.bucket)
    }

    pub async fn first(&mut self) -> Result<Table> {
        let table = self.update().await.and_then(|bytes| Ok(Table::from_bytes(&bytes.unwrap_or_default())?));
        table.map_err(|error| anyhow!("cannot read {}: {error}", self.place()))
    }

    /// Keeps `engine` up to date, for ever.
    pub async fn follow(mut self, engine: Engine, renderer: Renderer, reloads: Reloads) {
        let warnings = WarnOnce::default();
        loop {
            tokio::time::sleep(POLL).await;
            match self.update().await {
                Err(error) => warnings.report(format!("cannot look for a new {}: {error}", self.place())),
                Ok(None) => warnings.end(),
                Ok(Some(bytes)) => {
                    let (own, renderer) = (engine.clone(), renderer.clone());
                    let take = move || watch::take(&own, &renderer, &Table::from_bytes(&bytes)?);
                    let taken = tokio::task::spawn_blocking(take).await.unwrap_or_else(|died| Err(died.into()));
                    let (place, revision) = (self.place(), engine.table().revision());
                    reloads.count(taken.is_ok());
                    match taken {
                        Ok(()) => log::info!("Reloaded {place}, revision {revision}."),
                        Err(error) => {
                            log::error!("not reloaded, and revision {revision} goes on serving: {place}: {error:#}")
                        }
                    }
                }
            }
        }
    }

    async fn update(&mut self) -> Result<Option<Vec<u8>>> {
        let object = self.find().await?;
        if self.seen.as_ref() == Some(&object.info().nuid) {
            return Ok(None);
        }
        self.download(object).await.map(Some)
    }

    /// Nothing is downloaded until the object is read.
    async fn find(&self) -> Result<Object> {
        Ok(self.jetstream.get_object_store(&self.bucket).await?.get(&self.name).await?)
    }

    async fn download(&mut self, object: Object) -> Result<Vec<u8>> {
        let (upload, size) = (object.info().nuid.clone(), object.info().size);
        ensure!((1..=MAX_BYTES).contains(&size), "it has {size} bytes, so it is no table");
        let (mut object, mut bytes) = (object.take(size as u64), Vec::new());
        let read = tokio::time::timeout(DOWNLOAD_TIMEOUT, object.read_to_end(&mut bytes)).await;
        read.map_err(|_| anyhow!("the download stalled"))??;
        self.seen = Some(upload);
        Ok(bytes)
    }
}
