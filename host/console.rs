//! Results go to standard output; progress, notes and warnings to standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Names and labels come from files and tools, and must not drive the terminal.
pub fn inert(text: impl Display) -> String {
    text.to_string()
        .chars()
        .map(|c| if c.is_control() && !matches!(c, '\n' | '\t') { '\u{fffd}' } else { c })
        .collect()
}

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

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    write(&crate::files::json(value)?)
}

/// Prints an object with these fields, and the version of the format.
pub fn print_fields(mut fields: serde_json::Value) -> anyhow::Result<()> {
    fields["format"] = leakmeter_protocol::FORMAT.into();
    print_json(&fields)
}

/// Says what was made: in these words or, for a program, by its path.
pub fn print_made(path: &std::path::Path, words: impl Display, json: bool) -> anyhow::Result<()> {
    if json { print_fields(serde_json::json!({"path": path})) } else { print(words) }
}

fn bar(bar: ProgressBar, template: &str, message: impl Display) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar =
        BARS.add(bar.with_style(style).with_message(inert(message)).with_finish(ProgressFinish::AndClear));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

pub fn progress(message: impl Display, total: usize) -> ProgressBar {
    bar(ProgressBar::new(total as u64), "{msg:24} {bar:30} {pos}/{len}, {eta} left", message)
}

pub fn transfer(message: impl Display, bytes: Option<u64>) -> ProgressBar {
    bar(ProgressBar::new(bytes.unwrap_or(0)), "{msg} {bar:30} {bytes}/{total_bytes}", message)
}

/// For a step of unknown length. It is also noted, so that a log shows what took the time.
pub fn step(message: impl Display) -> ProgressBar {
    note(format_args!("{message}..."));
    bar(ProgressBar::new_spinner(), "  {spinner} {elapsed} {wide_msg}", "")
}

/// `12,345`
pub fn count(number: impl TryInto<u64>) -> String {
    indicatif::HumanCount(number.try_into().unwrap_or(0)).to_string()
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The word as a shell would need it, for commands that the user is told to type.
pub fn quoted(word: impl Display) -> String {
    let word = word.to_string();
    let plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-./@=:,+".contains(c));
    if plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// ` Did you mean `x`?`, or nothing if no name is close.
pub fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let distance = |name: &&str| strsim::damerau_levenshtein(&wrong.to_lowercase(), &name.to_lowercase());
    let near = known.into_iter().min_by_key(distance).filter(|name| distance(name) <= 1 + wrong.len() / 3);
    near.map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default()
}
