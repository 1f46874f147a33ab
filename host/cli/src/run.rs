use anyhow::Result;
use leakmeter_engine::workflow::compare::compare;
use leakmeter_engine::workflow::executor::{Executor, Reached};
use leakmeter_engine::workflow::plan::Plan;
use leakmeter_engine::workflow::shards::{ShardSlice, WrittenShard};
use leakmeter_messages::Events;
use leakmeter_messages::wording::quoted;
use leakmeter_protocol::scores::Scores;
use leakmeter_report::{Results, errors, terminal};
use leakmeter_runs::Run;

use crate::console;
use crate::flags::Flags;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub flags: Flags,
    /// Do only this slice of the work, into --out, for `leakmeter merge`
    #[arg(long, value_name = "I/N", conflicts_with = "executor", help_heading = "On a cluster")]
    shard: Option<ShardSlice>,
    /// `slurm` submits the work as job arrays, waits and merges [default: local]
    #[arg(long, value_parser = ["local", "slurm"], help_heading = "On a cluster")]
    executor: Option<String>,
    /// A further option for sbatch, as in --sbatch=--partition=gpu
    #[arg(
        long,
        value_name = "OPTION",
        allow_hyphen_values = true,
        requires = "executor",
        help_heading = "On a cluster"
    )]
    sbatch: Vec<String>,
}

impl Args {
    pub fn plan(self, events: &Events) -> Result<(Plan, Executor)> {
        let (study, mistakes) = self.flags.study(events)?;
        anyhow::ensure!(
            self.shard.is_none() || study.local.out.is_some(),
            "a shard needs --out DIR, the folder that `leakmeter merge DIR` will read"
        );
        let executor = match (self.shard, self.executor.as_deref()) {
            (Some(slice), _) => Executor::Shard(slice),
            (None, Some("slurm")) => Executor::Slurm(self.sbatch),
            (None, _) => Executor::Local,
        };
        Ok((Plan::new(study, mistakes, self.flags.file, events)?, executor))
    }
}

pub fn run(args: Args, json: bool, events: &Events) -> Result<Status> {
    let (plan, executor) = args.plan(events)?;
    execute(&plan, &executor, json)
}

pub fn execute(plan: &Plan, executor: &Executor, json: bool) -> Result<Status> {
    let comparison = match compare(plan, executor)? {
        Reached::End(comparison) => comparison,
        Reached::Shard(written) => return show_shard(written, json),
    };
    if comparison.run.account.entries.is_empty() {
        console::error("no entry could run, so there is nothing to compare");
        return Ok(Status::Failed);
    }
    show(&comparison.run, &comparison.scores, json)?;
    if plan.is_pinned() && comparison.run.account.exploratory.is_empty() {
        let folder = quoted(comparison.run.folder.display());
        console::note(format_args!(
            "To join others' results: leakmeter publish {folder} --out mine --publisher NAME, then leakmeter rank \
             THEIRS mine"
        ));
    }
    if plan.demonstration {
        console::note("      leakmeter run --data YOUR_FILE");
    }
    Ok(Status::of(comparison.complete))
}

pub fn show_shard(WrittenShard { path, complete }: WrittenShard, json: bool) -> Result<Status> {
    console::print_made(&path, format_args!("Wrote {}", path.display()), json).map(|()| Status::of(complete))
}

/// The scores, then how many documents they rest on, where they are, and what to type next.
pub fn show(run: &Run, scores: &Scores, json: bool) -> Result<()> {
    let account = &run.account;
    let folder = quoted(run.folder.display());
    let mut ending = format!("\n{}\nResults: {}\nNext:", terminal::usage(account), run.folder.display());
    if !scores.unlabelled.is_empty() {
        ending += " leakmeter probe, with the same flags  (each tool's blind spots, with no labels)\n     ";
    }
    ending += &format!(" leakmeter report {folder}");
    if errors::shows(account.settings.task) {
        ending += &format!("\n      leakmeter errors {folder}");
    }
    if account.judges().len() == 1 {
        ending += &format!("\nFor utility, with no server: leakmeter judge {folder} --judge entailment");
    }
    if !scores.unlabelled.is_empty() {
        ending += &format!(
            "\nText without gold gets no score. For an answer in a few minutes: leakmeter label {folder}"
        );
    }
    if !json {
        console::print_blocks(terminal::summary(Results::of_run(scores, account)))?;
        return console::print(ending);
    }
    console::note(ending);
    console::print_json(&Summary::of(run, scores))
}

#[derive(serde::Serialize)]
pub struct Summary<'a> {
    #[serde(flatten)]
    scores: &'a Scores,
    run: &'a std::path::Path,
    exploratory: bool,
    account: &'a leakmeter_runs::account::Account,
}

impl<'a> Summary<'a> {
    pub fn of(Run { folder, account, .. }: &'a Run, scores: &'a Scores) -> Self {
        Self { scores, run: folder, exploratory: !account.exploratory.is_empty(), account }
    }
}
