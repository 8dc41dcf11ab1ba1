//! `fsner._native`. The package's own modules give it its public form, and `_native.pyi` its types.

mod engine;
mod errors;
mod learn;
mod lines;
mod many;
mod spans;
mod text;
mod vault;
mod waiting;

use pyo3::prelude::*;

/// Tells the library where the package's `encoders` folder is.
#[pyfunction]
fn set_installed_folder(folder: std::path::PathBuf) {
    fsner::internal::ffi::set_installed_folder(folder);
}

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    errors::collect_warnings();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<engine::Held>()?;
    module.add_class::<engine::Options>()?;
    module.add_class::<learn::Examples>()?;
    module.add_class::<lines::Discovery>()?;
    module.add_class::<lines::Events>()?;
    module.add_class::<lines::Renderer>()?;
    module.add_class::<many::Results>()?;
    module.add_class::<spans::Span>()?;
    module.add_class::<spans::Spans>()?;
    module.add_class::<vault::Restorer>()?;
    module.add_class::<vault::Vault>()?;
    module.add_function(wrap_pyfunction!(engine::fetched_gpu_runtime, module)?)?;
    module.add_function(wrap_pyfunction!(set_installed_folder, module)?)?;
    module.add_function(wrap_pyfunction!(errors::take_warnings, module)?)?;
    module.add_function(wrap_pyfunction!(lines::sentences, module)?)?;
    module.add_function(wrap_pyfunction!(lines::suggest, module)?)?;
    module.add_function(wrap_pyfunction!(learn::best, module)?)?;
    module.add_function(wrap_pyfunction!(learn::learn, module)?)?;
    module.add_function(wrap_pyfunction!(learn::write_best, module)?)
}
