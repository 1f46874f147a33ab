use std::path::PathBuf;

use anyhow::Result;
use leakmeter_engine::workflow::executor::Executor;
use leakmeter_engine::workflow::plan::Plan;
use leakmeter_engine::workflow::shards::{
    Purpose, {self},
};
use leakmeter_files::toml_file::TomlFile;
use leakmeter_messages::Events;

use crate::status::Status;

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

pub fn run(args: Args, json: bool, events: &Events) -> Result<Status> {
    let shards = shards::read(&args.shards)?;
    let first = &shards[0];
    let mut study = first.study.clone();
    study.local.out = args.out.map(std::path::absolute).transpose()?;
    study.local.reason = args.reason.or(study.local.reason);
    // The shard's cores were those of another machine.
    study.local.cpus = None;
    let plan = Plan::new(study, TomlFile::none(), first.file.clone(), events)?;
    match first.purpose {
        Purpose::Run => super::run::execute(&plan, &Executor::Merge(shards), json),
        Purpose::Tune => super::tune::execute(&plan, &Executor::Merge(shards), json),
    }
}
