//! Results go to standard output; progress, notes and warnings to standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::LazyLock;

use indicatif::MultiProgress;
use leakmeter_messages::wording::inert;
use leakmeter_report::model::Block;
use leakmeter_report::terminal;

/// The version of what commands print under `--json`, where that is no stored file.
const OUTPUT_FORMAT: u32 = 1;

pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

fn say(prefix: &str, colour: u8, message: impl Display) {
    let coloured =
        std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let prefix = if coloured && !prefix.is_empty() {
        format!("\x1b[1;{colour}m{prefix}\x1b[0m")
    } else {
        prefix.into()
    };
    // Nobody is left to tell if standard error is closed.
    BARS.suspend(|| drop(writeln!(std::io::stderr(), "{prefix}{}", inert(message))));
}

pub fn note(message: impl Display) {
    say("", 0, message);
}

pub fn warn(message: impl Display) {
    say("warning: ", 33, message);
}

pub fn error(message: impl Display) {
    say("error: ", 31, message);
}

/// A reader that has gone, as after `| head`, is no error.
pub fn write(bytes: &[u8]) -> anyhow::Result<()> {
    match std::io::stdout().write_all(bytes) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            anyhow::bail!("cannot write to standard output: {error}")
        }
        _ => Ok(()),
    }
}

pub fn print(text: impl Display) -> anyhow::Result<()> {
    write((inert(text) + "\n").as_bytes())
}

pub fn print_blocks(blocks: impl IntoIterator<Item = Block>) -> anyhow::Result<()> {
    print(terminal::render(blocks))
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    write(&leakmeter_files::json(value)?)
}

/// Prints an object with these fields, and the version of the format.
pub fn print_fields(mut fields: serde_json::Value) -> anyhow::Result<()> {
    fields["format"] = OUTPUT_FORMAT.into();
    print_json(&fields)
}

/// Says what was made: in these words or, for a program, by its path.
pub fn print_made(path: &std::path::Path, words: impl Display, json: bool) -> anyhow::Result<()> {
    if json { print_fields(serde_json::json!({"path": path})) } else { print(words) }
}
