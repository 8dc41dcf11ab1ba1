//! How does an answer look to a person? Like typed markup, in colour where the terminal has it.

use std::io::Write;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

use super::Answer;
use crate::terminal::harmless;

/// Red is kept for errors.
const COLOURS: [AnsiColor; 10] = {
    use AnsiColor::*;
    [Cyan, Green, Magenta, Yellow, Blue, BrightCyan, BrightGreen, BrightMagenta, BrightYellow, BrightBlue]
};

pub struct Pretty {
    /// The table's labels, which take the colours in turn. `None` without colour.
    labels: Option<Vec<String>>,
}

impl Pretty {
    /// Honours `NO_COLOR` and `CLICOLOR_FORCE`.
    pub fn new(labels: &[&str]) -> Self {
        let coloured = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
        Self { labels: coloured.then(|| labels.iter().map(|&label| label.to_owned()).collect()) }
    }

    pub fn write(&self, out: &mut Vec<u8>, answer: &Answer) {
        let mut paint = |style: Style, text: &str| {
            let style = if self.labels.is_some() { style } else { Style::new() };
            write!(out, "{style}{}{style:#}", harmless(text)).expect("a vector takes any write");
        };
        let mut done = 0;
        for span in answer.spans {
            // A label that came with a later table has no turn, but must keep its colour.
            let turn = self.labels.iter().flatten().position(|label| label == span.label);
            let index = turn.unwrap_or_else(|| span.label.bytes().map(usize::from).sum());
            let colour = COLOURS[index % COLOURS.len()].on_default();
            paint(Style::new(), &answer.text[done..span.shown.start]);
            paint(colour.dimmed(), "[");
            paint(colour.bold(), &answer.text[span.shown.clone()]);
            paint(colour.dimmed(), &format!("]({})", span.label));
            done = span.shown.end;
        }
        paint(Style::new(), &answer.text[done..]);
        if answer.unfamiliar {
            paint(Style::new().dimmed(), "  <unfamiliar>");
        }
        if let Some(error) = &answer.error {
            let gap = if answer.text.is_empty() { "" } else { "  " };
            paint(AnsiColor::Red.on_default(), &format!("{gap}<error: {error}>"));
        }
    }
}
