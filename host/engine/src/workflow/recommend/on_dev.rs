//! Keeps the choice and its rivals on dev as a run, whose misses can be opened without spoiling the test part.

use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_data::{Dataset, DatasetFacts};
use leakmeter_protocol::explanation::{Explanation, explain};
use leakmeter_protocol::splits::Part;
use leakmeter_runs::account::EntryFacts;
use leakmeter_runs::requirements::CHOICE;
use leakmeter_runs::{AlignedAnswers, Run, RunContents, StoredAnswers};

use crate::store::Store;
use crate::workflow::compare::save_and_count;
use crate::workflow::plan::Plan;
use crate::workflow::setup::new_run;

/// Each dataset has the answers of all these entries, and of no others.
pub struct OnDev {
    pub datasets: Vec<(DatasetFacts, StoredAnswers)>,
    pub entries: BTreeMap<String, EntryFacts>,
}

impl OnDev {
    /// By dataset: why the choice still misses what it does.
    pub fn explained(&self) -> Result<BTreeMap<String, Explanation>> {
        let mut all = BTreeMap::new();
        for (facts, stored) in &self.datasets {
            let aligned = AlignedAnswers::new(&self.entries, facts, stored)?;
            let explanation = explain(&aligned.detection(), |entry| entry == CHOICE).remove(CHOICE);
            all.extend(explanation.map(|own| (stored.dataset.clone(), own.without_personal_text())));
        }
        Ok(all)
    }

    /// No tool runs. Choosing flatters these scores, so they get no intervals.
    pub fn save(self, plan: &Plan) -> Result<Run> {
        let store = Store::open(&plan.home)?;
        let mut study = plan.study.clone();
        let experiment = &mut study.experiment;
        (experiment.part, experiment.n, experiment.resamples) = (Part::Dev, experiment.dev_n, 0);
        experiment.baseline = None;

        let mut answers = Vec::new();
        let mut datasets = Vec::new();
        for (facts, StoredAnswers { dataset: name, documents, annotations, known_facts, answers: own }) in
            self.datasets
        {
            datasets.push(Dataset { name, facts, documents, annotations, known_facts });
            answers.push(own);
        }
        let mut run = new_run(plan, study, &datasets)?;
        run.account.entries = self.entries;
        let mut contents = RunContents::default();
        for (dataset, answers) in datasets.into_iter().zip(answers) {
            run.stored.insert(dataset.name.clone(), store.save_dataset(&dataset)?);
            contents.datasets.push(StoredAnswers { answers, ..dataset.into() });
        }
        plan.exclude_the_fitted(&mut run.account, &contents.datasets)?;
        let results = save_and_count(&store, &contents, &mut run, &leakmeter_messages::Events::to(drop))?;
        run.save_scores(&plan.home, results)?;
        Ok(run)
    }
}
