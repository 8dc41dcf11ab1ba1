//! `fsner-train`: trains, fine-tunes and evaluates encoders for fsner. See `docs/training.md`.

mod calibrate;
mod checkpoint;
mod data;
mod episodes;
mod kernels;
mod methods;
mod model;
mod optimizer;
mod parallel;
mod range;
mod recipe;
mod run;
mod shrink;
mod table;
#[cfg(test)]
mod testing;
mod tune;
mod validation;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use candle_core::Device;
use clap::{Args, Parser, Subcommand, ValueEnum};
use fsner::internal::train::{compact, merge_files, split_embeddings};

use crate::recipe::Recipe;

/// Trains, fine-tunes and evaluates encoders for fsner.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Where to compute
    #[arg(long, global = true, default_value = "cpu")]
    device: DeviceName,
    /// Threads for a step's batches and for scoring [default: one for each core]
    #[arg(long, global = true)]
    threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum DeviceName {
    Cpu,
    Cuda,
}

#[derive(Subcommand)]
enum Command {
    /// Train an encoder as a recipe says, or resume doing so
    Run {
        #[command(flatten)]
        job: Job,
        /// The encoder to start from
        #[arg(long, value_name = "DIR")]
        base: PathBuf,
        /// A folder with an adapter for that encoder, to train further
        #[arg(long, value_name = "DIR")]
        adapter: Option<PathBuf>,
        /// The encoder to distil, if the recipe does
        #[arg(long, value_name = "DIR")]
        teacher: Option<PathBuf>,
        /// Where to keep the teacher's vectors, for this run and later ones
        #[arg(long, value_name = "DIR", requires = "teacher")]
        teacher_cache: Option<PathBuf>,
    },
    /// Fine-tune an encoder on a few examples by normalised prototypes, and learn a table with it
    Tune(tune::Options),
    /// Write what a recipe holds out of training as five-shot tasks
    HeldOut(Job),
    /// Prune a model's Unigram vocabulary to what a recipe's languages need, and product-quantise its word embeddings
    Shrink {
        #[command(flatten)]
        job: Job,
        /// The model to shrink
        #[arg(long, value_name = "DIR")]
        base: PathBuf,
        /// How many pieces to keep
        #[arg(long, value_name = "N")]
        pieces: usize,
    },
    /// Rewrite an encoder's weights as int8, in a quarter of the space
    Compact {
        /// The encoder's folder
        folder: PathBuf,
        /// Put the word embeddings in a file of their own, which other encoders can link to
        #[arg(long)]
        split: bool,
    },
    /// Calibrate an encoder's scores on the tasks that `held-out` wrote
    Calibrate {
        /// The encoder's folder
        folder: PathBuf,
        /// The folder of task folders
        tasks: PathBuf,
    },
    /// Write an encoder's folder from a base and an adapter that `compact` has been run on
    Merge {
        /// The folder with adapter.safetensors and encoder.toml
        adapter: PathBuf,
        /// The encoder that it adapts
        #[arg(long, value_name = "DIR")]
        base: PathBuf,
        /// The folder to write to
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
    },
    /// Learn a ready-made table, such as builtin:pii, from samples of corpora
    Table {
        /// A TOML file
        recipe: PathBuf,
        /// The folder that the recipe's corpus paths start from
        #[arg(long, value_name = "DIR", default_value = ".")]
        data: PathBuf,
        /// An encoder's folder [default: the built-in one]
        #[arg(long, value_name = "DIR")]
        encoder: Option<PathBuf>,
        /// Where to write the table
        #[arg(short, long, value_name = "TABLE")]
        output: PathBuf,
    },
    /// Score an encoder on N-way K-shot episodes, or on five-shot tasks
    Episodes(episodes::command::Options),
}

#[derive(Args)]
struct Job {
    /// A TOML file
    recipe: PathBuf,
    /// The folder that the recipe's corpus paths start from
    #[arg(long, value_name = "DIR", default_value = ".")]
    data: PathBuf,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

fn execute(cli: Cli) -> Result<()> {
    let threads = cli.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    parallel::THREADS.get_or_init(|| threads);
    if std::env::var_os("RAYON_NUM_THREADS").is_none() {
        // SAFETY: no other thread has started. candle has no other way to bound its own.
        unsafe { std::env::set_var("RAYON_NUM_THREADS", threads.to_string()) };
    }
    let device = match cli.device {
        DeviceName::Cpu => Device::Cpu,
        DeviceName::Cuda => {
            Device::new_cuda(0).context("--device cuda needs a GPU, and a build with `--features cuda`")?
        }
    };
    match cli.command {
        Command::Run { job, base, adapter, teacher, teacher_cache } => {
            let [adapter, teacher, teacher_cache] = [&adapter, &teacher, &teacher_cache].map(Option::as_deref);
            let folders =
                run::Folders { base: &base, adapter, data: &job.data, output: &job.output, teacher, teacher_cache };
            run::run(&Recipe::read(&job.recipe)?, &folders, &device)
        }
        Command::Shrink { job, base, pieces } => {
            shrink::run(&Recipe::read(&job.recipe)?, &base, &job.data, pieces, &job.output)
        }
        Command::Compact { folder, split } => {
            eprintln!("its int8 and fp32 vectors have a mean cosine of {:.4}", compact(&folder)?);
            Ok(if split { split_embeddings(&folder) } else { Ok(()) }?)
        }
        Command::Calibrate { folder, tasks } => {
            eprint!("wrote this slope and shift:\n{}", toml::to_string(&calibrate::run(&folder, &tasks)?)?);
            Ok(())
        }
        Command::Merge { adapter, base, output } => Ok(merge_files(&base, &adapter, &output)?),
        Command::Table { recipe, data, encoder, output } => table::make(&recipe, &data, encoder.as_deref(), &output),
        Command::Tune(options) => tune::run(&options, &device),
        Command::Episodes(options) => episodes::command::run(&options, &device),
        Command::HeldOut(job) => {
            let recipe = Recipe::read(&job.recipe)?;
            data::held_out::write_tasks(&data::load(&recipe, &job.data)?, recipe.seed, &job.output)
        }
    }
}

fn main() -> ExitCode {
    kernels::keep_freed_memory();
    match execute(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("fsner-train: {error:#}");
            ExitCode::FAILURE
        }
    }
}
