//! Reading of a safetensors file, one tensor at a time. Reading rather than mapping keeps the peak memory low, and
//! survives the file being overwritten, so it is the default.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::names::{PREFIXES, without_prefix};
use crate::error::fail;
use crate::util::fork::ForkSafeMutex;
use crate::util::memory::check_room_for;
use crate::util::os;
use crate::{Error, ErrorKind, Result};

enum Source {
    File(File),
    /// Compiled in, or mapped for good.
    Static(&'static [u8]),
}

impl Source {
    fn read(&self, at: usize, len: usize) -> Result<Cow<'static, [u8]>> {
        let size = match self {
            Self::File(file) => file.metadata().map_err(broken)?.len(),
            Self::Static(bytes) => bytes.len() as u64,
        };
        if (at as u64).saturating_add(len as u64) > size {
            return Err(broken(format!("it is cut short: {len} bytes are wanted at {at}, and it has {size}")));
        }
        match self {
            Self::File(file) => {
                check_room_for(len, "reading the weights")?;
                let (mut file, mut bytes) = (file, vec![0; len]);
                file.seek(SeekFrom::Start(at as u64)).and_then(|_| file.read_exact(&mut bytes)).map_err(broken)?;
                Ok(bytes.into())
            }
            Self::Static(bytes) => Ok(bytes[at..at + len].into()),
        }
    }
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Encoder, format!("model.safetensors: {cause}"))
}

fn unmapped(cause: std::io::Error) -> Error {
    let kind =
        if cause.kind() == std::io::ErrorKind::OutOfMemory { ErrorKind::OutOfMemory } else { ErrorKind::Encoder };
    Error::new(kind, format!("cannot map the weights: {cause}"))
}

/// A tensor's bytes as they are stored.
pub(crate) struct Raw {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: Cow<'static, [u8]>,
}

impl Raw {
    /// Writes the values from index `at` on into `out`. int8 values are not scaled.
    #[inline(always)]
    pub fn copy_to(&self, at: usize, out: &mut [f32]) {
        #[inline(always)]
        fn convert<const N: usize>(bytes: &[u8], at: usize, out: &mut [f32], value: impl Fn([u8; N]) -> f32) {
            let items = &bytes.as_chunks::<N>().0[at..at + out.len()];
            out.iter_mut().zip(items).for_each(|(out, &item)| *out = value(item));
        }
        match self.dtype {
            Dtype::I8 => fsner_kernels::rows::widen(&self.bytes[at..at + out.len()], out),
            Dtype::U8 => convert(&self.bytes, at, out, |[item]| f32::from(item)),
            Dtype::F16 => convert(&self.bytes, at, out, |item| half::f16::from_le_bytes(item).to_f32()),
            Dtype::BF16 => convert(&self.bytes, at, out, |item| half::bf16::from_le_bytes(item).to_f32()),
            _ => convert(&self.bytes, at, out, f32::from_le_bytes),
        }
    }

    /// The values at these `places`, all of which must be finite. `name` is the tensor's.
    pub fn finite(&self, name: &str, places: Range<usize>) -> Result<Vec<f32>> {
        let mut values = vec![0.0; places.len()];
        self.copy_to(places.start, &mut values);
        if !values.iter().all(|value| value.is_finite()) {
            return Err(broken(format!("{name} holds a value that is not finite")));
        }
        Ok(values)
    }

    pub fn all_finite(&self, name: &str) -> Result<Vec<f32>> {
        self.finite(name, 0..self.shape.iter().product())
    }
}

/// An open safetensors file. Names are given without the `bert.` or like prefix that a task's checkpoint adds.
pub(crate) struct Tensors {
    source: Source,
    metadata: Metadata,
    data_start: usize,
    /// Has the tensors that this file lacks.
    rest: Option<Box<Self>>,
}

impl Tensors {
    pub fn from_file(file: File) -> Result<Self> {
        Self::new(Source::File(file))
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::from_file(File::open(path).map_err(|cause| Error::io("read", path, cause))?)
    }

    #[cfg(feature = "models")]
    pub fn from_static(bytes: &'static [u8]) -> Result<Self> {
        Self::new(Source::Static(bytes))
    }

    fn new(source: Source) -> Result<Self> {
        let header_len = usize::try_from(bytemuck::pod_read_unaligned::<u64>(&source.read(0, 8)?)).map_err(broken)?;
        let metadata = serde_json::from_slice(&source.read(8, header_len)?).map_err(broken)?;
        Ok(Self { source, metadata, data_start: 8 + header_len, rest: None })
    }

    /// The same tensors, read where they lie. A file is mapped once, and stays so while the process lives.
    ///
    /// # Safety
    /// Nothing may write to or truncate the files.
    pub unsafe fn mapped(mut self) -> Result<Self> {
        type Mapping = (Option<[u64; 2]>, &'static [u8]);
        static MAPPED: ForkSafeMutex<Vec<Mapping>> = ForkSafeMutex::new(Vec::new());
        if let Source::File(file) = &self.source {
            let id = os::identity(&file.metadata().map_err(broken)?);
            self.source = Source::Static(MAPPED.with(|mapped| {
                if let Some(&(_, bytes)) = mapped.iter().find(|(other, _)| id.is_some() && *other == id) {
                    return Ok::<_, Error>(bytes);
                }
                // SAFETY: passed on to the caller.
                let bytes: &'static [u8] = Box::leak(Box::new(unsafe { memmap2::Mmap::map(file) }.map_err(unmapped)?));
                mapped.push((id, bytes));
                Ok(bytes)
            })?);
        }
        // SAFETY: likewise.
        self.rest = self.rest.map(|rest| unsafe { rest.mapped() }).transpose()?.map(Box::new);
        Ok(self)
    }

    /// These tensors, and those of `rest` that are not among them.
    pub fn over(self, rest: Self) -> Self {
        Self { rest: Some(Box::new(rest)), ..self }
    }

    fn info(&self, name: &str) -> Option<(&Self, &TensorInfo)> {
        // The first BERT checkpoints call a normalisation's weight and bias gamma and beta.
        let old = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta");
        let mut prefixes = [""].iter().chain(&PREFIXES);
        let own =
            prefixes.find_map(|prefix| [name, &old].iter().find_map(|n| self.metadata.info(&format!("{prefix}{n}"))));
        own.map(|info| (self, info)).or_else(|| self.rest.as_ref()?.info(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.info(name).is_some()
    }

    /// The tensor `name`, which must have the given shape. A size of 0 stands for any but 0.
    pub fn raw(&self, name: &str, shape: &[usize]) -> Result<Raw> {
        let Some((file, info)) = self.info(name) else { fail!(Encoder, "model.safetensors has no tensor {name}") };
        let fits = |(&found, &wanted): (&usize, &usize)| found > 0 && (wanted == 0 || found == wanted);
        if info.shape.len() != shape.len() || !info.shape.iter().zip(shape).all(fits) {
            return Err(broken(format!("{name} has the shape {:?}, where config.json gives {shape:?}", info.shape)));
        }
        if !matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16 | Dtype::I8 | Dtype::U8) {
            return Err(broken(format!("{name} is of type {:?}, not F32, F16, BF16, I8 or U8", info.dtype)));
        }
        // `Metadata` has checked each tensor's offsets against its shape.
        let (start, end) = info.data_offsets;
        let bytes = file.source.read(file.data_start.saturating_add(start), end - start)?;
        Ok(Raw { dtype: info.dtype, shape: info.shape.clone(), bytes })
    }

    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.raw(name, shape)?.all_finite(name)
    }

    /// The names of all tensors, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.metadata.offset_keys().iter().map(|name| without_prefix(name).to_owned()));
        names.extend(self.rest.iter().flat_map(|rest| rest.names()));
        names.sort();
        names.dedup();
        names
    }

    pub fn shape(&self, name: &str) -> Vec<usize> {
        self.info(name).map(|(_, info)| info.shape.clone()).unwrap_or_default()
    }
}
