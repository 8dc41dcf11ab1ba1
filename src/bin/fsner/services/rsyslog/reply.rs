//! The reply to rsyslog: the properties to set, in one line that is never too long for it.

use anyhow::Result;
use fsner::output::{Answer, JsonStyle};

use crate::io::Usage;
use crate::io::json::{ADDED_KEY, write_string};

/// Where `fulljson` keeps the message's variables, as the start of a dotted path.
const VARIABLES: &str = "$!.";

/// An error is cut to this, so that its reply fits too.
const MAX_CAUSE_BYTES: usize = 600;

pub struct Replier {
    path: String,
    into: String,
    redacts: bool,
    max_bytes: usize,
}

impl Replier {
    pub fn new(field: Option<&str>, into: Option<&str>, redacts: bool, max_bytes: usize) -> Self {
        let field = field.unwrap_or("msg");
        let path = match field.strip_prefix("$!") {
            Some(variable) => format!("{VARIABLES}{}", variable.trim_start_matches('.').replace('!', ".")),
            None => field.into(),
        };
        Self { path, into: into.unwrap_or(ADDED_KEY).into(), redacts, max_bytes }
    }

    /// The property to tag, as a dotted path in `fulljson`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The name of that property, if it is a variable at the top of `$!`. A reply can set no deeper one alone.
    fn variable(&self) -> Option<&str> {
        self.path.strip_prefix(VARIABLES).filter(|name| !name.contains('.'))
    }

    pub fn check(&self) -> Result<()> {
        if self.redacts && self.path != "msg" && self.variable().is_none() {
            Err(Usage("under rsyslog, the --field to redact is msg or a variable such as $!text".into()))?;
        }
        if self.variable() == Some(&self.into) {
            Err(Usage(format!("adding under {:?} would overwrite the field; name another with --into", self.into)))?;
        }
        Ok(())
    }

    pub fn write(&self, out: &mut Vec<u8>, style: &dyn JsonStyle, mut answer: Answer) {
        let found = answer.spans.len();
        loop {
            let write_findings = |out: &mut Vec<u8>| {
                style.write_findings(out, &answer);
                if answer.spans.len() < found {
                    out.pop();
                    out.extend_from_slice(format!(",\"omitted\":{}}}", found - answer.spans.len()).as_bytes());
                }
            };
            self.write_line(out, |out| style.write_text(out, &answer), write_findings);
            if out.len() <= self.max_bytes {
                return;
            }
            // Redaction with fewer spans would let the others through.
            if self.redacts || answer.spans.is_empty() {
                let cause = format!("the reply would take {} bytes, which is over --max-reply-bytes", out.len());
                return self.write_failure(out, &cause);
            }
            answer.truncate(answer.spans.len() * self.max_bytes / out.len());
        }
    }

    pub fn write_failure(&self, out: &mut Vec<u8>, cause: &str) {
        let cause = &cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)];
        self.write_line(
            out,
            |out| write_string(out, &format!("<error: {cause}>")),
            |out| {
                out.extend_from_slice(b"{\"spans\":[],\"error\":");
                write_string(out, cause);
                out.push(b'}');
            },
        );
    }

    /// `{"$!": {"fsner": FINDINGS}}`, and under redaction the new text in its place.
    fn write_line(&self, out: &mut Vec<u8>, text: impl Fn(&mut Vec<u8>), findings: impl Fn(&mut Vec<u8>)) {
        let rewrite = |out: &mut Vec<u8>, name: &str| {
            if self.redacts {
                write_string(out, name);
                out.push(b':');
                text(out);
                out.push(b',');
            }
        };
        out.clear();
        out.push(b'{');
        if self.variable().is_none() {
            rewrite(out, "msg");
        }
        out.extend_from_slice(b"\"$!\":{");
        if let Some(name) = self.variable() {
            rewrite(out, name);
        }
        write_string(out, &self.into);
        out.push(b':');
        findings(out);
        out.extend_from_slice(b"}}\n");
    }
}
