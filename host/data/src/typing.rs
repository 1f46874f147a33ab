//! From a dataset's labels to types, and to the types that a study scores.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use leakmeter_messages::wording;
use leakmeter_protocol::labels::SUBTYPES;
use leakmeter_protocol::labels::{LabelMap, map_gold};
use leakmeter_protocol::policy::{ALL, DIRECT, Policy, UNKNOWN, ValueClass};
use leakmeter_protocol::tasks::detect::GoldRules;

use crate::catalogue::{self, DatasetManifest};
use crate::corpus::Corpus;
use crate::{DatasetFacts, DatasetSource, Spec, labels};

/// How a study turns labels into types.
#[derive(Clone)]
pub struct Mapping {
    pub map: LabelMap,
    pub policy: Policy,
    /// The study's `types`. A name among them that is not built in makes the label of that name a type of its own.
    pub types: Vec<String>,
    pub raw: bool,
}

/// The types of a dataset's labels, under a study's mapping.
pub struct Typing {
    /// It covers every label in the corpus.
    pub gold_map: LabelMap,
    pub annotated: BTreeSet<String>,
    /// The types of which the policy hides anything, by their labels.
    pub view: BTreeSet<String>,
}

impl DatasetSource {
    pub fn typing(&self, corpus: &Corpus, mapping: &Mapping) -> Typing {
        let labels = corpus.survey.labels.keys().map(String::as_str);
        Typing::of(labels, &self.manifest.clone().unwrap_or_default(), &self.spec, mapping, !self.is_public())
    }
}

impl Typing {
    /// For the labels that a stored run noted. It reads no file, since the data may be gone.
    pub fn again(facts: &DatasetFacts, spec: Option<&Spec>, mapping: &Mapping) -> Result<Self> {
        let shipped = catalogue::shipped()?.into_iter().find(|own| Some(&own.name) == facts.public.as_ref());
        let is_plain_file = |spec: &Spec| {
            spec.path.as_ref().is_none_or(|path| path.extension().is_none_or(|ending| ending != "toml"))
        };
        let manifest = match shipped {
            _ if !spec.is_some_and(is_plain_file) => {
                // Of the user's own manifest, the run holds only the map.
                DatasetManifest { labels: facts.gold_map.clone().into(), ..DatasetManifest::default() }
            }
            shipped => shipped.unwrap_or_default(),
        };
        let labels = facts.gold_map.iter().map(|(label, _)| label);
        Ok(Self::of(labels, &manifest, &spec.cloned().unwrap_or_default(), mapping, facts.public.is_none()))
    }

    /// A dataset's own map is for the gold that was set aside.
    pub(crate) fn of_planted<'a>(labels: impl IntoIterator<Item = &'a str>, mapping: &Mapping) -> Self {
        Self::of(labels.into_iter(), &DatasetManifest::default(), &Spec::default(), mapping, false)
    }

    pub fn rules<'a>(&'a self, policy: &'a Policy, is_own: bool) -> GoldRules<'a> {
        GoldRules { map: &self.gold_map, annotated: &self.annotated, policy, is_own }
    }

    fn of<'a>(
        of_gold: impl Iterator<Item = &'a str>,
        manifest: &DatasetManifest,
        spec: &Spec,
        mapping: &Mapping,
        is_own: bool,
    ) -> Self {
        let overrides = mapping.map.overlaid(&spec.map.clone().into());
        let built_in = match &manifest.labels {
            _ if mapping.raw => LabelMap::default(),
            own if own.is_empty() => labels::of_gold().clone(),
            own => labels::built_in().overlaid(&own.clone().into()),
        };
        let own_types = mapping.types.iter().map(|word| word.trim_start_matches('-'));
        let own_types =
            own_types.filter(|name| !labels::is_built_in(name) && !name.contains(':') && *name != ALL);
        let known = built_in.overlaid(&LabelMap::identity(own_types)).overlaid(&overrides);
        let rest = manifest.rest.as_deref().filter(|_| !mapping.raw);
        let gold_map = map_gold(of_gold, &known, rest);

        let mut annotated = gold_map.types();
        if !mapping.raw {
            let listed =
                manifest.labels.iter().map(|(label, own)| (label, overrides.get(label).unwrap_or(own)));
            annotated.extend(listed.collect::<LabelMap>().types());
        }
        Self { view: mapping.policy.types(&gold_map, &annotated, is_own), gold_map, annotated }
    }
}

impl Mapping {
    /// A word of the policy that is neither built in nor in any dataset's gold is a slip, and would drop out of the
    /// score. A limit on what the policy does not hide could never be tested.
    pub fn ensure_known_types<'a>(&self, golds: impl Iterator<Item = GoldRules<'a>>) -> Result<()> {
        let mut classes = Vec::new();
        for GoldRules { map, annotated, is_own, .. } in golds {
            let types = annotated.iter().map(|kind| (kind.as_str(), kind.as_str()));
            classes.extend(
                map.iter().chain(types).filter_map(|(label, target)| ValueClass::of(label, target, is_own)),
            );
        }
        let policy = &self.policy;
        let is_shipped =
            |word: &str| Policy::shipped().iter().any(|own| own.hide.iter().any(|known| known == word));
        for word in policy.hide.iter().chain(&policy.keep).chain(policy.max_miss.keys()) {
            let word = word.trim_start_matches('-');
            let names = classes.iter().flat_map(|class| [class.kind.as_str(), &class.label]).chain(SUBTYPES);
            ensure!(
                is_shipped(word)
                    || labels::is_built_in(word)
                    || classes.iter().any(|class| class.is_named_by(word)),
                "the data has no type or label `{word}`.{} `leakmeter data inspect` lists them. Change the policy, \
                 --types or --max-miss",
                wording::suggestion(word, names)
            );
        }
        classes.extend(labels::built_in().iter().filter_map(|(name, _)| ValueClass::of(name, name, false)));
        for on in policy.max_miss.keys().filter(|on| ![ALL, DIRECT, UNKNOWN].contains(&on.as_str())) {
            ensure!(
                classes.iter().any(|class| class.is_named_by(on) && policy.hides(class)),
                "there is a limit on `{on}`, which the policy `{}` does not hide. Choose one that does, as with \
                 --policy all, or take the limit out",
                policy.name
            );
        }
        Ok(())
    }
}
