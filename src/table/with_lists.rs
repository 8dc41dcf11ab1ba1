//! A table together with an engine's lists, which may bring labels that the table lacks.

use std::ffi::CString;
use std::sync::Arc;

use super::Table;
use crate::find::lists::Lists;

pub(super) struct Listed {
    lists: Arc<Lists>,
    /// The table's own labels, and then the others.
    pub labels: Vec<String>,
    pub c_labels: Vec<CString>,
    /// The place there of each label of the lists.
    numbers: Vec<u32>,
}

impl Table {
    /// The same table with these lists in the place of any that it has.
    pub(crate) fn with_lists(&self, lists: Option<&Arc<Lists>>) -> Self {
        let listed = lists.map(|lists| {
            let mut labels = self.0.metadata.labels.clone();
            labels.extend(lists.labels.iter().filter(|label| !self.0.metadata.labels.contains(label)).cloned());
            let numbers =
                lists.labels.iter().filter_map(|label| Some(labels.iter().position(|known| known == label)? as u32));
            let c_labels = labels.iter().map(|label| CString::new(label.as_str()).unwrap_or_default()).collect();
            Arc::new(Listed { lists: lists.clone(), numbers: numbers.collect(), labels, c_labels })
        });
        Self(self.0.clone(), self.1, listed)
    }

    /// This table as it would be in the place of an engine's `running` one.
    #[doc(hidden)]
    pub fn with_lists_of(&self, running: &Self) -> Self {
        self.with_lists(running.2.as_ref().map(|listed| &listed.lists))
    }

    /// The lists, and the number of each of their labels.
    #[inline]
    pub(crate) fn lists(&self) -> Option<(&Lists, &[u32])> {
        self.2.as_ref().map(|listed| (&*listed.lists, &*listed.numbers))
    }
}
