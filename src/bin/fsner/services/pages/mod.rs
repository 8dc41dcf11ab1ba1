//! The pages of `fsner serve` and `fsner label`, and the parts that they are made of.

/// A media type, and the content.
pub type File = (&'static str, &'static str);

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

pub const SERVE: File = (HTML, include_str!("serve.html"));
pub const LABEL: File = (HTML, include_str!("label.html"));

macro_rules! parts {
    ($($kind:ident: $($name:literal),+;)+) => {
        /// A style sheet or a script, by its path.
        pub fn part(path: &str) -> Option<File> {
            match path.strip_prefix('/')? {
                $($($name => Some(($kind, include_str!($name))),)+)+
                _ => None,
            }
        }
    };
}

parts! {
    CSS: "page.css", "page.label.css";
    SCRIPT: "page.js", "page.dom.js", "page.editor.js", "page.history.js", "page.palette.js", "page.spans.js",
        "page.drafts.js", "page.label.js", "page.labels.js", "page.panels.js", "page.quality.js", "page.session.js";
}
