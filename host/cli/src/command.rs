//! The commands, and which file runs each.

use anyhow::Result;
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use leakmeter_engine::entry::EntryManifest;

use crate::status::Status;
use crate::{
    adapter, attack, cache, console, data, deploying, diff, doctor, errors, export, help, hidden, init,
    judge, label, ledger, masks, merge, probe, progress, publish, rank, recommend, redact, report, run,
    score, serve, similarity, speed, tune, verify,
};

/// Compares tools that find or rewrite personal data in text. Try `leakmeter run`, with no arguments.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "`leakmeter COMMAND --help` lists a command's flags.\n\
                  Exit status: 0 done; 1 a failed check, or an entry that could not run; 2 bad usage, bad \
         input or a refusal."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Compare tools, on your data or on generated text
    Run(run::Args),
    /// Find a tool's blind spots in your own text, with no labels
    Probe(probe::Args),
    /// Choose what to deploy, and say what it still misses and costs
    Recommend(recommend::Args),
    /// Write a file or a pipe again, with an entry's masks replaced
    Redact(redact::Args),
    /// Answer as Presidio's services do, with any entry
    Serve(serve::Args),
    #[command(hide = true)]
    Masks(masks::Args),
    /// Label a little of your own text, so that tools can be scored on it
    Label(label::Args),
    /// Score predictions that were made elsewhere
    Score(score::Args),
    /// Write a commented study file
    Init(init::Args),
    /// Scaffold, check, register, list and install entries
    #[command(subcommand)]
    Adapter(adapter::Command),
    /// List, inspect, convert, generate and plant datasets
    #[command(subcommand)]
    Data(data::Command),
    /// Try each entry's grid on the dev part, and freeze the best
    Tune(run::Args),
    /// Time entries, one at a time on the same cores
    Speed(speed::Args),
    /// Join the shards of a run or of a tuning
    Merge(merge::Args),
    /// Write the report of a run or a bundle, as one HTML file
    Report(report::Args),
    /// Write a local page of each miss and false alarm in its text
    Errors(errors::Args),
    /// Write a run's scores, documents and spans as tables
    Export(export::Args),
    /// Make a bundle that anyone can verify
    Publish(publish::Args),
    /// Check a bundle
    Verify(verify::Args),
    /// Join bundles of one benchmark into one table, and write a leaderboard
    Rank(rank::Args),
    /// Compare two runs or bundles
    Diff(diff::Args),
    /// Measure how alike texts and their rewrites are
    Similarity(similarity::Args),
    /// Have a run's outputs judged for leakage and utility
    Judge(judge::Args),
    /// Try to link each protected record to its person
    Attack(attack::Args),
    /// Show what this machine can enforce, and how to get the rest
    Doctor,
    /// Show disk use, or remove what is stored from a dataset
    Cache(cache::Args),
    /// Show or erase the hashes that record looks at test parts
    Ledger(ledger::Args),
    /// Print a JSON Schema
    Schema {
        #[arg(value_parser = ["study", "entry", "dataset", "summary"])]
        of: String,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(flatten)]
    Hidden(hidden::Command),
}

impl Cli {
    /// It ends the process on bad usage, and after the help.
    pub fn from_arguments() -> Self {
        let matches = help::tidied(Self::command()).try_get_matches().unwrap_or_else(|mut error| {
            if error.get(ContextKind::InvalidArg).is_some_and(|flag| flag.to_string() == "--protocol") {
                error.remove(ContextKind::SuggestedArg);
                let tip = "there is one set of rules. Leave this out".into();
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip]));
            }
            error.exit()
        });
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    pub fn execute(self) -> Result<Status> {
        leakmeter_engine::sandbox::check_variables()?;
        // Wardens and runners have their own ways with signals.
        if !matches!(self.command, Command::Hidden(_)) {
            leakmeter_files::scratch::remove_on_signals()?;
        }
        let json = self.json;
        let events = &progress::events();
        match self.command {
            Command::Run(args) => run::run(args, json, events),
            Command::Probe(args) => probe::run(args, json, events),
            Command::Recommend(args) => recommend::run(args, json, events),
            Command::Redact(args) => deploying::status_of(redact::run(args, json, events)),
            Command::Serve(args) => deploying::status_of(serve::run(args, events)),
            Command::Masks(args) => deploying::status_of(masks::run(args, events)),
            Command::Label(args) => label::run(args, json, events),
            Command::Score(args) => score::run(args, json, events),
            Command::Init(args) => init::run(args, json),
            Command::Adapter(command) => adapter::run(command, json, events),
            Command::Data(command) => data::run(command, json, events),
            Command::Tune(args) => tune::run(args, json, events),
            Command::Speed(args) => speed::run(args, json, events),
            Command::Merge(args) => merge::run(args, json, events),
            Command::Report(args) => report::run(args, json, events),
            Command::Errors(args) => errors::run(args, json, events),
            Command::Export(args) => export::run(args, json, events),
            Command::Publish(args) => publish::run(args, json, events),
            Command::Verify(args) => verify::run(args, json, events),
            Command::Rank(args) => rank::run(args, json, events),
            Command::Diff(args) => diff::run(args, json, events),
            Command::Similarity(args) => similarity::run(args, json, events),
            Command::Judge(args) => judge::run(args, json, events),
            Command::Attack(args) => attack::run(args, json, events),
            Command::Doctor => doctor::run(json),
            Command::Cache(args) => cache::run(args, json, events),
            Command::Ledger(args) => ledger::run(args, json, events),
            Command::Schema { of } => {
                console::print_json(&leakmeter_bundle::schemas(EntryManifest::schema()).get(of.as_str()))
                    .map(|()| Status::Done)
            }
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut help::tidied(Self::command()), "leakmeter", &mut script);
                console::write(&script).map(|()| Status::Done)
            }
            Command::Hidden(command) => hidden::run(command, events),
        }
    }
}
