//! A sample with its labels mapped, and the facts about it that scores and reports need.

use anyhow::Result;
use leakmeter_messages::Events;
use leakmeter_protocol::document::{Annotations, Document, Span};
use leakmeter_protocol::labels::without_subtype;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::sums::distinct;
use leakmeter_protocol::tally::Kind;
use leakmeter_protocol::tasks::rewrite::facts::KnownFacts;
use leakmeter_protocol::text::sha256_hex;
use rayon::prelude::*;

use super::catalogue::Publish;
use super::corpus::Selection;
use super::generate;
use super::known_facts::{FactsFile, FactsSummary};
use super::plant::{MOST_HOSTS, Sowing};
use super::source::{DatasetSource, Origin};
use super::typing::{Mapping, Typing};
use crate::Spec;
use crate::facts::DatasetFacts;

pub struct Dataset {
    pub name: String,
    pub facts: DatasetFacts,
    pub documents: Vec<Document>,
    pub annotations: Annotations,
    pub known_facts: KnownFacts,
}

impl DatasetSource {
    pub fn is_public(&self) -> bool {
        matches!(self.origin, Origin::Catalogue | Origin::Copy | Origin::Sample)
    }

    /// Whether the user chose what its gold marks.
    pub fn is_own(&self) -> bool {
        let has_own_templates = self.spec.generate.as_ref().is_some_and(|recipe| recipe.templates.is_some());
        (self.origin == Origin::Own || has_own_templates) && self.spec.plant.is_none()
    }

    /// Generated text is known by its ids, also once it has been saved to a file.
    fn is_generated(&self, documents: &[Document]) -> bool {
        self.origin == Origin::Generated
            || (!self.is_public()
                && documents.iter().all(|document| document.id.starts_with(generate::ID_PREFIX)))
    }

    pub fn kind(&self, documents: &[Document]) -> Kind {
        if documents.iter().any(Document::is_planted) {
            return Kind::Synthetic;
        }
        let declared = self.manifest.as_ref().map(|manifest| manifest.kind).unwrap_or_default();
        let found = if self.is_generated(documents) { Kind::Synthetic } else { declared };
        self.spec.kind.filter(|_| !self.is_public()).unwrap_or(found)
    }

    /// One dataset for each part of the selection.
    pub fn load(&self, selection: &Selection, mapping: &Mapping, events: &Events) -> Result<Vec<Dataset>> {
        let sized = |&(part, asked): &(Part, Option<usize>)| (part, self.spec.sample_size(asked));
        let parts: Vec<_> = selection.parts.iter().map(sized).collect();
        let selection = &Selection { parts: &parts, ..*selection };
        if let Some(sowing) = &self.spec.plant {
            return self.load_planted(sowing, selection, mapping, events);
        }
        let mut corpus = self.read(selection, events)?;
        let Typing { gold_map, annotated, view } = self.typing(&corpus, mapping);
        let manifest = self.manifest.clone().unwrap_or_default();
        let public = self.is_public();

        let facts_file = self.spec.facts.as_ref().map(|path| FactsFile::read(path, events)).transpose()?;
        let dataset = |(documents, &(part, _)): (Vec<Document>, &(Part, _))| {
            let of_document = |document: &Document| corpus.annotations.get_key_value(&document.id);
            let annotations: Annotations =
                documents.iter().filter_map(of_document).map(|(id, all)| (id.clone(), all.clone())).collect();
            let listed = |document: &Document| {
                Some((document.id.clone(), corpus.known_facts.get(&document.id)?.clone()))
            };
            let known_facts = match &facts_file {
                Some(file) => file.of(&self.name, &documents)?,
                None => documents.iter().filter_map(listed).collect(),
            };
            let publish =
                if self.origin == Origin::Generated { Publish::ScoresAndIds } else { manifest.publish };
            let facts = DatasetFacts {
                origin: if self.is_generated(&documents) { Origin::Generated } else { self.origin },
                public: public.then(|| manifest.name.clone()),
                family: manifest.family.clone(),
                kind: self.kind(&documents),
                description: self.spec.description.clone().or(manifest.kind_of_text.clone()).or_else(|| {
                    let is_machine_text = self.spec.generate.as_ref().is_some_and(|recipe| recipe.machine);
                    is_machine_text.then(|| "made-up logs, JSON, configuration and code".into())
                }),
                publish: self
                    .spec
                    .publish
                    .filter(|&asked| !public || asked == Publish::ScoresOnly)
                    .unwrap_or(publish),
                licence: manifest.licence.clone(),
                non_commercial: manifest.non_commercial,
                credit: manifest.credit.clone(),
                caveat: manifest.caveat.clone(),
                revision: manifest.source.revision.clone().filter(|_| self.origin == Origin::Catalogue),
                long: manifest.long || self.spec.generate.as_ref().is_some_and(|recipe| recipe.long),
                labelled: corpus.survey.labelled > 0,
                planted: corpus.survey.planted > 0,
                documents: corpus.survey.documents,
                in_part: corpus.split.documents(part),
                used: documents.len(),
                part,
                assumed_lang: (corpus.survey.assumed_lang > 0).then(|| selection.assumed_lang.into()),
                sample_hash: sample_hash(&documents, &annotations),
                raw_labels: mapping.raw,
                gold_map: gold_map.clone(),
                annotated: annotated.clone(),
                scored_under: mapping.policy.clone(),
                view: view.clone(),
                labelling: corpus.notes.labelling.clone(),
                known_facts: FactsSummary::of(&documents, &known_facts),
                repairs: corpus.notes.repairs(),
            };
            Ok(Dataset { name: self.name.clone(), facts, documents, annotations, known_facts })
        };
        std::mem::take(&mut corpus.samples).into_iter().zip(selection.parts).map(dataset).collect()
    }

    /// Its texts are drawn from all parts, since their gold is not used. No part is sampled: a cell needs all its values.
    fn load_planted(
        &self,
        sowing: &Sowing,
        selection: &Selection,
        mapping: &Mapping,
        events: &Events,
    ) -> Result<Vec<Dataset>> {
        let unplanted = Self { spec: Spec { plant: None, n: None, ..self.spec.clone() }, ..self.clone() };
        let of_hosts = Selection { parts: &[(Part::All, Some(MOST_HOSTS))], ..*selection };
        let hosts = unplanted.load(&of_hosts, mapping, events)?.remove(0);
        if let Some(lang) = &hosts.facts.assumed_lang {
            events.note(format_args!(
                "Documents that name no language get their values in `{lang}`. For another, pass --lang."
            ));
        }
        let dataset = |&(part, _): &(Part, _)| {
            let documents =
                sowing.plant(&hosts.documents, &mapping.policy, (selection.seed, part), events)?;
            let labels = documents.iter().flat_map(|own| &own.spans).map(|span| span.label.as_str());
            let Typing { gold_map, annotated, view } = Typing::of_planted(distinct(labels), mapping);
            let facts = DatasetFacts {
                kind: Kind::Synthetic,
                description: self.spec.description.clone(),
                caveat: None,
                labelled: true,
                planted: true,
                documents: documents.len(),
                in_part: documents.len(),
                used: documents.len(),
                part,
                sample_hash: sample_hash(&documents, &Annotations::new()),
                gold_map,
                annotated,
                view,
                labelling: Default::default(),
                known_facts: None,
                repairs: Default::default(),
                ..hosts.facts.clone()
            };
            let (annotations, known_facts) = Default::default();
            Ok(Dataset { name: self.name.clone(), facts, documents, annotations, known_facts })
        };
        selection.parts.iter().map(dataset).collect()
    }
}

/// Of the texts, their languages and all their gold, in no order.
pub fn sample_hash(documents: &[Document], annotations: &Annotations) -> String {
    let of_document = |document: &Document| {
        let first = leakmeter_files::hash_of(&(&document.text, &document.lang, in_order(&document.spans)));
        if document.is_planted() {
            return leakmeter_files::hash_of(&(first, &document.planted));
        }
        let by_annotator = annotations.get(&document.id);
        if by_annotator.is_none() && document.mentions.is_empty() {
            return first;
        }
        let all: Vec<_> = by_annotator.into_iter().flatten().map(|(_, spans)| in_order(spans)).collect();
        let mut marks: Vec<_> =
            document.mentions.iter().map(|mention| (mention.start, mention.end, mention.direct)).collect();
        marks.sort_unstable();
        leakmeter_files::hash_of(&(first, all, marks))
    };
    let mut hashes: Vec<[u8; 32]> = documents.par_iter().map(of_document).collect();
    hashes.sort_unstable();
    sha256_hex(hashes.as_flattened())
}

fn in_order(spans: &[Span]) -> Vec<(u32, u32, &str)> {
    let mut spans: Vec<_> =
        spans.iter().map(|span| (span.start, span.end, without_subtype(&span.label))).collect();
    spans.sort_unstable();
    spans
}
