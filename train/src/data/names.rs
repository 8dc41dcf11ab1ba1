//! The names under which the encoder reads a corpus's labels.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::corpus::read_text;

/// For labels whose own spelling says too little, a list of names parted by `|`.
#[derive(Default)]
pub struct Names(BTreeMap<String, String>);

impl Names {
    /// A label that several files list has the names of all.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut all = BTreeMap::<String, String>::new();
        for path in paths {
            let listed: BTreeMap<String, String> =
                toml::from_str(&read_text(path)?).with_context(|| format!("the names in {}", path.display()))?;
            listed.into_iter().for_each(|(label, names)| all.entry(label).or_default().extend(["|", &names]));
        }
        Ok(Self(all))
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
    fn a_label_has_the_names_of_all_files_or_else_its_own_in_plain_words() {
        let folder = tempfile::tempdir().unwrap();
        let paths =
            [("en", "PER = 'person | person: a human being'"), ("fr", "PER = 'personne'")].map(|(file, text)| {
                std::fs::write(folder.path().join(file), text).unwrap();
                folder.path().join(file)
            });
        let names = Names::read(&paths).unwrap();
        assert_eq!(names.of("PER"), ["person", "person: a human being", "personne"]);
        assert_eq!(names.of("Library_Class"), ["library class"]);
    }
}
