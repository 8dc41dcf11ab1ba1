//! Asking the NVIDIA driver for its CUDA version and its GPUs.

use std::ffi::{c_int, c_uint};

use libloading::Library;

const CUDA_ERROR_NO_DEVICE: c_int = 100;
/// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR` and `_MINOR`.
const CAPABILITY_ATTRIBUTES: [c_int; 2] = [75, 76];

/// The NVIDIA driver.
pub struct Driver {
    /// The latest CUDA version that it runs, as 1000 times the major and 10 times the minor.
    pub version: i32,
    /// The compute capability of each GPU that it shows, as major and minor.
    pub gpus: Vec<(i32, i32)>,
}

/// Asks the driver, or says why it cannot be asked.
pub fn driver() -> Result<Driver, String> {
    type Init = unsafe extern "C" fn(c_uint) -> c_int;
    type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
    type Get = unsafe extern "C" fn(*mut c_int, c_int) -> c_int;
    type Attribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
    let missing = |_| "the NVIDIA driver (libcuda.so.1) is not installed".to_owned();
    // SAFETY: these are the driver API's signatures, unchanged since CUDA 2.2, and each pointer is to a live integer.
    unsafe {
        // An initialised driver has threads of its own, so it is never unloaded.
        let library = std::mem::ManuallyDrop::new(Library::new("libcuda.so.1").map_err(missing)?);
        let query = library.get::<Query>(b"cuDriverGetVersion").map_err(missing)?;
        let version = answer("its version", |to| query(to))?;
        match library.get::<Init>(b"cuInit").map_err(missing)?(0) {
            0 => {}
            CUDA_ERROR_NO_DEVICE => return Ok(Driver { version, gpus: Vec::new() }),
            status => return Err(format!("the NVIDIA driver does not start (CUDA error {status})")),
        }
        let count = library.get::<Query>(b"cuDeviceGetCount").map_err(missing)?;
        let get = library.get::<Get>(b"cuDeviceGet").map_err(missing)?;
        let attribute = library.get::<Attribute>(b"cuDeviceGetAttribute").map_err(missing)?;
        let capability = |number| {
            let wanted = format!("the compute capability of GPU number {number}");
            let gpu = answer(&wanted, |to| get(to, number))?;
            let [major, minor] = CAPABILITY_ATTRIBUTES.map(|which| answer(&wanted, |to| attribute(to, which, gpu)));
            Ok((major?, minor?))
        };
        let numbers = 0..answer("the number of GPUs", |to| count(to))?;
        Ok(Driver { version, gpus: numbers.map(capability).collect::<Result<_, String>>()? })
    }
}

/// The integer that a `call` of the driver writes.
fn answer(wanted: &str, call: impl FnOnce(*mut c_int) -> c_int) -> Result<c_int, String> {
    let mut value = 0;
    match call(&mut value) {
        0 => Ok(value),
        status => Err(format!("the NVIDIA driver does not tell {wanted} (CUDA error {status})")),
    }
}
