//! `fsner man`: one manual page for all commands, made from the same definitions as `--help`.

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

const ENDING: &str = r".SH EXIT STATUS
0 when done, 1 on failure, and 2 for wrong usage. Results go to standard output, and all else to standard error.
.SH ENVIRONMENT
.TP
.B FSNER_RUNTIME
ONNX Runtime's library, or its folder.
.TP
.B HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN, HF_HUB_OFFLINE
Where encoders that are named as on Hugging Face come from, and where they are kept.
.TP
.B NO_COLOR, CLICOLOR_FORCE
Whether pretty output has colour.
.TP
.B RUST_LOG
How much is said: error for failures alone, fsner=debug for more.
.SH SIGNALS
.TP
.B SIGHUP
A command that tags a stream reads its table again.
";

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, program: Command) -> Result<()> {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let description = program.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (man, mut page) = (Man::new(program.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    page.extend(format!(".SH DESCRIPTION\n.nf\n{}\n.fi\n.SH COMMANDS\n", description.replace('-', r"\-")).bytes());
    for command in program.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
        let usage = command.render_usage().to_string().replace("Usage: ", "").replace('-', r"\-");
        let (man, mut sections) = (Man::new(command.clone()), Vec::new());
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        // Each command is a part of this page, so its own headings go, and so does the preamble of each section.
        page.extend(format!(".SS {}\n", usage.lines().next().unwrap_or_default()).bytes());
        let is_kept = |line: &&str| ![".SH", ".ie ", ".el "].iter().any(|start| line.starts_with(start));
        page.extend(String::from_utf8(sections)?.lines().filter(is_kept).flat_map(|line| line.bytes().chain([b'\n'])));
    }
    page.extend(ENDING.bytes());
    crate::io::print(page)
}
