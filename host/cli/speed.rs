use anyhow::Result;

use super::Status;
use crate::console;
use crate::report::{self, terminal};
use crate::study::Flags;
use crate::workflow::plan::Plan;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
}

pub fn run(Args { flags }: Args, json: bool) -> Result<Status> {
    let (study, source) = flags.study()?;
    let (run, speed, complete) = crate::workflow::speed::measure(&Plan::new(study, source, flags.file)?)?;
    if speed.busy {
        console::warn("the machine was busy with other work. Time it again when it is idle");
    }
    if json { console::print_json(&speed) } else { terminal::print(report::speed::blocks(&speed)) }?;
    let folder = console::quoted(run.folder.display());
    console::note(format_args!(
        "\n{}\nResults: {}\nNext: leakmeter publish RUN {folder} --out DIR",
        terminal::usage(&run.account),
        run.folder.display()
    ));
    Ok(Status::of(complete))
}
