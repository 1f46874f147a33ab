//! Runs an installer or a compiler, shows what it is doing, and keeps its last words for the error.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::console;

const LAST_LINES: usize = 12;

pub struct Step {
    title: String,
    command: Command,
}

impl Step {
    pub fn new(title: impl Into<String>, command: Command) -> Self {
        Self { title: title.into(), command }
    }

    pub fn run(self) -> Result<()> {
        self.run_unless(0).map(drop)
    }

    /// True if it succeeded, and false if it ended with the status `declined`.
    pub fn run_unless(mut self, declined: i32) -> Result<bool> {
        let (bar, (output, input)) = (console::step(&self.title), std::io::pipe()?);
        let program = self.command.get_program().to_string_lossy().into_owned();
        let started = self.command.stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input).spawn();
        let mut child = started.with_context(|| format!("cannot start {program}"))?;
        // The command holds the pipe's other end, which must close for the output to end.
        drop(self.command);
        let mut last = VecDeque::new();
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let line =
                String::from_utf8_lossy(&line).trim_end().rsplit('\r').next().unwrap_or_default().to_owned();
            bar.set_message(console::inert(&line));
            last.extend(Some(line).filter(|line| !line.is_empty()));
            last.drain(..last.len().saturating_sub(LAST_LINES));
        }
        match child.wait()? {
            status if status.success() => Ok(true),
            status if status.code() == Some(declined) => Ok(false),
            status => bail!("{} failed ({status}):\n    {}", self.title, Vec::from(last).join("\n    ")),
        }
    }
}

/// What a program prints, if it can be run and succeeds.
pub fn ask(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}
