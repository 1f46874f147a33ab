use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_data::plant::Sowing;
use leakmeter_engine::workflow::plan::Plan;
use leakmeter_engine::workflow::probe::{Probed, plant_in, probe};
use leakmeter_messages::Events;
use leakmeter_messages::wording::{joined, quoted};
use leakmeter_protocol::json_reading::READ_JSON;
use leakmeter_protocol::probe::Variation;
use leakmeter_protocol::scores::{DatasetScores, RowScores};
use leakmeter_report::{Results, terminal};
use leakmeter_runs::account::Account;
use serde_json::json;

use crate::console;
use crate::flags::Flags;
use crate::status::Status;

#[derive(clap::Args)]
#[command(
    mut_arg("data", |data| data.help("The text to plant values in. It needs no labels [default: generated]")),
    mut_arg("policy", |policy| policy.help("What must be hidden: identifiers, clinical, all, or a policy's file [default: identifiers]"))
)]
pub struct Args {
    #[command(flatten)]
    sowing: Sowing,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(Args { sowing, flags }: Args, json: bool, events: &Events) -> Result<Status> {
    let (mut study, mistakes) = flags.study(events)?;
    plant_in(&mut study.experiment, &sowing)?;
    let Probed { comparison, examples } = probe(&Plan::new(study, mistakes, flags.file, events)?)?;
    let (run, scores) = (&comparison.run, &comparison.scores);
    let Some(data) = scores.datasets.values().next() else {
        console::error("no entry could run, so there is nothing to probe");
        return Ok(Status::Failed);
    };

    let folder = quoted(run.folder.display());
    let ending = format!(
        "\nResults: {}\nNext: leakmeter report {folder}  (the grid of type against variation){}\n      \
         leakmeter redact FILE --entry E --out NEW  (to deploy one, with the weaknesses above)\n\
         To learn what they miss of your real values, give the same data to `leakmeter run`, and then `leakmeter label`.",
        run.folder.display(),
        remedy(&run.account, data)
    );
    if json {
        let entries = BTreeMap::from_iter(data.entries.iter().map(|(name, row)| (name, &row.probe)));
        let mut fields = serde_json::to_value(crate::run::Summary::of(run, scores))?;
        fields["probe"] = json!({"entries": entries});
        console::note(ending);
        console::print_json(&fields)?;
    } else {
        console::print_blocks(terminal::probe(Results::of_run(scores, &run.account), &examples))?;
        console::print(ending)?;
    }
    Ok(Status::of(comparison.complete))
}

/// A line for the first entry that is weak in JSON, and has tools that read it as it is written.
fn remedy(account: &Account, data: &DatasetScores) -> String {
    let flags = |(name, row): (&String, &RowScores)| {
        let mut weaknesses = row.probe.iter().flat_map(|probe| &probe.weaknesses);
        weaknesses.find(|own| [Variation::Json, Variation::JsonEscape].contains(&own.variation))?;
        let facts = account.entries.get(name)?;
        let members = facts.combined.iter().flat_map(|own| &own.members).map(|own| (&own.name, &own.facts));
        let mut tools = Vec::from_iter([(name, facts)].into_iter().chain(members));
        tools.retain(|(_, own)| own.combined.is_none() && !own.config.contains_key(READ_JSON));
        let flags =
            tools.iter().map(|(name, _)| format!("--set {}", quoted(format!("{name}.{READ_JSON}=decoded"))));
        Some(joined(flags, " ")).filter(|flags| !flags.is_empty())
    };
    data.entries
        .iter()
        .find_map(flags)
        .map_or(String::new(), |flags| format!("\n      add {flags}  (to have JSON read decoded)"))
}
