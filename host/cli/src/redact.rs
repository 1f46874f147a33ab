use std::collections::BTreeMap;
use std::io::{ErrorKind, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use leakmeter_data::formats::verbatim::{Scope, Source};
use leakmeter_engine::workflow::redactor::{Redacted, Request, redact};
use leakmeter_files::toml_file::word;
use leakmeter_messages::Events;
use leakmeter_messages::wording::{and, count, number_of};
use leakmeter_protocol::document::Name;
use leakmeter_protocol::redaction::Replacement;
use serde_json::json;

use crate::console;
use crate::deploying::EntryFlags;
use crate::status::Status;

/// Of the types and the fields in one sentence. The JSON has more.
const MOST_LISTED: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, JSON, CSV, TSV or text [default: lines from standard input]
    file: Option<PathBuf>,
    /// [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// `type` writes <EMAIL>; `numbered` writes <EMAIL_1>, the same for one value within a record; `stars` one * for each character
    #[arg(long, value_name = "type|numbered|stars", default_value = "type", value_parser = word::<Replacement>)]
    replace: Replacement,
    #[command(flatten)]
    entry: EntryFlags,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(args: Args, json: bool, events: &Events) -> Result<Status> {
    ensure!(
        !json || args.out.is_some(),
        "standard output is the redacted text. To get the summary as JSON, add --out FILE"
    );
    let source = &Source::new(args.file.as_deref(), args.scope)?;
    let deployment = args.entry.deployment(events)?;
    if source.path.is_none() && std::io::stdin().is_terminal() {
        console::note("Type a line, and it comes back redacted. Ctrl-D ends.");
    }
    let request = Request {
        source,
        replacement: args.replace,
        out: args.out.as_deref(),
        piped: &mut std::io::stdout(),
    };
    let redacted = match redact(deployment, request) {
        // A reader that has gone, as after `| head`, is no error.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|own| own.kind() == ErrorKind::BrokenPipe) =>
        {
            return Ok(Status::Done);
        }
        ended => ended?,
    };
    summarise(&redacted);
    let Redacted { survey, types, fields, withheld, withheld_lines } = redacted;
    if json {
        console::print_fields(json!({
            "path": args.out, "records": survey.records, "masks": types, "masked_fields": fields, "left_alone": survey.left_alone,
            "read_whole": survey.read_whole, "withheld": withheld, "withheld_lines": withheld_lines,
        }))?;
    } else if let Some(out) = &args.out {
        console::print(out.display())?;
    }
    Ok(Status::of(withheld == 0))
}

/// The commonest first.
fn listed(counts: &BTreeMap<Name, u64>) -> String {
    let mut counts = Vec::from_iter(counts.iter().filter(|(name, _)| !name.is_empty()));
    counts.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
    let rest =
        counts.len().checked_sub(MOST_LISTED).filter(|&rest| rest > 0).map(|rest| format!("{rest} more"));
    and(counts.iter().take(MOST_LISTED).map(|(name, own)| format!("{name} ({})", count(own))).chain(rest))
}

fn summarise(Redacted { survey, types, fields, withheld, .. }: &Redacted) {
    let records = number_of(survey.records - withheld, "record");
    console::note(match types.values().sum::<u64>() {
        0 => format!("Nothing was masked in {records}."),
        masks => format!("Redacted {records}, with {}: {}.", number_of(masks, "mask"), listed(types)),
    });
    if fields.keys().any(|name| !name.is_empty()) {
        console::note(format_args!("The masks are in {}.", listed(fields)));
    }
    if !survey.left_alone.is_empty() {
        console::note(format_args!("Left alone, and not read: {}.", listed(&survey.left_alone)));
    }
    if survey.read_whole > 0 {
        let records = number_of(survey.read_whole, "record");
        console::note(format_args!(
            "Every field was read of {records} without the text's field, or with too many or too few cells."
        ));
    }
    for path in &survey.never_kept {
        console::warn(format_args!(
            "no record has the field `{path}`, so --keep kept nothing there. Write its whole path in its own case, or name the --format"
        ));
    }
    if *withheld > 0 {
        console::error(format_args!(
            "the output lacks {} on which a tool failed",
            number_of(withheld, "record")
        ));
    }
}
