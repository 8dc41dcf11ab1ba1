//! `--format pretty`: typed markup, in colour where the terminal has it.

use std::io::Write;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use fsner::output::Answer;
use fsner::redact::Redactor;

use super::{Palette, Screen};
use crate::io::terminal::escape_controls;

/// Red is kept for errors.
const COLOURS: [AnsiColor; 10] = {
    use AnsiColor::*;
    [Cyan, Green, Magenta, Yellow, Blue, BrightCyan, BrightGreen, BrightMagenta, BrightYellow, BrightBlue]
};

pub struct Pretty {
    /// `None` without colour.
    palette: Option<Palette>,
    screen: Screen,
    /// All that this would hide is shown too.
    redactor: Option<Redactor>,
}

impl Pretty {
    /// Honours `NO_COLOR` and `CLICOLOR_FORCE`.
    pub fn new(palette: Palette, documents: bool, redactor: Option<Redactor>) -> Self {
        let coloured = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
        Self { palette: coloured.then_some(palette), screen: Screen { documents }, redactor }
    }
}

impl fsner::output::Style for Pretty {
    fn write_named(&self, out: &mut Vec<u8>, name: &str, written: &[u8]) {
        out.extend(format!("==> {} <==\n", escape_controls(name)).bytes());
        out.extend_from_slice(written);
    }

    fn write(&self, out: &mut Vec<u8>, answer: &Answer) {
        let mut paint = |style: Style, text: &str| {
            let style = if self.palette.is_some() { style } else { Style::new() };
            write!(out, "{style}{}{style:#}", self.screen.show(text)).expect("a vector takes any write");
        };
        let mut done = 0;
        for span in &super::shown(answer, self.redactor.as_ref()) {
            let index = self.palette.as_ref().map_or(0, |palette| palette.turn(span.label));
            let colour = COLOURS[index % COLOURS.len()].on_default();
            paint(Style::new(), &answer.text[done..span.shown.start]);
            paint(colour.dimmed(), "[");
            paint(colour.bold(), &answer.text[span.shown.clone()]);
            paint(colour.dimmed(), &format!("]({}{})", span.label, if span.score.is_some() { "" } else { "?" }));
            done = span.shown.end;
        }
        paint(Style::new(), &answer.text[done..]);
        if answer.is_unfamiliar() {
            paint(Style::new().dimmed(), "  <unfamiliar>");
        } else if answer.exact() == Some(false) {
            paint(Style::new().dimmed(), "  <not exact>");
        }
        if let Some(error) = &answer.error {
            let gap = if answer.text.is_empty() { "" } else { "  " };
            paint(AnsiColor::Red.on_default(), &format!("{gap}<error: {error}>"));
        }
    }
}
