//! What stands for an encoder in a build without the `onnx` feature? A type that has no values.

use std::convert::Infallible;
use std::path::Path;

use crate::error::fail;
use crate::learn::MarginStart;
use crate::score::Scorer;
use crate::table::{EncoderId, Head};
use crate::text::Folded;
use crate::{Device, Options, Profile, Result, Speed, Table};

pub(crate) struct Encoding {
    pub id: EncoderId,
    never: Infallible,
}

impl Encoding {
    pub fn open(_: Option<&Path>, _: Speed, _: &Options) -> Result<Self> {
        fail!(EncoderMissing, "this build of fsner runs no encoders; learn with none")
    }

    pub fn find(wanted: &EncoderId, _: Speed, _: Option<&Path>, _: &Options) -> Result<Self> {
        fail!(EncoderMissing, "the table needs the encoder {wanted}, and this build of fsner runs no encoders")
    }

    pub fn check_device(options: &Options) -> Result<()> {
        match options.hardware.device {
            Device::Cpu => Ok(()),
            device => fail!(Device, "the device {device} cannot be used: this build of fsner runs no encoders"),
        }
    }

    pub fn serves(&self, _: &Table) -> bool {
        match self.never {}
    }

    pub fn check_probe(&self, _: &Table) -> Result<()> {
        match self.never {}
    }

    pub fn probe(&self) -> Result<Vec<f32>> {
        match self.never {}
    }

    pub fn vectors<'a>(&self, _: impl IntoIterator<Item = Folded<'a>>) -> Result<Vec<f32>> {
        match self.never {}
    }

    pub fn margin(&self) -> Option<&MarginStart> {
        match self.never {}
    }

    pub fn block_bytes(&self) -> usize {
        match self.never {}
    }

    pub fn enqueue(&self, _: Folded<'_>, _: &mut Queue) -> Result<()> {
        match self.never {}
    }

    pub fn encode(&self, _: &mut Queue) -> Result<()> {
        match self.never {}
    }
}

#[derive(Default)]
pub(crate) struct Queue {}

impl Queue {
    pub fn clear(&mut self) {}

    pub fn score(&mut self, _: usize, _: &Head<'_>, _: Profile, _: Folded<'_>, _: &mut Scorer) -> bool {
        unreachable!("with no encoder, nothing is queued")
    }
}
