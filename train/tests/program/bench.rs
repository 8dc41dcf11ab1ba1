//! A folder to run the trainer in.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use candle_core::Device;
use serde_json::Value;
use tempfile::TempDir;

use crate::common::{HIDDEN, write_bert, write_corpus};

pub const CORPUS: &str = "[[corpus]]\npath = 'corpus.jsonl'";
pub const RUN: &str = "run recipe.toml --base base -o";

/// A folder with the tiny model in `base`, and `corpus.jsonl`.
pub struct Bench(TempDir);

impl Bench {
    pub fn new() -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        write_bert(&bench.path("base"), HIDDEN);
        write_corpus(&bench.path("corpus.jsonl"));
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn recipe(&self, parts: &[&str]) {
        self.write("recipe.toml", &format!("name = 'tiny'\n{}", parts.join("\n")));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fsner-train"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).env("RAYON_NUM_THREADS", "1");
        command
    }

    /// Standard output, then standard error.
    #[track_caller]
    pub fn expect(&self, status: i32, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {printed}");
        printed
    }

    pub fn train(&self, output: &str) -> String {
        self.expect(0, &format!("{RUN} {output}"))
    }

    pub fn weights(&self, file: &str) -> HashMap<String, Vec<f32>> {
        let tensors = candle_core::safetensors::load(self.path(file), &Device::Cpu).unwrap().into_iter();
        tensors.filter_map(|(name, tensor)| Some((name, tensor.flatten_all().unwrap().to_vec1().ok()?))).collect()
    }

    /// The F1 in the first row that `episodes` prints.
    pub fn f1(&self, arguments: &str) -> f64 {
        let table = self.expect(0, &format!("episodes {arguments}"));
        table.lines().nth(1).unwrap().split_whitespace().nth(4).unwrap().parse().unwrap()
    }

    pub fn lines(&self, name: &str) -> Vec<Value> {
        fs::read_to_string(self.path(name)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
