//! A transformer as an encoder: finding its files, sharing it within the process, and feeding it.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::backend::{Backend, check_device};
use super::input::tokenized::TokenizedBatch;
use super::input::windows::{self, Batch, Window};
use super::interface::{Encoder, Request, Scoring};
use super::model::folder::Folder;
use super::model::snapshot::Snapshot;
use super::priors::Priors;
use super::sessions::SessionPool;
use super::transformer::Transformer;
use crate::error::fail;
use crate::options::Hardware;
use crate::table::EncoderId;
use crate::text::Normalised;
use crate::util::fork::ForkSafeMutex;
use crate::{Options, Result, Speed};

/// The subwords in a batch for a device: enough to fill a large bucket of each usual length.
#[cfg(feature = "onnx")]
const DEVICE_BATCH_SIZE: usize = 96 << 10;

/// A transformer, and one engine's sessions of it.
pub(super) struct Loaded {
    id: EncoderId,
    speed: Speed,
    sessions: SessionPool,
    transformer: Arc<Transformer>,
}

impl Loaded {
    pub fn open(request: Request<'_>, options: &Options) -> Result<Self> {
        let Request { path, name, expected, speed, .. } = request;
        let folder = match (path, expected) {
            (Some(path), _) => Folder::open(path).map_err(|error| error.at(path.display()))?,
            #[cfg(feature = "models")]
            _ => super::builtin::folder(request)?,
            #[cfg(not(feature = "models"))]
            (None, Some(wanted)) => Folder::installed(wanted)?,
            #[cfg(not(feature = "models"))]
            (None, None) => fail!(EncoderMissing, "this build has no built-in encoder; name an encoder's folder"),
        };
        let source = Source { folder, builtin: path.is_none() && expected.is_none_or(|wanted| wanted.builtin) };
        let mut id = source.id();
        if let Some(wanted) = expected.filter(|wanted| wanted.fingerprint != id.fingerprint) {
            fail!(EncoderMismatch, "the table was made with the encoder {wanted}, and this one is {id}");
        }
        id.name = name.map_or(id.name, str::to_owned);
        // Under any other name, the commit would be asked of the wrong model.
        id.commit = path.and_then(Snapshot::at).filter(|snapshot| snapshot.name == id.name).map(|found| found.commit);
        let (transformer, sessions) = (source.load(speed, options)?, SessionPool::new(options.thread_count()));
        match &transformer.backend {
            Backend::Sessions(network) => sessions.start(network)?,
            #[cfg(feature = "onnx")]
            Backend::Buckets(_) => {}
        }
        Ok(Self { id, speed, sessions, transformer })
    }
}

impl Encoder for Loaded {
    fn id(&self) -> &EncoderId {
        &self.id
    }

    fn speed(&self) -> Speed {
        self.speed
    }

    fn priors(&self) -> &Priors {
        &self.transformer.priors
    }

    fn batch_size(&self) -> usize {
        match &self.transformer.backend {
            Backend::Sessions(network) => network.batch_size(),
            #[cfg(feature = "onnx")]
            Backend::Buckets(..) => DEVICE_BATCH_SIZE,
        }
    }

    fn tokenize(
        &self,
        text: Normalised<'_>,
        tokenized: &mut TokenizedBatch,
        windows: &mut Vec<Window>,
    ) -> Result<Range<usize>> {
        let first = tokenized.tokens.len();
        self.transformer.subwords.split(text, tokenized)?;
        windows::plan(tokenized, first..tokenized.tokens.len(), self.transformer.window, windows);
        Ok(first..tokenized.tokens.len())
    }

    fn special_tokens(&self) -> [u32; 2] {
        self.transformer.subwords.special_tokens()
    }

    #[cfg_attr(not(feature = "onnx"), expect(unused_variables, reason = "only a device scores"))]
    fn encode(&self, batch: &mut Batch, scoring: Option<Scoring<'_>>) -> Result<()> {
        match &self.transformer.backend {
            Backend::Sessions(network) => self.sessions.run(network, batch),
            #[cfg(feature = "onnx")]
            Backend::Buckets(accelerator) => accelerator.run(batch, scoring),
        }
    }
}

/// An encoder's files, read and fingerprinted.
struct Source {
    folder: Folder,
    builtin: bool,
}

impl Source {
    fn id(&self) -> EncoderId {
        let fingerprint = blake3::Hash::from_bytes(self.folder.fingerprint).to_hex().to_string();
        EncoderId { name: self.folder.name.clone(), fingerprint, builtin: self.builtin, commit: None }
    }

    /// Loads the encoder, or shares the copy that another engine in this process has loaded.
    fn load(self, speed: Speed, options: &Options) -> Result<Arc<Transformer>> {
        type Key = ([u8; 32], Speed, Hardware);
        static LOADED: ForkSafeMutex<Vec<(Key, Weak<Transformer>)>> = ForkSafeMutex::new(Vec::new());
        let key = (self.folder.fingerprint, speed, options.hardware);
        LOADED.with(|loaded| {
            loaded.retain(|(_, encoder)| encoder.strong_count() > 0);
            if let Some(encoder) = loaded.iter().filter(|(other, _)| *other == key).find_map(|(_, weak)| weak.upgrade())
            {
                return Ok(encoder);
            }
            check_device(options)?;
            let place = format!("the encoder {}", self.folder.name);
            let encoder = Arc::new(Transformer::new(self.folder, speed, options).map_err(|error| error.at(place))?);
            loaded.push((key, Arc::downgrade(&encoder)));
            Ok(encoder)
        })
    }
}
