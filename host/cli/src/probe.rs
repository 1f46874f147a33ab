use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_data::plant::Sowing;
use leakmeter_engine::workflow::plan::Plan;
use leakmeter_engine::workflow::probe::{Probed, plant_in, probe};
use leakmeter_messages::Events;
use leakmeter_messages::wording::quoted;
use leakmeter_protocol::json_reading::READ_JSON;
use leakmeter_protocol::probe::Variation;
use leakmeter_protocol::scores::DatasetScores;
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

/// A line for the first tool that is weak in JSON, and reads it as it is written.
fn remedy(account: &Account, data: &DatasetScores) -> String {
    let could_gain = |name: &&String| {
        let mut weaknesses = data.entries[*name].probe.iter().flat_map(|probe| &probe.weaknesses);
        weaknesses.any(|own| [Variation::Json, Variation::JsonEscape].contains(&own.variation))
            && account
                .entries
                .get(*name)
                .is_some_and(|own| own.combined.is_none() && !own.config.contains_key(READ_JSON))
    };
    data.entries.keys().find(could_gain).map_or(String::new(), |name| {
        format!(
            "\n      add --set {}  (to give it JSON decoded)",
            quoted(format!("{name}.{READ_JSON}=decoded"))
        )
    })
}
