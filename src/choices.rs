//! The named choices that the library, the command line and the table share.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::fail;

/// Declares an enum whose variants are printed, parsed and stored by the given names.
macro_rules! choice {
    ($(#[$doc:meta])* $type:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$variant_doc])* #[serde(rename = $name)] $variant,)+
        }

        impl $type {
            /// The name of each choice, as it is parsed and printed.
            pub const NAMES: &[&str] = &[$($name),+];
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)+ })
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                match name {
                    $($name => Ok(Self::$variant),)+
                    _ => fail!(Options, "{name:?} is not one of {}", Self::NAMES.join(", ")),
                }
            }
        }
    };
}

choice! {
    /// How a table is learnt from examples.
    Method {
        /// Regularised softmax regression over vectors and surface features. The default, and the most accurate.
        Fitted = "fitted",
        /// The nearest of each label's mean vector, scaled to unit length.
        Prototype = "prototype",
        /// A ball around each label's prototype in a learnt projection (MeTNet).
        Margin = "margin",
    }
}

choice! {
    /// What kind of text a table is for.
    Profile {
        /// Sentences.
        Prose = "prose",
        /// Log lines: tokens are finer, and numbers, hex strings, months and weekdays become placeholders.
        Logs = "logs",
    }
}

choice! {
    /// Which built-in encoder a table uses, or how much of another.
    Speed {
        /// The default built-in encoder. Of another encoder, all layers.
        Accurate = "accurate",
        /// The smallest built-in encoder, and the quickest. Of another encoder, its early exit.
        Fast = "fast",
        /// The most accurate built-in encoder, and by far the slowest. Its folder is made by the program, which has to
        /// download its base. Of another encoder, all layers.
        Best = "best",
    }
}

choice! {
    /// The arithmetic of the encoder.
    Precision {
        /// The default. On a CPU `Int8`, unless this encoder's int8 vectors stray from its fp32 ones; on a GPU `Fp16`.
        Auto = "auto",
        /// Integer matrix products with fixed scales.
        Int8 = "int8",
        /// Half-precision products. On a CPU this is slow, and serves to rehearse what a GPU would run.
        Fp16 = "fp16",
        /// Single-precision floats throughout.
        Fp32 = "fp32",
    }
}

choice! {
    /// Where the encoder runs.
    Device {
        /// The default.
        Cpu = "cpu",
        /// An NVIDIA GPU, through ONNX Runtime's CUDA provider.
        Cuda = "cuda",
        /// An NVIDIA GPU, through its TensorRT provider.
        TensorRt = "tensorrt",
    }
}

choice! {
    /// What a label of prose stands for, which says where its spans end and whether they are looked for elsewhere.
    LabelKind {
        /// People's names. A title or a possessive is no part of one, and each part of a name is a mention of it.
        Person = "person",
        /// Other proper names. They lose loose punctuation, and the whole name is found wherever else it stands.
        Name = "name",
        /// Anything else. Its spans are as the tagger gives them.
        Other = "other",
    }
}

choice! {
    /// What the offsets in JSON count.
    #[derive(Default)]
    Offsets {
        /// Code points, as Python does. The default.
        #[default]
        Chars = "chars",
        /// The original bytes, as Rust, C and Go do.
        Bytes = "bytes",
        /// UTF-16 code units, as JavaScript and Java do.
        Utf16 = "utf16",
    }
}

choice! {
    /// A kind of value that is found by its syntax or its checksum, with no example.
    Recogniser {
        /// An e-mail address.
        Email = "email",
        /// A URL, with or without its scheme.
        Url = "url",
        /// An IPv4 or IPv6 address.
        Ip = "ip",
        /// A MAC address.
        Mac = "mac",
        /// An international bank account number.
        Iban = "iban",
        /// A payment card's number.
        Card = "card",
        /// A phone number.
        Phone = "phone",
        /// A US social security number.
        Ssn = "ssn",
        /// A password, token or key.
        Secret = "secret",
        /// The name of a user's account.
        User = "user",
        /// The name of a machine.
        Host = "host",
        /// A national identity, tax or passport number.
        Id = "id",
        /// A postcode.
        Postcode = "postcode",
    }
}

choice! {
    /// What a text is written in. A prose table reads it value by value, and redaction leaves its shape as it is.
    #[derive(Default)]
    Syntax {
        /// Plain text, in which a line that is a JSON object or array is JSON. The default.
        #[default]
        Auto = "auto",
        /// Plain text throughout.
        Text = "text",
        /// JSON, or JSON lines.
        Json = "json",
        /// Rows under a header, with commas, semicolons, tabs or bars between the cells.
        Csv = "csv",
        /// The same with tabs.
        Tsv = "tsv",
        /// XML or HTML.
        Xml = "xml",
        /// A mail message with its headers, or a mailbox of several.
        Mail = "mail",
    }
}

impl Syntax {
    /// The syntax that a file's extension stands for.
    pub fn of_path(path: impl AsRef<std::path::Path>) -> Self {
        match &*path.as_ref().extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase() {
            "json" | "jsonl" | "ndjson" | "geojson" | "har" | "ipynb" => Self::Json,
            "csv" | "psv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "xml" | "html" | "htm" | "xhtml" | "svg" | "rss" | "atom" | "plist" => Self::Xml,
            "eml" | "mbox" => Self::Mail,
            _ => Self::Auto,
        }
    }
}

impl Profile {
    /// Parses a profile's name, or `auto`, which leaves it to be detected.
    pub fn or_auto(name: &str) -> Result<Option<Self>, Error> {
        (name != "auto").then(|| name.parse()).transpose()
    }
}

impl Recogniser {
    /// Parses a recogniser's name, or `none`.
    pub fn or_none(name: &str) -> Result<Option<Self>, Error> {
        (name != "none").then(|| name.parse()).transpose()
    }
}

impl Method {
    /// Whether it learns from surface features and labels' names too, and so can do without an encoder.
    pub(crate) fn reads_features(self) -> bool {
        self == Self::Fitted
    }
}
