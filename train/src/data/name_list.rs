//! Lists of people's names, for grammars to borrow from.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::corpus::{Corpus, Example, read_text};

/// Reads tab-separated values whose first line names the columns `kind`, `locale` and `name`. Each name becomes a text
/// that is marked `KIND-LOCALE`, such as `surname-it_IT`.
pub fn read(path: &Path) -> Result<Corpus> {
    from_text(&read_text(path)?).with_context(|| format!("the names in {}", path.display()))
}

fn from_text(text: &str) -> Result<Corpus> {
    let mut rows = text.lines().map(|line| Vec::from_iter(line.split('\t')));
    let header = rows.next().unwrap_or_default();
    let column =
        |name| header.iter().position(|&title| title == name).with_context(|| format!("no column is `{name}`"));
    let (columns, mut corpus) = ([column("kind")?, column("locale")?, column("name")?], Corpus::default());
    for (row, number) in rows.zip(2..) {
        let [Some(kind), Some(locale), Some(name)] = columns.map(|at| row.get(at).filter(|cell| !cell.is_empty()))
        else {
            bail!("line {number} lacks its kind, its locale or its name")
        };
        let mut example = Example::default();
        example.push(name, Some(corpus.label(&format!("{kind}-{locale}"))));
        corpus.examples.push(example);
    }
    Ok(corpus)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_marked_with_its_kind_and_its_locale() {
        let corpus = from_text("locale\tname\tkind\nnl_NL\tde Wit\tsurname\n").unwrap();
        assert_eq!((&corpus.labels[0][..], &corpus.examples[0].text[..]), ("surname-nl_NL", "de Wit"));
        assert!(from_text("locale\tname\tkind\nnl_NL\n").unwrap_err().to_string().contains("line 2"));
        assert!(from_text("name\n").unwrap_err().to_string().contains("`kind`"));
    }
}
