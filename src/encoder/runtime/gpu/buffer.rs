//! Flat buffers on a device or in pinned memory, and the binding of their first elements as tensors of any shape.

use std::ffi::CStr;

use ort::AsPointer;
use ort::memory::{Allocator, MemoryInfo};
use ort::session::IoBinding;
use ort::value::{Shape, Tensor, TensorRefMut};

use crate::Result;
use crate::error::fail;

pub(super) struct Buffer {
    tensor: Tensor<f32>,
    /// Pinned memory is bound as the CPU's own. If ONNX Runtime 1.27 is told that an output is pinned, it writes there
    /// directly, and then fails to copy that onto itself. The driver knows pinned memory by its address.
    is_on_host: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Input,
    Output,
}

impl Buffer {
    pub fn new(allocator: &Allocator, len: usize) -> Result<Self> {
        Ok(Self { tensor: Tensor::new(allocator, [len])?, is_on_host: false })
    }

    /// Binds the graph's `input` or `output`. An input that is not on the graph's device is copied there at once.
    ///
    /// `IoBinding::bind_input` would clone such a view, through a hidden session and to another address.
    ///
    /// # Safety
    /// The buffer must outlive every run of this binding, and nothing else may use it during one.
    pub unsafe fn bind(&mut self, binding: &mut IoBinding, side: Side, shape: &[usize]) -> Result<()> {
        if shape.iter().product::<usize>() > self.tensor.shape().num_elements() {
            fail!(Device, "a tensor of the shape {shape:?} does not fit the device's buffers");
        }
        let (bind, name): (_, &CStr) = match side {
            Side::Input => (ort::api().BindInput, c"input"),
            Side::Output => (ort::api().BindOutput, c"output"),
        };
        let place = if self.is_on_host { MemoryInfo::default() } else { self.tensor.memory_info().to_owned() };
        let shape = Shape::new(shape.iter().map(|&size| size as i64));
        // SAFETY: the view lies within the buffer, in the same place. The runtime keeps a handle of its own on the view.
        unsafe {
            let view = TensorRefMut::<f32>::from_raw(place, self.tensor.data_ptr_mut(), shape)?;
            Ok(ort::Error::result_from_status(bind(binding.ptr_mut(), name.as_ptr(), view.ptr()))?)
        }
    }
}

/// A buffer that the CPU can read.
pub(super) struct HostBuffer(pub Buffer);

impl HostBuffer {
    /// # Safety
    /// `allocator` gives pinned or ordinary memory.
    pub unsafe fn new(allocator: &Allocator, len: usize) -> Result<Self> {
        let mut buffer = Buffer { is_on_host: true, ..Buffer::new(allocator, len)? };
        // SAFETY: the caller has vouched that the CPU can write there.
        unsafe { buffer.tensor.data_ptr_mut().cast::<f32>().write_bytes(0, len) };
        Ok(Self(buffer))
    }

    pub fn floats(&mut self) -> &mut [f32] {
        // SAFETY: `new` has made sure that the CPU can reach them, and has initialised them.
        unsafe { &mut *floats_of(&self.0.tensor) }
    }
}

/// `extract_tensor` would panic: at our API level, `ort` takes pinned memory for a GPU's own.
fn floats_of(tensor: &Tensor<f32>) -> *mut [f32] {
    std::ptr::slice_from_raw_parts_mut(tensor.data_ptr().cast_mut().cast(), tensor.shape().num_elements())
}

#[cfg(all(test, feature = "builtin-encoder"))]
mod tests {
    use ort::memory::{AllocationDevice, AllocatorType, MemoryType};

    use super::*;

    #[test]
    fn memory_that_is_said_to_be_pinned_can_be_read() {
        super::super::tests::runtime();
        let pinned = MemoryInfo::new(AllocationDevice::CUDA_PINNED, 0, AllocatorType::Device, MemoryType::CPUOutput);
        let mut floats = [1.0_f32, 2.0];
        // SAFETY: the memory is ordinary, and outlives the tensor.
        unsafe {
            let tensor = TensorRefMut::<f32>::from_raw(pinned.unwrap(), floats.as_mut_ptr().cast(), Shape::new([2]));
            let tensor = tensor.unwrap();
            assert!(tensor.try_extract_tensor::<f32>().is_err());
            assert_eq!(*floats_of(&tensor), [1.0, 2.0]);
        }
    }
}
