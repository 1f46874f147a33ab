use anyhow::Result;
use leakmeter_data::catalogue;
use leakmeter_messages::wording::list;
use leakmeter_report::model::{Block, Cell, table};
use serde_json::json;

use crate::console;

pub fn run(json: bool) -> Result<()> {
    let shipped = catalogue::shipped()?;
    if json {
        return console::print_fields(json!({"datasets": shipped}));
    }
    let row = |set: &catalogue::DatasetManifest| {
        let notes = [
            (set.gated, "needs HF_TOKEN"),
            (set.non_commercial, "non-commercial"),
            (set.publish == catalogue::Publish::ScoresOnly, "scores only"),
        ];
        let licence: String = set
            .licence
            .as_deref()
            .unwrap_or_default()
            .split([';', ',', '('])
            .next()
            .unwrap_or_default()
            .chars()
            .take(28)
            .collect();
        let tested = if set.tested.as_deref() == Some("rows") { "real rows" } else { "its layout only" };
        [
            &set.name,
            set.kind.title(),
            set.family.as_deref().unwrap_or_default(),
            &licence,
            tested,
            &list(notes.iter().filter(|note| note.0).map(|note| note.1)),
        ]
        .map(Cell::from)
        .into()
    };
    let hint = "`generated` is fresh synthetic prose, and `generated-machine` is logs, JSON and code. Use any with \
         --data NAME, or a copy that you have with --data NAME=PATH.";
    console::print_blocks([
        table(
            "",
            ["dataset", "kind", "family", "licence", "loader has read", "notes"],
            shipped.iter().map(row),
        ),
        Block::Note(hint.into()),
    ])
}
