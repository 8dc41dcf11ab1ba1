//! The layout of a table's file: its header, its sections and its checksum. See `docs/table-format.md`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::error::fail;

const _: () = assert!(cfg!(target_endian = "little"), "tables are little-endian, and are read without conversion");

pub(super) const MAGIC: [u8; 8] = *b"\x89FSNER\r\n";
/// The format that this release writes, and the latest that it reads.
pub(super) const FORMAT: u32 = 1;
/// Sections start on cache lines.
const ALIGNMENT: usize = 64;
const REQUIRED: u32 = 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    magic: [u8; 8],
    pub format: u32,
    section_count: u32,
    len: u64,
    reserved: u64,
    checksum: [u8; 32],
    /// An Ed25519 public key, and its signature of the [`digest`]; zeros in an unsigned table.
    pub signer: [u8; 32],
    pub signature: [u8; 64],
}

pub(super) const HEADER_LEN: usize = size_of::<Header>();

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    kind: [u8; 4],
    flags: u32,
    at: u64,
    len: u64,
}

/// A section's type, four letters.
pub(crate) type Kind = [u8; 4];

/// A section on its way into a file.
pub(crate) struct Section {
    pub kind: Kind,
    /// Whether a reader that doesn't know this kind must refuse the table.
    pub required: bool,
    pub bytes: Vec<u8>,
}

pub(super) fn header(file: &[u8]) -> Header {
    bytemuck::pod_read_unaligned(&file[..HEADER_LEN])
}

/// The hash of everything but the checksum and the signature.
pub(super) fn digest(file: &[u8]) -> [u8; 32] {
    let before_checksum = &file[..std::mem::offset_of!(Header, checksum)];
    *blake3::Hasher::new().update(before_checksum).update(&file[HEADER_LEN..]).finalize().as_bytes()
}

fn checksum(file: &[u8], header: &Header) -> [u8; 32] {
    *blake3::Hasher::new().update(&digest(file)).update(&header.signer).update(&header.signature).finalize().as_bytes()
}

/// Writes `header` into `file`, with the checksum of both.
pub(super) fn seal(file: &mut [u8], mut header: Header) {
    file[..HEADER_LEN].copy_from_slice(bytemuck::bytes_of(&header));
    header.checksum = checksum(file, &header);
    file[..HEADER_LEN].copy_from_slice(bytemuck::bytes_of(&header));
}

pub(super) fn write(sections: &[Section]) -> Vec<u8> {
    let mut file = vec![0; HEADER_LEN + sections.len() * size_of::<Entry>()];
    for (index, section) in sections.iter().enumerate() {
        file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
        let flags = if section.required { REQUIRED } else { 0 };
        let entry = Entry { kind: section.kind, flags, at: file.len() as u64, len: section.bytes.len() as u64 };
        file[HEADER_LEN + index * size_of::<Entry>()..][..size_of::<Entry>()]
            .copy_from_slice(bytemuck::bytes_of(&entry));
        file.extend_from_slice(&section.bytes);
    }
    let (section_count, len) = (sections.len() as u32, file.len() as u64);
    seal(&mut file, Header { magic: MAGIC, format: FORMAT, section_count, len, ..Header::zeroed() });
    file
}

/// The length that a file says it has, from its first [`HEADER_LEN`] bytes or as many as there are.
pub(super) fn stated_len(start: &[u8]) -> Result<u64> {
    if start.is_empty() {
        fail!(Table, "this is not a table: it is empty");
    }
    if !MAGIC.starts_with(&start[..start.len().min(MAGIC.len())]) {
        fail!(Table, "this is not a table: it does not begin as one does; `fsner learn` makes tables");
    }
    if start.len() < HEADER_LEN {
        fail!(Table, "the table is cut short: it has {} bytes, and the header alone takes {HEADER_LEN}", start.len());
    }
    match header(start) {
        Header { format: 1..=FORMAT, len, .. } => Ok(len),
        Header { format, .. } => {
            fail!(Table, "the table is of format {format}, and this release reads up to {FORMAT}; update fsner")
        }
    }
}

/// Where each section lies in a file that has been found whole.
pub(super) struct Directory(Vec<(Kind, Range<usize>)>);

impl Directory {
    pub fn read(file: &[u8], knows: impl Fn(Kind) -> bool) -> Result<Self> {
        let (stated, found) = (stated_len(file)?, file.len() as u64);
        if found != stated {
            let fault = if found < stated { "is cut short" } else { "runs past its end" };
            fail!(Table, "the table {fault}: it has {found} bytes, and should have {stated}");
        }
        let header = header(file);
        if checksum(file, &header) != header.checksum {
            fail!(Table, "the table is damaged: its checksum does not match");
        }
        let entries = file[HEADER_LEN..].chunks_exact(size_of::<Entry>()).take(header.section_count as usize);
        let mut sections = Vec::new();
        for Entry { kind, flags, at, len } in entries.map(bytemuck::pod_read_unaligned) {
            let name = kind.escape_ascii();
            if at.checked_add(len).is_none_or(|end| end > found) || !at.is_multiple_of(ALIGNMENT as u64) {
                fail!(Table, "the table is malformed: section {name} has {len} bytes at {at}, in a file of {found}");
            }
            match (knows(kind), sections.iter().any(|(other, _)| *other == kind)) {
                (true, false) => sections.push((kind, at as usize..(at + len) as usize)),
                (true, true) => fail!(Table, "the table is malformed: section {name} comes twice"),
                (false, _) if flags & REQUIRED == 0 => {}
                (false, _) => {
                    fail!(Table, "the table needs section {name}, which this release doesn't know; update fsner")
                }
            }
        }
        Ok(Self(sections))
    }

    /// A section's bytes; none if it is missing.
    pub fn range(&self, kind: Kind) -> Range<usize> {
        self.0.iter().find(|(other, _)| *other == kind).map_or(0..0, |(_, range)| range.clone())
    }
}
