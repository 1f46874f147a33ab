//! The sections that say what really ran: data, entries, limits, tuning, looks and licences.

use leakmeter_protocol::tracks::{Config, Tuning};

use super::model::{Block, Cell, Edition, Section, shown, table};
use super::verdict;
use crate::console::list;
use crate::runs::account::{Account, EntryFacts};

fn settings(config: &Config) -> String {
    list(config.iter().map(|(key, value)| format!("{key} = {value}")))
}

fn or_blank(text: &Option<String>) -> Cell {
    text.clone().unwrap_or_default().into()
}

pub fn contamination(edition: &Edition) -> Section {
    let datasets = &edition.scores.datasets;
    let row = |(name, facts): (&String, &EntryFacts)| {
        let cells = datasets.values().filter_map(|data| data.entries.get(name)).map(|row| {
            let standing = &row.standing;
            let heat = [None, Some(0.2), Some(0.5)][standing.contamination as usize];
            Cell {
                detail: standing.contamination_reason.clone().unwrap_or_default(),
                heat,
                ..standing.contamination.name().into()
            }
        });
        let languages = if facts.languages.len() > 8 {
            format!("{} languages", facts.languages.len())
        } else {
            list(&facts.languages).replace('*', "all")
        };
        [name.into()]
            .into_iter()
            .chain(cells)
            .chain([
                languages.into(),
                or_blank(&facts.exposure.as_ref().and_then(|exposure| exposure.source.clone())),
            ])
            .collect()
    };
    let head = ["entry"].into_iter().chain(datasets.keys().map(String::as_str)).chain(["claims", "source"]);
    Section::new(
        "Contamination",
        [table(
            "Whether an entry may have seen a dataset",
            head,
            edition.account.entries.iter().filter(|_| !datasets.is_empty()).map(row),
        )],
    )
}

pub fn tuning<'a>(objective: &str, entries: impl IntoIterator<Item = (&'a String, &'a Tuning)>) -> Block {
    let rows = entries.into_iter().flat_map(|(name, tuning)| {
        tuning.candidates.iter().enumerate().map(move |(at, candidate)| {
            let described = Some(settings(&candidate.settings))
                .filter(|text| !text.is_empty())
                .unwrap_or("nothing to tune".into());
            let incomplete = candidate
                .completion_rate
                .filter(|&rate| rate < 0.99)
                .map(|rate| format!("INCOMPLETE: {}", shown("completion_rate", Some(rate))));
            let chosen = if at == tuning.chosen { "chosen" } else { "" };
            vec![
                name.into(),
                described.into(),
                Cell::measure(objective, candidate.score),
                Cell::measure("overmask_rate", candidate.overmask_rate),
                chosen.into(),
                or_blank(&incomplete),
            ]
        })
    });
    table(
        "Every candidate's score on dev",
        ["entry", "settings", &super::model::title(objective), "over-masking", "", "notes"],
        rows,
    )
}

fn configuration(name: &str, facts: &EntryFacts) -> Vec<Cell> {
    let conduct = facts.conduct.clone().unwrap_or_default();
    let enforced = &conduct.enforced;
    let limits = [
        enforced.cores.map(|cores| format!("{cores} cores")),
        enforced
            .memory_gb
            .zip(enforced.memory_by.as_ref())
            .map(|(gigabytes, by)| format!("{gigabytes} GB by {by}")),
        enforced.gpu_mem_gb.map(|gigabytes| format!("{gigabytes:.1} GB of a GPU")),
        facts.conduct.as_ref().map(|_| {
            if enforced.not_enforced.is_empty() {
                "confined".into()
            } else {
                format!("NOT enforced: {}", list(&enforced.not_enforced))
            }
        }),
        facts.endpoint.as_ref().map(|url| format!("reached {url} through the relay")),
    ];
    let model = conduct.model_origin.clone().or(facts.model.name.clone());
    let warnings = facts.untested.iter().chain(&facts.warnings).cloned().collect::<Vec<_>>().join("; ");
    let fingerprint: String = facts.fingerprint.chars().take(12).collect();
    [
        name.into(),
        format!("{} on {}", facts.kind, facts.device),
        conduct.tool_version.clone(),
        model.unwrap_or_default(),
        settings(&facts.config),
        list(limits.into_iter().flatten()),
        warnings,
        fingerprint,
    ]
    .map(Cell::from)
    .into()
}

pub fn sections(account: &Account) -> Vec<Section> {
    let licence = |licence: &Option<String>, non_commercial: bool| Cell {
        detail: if non_commercial { "NON-COMMERCIAL" } else { "" }.into(),
        ..licence.as_deref().unwrap_or("not stated").into()
    };
    let tools = account.entries.iter().map(|(name, facts)| {
        vec![
            name.into(),
            licence(&facts.licence, facts.non_commercial),
            or_blank(&facts.model.name),
            or_blank(&facts.model.licence),
        ]
    });
    let credits = account.datasets.iter().map(|(name, facts)| {
        vec![name.into(), licence(&facts.licence, facts.non_commercial), or_blank(&facts.credit)]
    });
    let datasets = account.datasets.iter().map(|(name, facts)| {
        let hash: String = facts.sample_hash.chars().take(12).collect();
        vec![
            name.into(),
            facts.kind.title().into(),
            verdict::used(facts).into(),
            verdict::provenance(facts).into(),
            or_blank(&facts.caveat),
            or_blank(&facts.revision),
            hash.into(),
        ]
    });
    let looks = account.looks.iter().map(|look| {
        let fingerprint: String = look.fingerprint.chars().take(12).collect();
        vec![
            (&look.date).into(),
            (&look.entry).into(),
            look.track.name().into(),
            fingerprint.into(),
            if look.changed { "changed" } else { "" }.into(),
            or_blank(&look.reason),
        ]
    });
    let (machine, settings) = (&account.machine, &account.settings);
    let switches =
        format!("{:?} language hints, {:?} long documents", account.language, account.long_documents)
            .to_lowercase();
    let summary = format!(
        "leakmeter {} under protocol {}, on {}: seed {}, {} resamples, {switches}. Machine: {}, {} cores, {} GB, {}.",
        machine.leakmeter,
        leakmeter_protocol::VERSION,
        account.date,
        settings.seed,
        crate::console::count(settings.resamples),
        machine.processor,
        machine.cores,
        machine.memory_gb,
        machine.kernel
    );
    let head = ["entry", "runs as", "version", "model", "settings", "limits", "warnings", "fingerprint"];
    vec![
        Section::new(
            "Tuning",
            [tuning(
                &account.objective,
                account.entries.iter().filter_map(|(name, facts)| Some((name, facts.tuning.as_ref()?))),
            )],
        ),
        Section::new(
            "Licences",
            [
                table("Tools and models", ["entry", "licence", "model", "model's licence"], tools),
                table("Datasets", ["dataset", "licence", "credit"], credits),
            ],
        ),
        Section::new(
            "What really ran",
            [
                Block::Text(summary),
                table(
                    "Entries",
                    head,
                    account.entries.iter().map(|(name, facts)| configuration(name, facts)),
                ),
                table(
                    "Datasets",
                    ["dataset", "kind", "documents", "origin", "caveat", "revision", "sample hash"],
                    datasets,
                ),
                table(
                    "This study's looks at its test documents",
                    ["date", "entry", "track", "fingerprint", "", "reason"],
                    looks,
                ),
            ],
        ),
    ]
}
