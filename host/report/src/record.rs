//! The sections that say what really ran: data, entries, limits, tuning, looks and licences.

use leakmeter_messages::wording::list;
use leakmeter_protocol::contamination::Contamination;
use leakmeter_protocol::failures::FLAGGED_BELOW;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::tracks::{Config, Tuning};
use leakmeter_runs::account::{Account, EntryFacts};
use leakmeter_runs::{Combined, ScoredRun};

use super::model::{Block, Cell, Section, shown, table, title_of, unit_of};
use super::provenance;

pub(crate) fn settings(config: &Config) -> String {
    list(config.iter().map(|(key, value)| format!("{key} = {value}")))
}

pub(crate) fn all_settings(facts: &EntryFacts) -> String {
    let mut config = facts.config.clone();
    if !facts.ignore_labels.is_empty() {
        config.insert("ignore_labels".into(), facts.ignore_labels.clone().into());
    }
    let patterns = facts.combined.iter().flat_map(|combined| combined.finish.each_pattern());
    let patterns = patterns.map(|(kind, pattern)| format!("{kind} = {pattern}"));
    list(Some(settings(&config)).filter(|own| !own.is_empty()).into_iter().chain(patterns))
}

pub(crate) fn shortened(hash: &str) -> String {
    hash.chars().take(12).collect()
}

fn or_blank(text: &Option<String>) -> Cell {
    text.clone().unwrap_or_default().into()
}

pub fn contamination(scored: &ScoredRun) -> Section {
    let datasets = &scored.scores.datasets;
    let row = |(name, facts): (&String, &EntryFacts)| {
        let cells = datasets.values().filter_map(|data| data.entries.get(name)).map(|row| {
            let standing = &row.standing;
            let heat = match standing.contamination {
                Contamination::Clean => None,
                Contamination::Unknown => Some(0.2),
                Contamination::Excluded => Some(0.5),
            };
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
                or_blank(&facts.training_data.as_ref().and_then(|training| training.source.clone())),
            ])
            .collect()
    };
    let head = ["entry"].into_iter().chain(datasets.keys().map(String::as_str)).chain(["claims", "source"]);
    Section::new(
        "Contamination",
        [table(
            "Whether an entry may have seen a dataset while it was made. One that has is excluded there",
            head,
            scored.account.entries.iter().filter(|_| !datasets.is_empty()).map(row),
        )],
    )
}

pub fn tuning<'a>(
    objective: &str,
    policy: &Policy,
    entries: impl IntoIterator<Item = (&'a String, &'a Tuning)>,
) -> Block {
    let completion = MeasureId::CompletionRate;
    let overmasking = MeasureId::OvermaskRate;
    let mut rows = Vec::new();
    for (name, tuning) in entries {
        for (at, candidate) in tuning.candidates.iter().enumerate() {
            let described = match (candidate.settings.is_empty(), at) {
                (true, 0) => "nothing to tune".into(),
                (true, _) => "the defaults, which the grid lacks".into(),
                (false, _) => settings(&candidate.settings),
            };
            let incomplete = candidate.completion_rate.filter(|&rate| rate < FLAGGED_BELOW);
            let remark =
                incomplete.map(|rate| format!("INCOMPLETE: {}", shown(completion.unit(), Some(rate))));
            let is_flagged = !candidate.is_within(policy.max_overmask);
            rows.push(vec![
                name.into(),
                described.into(),
                Cell::measure(unit_of(objective), candidate.score),
                Cell::measure(overmasking.unit(), candidate.overmask_rate),
                if at == tuning.chosen { "chosen" } else { "" }.into(),
                list(remark.into_iter().chain(is_flagged.then(|| "over budget".into()))).into(),
            ]);
        }
    }
    let head = ["entry", "settings", &title_of(objective), overmasking.title(), "", "notes"];
    table(format!("Every candidate's score on dev, under {}", crate::policy::named(policy)), head, rows)
}

fn configuration(name: &str, facts: &EntryFacts) -> Vec<Cell> {
    let startup = facts.startup.clone().unwrap_or_default();
    let enforced = &startup.enforced;
    let limits = [
        enforced.cores.map(|cores| format!("{cores} cores")),
        enforced
            .memory_gb
            .zip(enforced.memory_by.as_ref())
            .map(|(gigabytes, by)| format!("{gigabytes} GB by {by}")),
        enforced
            .gpu_mem_gb
            .map(|gigabytes| format!("{gigabytes:.1} GB of a GPU by watching, which a burst can pass")),
        facts.startup.as_ref().map(|_| {
            if enforced.not_enforced.is_empty() {
                "confined".into()
            } else {
                format!("NOT enforced: {}", list(&enforced.not_enforced))
            }
        }),
        facts.service.as_ref().map(|url| format!("reached {url} through the relay")),
    ];
    let model = startup.model_origin.clone().or(facts.model.name.clone());
    let rounds = facts.rounds.then(|| "answers may differ a little with their batch".to_owned());
    let warnings =
        facts.untested.iter().chain(&rounds).chain(&facts.warnings).cloned().collect::<Vec<_>>().join("; ");
    let fingerprint = shortened(&facts.fingerprint);
    [
        name.into(),
        facts
            .combined
            .as_ref()
            .map_or(format!("{} on {}", facts.kind.name(), facts.device), Combined::described),
        startup.tool_version.clone(),
        model.unwrap_or_default(),
        all_settings(facts),
        list(limits.into_iter().flatten()),
        warnings,
        fingerprint,
    ]
    .map(Cell::from)
    .into()
}

pub fn sections(account: &Account) -> Vec<Section> {
    let tunings = account
        .entries_and_members()
        .into_iter()
        .filter_map(|(name, facts)| Some((name, facts.tuning.as_ref()?)));
    vec![
        Section::new("Tuning", [tuning(&account.objective, account.policy(), tunings)]),
        licences(account),
        what_ran(account),
    ]
}

pub fn licences(account: &Account) -> Section {
    let licence = |licence: &Option<String>, non_commercial: bool| Cell {
        detail: if non_commercial { "NON-COMMERCIAL" } else { "" }.into(),
        ..licence.as_deref().unwrap_or("not stated").into()
    };
    let tools = account.entries_and_members().into_iter().map(|(name, facts)| {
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
    let tools = table("Tools and models", ["entry", "licence", "model", "model's licence"], tools);
    Section::new("Licences", [tools, table("Datasets", ["dataset", "licence", "credit"], credits)])
}

fn configurations(account: &Account) -> Block {
    let head = ["entry", "runs as", "version", "model", "settings", "limits", "warnings", "fingerprint"];
    let entries = account.entries_and_members().into_iter().map(|(name, facts)| configuration(name, facts));
    table("Entries", head, entries)
}

pub fn entries(account: &Account) -> Section {
    Section::new("Versions and settings", [configurations(account)])
}

fn what_ran(account: &Account) -> Section {
    let datasets = account.datasets.iter().map(|(name, facts)| {
        let hash = shortened(&facts.sample_hash);
        vec![
            name.into(),
            facts.kind.title().into(),
            provenance::used(facts).into(),
            provenance::origin(facts).into(),
            or_blank(&facts.caveat),
            or_blank(&facts.revision),
            hash.into(),
        ]
    });
    let looks = account.looks.iter().map(|look| {
        let fingerprint = shortened(&look.fingerprint);
        vec![
            (&look.date).into(),
            (&look.entry).into(),
            look.track.name().into(),
            fingerprint.into(),
            if look.changed { "changed" } else { "" }.into(),
            or_blank(&look.reason),
        ]
    });
    let machine = &account.machine;
    let settings = &account.settings;
    let switches = format!("{} language hints, {} long documents", account.language, account.long_documents);
    let summary = format!(
        "leakmeter {} under protocol {}, on {}: seed {}, {} resamples, {switches}. Machine: {}, {} \
         cores, {} GB, {}.",
        machine.leakmeter,
        account.protocol,
        account.date,
        settings.seed,
        leakmeter_messages::wording::count(settings.resamples),
        machine.processor,
        machine.cores,
        machine.memory_gb,
        machine.kernel
    );
    let blocks = [
        Block::Text(summary),
        configurations(account),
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
    ];
    Section::new("What really ran", blocks)
}
