//! The part of verifying that needs the data: counting a bundle's predictions against it again.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use leakmeter_data::{Dataset, DatasetFacts, DatasetSource, GENERATED, Origin, Spec};
use leakmeter_files as files;
use leakmeter_messages::Events;
use leakmeter_protocol::document::{Annotations, Answer, Document, Span};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::splits::{Part, TEST_SAMPLE};
use leakmeter_protocol::tally::{Row, Tally};
use leakmeter_protocol::tasks::detect::{Detection, Entrant, GoldRules};
use leakmeter_runs::account::Account;
use leakmeter_study::{Experiment, Size};

use crate::formats::{Predicted, PredictionsFile, predictions_path};

pub struct Rescorer<'a> {
    pub folder: &'a Path,
    pub experiment: &'a Experiment,
    /// The data that the user brought.
    pub given: &'a [Spec],
    pub events: &'a Events,
}

pub enum Rescored {
    NoPredictions,
    NoData,
    /// Its counts are those of an earlier protocol, and counting knows only today's rules.
    EarlierRules,
    /// The data that the user brought does not give the sample that was scored.
    OtherData,
    /// This leakmeter generates other text, or draws other documents, than the one that ran the tools.
    OtherSample,
    SameCounts,
    OtherCounts,
}

impl Rescorer<'_> {
    pub fn rescore(&self, account: &Account, tally: &Tally) -> Result<Rescored> {
        let name = &tally.name;
        let path = crate::packing::located(self.folder, &predictions_path(account.track, name));
        let Some(facts) = account.datasets.get(name).filter(|_| path.exists()) else {
            return Ok(Rescored::NoPredictions);
        };
        if !account.protocol.counts_as_today() {
            return Ok(Rescored::EarlierRules);
        }
        let published =
            self.experiment.data.iter().find(|spec| spec.name.as_deref().unwrap_or(GENERATED) == name);
        let mut spec = published.cloned().unwrap_or_default();
        let is_the_only_one = self.given.len() == 1 && account.datasets.len() == 1;
        let given =
            self.given.iter().find(|given| is_the_only_one || DatasetSource::own(given).name == *name);
        match given {
            Some(given) => spec.path = given.path.clone(),
            None if can_be_generated(facts, &spec) => {}
            None => return Ok(Rescored::NoData),
        }

        let dataset = self.load(name, &spec)?;
        if dataset.facts.sample_hash != facts.sample_hash {
            let must_be_the_same = given.is_some() && account.recounted_from.is_none();
            return Ok(if must_be_the_same { Rescored::OtherData } else { Rescored::OtherSample });
        }
        let predictions: PredictionsFile = files::read_json(&path)?;
        let documents = in_order(dataset.documents, &predictions.ids)
            .with_context(|| format!("the ids in {} are not the data's", path.display()))?;
        // Gold's own labels may have gained subtypes since, which change no count of an earlier protocol.
        let map = if account.protocol.is_current() {
            &facts.gold_map
        } else {
            &dataset.facts.gold_map.overlaid(&facts.gold_map)
        };
        let again =
            count(predictions, &documents, &dataset.annotations, GoldRules { map, ..facts.rules() }, tally)
                .with_columns_of(account.protocol);
        let is_same = counts_digest(&again) == counts_digest(tally) && again.coverage == tally.coverage;
        Ok(if is_same { Rescored::SameCounts } else { Rescored::OtherCounts })
    }

    fn load(&self, name: &str, spec: &Spec) -> Result<Dataset> {
        let parts = [(Part::Test, Size::or(self.experiment.n, TEST_SAMPLE))];
        let selection = self.experiment.selection(name, &parts);
        let source = DatasetSource::find(spec)?;
        Ok(source.load(&selection, &self.experiment.mapping(), self.events)?.remove(0))
    }
}

fn can_be_generated(facts: &DatasetFacts, spec: &Spec) -> bool {
    let has_own_templates = spec.generate.as_ref().is_some_and(|recipe| recipe.templates.is_some());
    facts.origin == Origin::Generated && spec.path.is_none() && !has_own_templates
}

fn in_order(documents: Vec<Document>, ids: &[String]) -> Option<Vec<Document>> {
    let mut by_id: BTreeMap<_, _> =
        documents.into_iter().map(|document| (document.id.clone(), document)).collect();
    ids.iter().map(|id| by_id.remove(id.as_str())).collect()
}

fn answer(predicted: Predicted) -> Answer {
    match predicted {
        Predicted::Spans(spans) => {
            Answer::found(spans.into_iter().map(|(start, end, kind)| Span::new(start, end, kind)).collect())
        }
        Predicted::Failed(kind) => Answer::failed(kind),
    }
}

/// An entry whose predictions do not fit is left out, and so shows as a difference.
fn count(
    predictions: PredictionsFile,
    documents: &[Document],
    annotations: &Annotations,
    rules: GoldRules,
    published: &Tally,
) -> Tally {
    let mut answers: BTreeMap<String, Vec<Answer>> = BTreeMap::new();
    for (entry, predicted) in predictions.entries {
        if predicted.len() == documents.len() && published.entries.contains_key(&entry) {
            answers.insert(entry, predicted.into_iter().map(answer).collect());
        }
    }
    let entrants = answers.iter().map(|(entry, answers)| Entrant {
        name: entry.clone(),
        standing: published.entries[entry].standing.clone(),
        map: LabelMap::identity(answers.iter().flat_map(Answer::spans).map(|span| span.label.as_str())),
        threshold: None,
        curve: Vec::new(),
        answers,
    });
    let detection = Detection::new(documents, annotations, rules, entrants.collect());
    let (tally, _unmapped) = detection.tally(&published.name, published.kind);
    tally
}

/// Of all in a tally that follows from the predictions alone.
fn counts_digest(tally: &Tally) -> String {
    let mut counts = Vec::new();
    for (name, Row { views, details, .. }) in tally.entries.iter().chain(&tally.controls) {
        let by_annotator =
            (Vec::from_iter(details.masking.values()), Vec::from_iter(details.misses_by_annotator.values()));
        counts.push((
            name,
            views,
            &details.by_type,
            &details.by_position,
            by_annotator,
            &details.missed_by_position,
            &details.outcomes,
        ));
    }
    files::digest(&(counts, &tally.values))
}
