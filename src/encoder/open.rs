//! Opening an encoder. This is all that the rest of the library sees of the `encoders` feature.

use std::sync::Arc;

use super::interface::{Encoder, Request};
#[cfg(not(feature = "encoders"))]
use crate::error::fail;
use crate::{Options, Result};

#[cfg(feature = "encoders")]
pub(crate) fn open(request: Request<'_>, options: &Options) -> Result<Arc<dyn Encoder>> {
    Ok(Arc::new(super::loaded::Loaded::open(request, options)?))
}

#[cfg(not(feature = "encoders"))]
pub(crate) fn open(request: Request<'_>, _: &Options) -> Result<Arc<dyn Encoder>> {
    match request.expected {
        Some(id) => fail!(EncoderMissing, "the table needs the encoder {id}, and this build of fsner runs no encoders"),
        None => fail!(EncoderMissing, "this build of fsner runs no encoders; learn with none"),
    }
}

#[cfg(feature = "encoders")]
pub use super::backend::check_device;

/// An error, unless the device is the CPU.
#[cfg(not(feature = "encoders"))]
pub fn check_device(options: &Options) -> Result<()> {
    match options.hardware.device {
        crate::Device::Cpu => Ok(()),
        device => fail!(Device, "the device {device} cannot be used: this build of fsner runs no encoders"),
    }
}
