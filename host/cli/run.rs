use anyhow::Result;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::scores::Scores;

use super::Status;
use crate::console::{self, quoted};
use crate::report::terminal;
use crate::runs::Run;
use crate::study::Flags;
use crate::workflow::compare::compare;
use crate::workflow::executor::{Executor, Reached};
use crate::workflow::plan::Plan;
use crate::workflow::shards::{Slice, Written};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub flags: Flags,
    /// Do only this slice of the work, into --out, for `leakmeter merge`
    #[arg(long, value_name = "I/N", conflicts_with = "executor", help_heading = "On a cluster")]
    shard: Option<Slice>,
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
    pub fn plan(self) -> Result<(Plan, Executor)> {
        let (study, source) = self.flags.study()?;
        anyhow::ensure!(
            self.shard.is_none() || study.out.is_some(),
            "a shard needs --out DIR, the folder that `leakmeter merge DIR` will read"
        );
        let slurm =
            self.executor.is_some_and(|executor| executor == "slurm").then_some(Executor::Slurm(self.sbatch));
        Ok((
            Plan::new(study, source, self.flags.file)?,
            self.shard.map(Executor::Shard).or(slurm).unwrap_or(Executor::Local),
        ))
    }
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let (plan, executor) = args.plan()?;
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
    if plan.demonstration {
        console::note("      leakmeter run --data YOUR_FILE");
    }
    Ok(Status::of(comparison.complete))
}

pub fn show_shard(Written { path, complete }: Written, json: bool) -> Result<Status> {
    console::print_made(&path, format_args!("Wrote {}", path.display()), json).map(|()| Status::of(complete))
}

/// The scores, then how many documents they rest on, where they are, and what to type next.
pub fn show(run: &Run, scores: &Scores, json: bool) -> Result<()> {
    let (account, folder) = (&run.account, quoted(run.folder.display()));
    let mut ending = format!(
        "\n{}\nResults: {}\nNext: leakmeter report {folder}",
        terminal::usage(account),
        run.folder.display()
    );
    if matches!(account.settings.task, Task::Detect | Task::Rewrite) {
        ending += &format!("\n      leakmeter errors {folder}");
    }
    if !json {
        terminal::print(terminal::summary(scores, Some(account)))?;
        return console::print(ending);
    }
    #[derive(serde::Serialize)]
    struct Summary<'a> {
        #[serde(flatten)]
        scores: &'a Scores,
        run: &'a std::path::Path,
        exploratory: bool,
        account: &'a crate::runs::account::Account,
    }
    console::note(ending);
    console::print_json(&Summary {
        scores,
        run: &run.folder,
        exploratory: !account.exploratory.is_empty(),
        account,
    })
}
