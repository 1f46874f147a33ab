//! The page that a recommendation's report and bundle open with, for a reviewer.

use leakmeter_messages::wording::{self, count};
use leakmeter_protocol::assessment::Meets;
use leakmeter_protocol::tally::Kind;
use leakmeter_runs::account::EntryFacts;
use leakmeter_runs::requirements::{CHOICE, Check, Grounds, Judged};
use leakmeter_runs::{Combined, ScoredRun};

use super::requirements;
use crate::model::{Block, Section, Tier, table};
use crate::verdict::on_data;
use crate::{provenance, record, write_up};

/// `None` for any other run than that of a recommendation.
pub fn section(run: &ScoredRun) -> Option<Section> {
    let judged = &Judged::of(&run.account, &run.scores)?;
    let facts = run.account.entries.get(CHOICE)?;
    let mut answer = vec![decision(judged), requirements::wear(judged)];
    for (name, _) in judged.rows() {
        answer.extend(requirements::without_patterns(judged, name));
        answer.extend(judged.assessed(name).and_then(on_data::undecided));
    }
    let mut blocks = vec![Block::Answer(answer), requirements::results(judged), requirements::key(judged)];
    blocks.push(Block::Heading("What was tested".into()));
    blocks.extend(configuration(judged, facts, facts.combined.as_ref()?));
    blocks.extend([Block::Heading("On what".into()), Block::List(data(judged, facts))]);
    blocks.extend([Block::Heading("What was not tested".into()), Block::List(not_tested(judged))]);
    Some(Section::new("Evidence for the recommendation", blocks).at(Tier::FirstScreen))
}

fn decision(judged: &Judged) -> String {
    let (demands, checks) = (requirements::demands(judged), judged.checks());
    let those = |meets: Meets| {
        let words = |own: &Check| {
            format!("“{}”", requirements::in_words(own.requirement, own.kind.as_deref(), own.limit))
        };
        let mut all = Vec::from_iter(checks.iter().filter(|own| own.meets == meets).map(words));
        all.sort();
        all.dedup();
        on_data::few(all)
    };
    match judged.meets() {
        Meets::Yes => format!("On test, the choice below meets {demands}."),
        Meets::No => {
            format!("On test, the choice below does not meet {demands}. It misses {}.", those(Meets::No))
        }
        Meets::Undecided if checks.iter().all(|own| own.meets == Meets::Yes) => {
            format!(
                "The choice below is not shown to meet {demands}, since no test document holds a value to hide."
            )
        }
        Meets::Undecided => format!(
            "The choice below is not shown to meet {demands}. Undecided: {}.",
            those(Meets::Undecided)
        ),
    }
}

fn configuration(judged: &Judged, choice: &EntryFacts, combined: &Combined) -> Vec<Block> {
    let account = judged.account;
    let short = |words: &str| words.replace(&format!("{CHOICE}."), "");
    let all = account.entries_and_members();
    let members = || all.iter().filter(|(name, _)| !account.entries.contains_key(**name));
    let member = |(name, facts): (&&String, &&EntryFacts)| {
        let cells = [
            short(name),
            short(&write_up::version(facts)),
            record::all_settings(facts),
            record::shortened(&facts.fingerprint),
        ];
        cells.map(Into::into).into()
    };
    let finishes = [combined].into_iter().chain(members().flat_map(|(_, facts)| &facts.combined));
    let patterns = finishes
        .flat_map(|own| own.finish.each_pattern())
        .map(|(kind, pattern)| vec![kind.into(), pattern.into()]);
    let summary = format!(
        "It is {}. Its fingerprint is {}. It ran with {} language hints and {} long documents, under leakmeter {} and \
         protocol {}, on {}.",
        short(&combined.described()),
        record::shortened(&choice.fingerprint),
        account.language,
        account.long_documents,
        account.machine.leakmeter,
        account.protocol,
        account.date
    );
    vec![
        Block::Text(summary),
        table("", ["member", "version", "settings", "fingerprint"], members().map(member)),
        table("", ["type", "pattern"], patterns),
    ]
}

fn data(judged: &Judged, choice: &EntryFacts) -> Vec<String> {
    let Grounds { searched, dev_documents, tried, .. } = judged.grounds;
    let mut lines = Vec::new();
    for (name, facts) in &judged.account.datasets {
        let values = judged.assessed(name).map_or(0, |own| own.counts.values);
        lines.push(format!(
            "{name}: {}, with {} to hide. Their hash is {}. {}",
            provenance::used(facts),
            wording::number_of(values, "value"),
            record::shortened(&facts.sample_hash),
            provenance::origin(facts)
        ));
    }
    lines.push(format!(
        "It was picked on {} other documents, among {} choices made of {}.",
        count(dev_documents),
        count(tried),
        wording::and(searched)
    ));
    let fitted = choice.combined.iter().flat_map(Combined::fitted_samples);
    lines.extend(fitted.map(|(name, sample)| {
        format!(
            "Its patterns are fitted to {} dev documents of {name}, with the hash {}.",
            count(sample.documents),
            record::shortened(&sample.hash)
        )
    }));
    lines
}

fn not_tested(judged: &Judged) -> Vec<String> {
    let (account, pace) = (judged.account, judged.grounds.wishes.pace);
    let mut lines = Vec::new();
    for (name, row) in judged.rows() {
        let why = format!("the gold of {name} marks none as such");
        lines.extend(on_data::not_tested(account.policy(), judged.not_tested(name), &why));
        if !row.standing.unclaimed_languages.is_empty() {
            let languages = wording::list(&row.standing.unclaimed_languages);
            lines.push(format!("Not all its members claim these languages of {name}: {languages}."));
        }
    }
    if account.datasets.values().all(|facts| facts.kind == Kind::Synthetic) {
        lines.push("Real text: all of the data is synthetic.".into());
    }
    let has_patterns = account.entries.values().flat_map(|facts| &facts.combined).any(Combined::is_fitted);
    let warning =
        if has_patterns { " Learned patterns in particular stop working when a form changes." } else { "" };
    lines.push(format!("Any other kind of text, or language.{warning}"));
    lines.push("Whether a person can still be found from what is left. A score does not show that a text is anonymous.".into());
    lines.push(match pace.min_speed.or(pace.max_latency) {
        None => "Speed and latency, on which no limit was set.".into(),
        Some(_) => {
            format!("Times under load, or on another machine than this {}.", account.machine.processor)
        }
    });
    lines.extend(
        judged
            .grounds
            .left_out
            .iter()
            .map(|(name, why)| format!("{name} was left out of the search: it {why}.")),
    );
    lines
}
