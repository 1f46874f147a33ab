//! The flags that name one dataset.

use anyhow::Result;
use leakmeter_data::corpus::{Corpus, Selection};
use leakmeter_data::formats::Reading;
use leakmeter_data::plant::Sowing;
use leakmeter_data::{DatasetSource, Spec};
use leakmeter_messages::Events;
use leakmeter_protocol::document::Document;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::splits::Part;
use leakmeter_study::Experiment;

use crate::flags::ScoringFlags;

#[derive(clap::Args)]
pub struct DataArgs {
    #[arg(value_name = "NAME|PATH|NAME=PATH")]
    data: Spec,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    reading: Reading,
}

impl DataArgs {
    /// The documents that `probe` makes from the same flags.
    pub(super) fn planted(&self, sowing: Sowing, events: &Events) -> Result<Vec<Document>> {
        let mut experiment = self.scoring.experiment()?;
        experiment.policy.get_or_insert(Policy::identifiers().into());
        let source = DatasetSource::find(&Spec {
            read: self.reading.clone(),
            plant: Some(sowing),
            ..self.data.clone()
        })?;
        let selection = experiment.selection(&source.name, &[(Part::Test, None)]);
        Ok(source.load(&selection, &experiment.mapping(), events)?.remove(0).documents)
    }

    pub(super) fn read(
        &self,
        how: fn(&DatasetSource, &Selection, &Events) -> Result<Corpus>,
        parts: &[(Part, Option<usize>)],
        events: &Events,
    ) -> Result<(DatasetSource, Experiment, Corpus)> {
        let experiment = self.scoring.experiment()?;
        let spec = Spec { read: self.reading.clone(), ..self.data.clone() };
        let source = DatasetSource::find(&spec)?;
        let corpus = how(&source, &experiment.selection(&source.name, parts), events)?;
        Ok((source, experiment, corpus))
    }
}
