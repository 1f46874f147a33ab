//! The part of verifying that needs the data.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use leakmeter_protocol::detectors::{Detection, Entrant};
use leakmeter_protocol::document::{Answer, Span};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::splits::{Part, TEST_SAMPLE};
use leakmeter_protocol::tally::Tally;

use super::verify::Verification;
use super::{Predicted, PredictionsFile, path_of};
use crate::data::{self, Origin};
use crate::files;
use crate::report::model::Edition;
use crate::study::{Size, Study};

impl Verification {
    /// Counts the bundle's predictions against the data again.
    pub(super) fn predictions(
        &mut self,
        folder: &Path,
        edition: &Edition,
        tally: &Tally,
        study: &Study,
        given: &[data::Spec],
    ) -> Result<()> {
        let (name, track, account) = (&tally.name, edition.account.track, &edition.account);
        let path = folder.join(path_of(track, "predictions", name));
        let Some(facts) = account.datasets.get(name).filter(|_| path.exists()) else { return Ok(()) };
        let own = study
            .data
            .iter()
            .find(|spec| spec.name.as_deref().unwrap_or(data::GENERATED) == name)
            .cloned()
            .unwrap_or_default();
        let is_this = |spec: &&data::Spec| {
            data::Source::own(spec).name == *name || (given.len() == 1 && account.datasets.len() == 1)
        };
        let regenerated = facts.origin == Origin::Generated
            && own.path.is_none()
            && own.generate.as_ref().is_none_or(|recipe| recipe.templates.is_none());
        let Some(spec) = given
            .iter()
            .find(is_this)
            .map(|given| data::Spec { path: given.path.clone(), ..own.clone() })
            .or(regenerated.then_some(own))
        else {
            self.not_checked.push(format!(
                "{}, {name}: that the counts follow from the predictions. Pass --data {name}=PATH",
                track.name()
            ));
            return Ok(());
        };
        let parts = [(Part::Test, Size::or(study.n, TEST_SAMPLE))];
        let selection = study.selection(name, &parts);
        let dataset = data::Source::find(&spec)?.load(&selection, &study.mapping())?.remove(0);
        if dataset.facts.sample_hash != facts.sample_hash {
            let list = if given.iter().any(|spec| is_this(&spec)) {
                &mut self.faults
            } else {
                &mut self.not_checked
            };
            list.push(format!(
                "{}, {name}: this data does not give the sample that was scored",
                track.name()
            ));
            return Ok(());
        }

        let stored: PredictionsFile = files::read_json(&path)?;
        let mut by_id: BTreeMap<_, _> =
            dataset.documents.into_iter().map(|document| (document.id.clone(), document)).collect();
        let documents = stored
            .ids
            .iter()
            .map(|id| by_id.remove(id.as_str()))
            .collect::<Option<Vec<_>>>()
            .with_context(|| format!("the ids in {} are not the data's", path.display()))?;
        let answer = |predicted: Predicted| match predicted {
            Predicted::Spans(spans) => Answer::found(
                spans.into_iter().map(|(start, end, kind)| Span::new(start, end, kind)).collect(),
            ),
            Predicted::Failed(kind) => Answer::failed(kind),
        };
        let answers: BTreeMap<String, Vec<Answer>> = stored
            .entries
            .into_iter()
            .map(|(entry, all)| (entry, all.into_iter().map(answer).collect()))
            .collect();
        let entrants = answers.iter().filter(|(_, answers)| answers.len() == documents.len()).filter_map(
            |(entry, answers)| {
                let map = LabelMap::identity(
                    answers.iter().flat_map(Answer::spans).map(|span| span.label.as_str()),
                );
                Some(Entrant {
                    name: entry.clone(),
                    standing: tally.entries.get(entry)?.standing.clone(),
                    map,
                    threshold: None,
                    curve: Vec::new(),
                    answers,
                })
            },
        );
        let again =
            Detection::new(&documents, &facts.gold_map, &facts.annotated, &facts.view, entrants.collect())
                .tally(name, tally.kind)
                .0;
        let rows =
            |tally: &Tally| {
                files::digest(&Vec::from_iter(
                    tally.entries.iter().chain(&tally.controls).map(|(name, row)| {
                        (name, &row.views, &row.details.by_type, &row.details.by_position)
                    }),
                ))
            };
        match rows(&again) == rows(tally) && again.coverage == tally.coverage {
            true => self.checked.push(format!(
                "{}, {name}: the per-document counts, from the predictions and the data",
                track.name()
            )),
            false => self.faults.push(format!(
                "{}: the counts on {name} do not follow from the predictions and the data",
                track.name()
            )),
        }
        Ok(())
    }
}
