use std::path::PathBuf;

use anyhow::Result;
use leakmeter_data::Spec;
use leakmeter_messages::Events;

use crate::console;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "DIR")]
    bundle: PathBuf,
    /// Also score the bundle's predictions again on this dataset; repeat it
    #[arg(long, value_name = "NAME|PATH|NAME=PATH")]
    data: Vec<Spec>,
}

pub fn run(Args { bundle, data }: Args, json: bool, events: &Events) -> Result<Status> {
    let found = leakmeter_bundle::verify::verify(&bundle, &data, events)?;
    let verified = found.faults.is_empty();
    if json {
        let fields = serde_json::json!({
                    "protocol": found.protocol,
            "verified": verified,
            "pages_verified": found.pages_verified,
                    "checked": found.checked,
                    "not_checked": found.not_checked,
                    "faults": found.faults,
        });
        console::print_fields(fields)?;
    } else {
        let lists = if verified {
            vec![("Checked", &found.checked), ("Not checked", &found.not_checked)]
        } else {
            vec![("Faults", &found.faults)]
        };
        for (title, items) in lists {
            console::print(format_args!(
                "{title}:{}\n",
                items.iter().map(|item| format!("\n  {item}")).collect::<String>()
            ))?;
        }
        console::print(found.conclusion(&bundle))?;
    }
    Ok(Status::of(verified))
}
