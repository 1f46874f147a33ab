//! From a dataset's labels to types, and to the types that a study scores.

use std::collections::BTreeSet;

use leakmeter_messages::{Events, wording};
use leakmeter_protocol::Protocol;
use leakmeter_protocol::labels::{LabelMap, map_gold};
use serde::{Deserialize, Serialize};

use crate::corpus::Corpus;
use crate::{DatasetSource, TypeChoice, labels};

/// How a study turns labels into types.
#[derive(Clone)]
pub struct Mapping {
    pub protocol: Protocol,
    pub map: LabelMap,
    pub types: TypeChoice,
    pub raw: bool,
}

/// The types of a dataset's labels, under a study's mapping.
#[derive(Clone, Serialize, Deserialize)]
pub struct Typing {
    /// It covers every label in the corpus.
    pub gold_map: LabelMap,
    pub annotated: BTreeSet<String>,
    /// The full view.
    pub view: BTreeSet<String>,
}

impl DatasetSource {
    pub fn typing(&self, corpus: &Corpus, mapping: &Mapping) -> Typing {
        let protocol = mapping.protocol;
        let manifest = self.manifest_under(protocol);
        let overrides = mapping.map.overlaid(&self.spec.map.clone().into());
        let built_in = match &manifest.labels {
            _ if mapping.raw => LabelMap::default(),
            own if own.is_empty() => labels::common(protocol).clone(),
            own => labels::built_in(protocol).overlaid(&own.clone().into()),
        };
        let own_types = mapping.types.mentioned().filter(|name| !labels::is_built_in(name, protocol));
        let known = built_in.overlaid(&LabelMap::identity(own_types)).overlaid(&overrides);
        let rest = manifest.rest.as_deref().filter(|_| !mapping.raw);
        let gold_map = map_gold(corpus.survey.labels.keys().map(String::as_str), &known, rest);

        let mut annotated = gold_map.types();
        if !mapping.raw {
            let listed =
                manifest.labels.iter().map(|(label, own)| (label, overrides.get(label).unwrap_or(own)));
            annotated.extend(listed.collect::<LabelMap>().types());
        }
        let default = if mapping.raw { annotated.clone() } else { protocol.default_view(&annotated) };
        Typing { view: mapping.types.view(&annotated, default), gold_map, annotated }
    }
}

impl Typing {
    /// A type that is neither built in nor in the dataset is likely a slip.
    pub fn warn_of_unknown_types(&self, dataset: &str, mapping: &Mapping, events: &Events) {
        let annotated = || self.annotated.iter().map(String::as_str);
        let spellings = LabelMap::identity(annotated());
        for name in mapping.types.mentioned() {
            if spellings.get(name).is_none() && !labels::is_built_in(name, mapping.protocol) {
                let suggestion = wording::suggestion(name, annotated());
                events.warn(format_args!("{dataset} has no type `{name}`.{suggestion}"));
            }
        }
    }
}
