//! The table, which is the learnt model: one mapped file, verified once, whose weights are then used where they lie.

pub(crate) mod builtin;
mod container;
mod facts;
mod fields;
mod head;
mod index;
mod listing;
mod mapping;
mod metadata;
mod signing;
mod with_lists;
mod words;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use memmap2::Mmap;

use self::container::{Directory, Kind, Section};
pub use self::fields::{ChosenType, FieldType, ValueType};
pub(crate) use self::fields::{Notation, is_json_string};
pub(crate) use self::head::{Columns, Head, OwnedHead, Role, Transitions};
use self::head::{PARTS, numbers};
pub(crate) use self::index::{Index, MAX_ROWS};
pub use self::listing::PatternInfo;
pub(crate) use self::metadata::ExampleSet;
use self::metadata::StoredExampleSet;
pub(crate) use self::metadata::{EncoderId, Metadata};
pub use self::signing::{PublicKey, SecretKey};
use crate::error::fail;
use crate::example::check_label;
use crate::find::recognisers::{self, LabelRecogniser};
use crate::patterns::{Parser, Pattern, Patterns};
use crate::syntax::pairs::has_brackets_in_a_value;
use crate::util::readers::Readers;
use crate::{Error, ErrorKind, Example, Profile, Result, text};

pub(crate) const MAX_LABELS: usize = 1000;

const METADATA: Kind = *b"ABOU";
const EXAMPLES: Kind = *b"EXAM";
const FAMILIAR: Kind = *b"FAMI";
const LANGUAGES: Kind = *b"LANG";
const NOTATIONS: Kind = *b"NOTA";
const PATTERNS: Kind = *b"PAT3";
/// Patterns that were stored without hints or lists.
const SECOND_PATTERNS: Kind = *b"PAT2";
/// Patterns that were stored without their limits.
const FIRST_PATTERNS: Kind = *b"PATT";
const PROBE: Kind = *b"PROB";
const RECOGNISERS: Kind = *b"RECO";
/// The same, if one of them reads the words around a value.
const CONTEXT_RECOGNISERS: Kind = *b"REC2";
/// A whole table, for the stretches that are not English.
const FOREIGN: Kind = *b"MORE";
const LEXICON: Kind = *b"WORD";
const ROLES: [Role; 2] = [Role::Surface, Role::Encoded];

/// All that goes into a new table.
pub(crate) struct Contents<'a> {
    pub metadata: Metadata,
    pub heads: Vec<(Role, OwnedHead)>,
    /// An [`Index`] of what the examples of a log table hold.
    pub familiar: Vec<u64>,
    /// The encoder's vectors for a fixed text, as they were where the table was learnt.
    pub probe: Vec<f32>,
    pub patterns: Option<Patterns>,
    pub notations: BTreeMap<String, Notation>,
    pub recognisers: Vec<LabelRecogniser>,
    /// The sorted entries of ordinary words.
    pub lexicon: &'a [u32],
    pub foreign: Option<Table>,
    pub example_sets: Option<&'a [ExampleSet]>,
}

struct Inner {
    bytes: Mmap,
    metadata: Metadata,
    c_labels: Vec<CString>,
    signer: Option<PublicKey>,
    directory: Directory,
    /// Where each part of each head lies, ready for the way of a text.
    heads: [[Range<usize>; PARTS.len()]; 2],
    familiar: Range<usize>,
    parser: Option<Arc<Parser>>,
    pattern_ids: Vec<CString>,
    /// By label, for those that have any.
    notations: BTreeMap<String, Notation>,
    recognisers: Vec<LabelRecogniser>,
    lexicon: Range<usize>,
    /// Found from the examples when first needed.
    seen: OnceLock<words::Seen>,
}

/// What was learnt from examples. Cloning one is cheap, and shares its memory.
#[derive(Clone)]
pub struct Table(Arc<Inner>, Readers, Option<Arc<with_lists::Listed>>);

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Table, format!("the table is malformed: {}", cause.to_string().escape_debug()))
}

/// What a section holds, if the table has it.
fn json_in<T: serde::de::DeserializeOwned>(section: &[u8]) -> Result<Option<T>> {
    (!section.is_empty()).then(|| serde_json::from_slice(section)).transpose().map_err(malformed)
}

/// The patterns among the `sections` of a table of so many `labels`. Those that were stored without their limits get them from
/// the examples, if the table holds any.
fn patterns_in<'a>(section: impl Fn(Kind) -> &'a [u8], labels: usize) -> Result<Option<Patterns>> {
    let has_limits = section(FIRST_PATTERNS).is_empty();
    let stored = [FIRST_PATTERNS, SECOND_PATTERNS, PATTERNS].map(&section).into_iter().find(|bytes| !bytes.is_empty());
    let Some(mut patterns) = json_in::<Patterns>(stored.unwrap_or_default())? else {
        return Ok(None);
    };
    if !patterns.is_sound(labels) {
        return Err(malformed("its patterns do not fit its labels"));
    }
    if let Some(stored) = json_in::<Vec<StoredExampleSet>>(if has_limits { &[] } else { section(EXAMPLES) })? {
        let texts = stored.iter().flat_map(StoredExampleSet::texts);
        // Its keys were learnt as if no brackets but JSON's nested. That is the same unless an example has others in a value.
        patterns.keys.nests = !texts.clone().any(has_brackets_in_a_value);
        patterns = patterns.limited_to(texts);
    }
    Ok(Some(patterns))
}

/// A section that changes the table's answers.
fn required_json(kind: Kind, value: &impl serde::Serialize) -> Result<Section> {
    Ok(Section { kind, required: true, bytes: serde_json::to_vec(value).map_err(malformed)? })
}

impl Table {
    /// The bytes that a table's file begins with.
    pub const MAGIC: &[u8] = &container::MAGIC;

    /// Maps a sealed copy of the file and verifies it. The file may then be changed or removed.
    ///
    /// `builtin:names` and `builtin:pii` are the ready-made tables, here and wherever else a table's path is taken.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if let Some(name) = builtin::name_in(path) {
            return Self::from_bytes(&builtin::bytes_of(name)?);
        }
        let file = File::open(path).map_err(|cause| Error::io("read", path, cause))?;
        Ok(Self::from_reader(&path.display().to_string(), &file)?.only_for(Readers::of(&file)))
    }

    /// Reads a table from a pipe or the like, which errors call `name`. What is no table is not read to its end.
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self> {
        Self::from_bytes(&mapping::read(name, reader)?).map_err(|error| error.at(name))
    }

    /// Maps the file itself, so that processes share its pages. This is for read-only file systems.
    ///
    /// # Safety
    /// Nothing may write to or truncate the file while the table, or a result made with it, lives.
    pub unsafe fn open_in_place(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if builtin::name_in(path).is_some() {
            return Self::open(path);
        }
        if path.exists() && !path.is_file() {
            fail!(Io, "cannot map {}: it is not a regular file", path.display());
        }
        // SAFETY: passed on to the caller.
        let bytes = unsafe { mapping::in_place(path) }?;
        Ok(Self::verify(bytes).map_err(|error| error.at(path.display()))?.only_for(Readers::at(path)))
    }

    /// Verifies a copy of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        container::stated_len(bytes)?;
        Self::verify(mapping::sealed_copy(bytes)?)
    }

    fn verify(bytes: Mmap) -> Result<Self> {
        let is_part = |kind| ROLES.iter().any(|&role| PARTS.iter().any(|part| part.kind(role) == kind));
        let directory = Directory::read(&bytes, |kind| {
            [METADATA, EXAMPLES, FAMILIAR, LANGUAGES, NOTATIONS, PROBE, LEXICON, FOREIGN].contains(&kind)
                || [PATTERNS, FIRST_PATTERNS, SECOND_PATTERNS, RECOGNISERS, CONTEXT_RECOGNISERS].contains(&kind)
                || is_part(kind)
        })?;
        let signer = signing::signer(&bytes)?;
        let mut metadata: Metadata = serde_json::from_slice(&bytes[directory.range(METADATA)]).map_err(malformed)?;
        if let Some(conventions) = &mut metadata.conventions {
            conventions.languages = json_in(&bytes[directory.range(LANGUAGES)])?.unwrap_or_default();
        }
        if !(text::VERSION..=text::DOCUMENT_VERSION).contains(&metadata.text_version) {
            fail!(
                Table,
                "the table splits text by version {}, which this release lacks; update fsner",
                metadata.text_version
            );
        }
        if !(1..=MAX_LABELS).contains(&metadata.labels.len())
            || metadata.encoder.is_some() != (metadata.hidden_size > 0)
        {
            return Err(malformed("its labels or its encoder are missing"));
        }
        let is_for_documents = metadata.text_version == text::DOCUMENT_VERSION;
        if metadata.conventions.is_some() != is_for_documents || is_for_documents && metadata.profile != Profile::Prose
        {
            return Err(malformed("its conventions do not fit its text version"));
        }
        metadata.labels.iter().try_for_each(|label| check_label(label)).map_err(malformed)?;
        let c_labels = metadata.labels.iter().map(|label| CString::new(label.as_str())).collect::<Result<_, _>>();
        let c_labels = c_labels.map_err(malformed)?;
        let heads = ROLES.map(|role| PARTS.map(|part| directory.range(part.kind(role))));
        let familiar = directory.range(FAMILIAR);
        let patterns = patterns_in(|kind| &bytes[directory.range(kind)], metadata.labels.len())?;
        let ids = patterns
            .iter()
            .flat_map(Patterns::identified)
            .map(|one| one.unwrap_or(&Pattern::default()).id(&metadata.labels));
        let pattern_ids = ids.map(CString::new).collect::<Result<_, _>>().map_err(malformed)?;
        let notations = json_in(&bytes[directory.range(NOTATIONS)])?.unwrap_or_default();
        let parser = patterns.map(Parser::new).map(Arc::new);
        let [plain, contextual] = [RECOGNISERS, CONTEXT_RECOGNISERS].map(|kind| json_in(&bytes[directory.range(kind)]));
        let recognisers: Vec<LabelRecogniser> = plain?.or(contextual?).unwrap_or_default();
        let lexicon = directory.range(LEXICON);
        if !recognisers.is_sorted_by(|a, b| a.label < b.label)
            || recognisers.last().is_some_and(|last| last.label as usize >= metadata.labels.len())
        {
            return Err(malformed("its recognisers do not fit its labels"));
        }
        if !recognisers.is_empty() && !cfg!(feature = "recognisers") {
            fail!(Table, "the table needs recognisers, and {}", recognisers::MISSING);
        }
        let inner = Inner {
            bytes,
            metadata,
            c_labels,
            signer,
            directory,
            heads,
            familiar,
            parser,
            pattern_ids,
            notations,
            recognisers,
            lexicon,
            seen: OnceLock::new(),
        };
        let table = Self(Arc::new(inner), Readers::All, None);

        let (surface, encoded, hidden_size) =
            (table.head(Role::Surface), table.head(Role::Encoded), table.0.metadata.hidden_size);
        surface.map_or(Ok(()), |head| head.check(0))?;
        encoded.map_or(Ok(()), |head| head.check(hidden_size))?;
        let has_rows = if hidden_size > 0 { encoded.is_some() } else { surface.is_some() && encoded.is_none() };
        if !has_rows || table.familiar().is_some_and(|index| !index.is_sound(MAX_ROWS + 1)) {
            return Err(malformed("a section is missing or of the wrong size"));
        }
        Ok(table)
    }

    pub(crate) fn build(contents: Contents<'_>) -> Result<Self> {
        let Contents {
            metadata,
            heads,
            familiar,
            probe,
            patterns,
            notations,
            recognisers,
            lexicon,
            foreign,
            example_sets,
        } = contents;
        let mut sections = vec![required_json(METADATA, &metadata)?];
        sections.extend(heads.iter().flat_map(|(role, head)| head.sections(*role)));
        sections.extend(patterns.map(|patterns| required_json(PATTERNS, &patterns)).transpose()?);
        if metadata.languages() != text::Languages::English {
            sections.push(required_json(LANGUAGES, &metadata.languages())?);
        }
        if !notations.is_empty() {
            sections.push(required_json(NOTATIONS, &notations)?);
        }
        if !recognisers.is_empty() {
            let reads_context = recognisers.iter().any(|one| one.recogniser.reads_context());
            sections.push(required_json(if reads_context { CONTEXT_RECOGNISERS } else { RECOGNISERS }, &recognisers)?);
        }
        if !lexicon.is_empty() {
            sections.push(Section { kind: LEXICON, required: true, bytes: bytemuck::cast_slice(lexicon).to_vec() });
        }
        sections.extend(foreign.map(|table| Section {
            kind: FOREIGN,
            required: true,
            bytes: table.as_bytes().to_vec(),
        }));
        let example_sets = example_sets.map(|example_sets| {
            serde_json::to_vec(&example_sets.iter().map(StoredExampleSet::from).collect::<Vec<_>>())
        });
        let extras = [
            (FAMILIAR, bytemuck::cast_slice(&familiar).to_vec()),
            (PROBE, bytemuck::cast_slice(&probe).to_vec()),
            (EXAMPLES, example_sets.transpose().map_err(malformed)?.unwrap_or_default()),
        ];
        let extras = extras.into_iter().filter(|(_, bytes)| !bytes.is_empty());
        sections.extend(extras.map(|(kind, bytes)| Section { kind, required: false, bytes }));
        let bytes = container::write(&sections);
        if bytes.len() as u64 > mapping::MAX_BYTES {
            fail!(Examples, "the table would take {} bytes, and the most is {}", bytes.len(), mapping::MAX_BYTES);
        }
        Self::from_bytes(&bytes)
    }

    /// Writes the table through a temporary file and a rename, so that a crash leaves the old file or the new one.
    ///
    /// A table holds text, so the file is no more readable than the tables and files of examples that this one was
    /// opened or learnt from, nor than a file that it replaces.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::util::fs::replace_for(self.1, path.as_ref(), self.as_bytes())
    }

    /// Who may read all the files that the table came from.
    #[doc(hidden)]
    pub fn readers(&self) -> Readers {
        self.1
    }

    /// The same table, which holds text that only `readers` may read.
    #[doc(hidden)]
    pub fn only_for(self, readers: Readers) -> Self {
        Self(self.0, self.1.and(readers), self.2)
    }

    /// The bytes of the table's file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The examples that the table holds: all that it was learnt from, or none.
    pub fn examples(&self) -> Result<Vec<Example>> {
        Ok(self.example_sets()?.into_iter().flat_map(|example_set| example_set.examples).collect())
    }

    /// The same in sets, each with the labels that its examples were marked for.
    #[doc(hidden)]
    pub fn examples_by_labels(&self) -> Result<Vec<(Vec<String>, Vec<Example>)>> {
        Ok(self.example_sets()?.into_iter().map(|set| (set.labels, set.examples)).collect())
    }

    /// See [`Learner::label_slots`](crate::Learner::label_slots).
    #[doc(hidden)]
    pub fn label_slots(&self) -> &std::collections::BTreeMap<String, usize> {
        &self.metadata().label_slots
    }

    pub(crate) fn example_sets(&self) -> Result<Vec<ExampleSet>> {
        let stored: Vec<StoredExampleSet> =
            json_in(&self.0.bytes[self.0.directory.range(EXAMPLES)])?.unwrap_or_default();
        let mut count = 0;
        stored.into_iter().map(|example_set| example_set.restore(&mut count).map_err(malformed)).collect()
    }

    pub(crate) fn metadata(&self) -> &Metadata {
        &self.0.metadata
    }

    pub(crate) fn head(&self, role: Role) -> Option<Head<'_>> {
        let Inner { bytes, metadata, heads, .. } = &*self.0;
        let ranges = &heads[role as usize];
        let head = || Head::new(metadata.method, metadata.labels.len(), |part| &bytes[ranges[part as usize].clone()]);
        (!ranges[0].is_empty()).then(head)
    }

    /// The patterns of a log table, unless it is from before there were any.
    pub(crate) fn parser(&self) -> Option<&Arc<Parser>> {
        self.0.parser.as_ref()
    }

    #[inline]
    pub(crate) fn pattern_id(&self, place: u32) -> &CStr {
        &self.0.pattern_ids[place as usize]
    }

    /// The types that the user has chosen, by label.
    pub(crate) fn chosen_types(&self) -> BTreeMap<String, ChosenType> {
        self.0
            .notations
            .iter()
            .filter_map(|(label, notation)| Some((label.clone(), notation.chosen.clone()?)))
            .collect()
    }

    pub(crate) fn label_recognisers(&self) -> &[LabelRecogniser] {
        &self.0.recognisers
    }

    pub(crate) fn familiar(&self) -> Option<Index<'_>> {
        (!self.0.familiar.is_empty()).then(|| Index(numbers(&self.0.bytes[self.0.familiar.clone()])))
    }

    /// The labels as C strings, which live as long as any clone of the table.
    pub(crate) fn c_labels(&self) -> &[CString] {
        self.2.as_ref().map_or(&self.0.c_labels, |listed| &listed.c_labels)
    }

    pub(crate) fn probe(&self) -> &[f32] {
        numbers(&self.0.bytes[self.0.directory.range(PROBE)])
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Table").field(&self.0.metadata).finish()
    }
}
