//! The names under which the encoder reads a corpus's labels.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::corpus::read_text;

/// For labels whose own spelling says too little, a list of names parted by `|`.
#[derive(Default)]
pub struct Names(BTreeMap<String, String>);

impl Names {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self(toml::from_str(&read_text(path)?).with_context(|| format!("the names in {}", path.display()))?))
    }

    /// One name or more: those listed for `label`, or else its spelling in plain words.
    pub fn of(&self, label: &str) -> Vec<String> {
        let listed = self.0.get(label).into_iter().flat_map(|names| names.split('|')).map(str::trim);
        let mut names: Vec<String> = listed.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        if names.is_empty() {
            let plain = label.replace(['_', '.'], " ").to_lowercase();
            names.push(if plain.trim().is_empty() { "other".to_owned() } else { plain });
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_that_is_not_listed_is_read_in_plain_words() {
        let names = Names(toml::from_str("PER = 'person | person: a human being'").unwrap());
        assert_eq!(names.of("PER"), ["person", "person: a human being"]);
        assert_eq!(names.of("Library_Class"), ["library class"]);
    }
}
