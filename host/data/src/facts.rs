//! What scores and reports need to know of a sample. None of it is text.

use std::collections::BTreeSet;

use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tally::Kind;
use leakmeter_protocol::tasks::detect::GoldRules;
use serde::{Deserialize, Serialize};

use crate::Labelling;
use crate::catalogue::Publish;
use crate::formats::Repairs;
use crate::known_facts::FactsSummary;
use crate::source::Origin;

/// All that is said of a dataset outside this stage. It holds no text and no path.
/// The default is for the user's own text, without gold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DatasetFacts {
    pub origin: Origin,
    /// Its name in what entries say of their training data. `None` for text that no tool can have seen.
    pub public: Option<String>,
    pub family: Option<String>,
    pub kind: Kind,
    /// What kind of text it is, in a few words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub publish: Publish,
    pub licence: Option<String>,
    pub non_commercial: bool,
    pub credit: Option<String>,
    pub caveat: Option<String>,
    pub revision: Option<String>,
    pub long: bool,
    pub labelled: bool,
    /// Its gold is invented values, in text that nobody has labelled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub planted: bool,
    pub documents: usize,
    pub in_part: usize,
    pub used: usize,
    pub part: Part,
    /// The language that was assumed for documents that name none.
    pub assumed_lang: Option<String>,
    /// Of the sample's texts, languages and gold, in no order.
    pub sample_hash: String,
    pub raw_labels: bool,
    pub gold_map: LabelMap,
    pub annotated: BTreeSet<String>,
    /// The study's one policy.
    pub scored_under: Policy,
    /// The types of which that hides anything, by their labels.
    pub view: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Labelling::is_empty")]
    pub labelling: Labelling,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_facts: Option<FactsSummary>,
    /// What reading it repaired or dropped, in the whole dataset.
    #[serde(default, skip_serializing_if = "Repairs::is_empty")]
    pub repairs: Repairs,
}

impl DatasetFacts {
    /// A few words for it. A run from before there were descriptions takes the catalogue's.
    pub fn kind_of_text(&self) -> Option<String> {
        let of_catalogue = || {
            let public = self.public.as_ref()?;
            crate::catalogue::shipped().ok()?.into_iter().find(|own| own.name == *public)?.kind_of_text
        };
        let generated = || (self.origin == Origin::Generated).then(|| "made-up text from templates".into());
        let planted = || self.planted.then(|| "planted values".into());
        self.description.clone().or_else(planted).or_else(generated).or_else(of_catalogue)
    }

    pub fn rules(&self) -> GoldRules<'_> {
        GoldRules {
            map: &self.gold_map,
            annotated: &self.annotated,
            policy: &self.scored_under,
            is_own: self.public.is_none(),
        }
    }

    /// Whether their policies count the same values, as far as `view` does not tell.
    pub fn hides_like(&self, other: &Self) -> bool {
        let [own, other] = [&self.scored_under, &other.scored_under];
        own.counts_like(other) || (own.goes_by_whole_types() && other.goes_by_whole_types())
    }
}
