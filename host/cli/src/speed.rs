use anyhow::Result;
use leakmeter_engine::workflow::speed::{Timed, measure};
use leakmeter_messages::{Events, wording};
use leakmeter_report as report;
use leakmeter_report::terminal;

use crate::console;
use crate::flags::Flags;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
}

pub fn run(Args { flags }: Args, json: bool, events: &Events) -> Result<Status> {
    let Timed { run, speed, complete } = measure(&flags.plan(events)?)?;
    if speed.busy {
        console::warn("the machine was busy with other work. Time it again when it is idle");
    }
    if json { console::print_json(&speed) } else { console::print_blocks(report::speed::blocks(&speed)) }?;
    let folder = wording::quoted(run.folder.display());
    let next =
        if complete { format!("\nNext: leakmeter publish RUN {folder} --out DIR") } else { String::new() };
    console::note(format_args!(
        "\n{}\nResults: {}{next}",
        terminal::usage(&run.account),
        run.folder.display()
    ));
    Ok(Status::of(complete))
}
