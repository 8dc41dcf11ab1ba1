//! What stands for the AVX2 kernel on other processors? A type that has no values.

pub(super) enum Narrow {}

pub(super) fn pays() -> bool {
    false
}

impl Narrow {
    pub fn new(_: &[i8], _: Vec<u8>) -> Option<Self> {
        None
    }

    pub fn outputs(&self) -> usize {
        match *self {}
    }

    pub fn multiply(&self, _: &[u8], _: &mut [i32]) {
        match *self {}
    }
}
