use anyhow::Result;
use leakmeter_engine::entry::{
    Entry, {self},
};
use leakmeter_files::Home;
use leakmeter_messages::wording::list;
use leakmeter_report::model::{Cell, table};
use serde_json::json;

use crate::console;

pub fn run(json: bool) -> Result<()> {
    let home = Home::locate()?;
    let mut names: Vec<String> = leakmeter_files::embedded::entry_names()
        .map(Into::into)
        .chain(entry::registered(&home).into_keys())
        .collect();
    names.sort();
    let entries: Vec<Entry> = names
        .iter()
        .filter_map(|name| {
            Entry::find(name, &home, &[]).map_err(|error| console::warn(format_args!("{error:#}"))).ok()
        })
        .collect();
    if json {
        let described = |Entry { manifest, folder, .. }: &Entry| {
            json!({
                "name": manifest.name,
                "kind": manifest.run.kind().plain().name(),
                "tasks": manifest.tasks(),
                "languages": manifest.claimed_languages(),
                "default": manifest.default,
                "licence": manifest.licence,
                "non_commercial": manifest.non_commercial,
                "description": manifest.description,
                "untested": manifest.untested,
                "folder": folder,
            })
        };
        return console::print_fields(json!({"entries": Vec::from_iter(entries.iter().map(described))}));
    }
    let row = |Entry { manifest, folder, .. }: &Entry| {
        let languages = manifest.claimed_languages();
        let languages = if languages.len() > 3 {
            format!("{} languages", languages.len())
        } else {
            list(languages).replace('*', "all")
        };
        let notes = [
            manifest.default.then(|| "default".into()),
            manifest.non_commercial.then(|| "non-commercial".into()),
            manifest.untested.as_ref().map(|_| "untested: see below".into()),
            folder.as_ref().map(|folder| folder.display().to_string()),
        ];
        [
            manifest.name.clone(),
            manifest.run.kind().plain().name().into(),
            list(manifest.tasks().iter().map(|task| task.name())),
            languages,
            manifest.licence.clone().unwrap_or_default(),
            list(notes.into_iter().flatten()),
        ]
        .map(Cell::from)
        .into()
    };
    let untested = entries
        .iter()
        .filter_map(|entry| Some(format!("{}: {}", entry.name(), entry.manifest.untested.as_ref()?)))
        .collect();
    console::print_blocks([
        table("", ["entry", "kind", "tasks", "claims", "licence", "notes"], entries.iter().map(row)),
        leakmeter_report::model::Block::List(untested),
    ])
}
