//! A sample with its labels mapped, and the facts about it that scores and reports need.

use std::collections::BTreeSet;

use anyhow::Result;
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::Document;
use leakmeter_protocol::labels::{LabelMap, map_gold};
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tally::Kind;
use leakmeter_protocol::text::sha256_hex;
use leakmeter_protocol::views::default_view;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::catalogue::Policy;
use super::corpus::{Corpus, Selection};
use super::generate::{self};
use super::labels;
use super::source::{DatasetSource, Origin};

/// How a study turns labels into types.
#[derive(Default)]
pub struct Mapping {
    pub map: LabelMap,
    pub types: Vec<String>,
    pub raw: bool,
}

/// All that is said of a dataset outside this stage. It holds no text and no path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DatasetFacts {
    pub origin: Origin,
    /// Its name in what entries say of their training data. `None` for text that no tool can have seen.
    pub public: Option<String>,
    pub family: Option<String>,
    pub kind: Kind,
    pub policy: Policy,
    pub licence: Option<String>,
    pub non_commercial: bool,
    pub credit: Option<String>,
    pub caveat: Option<String>,
    pub revision: Option<String>,
    pub long: bool,
    pub labelled: bool,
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
    pub view: BTreeSet<String>,
}

/// The types of a dataset's labels, under a study's mapping.
pub struct Typing {
    pub gold_map: LabelMap,
    pub annotated: BTreeSet<String>,
    /// The full view.
    pub view: BTreeSet<String>,
}

pub struct Dataset {
    pub name: String,
    pub facts: DatasetFacts,
    pub documents: Vec<Document>,
}

impl DatasetSource {
    /// A map that covers every label in the corpus.
    pub fn gold_map(&self, corpus: &Corpus, mapping: &Mapping) -> LabelMap {
        let own: LabelMap = self.manifest.iter().flat_map(|manifest| manifest.labels.clone()).collect();
        let known = match own.iter().next() {
            _ if mapping.raw => LabelMap::default(),
            Some(_) => LabelMap::identity(labels::targets()).overlaid(&own),
            None => labels::COMMON.clone(),
        };
        let own_types = mapping
            .types
            .iter()
            .map(String::as_str)
            .filter(|name| !labels::targets().any(|target| target == *name));
        let known = known
            .overlaid(&LabelMap::identity(own_types))
            .overlaid(&mapping.map)
            .overlaid(&self.spec.map.clone().into());
        let rest =
            self.manifest.as_ref().and_then(|manifest| manifest.rest.as_deref()).filter(|_| !mapping.raw);
        map_gold(corpus.survey.labels.keys().map(String::as_str), &known, rest)
    }

    pub fn typing(&self, corpus: &Corpus, mapping: &Mapping, events: &Events) -> Typing {
        let manifest = self.manifest.clone().unwrap_or_default();
        let gold_map = self.gold_map(corpus, mapping);
        let mut annotated = gold_map.types();
        if !mapping.raw {
            let overridden = mapping.map.overlaid(&self.spec.map.clone().into());
            annotated.extend(
                manifest
                    .labels
                    .iter()
                    .map(|(label, target)| (label, overridden.get(label).unwrap_or(target)))
                    .collect::<LabelMap>()
                    .types(),
            );
        }
        let view = if !mapping.types.is_empty() {
            let spellings = LabelMap::identity(annotated.iter().map(String::as_str));
            mapping.types.iter().map(|name| spellings.get(name).unwrap_or(name).to_owned()).collect()
        } else if mapping.raw {
            annotated.clone()
        } else {
            default_view(&annotated)
        };
        for unknown in view
            .iter()
            .filter(|name| !annotated.contains(*name) && !labels::targets().any(|known| known == *name))
        {
            events.warn(format_args!(
                "{} has no type `{unknown}`.{}",
                self.name,
                wording::suggestion(unknown, annotated.iter().map(String::as_str))
            ));
        }
        Typing { gold_map, annotated, view }
    }

    fn is_public(&self) -> bool {
        matches!(self.origin, Origin::Catalogue | Origin::Copy | Origin::Sample)
    }

    /// Generated text is known by its ids, also once it has been saved to a file.
    fn is_generated(&self, documents: &[Document]) -> bool {
        self.origin == Origin::Generated
            || (!self.is_public()
                && documents.iter().all(|document| document.id.starts_with(generate::ID_PREFIX)))
    }

    pub fn kind(&self, documents: &[Document]) -> Kind {
        let declared = self.manifest.as_ref().map(|manifest| manifest.kind).unwrap_or_default();
        let found = if self.is_generated(documents) { Kind::Synthetic } else { declared };
        self.spec.kind.filter(|_| !self.is_public()).unwrap_or(found)
    }

    /// One dataset for each part of the selection.
    pub fn load(&self, selection: &Selection, mapping: &Mapping, events: &Events) -> Result<Vec<Dataset>> {
        let mut corpus = self.read(selection, events)?;
        let Typing { gold_map, annotated, view } = self.typing(&corpus, mapping, events);
        let manifest = self.manifest.clone().unwrap_or_default();
        let public = self.is_public();

        let dataset = |(documents, &(part, _)): (Vec<Document>, &(Part, _))| {
            let policy =
                if self.origin == Origin::Generated { Policy::ScoresAndIds } else { manifest.policy };
            let facts = DatasetFacts {
                origin: if self.is_generated(&documents) { Origin::Generated } else { self.origin },
                public: public.then(|| manifest.name.clone()),
                family: manifest.family.clone(),
                kind: self.kind(&documents),
                policy: self
                    .spec
                    .policy
                    .filter(|&asked| !public || asked == Policy::ScoresOnly)
                    .unwrap_or(policy),
                licence: manifest.licence.clone(),
                non_commercial: manifest.non_commercial,
                credit: manifest.credit.clone(),
                caveat: manifest.caveat.clone(),
                revision: manifest.source.revision.clone().filter(|_| self.origin == Origin::Catalogue),
                long: manifest.long || self.spec.generate.as_ref().is_some_and(|recipe| recipe.long),
                labelled: corpus.survey.labelled > 0,
                documents: corpus.survey.documents,
                in_part: corpus.split.documents(part),
                used: documents.len(),
                part,
                assumed_lang: (corpus.survey.assumed_lang > 0).then(|| selection.assumed_lang.into()),
                sample_hash: sample_hash(&documents),
                raw_labels: mapping.raw,
                gold_map: gold_map.clone(),
                annotated: annotated.clone(),
                view: view.clone(),
            };
            Dataset { name: self.name.clone(), facts, documents }
        };
        Ok(std::mem::take(&mut corpus.samples).into_iter().zip(selection.parts).map(dataset).collect())
    }
}

fn sample_hash(documents: &[Document]) -> String {
    let of_document = |document: &Document| {
        let mut spans: Vec<_> =
            document.spans.iter().map(|span| (span.start, span.end, &span.label)).collect();
        spans.sort_unstable();
        leakmeter_files::hash_of(&(&document.text, &document.lang, spans))
    };
    let mut hashes: Vec<[u8; 32]> = documents.par_iter().map(of_document).collect();
    hashes.sort_unstable();
    sha256_hex(hashes.as_flattened())
}
