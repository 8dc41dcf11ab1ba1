//! `--format html`: one page that loads nothing and runs nothing, with a paragraph for each text.

use std::io::Write;

use fsner::output::{Answer, Style};
use fsner::redact::Redactor;

use super::Palette;
use super::screen::lines_of;
use crate::io::terminal::escape_controls;

const HEAD: &str = r#"<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>fsner</title>
<style>
:root { color-scheme: light dark; --tint: 84%; }
@media (prefers-color-scheme: dark) { :root { --tint: 27%; } }
body { max-width: 70rem; margin: 0 auto; padding: 0 1rem 2rem; font: 1rem/1.9 system-ui, sans-serif; }
header { padding: 1rem 0; border-bottom: 2px solid #8886; }
h2 { margin: 1.5rem 0 0; font-size: 1rem; overflow-wrap: anywhere; }
p { min-height: 1.9em; margin: 0; padding: .3rem 0; border-bottom: 1px solid #8883; white-space: pre-wrap; overflow-wrap: anywhere; }
mark { padding: .1em .3em; border-radius: .3em; color: inherit; background: hsl(var(--hue) 70% var(--tint)); }
p mark::after, p.unfamiliar::after, p.inexact::after, p.error::after { margin-inline-start: .5em; font-size: .7em; font-weight: 600; }
mark.hidden { background: none; outline: 2px dashed hsl(var(--hue) 60% 50%); outline-offset: -2px; }
p mark::after { content: attr(data-label); opacity: .75; }
p.inexact::after { content: "not exact"; color: #b36b00; }
p.unfamiliar::after { content: "unfamiliar"; color: #b36b00; }
p.error::after { content: "error: " attr(data-error); color: #d33; }
</style>
</head>
<body>
"#;

/// Steps of this many degrees keep neighbouring hues far apart, however many labels there are.
const GOLDEN_ANGLE: usize = 137;

/// With a redactor, all that it would hide is shown too.
pub struct Html(pub Palette, pub Option<Redactor>);

impl Html {
    fn open_mark(&self, out: &mut Vec<u8>, label: &str) {
        _ = write!(out, r#"<mark style="--hue:{}""#, (50 + self.0.turn(label) * GOLDEN_ANGLE) % 360);
    }
}

impl Style for Html {
    /// The page opens with a key to the colours.
    fn frame(&self) -> (String, String) {
        let mut out = Vec::from(HEAD);
        out.extend_from_slice(b"<header>");
        for label in &self.0.labels {
            self.open_mark(&mut out, label);
            out.push(b'>');
            write_text(&mut out, label);
            out.extend_from_slice(b"</mark> ");
        }
        out.extend_from_slice(b"</header>\n<main>\n");
        (String::from_utf8_lossy(&out).into_owned(), "</main>\n</body>\n</html>\n".into())
    }

    /// Labels are attributes, so that what is copied or searched for is the text alone.
    fn write(&self, out: &mut Vec<u8>, answer: &Answer) {
        out.extend_from_slice(br#"<p dir="auto""#);
        if let Some(error) = &answer.error {
            write_attribute(out, "class", "error");
            write_attribute(out, "data-error", &error.to_string());
        } else if answer.is_unfamiliar() {
            write_attribute(out, "class", "unfamiliar");
        } else if answer.exact() == Some(false) {
            write_attribute(out, "class", "inexact");
        }
        out.push(b'>');
        let mut done = 0;
        for span in &super::shown(answer, self.1.as_ref()) {
            write_text(out, &answer.text[done..span.shown.start]);
            self.open_mark(out, span.label);
            write_attribute(out, "data-label", span.label);
            _ = match span.score {
                Some(score) => write!(out, r#" title="score {score:.2}">"#),
                None => write!(out, r#" class="hidden" title="no span, but redaction hides it">"#),
            };
            write_text(out, &answer.text[span.shown.clone()]);
            out.extend_from_slice(b"</mark>");
            done = span.shown.end;
        }
        write_text(out, &answer.text[done..]);
        out.extend_from_slice(b"</p>");
    }

    fn write_named(&self, out: &mut Vec<u8>, name: &str, written: &[u8]) {
        out.extend_from_slice(b"<h2>");
        write_text(out, name);
        out.extend_from_slice(b"</h2>\n");
        out.extend_from_slice(written);
    }
}

fn write_attribute(out: &mut Vec<u8>, name: &str, value: &str) {
    _ = write!(out, r#" {name}=""#);
    write_text(out, value);
    out.push(b'"');
}

/// Safe between tags and inside quotes. An answer stays one line, so line ends are references too.
fn write_text(out: &mut Vec<u8>, text: &str) {
    for (index, line) in lines_of(text).enumerate() {
        if index > 0 {
            out.extend_from_slice(b"&#10;");
        }
        for byte in escape_controls(line).bytes() {
            match byte {
                b'&' => out.extend_from_slice(b"&amp;"),
                b'<' => out.extend_from_slice(b"&lt;"),
                b'>' => out.extend_from_slice(b"&gt;"),
                b'"' => out.extend_from_slice(b"&quot;"),
                b'\'' => out.extend_from_slice(b"&#39;"),
                _ => out.push(byte),
            }
        }
    }
}
