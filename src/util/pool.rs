//! A lock-free pool of a few costly objects.

use crossbeam_utils::CachePadded;
use crossbeam_utils::atomic::AtomicCell;

/// A fixed number of places, each empty or holding one thing. Taking and putting are atomic swaps and never wait, so
/// they are safe in the child of a `fork` too.
pub(crate) struct Pool<T> {
    places: Box<[CachePadded<Place<T>>]>,
}

type Place<T> = AtomicCell<Option<Box<T>>>;

impl<T> Pool<T> {
    pub fn new(places: usize) -> Self {
        Self { places: (0..places).map(|_| CachePadded::default()).collect() }
    }

    /// Prefers the first places, so that a lone caller keeps getting the same warm thing.
    pub fn take(&self) -> Option<Box<T>> {
        self.places.iter().find_map(|place| place.take())
    }

    /// Puts `thing` first and moves the others along. Returns one that was left without a place.
    pub fn put(&self, thing: Box<T>) -> Option<Box<T>> {
        self.places.iter().try_fold(thing, |thing, place| place.swap(Some(thing)))
    }
}
