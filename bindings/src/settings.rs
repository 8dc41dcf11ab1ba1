//! What the types of options share. Each is a value behind a lock, with a function to make it, one to free it, and setters.

use parking_lot::Mutex;

use crate::arguments::{Out, Shared, required};
use crate::error::{Result, fsner_error, guard};

#[derive(Default)]
pub struct Settings<T>(Mutex<T>);

impl<T: Clone> Settings<T> {
    pub fn get(&self) -> T {
        self.0.lock().clone()
    }
}

/// A copy of the settings, or the defaults.
pub fn copy_of<T: Clone + Default>(settings: Option<&Settings<T>>) -> T {
    settings.map(Settings::get).unwrap_or_default()
}

/// A value that is refused leaves the settings as they were.
pub fn set<T: Clone>(
    settings: Shared<'_, Settings<T>>,
    error: Out<'_, fsner_error>,
    change: impl FnOnce(T) -> Result<T>,
) -> i32 {
    guard(error, || {
        let mut settings = required("options", settings.0)?.0.lock();
        *settings = change(settings.clone())?;
        Ok(())
    })
}

/// Defines the functions of a type of options. A setter's body gives the new value from `$old`. It may read the setter's
/// pointers, as the header vouches for them.
macro_rules! functions {
    ($type:ident, $new:ident, $free:ident; $old:ident; $($name:ident($($argument:ident: $of:ty),+) => $body:expr,)+) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $new() -> Option<Box<$type>> {
            Some(Box::default())
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $free(_: Option<Box<$type>>) {}

        $(
            #[unsafe(no_mangle)]
            #[allow(unused_unsafe, reason = "only some setters take a pointer")]
            pub unsafe extern "C" fn $name(
                options: $crate::arguments::Shared<'_, $type>,
                $($argument: $of,)+
                error: $crate::arguments::Out<'_, $crate::error::fsner_error>,
            ) -> i32 {
                // SAFETY: the header asks for NUL-terminated strings, and for as many bytes as a length says.
                $crate::settings::set(options, error, |$old| unsafe { $body })
            }
        )+
    };
}
pub(crate) use functions;
