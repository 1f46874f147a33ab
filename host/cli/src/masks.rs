//! What the Python module's `Redactor` talks to: a line of JSON for each list of texts, and one back.

use anyhow::Result;
use leakmeter_engine::workflow::redactor::{Masked, Unmasked};
use leakmeter_files::toml_file::word;
use leakmeter_messages::Events;
use leakmeter_protocol::redaction::{Replacement, redacted};
use leakmeter_protocol::text::Text;
use serde_json::{Value, json};

use crate::console;
use crate::deploying::EntryFlags;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "type", value_parser = word::<Replacement>)]
    replace: Replacement,
    #[command(flatten)]
    entry: EntryFlags,
}

pub fn run(args: Args, events: &Events) -> Result<Status> {
    let redactor = args.entry.deployment(events)?.start(&Default::default())?;
    redactor.await_start()?;
    console::print("[]")?;
    let reply = |(text, masked): (&String, Result<Masked, Unmasked>)| match masked {
        Ok(Masked { masks, .. }) => {
            let sliced = Text::new(text);
            let spans = Vec::from_iter(masks.iter().map(|mask| mask.span(&sliced)));
            json!({"text": redacted(text, &masks, &mut args.replace.for_one_record()), "spans": spans})
        }
        Err(why) => json!({"error": why.to_string()}),
    };
    for line in std::io::stdin().lines() {
        let (lang, texts): (Option<String>, Vec<String>) = serde_json::from_str(&line?)?;
        let lang = lang.map(|lang| leakmeter_data::language::normalise(&lang).ok_or(lang)).transpose();
        let replies = match lang {
            Ok(lang) => {
                let masked =
                    redactor.masks(redactor.ask(texts.iter().map(|text| (text.clone(), lang.as_deref()))))?;
                Value::from_iter(texts.iter().zip(masked).map(reply))
            }
            Err(lang) => json!([{"error": format!("`{lang}` is not a language")}]),
        };
        console::write(format!("{replies}\n").as_bytes())?;
    }
    Ok(Status::Done)
}
