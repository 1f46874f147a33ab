use anyhow::{Result, ensure};
use leakmeter_protocol::splits::Part;

use super::Status;
use crate::console;
use crate::report::{record, terminal};
use crate::workflow::executor::{Executor, Reached};
use crate::workflow::plan::Plan;

pub fn run(args: super::run::Args, json: bool) -> Result<Status> {
    ensure!(
        args.flags.part.is_none_or(|part| part == Part::Dev),
        "tuning uses the dev part only, and never sees a test document. Leave out --part (rule: Tracks)"
    );
    let (plan, executor) = args.plan()?;
    execute(&plan, &executor, json)
}

pub fn execute(plan: &Plan, executor: &Executor, json: bool) -> Result<Status> {
    let (frozen, complete) = match crate::workflow::tune::tune(plan, executor)? {
        Reached::End(tuned) => tuned,
        Reached::Shard(written) => return super::run::show_shard(written, json),
    };
    if json {
        console::print_json(&frozen)?;
    } else {
        terminal::print([record::tuning(&plan.study.objective, &frozen.entries)])?;
    }
    if !frozen.entries.is_empty() {
        let study =
            plan.file.as_ref().map_or("(the same flags)".into(), |file| console::quoted(file.display()));
        let texts = console::count(frozen.seen.len());
        console::note(format_args!(
            "\nTuned on {texts} dev documents, and frozen in {}\nNext: leakmeter run {study} --track tuned",
            plan.frozen_file().display()
        ));
    }
    Ok(Status::of(complete))
}
