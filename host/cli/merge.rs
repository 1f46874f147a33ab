use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use crate::manifest::Source;
use crate::study::Study;
use crate::workflow::executor::Executor;
use crate::workflow::plan::Plan;
use crate::workflow::shards::{self, Purpose};

#[derive(clap::Args)]
pub struct Args {
    /// The shards' files, or the folders that hold them
    #[arg(required = true)]
    shards: Vec<PathBuf>,
    /// The folder for the results [default: under LEAKMETER_HOME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Why a changed entry looks at its test documents again
    #[arg(long)]
    reason: Option<String>,
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let shards = shards::read(&args.shards)?;
    let (first, out) = (&shards[0], args.out.map(std::path::absolute).transpose()?);
    let study =
        Study { out, cpus: None, reason: args.reason.or(first.study.reason.clone()), ..first.study.clone() };
    let (plan, purpose) = (Plan::new(study, Source::new("", ""), first.file.clone())?, first.purpose);
    match purpose {
        Purpose::Run => super::run::execute(&plan, &Executor::Merge(shards), json),
        Purpose::Tune => super::tune::execute(&plan, &Executor::Merge(shards), json),
    }
}
