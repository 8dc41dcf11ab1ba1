//! A server under test, and a client that is free to misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::*;

pub struct Server {
    pub process: Process,
    pub address: String,
}

/// A request or a response.
#[derive(Debug)]
pub struct Message {
    pub start: String,
    /// By names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Server {
    pub fn start(dir: &TestDir, flags: &str) -> Self {
        Self::start_with(dir, flags, &[])
    }

    pub fn start_with(dir: &TestDir, flags: &str, environment: &[(&str, &str)]) -> Self {
        let mut command = dir.command(PROGRAM, &format!("serve ssh.fsner --listen 0 {flags}"));
        let process = dir.start(command.envs(environment.iter().copied()));
        Self { address: process.says("Listening on http://"), process }
    }

    /// Connects, and sends the start of whatever is to be said.
    pub fn open(&self, start: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream.write_all(start.as_ref()).unwrap();
        stream
    }

    /// Like most clients, this sends all of the body before it reads. `headers` are whole lines.
    pub fn ask(&self, method_and_path: &str, headers: &str, body: impl AsRef<[u8]>) -> Message {
        let body = body.as_ref();
        Message::read(&self.open([head(method_and_path, headers, body.len()).as_bytes(), body].concat())).unwrap()
    }

    pub fn get(&self, path: &str) -> Message {
        self.ask(&format!("GET {path}"), "", "")
    }

    #[track_caller]
    pub fn tag(&self, texts: impl serde::Serialize) -> Vec<Value> {
        let mut reply = self.ask("POST /v1/tag", "", json!({ "texts": texts }).to_string()).json();
        serde_json::from_value(reply["results"].take()).unwrap()
    }

    pub fn metric(&self, name: &str) -> Option<f64> {
        let report = self.get("/metrics").body;
        report.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
    }

    #[track_caller]
    pub fn reaches(&self, name: &str, value: usize) {
        let what = || format!("{name} {value} in:\n{}", self.get("/metrics").body);
        eventually(what, || self.metric(name).filter(|&found| found == value as f64));
    }
}

pub fn head(method_and_path: &str, headers: &str, length: usize) -> String {
    format!("{method_and_path} HTTP/1.1\r\nHost: test\r\nContent-Length: {length}\r\n{headers}\r\n")
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub const GZIP: &str = "Content-Encoding: gzip\r\n";

impl Message {
    /// `None` if the connection ends first.
    pub fn read(stream: impl Read) -> Option<Self> {
        fn line(reader: &mut impl BufRead) -> Option<String> {
            reader.lines().next()?.ok()
        }
        let (mut reader, mut body) = (BufReader::new(stream), Vec::new());
        let start = line(&mut reader)?;
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: HashMap<_, _> = std::iter::from_fn(|| line(&mut reader).and_then(header)).collect();
        if let Some(length) = headers.get("content-length") {
            reader.by_ref().take(length.parse().unwrap()).read_to_end(&mut body).ok()?;
        }
        while headers.contains_key("transfer-encoding") {
            let length = u64::from_str_radix(&line(&mut reader)?, 16).unwrap();
            reader.by_ref().take(length).read_to_end(&mut body).ok()?;
            line(&mut reader)?;
            if length == 0 {
                break;
            }
        }
        Some(Self { start, headers, body: String::from_utf8(body).unwrap() })
    }

    pub fn status(&self) -> u16 {
        self.start.split(' ').nth(1).unwrap().parse().unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!((self.status(), &*self.headers["content-type"]), (200, "application/json"), "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, cause: &str) {
        assert_eq!(self.status(), status, "{self:.300?}");
        assert!(rows(&self.body)[0]["error"].as_str().unwrap().contains(cause), "{self:?}");
        assert_eq!(self.headers.contains_key("retry-after"), status == 429 || status >= 500);
    }
}
