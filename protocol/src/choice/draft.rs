//! A union with some steps applied, and what taking or undoing one more would do on dev.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::dev::{Dev, DevDocument};
use super::patterns::Pattern;
use crate::document::{Answer, Span};
use crate::failures::Failure;
use crate::finish::Spread;
use crate::labels::{Mapped, fold};
use crate::sums::{add, distinct};
use crate::tasks::detect::cleanup;
use crate::tasks::detect::ranges::Ranges;

/// A step, by places: among a draft's sources or members, and among the patterns.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Move {
    Ignore(usize),
    Give { kind: String, member: usize },
    WholeTokens,
    Repeats,
    Pattern(usize),
}

/// One label of one member.
pub(super) struct Source {
    pub member: usize,
    pub label: String,
    pub kind: String,
    /// Those in which it has a find.
    pub documents: Vec<usize>,
}

struct Find {
    source: usize,
    span: (u32, u32, Mapped),
}

/// What a mask does in one document.
#[derive(Clone, Default)]
struct Aftermath {
    /// Places among its values, in order.
    missed: Vec<usize>,
    identifiers_missed: usize,
    letters: [u64; 2],
}

/// What a step would change, were it taken or, if it has been, undone.
pub(super) struct Change {
    pub step: Move,
    results: Vec<(usize, Aftermath)>,
    /// So many more are hidden, and so much lower is the mean miss rate.
    pub values: i64,
    pub identifiers: i64,
    pub points: f64,
    /// How many groups have fewer misses, and how many have more.
    pub groups_better: usize,
    pub groups_worse: usize,
    /// So many more are masked outside gold.
    pub letters: i64,
    /// The masked letters of each dataset afterwards.
    masked: Vec<[u64; 2]>,
}

pub(super) struct Draft<'a> {
    pub dev: &'a Dev<'a>,
    /// Places among the contenders.
    pub members: Vec<usize>,
    pub sources: Vec<Source>,
    pub steps: Vec<Move>,
    /// These two are by document. The finds are in the order of the members.
    finds: Vec<Result<Vec<Find>, Failure>>,
    results: Vec<Aftermath>,
    masked: Vec<[u64; 2]>,
}

impl<'a> Draft<'a> {
    pub fn new(dev: &'a Dev<'a>, members: Vec<usize>) -> Self {
        let mut draft = Self {
            dev,
            members,
            sources: Vec::new(),
            steps: Vec::new(),
            finds: Vec::new(),
            results: Vec::new(),
            masked: vec![[0; 2]; dev.datasets.len()],
        };
        let places = draft.list_sources();
        draft.finds = dev.documents.par_iter().map(|document| draft.finds_in(document, &places)).collect();
        for (at, finds) in draft.finds.iter().enumerate() {
            for source in BTreeSet::from_iter(finds.iter().flatten().map(|find| find.source)) {
                draft.sources[source].documents.push(at);
            }
        }
        draft.results =
            (0..dev.documents.len()).into_par_iter().map(|at| draft.result(at, &[], &[])).collect();
        for (document, result) in dev.documents.iter().zip(&draft.results) {
            add(&mut draft.masked[document.dataset], &result.letters);
        }
        draft
    }

    /// Returns the place of each, by its member and by each spelling of its label.
    fn list_sources(&mut self) -> BTreeMap<(usize, &'a str), usize> {
        let mut places = BTreeMap::new();
        let mut by_folded = BTreeMap::new();
        for (member, &contender) in self.members.iter().enumerate() {
            for detection in self.dev.datasets {
                let spans = detection.entries[contender].answers.iter().flat_map(Answer::spans);
                for label in distinct(spans.map(|span| span.label.as_str())) {
                    let place = *by_folded.entry((member, fold(label))).or_insert_with(|| {
                        let kind = detection.types.name(detection.meaning(contender, label).kind).into();
                        self.sources.push(Source {
                            member,
                            label: label.into(),
                            kind,
                            documents: Vec::new(),
                        });
                        self.sources.len() - 1
                    });
                    places.insert((member, label), place);
                }
            }
        }
        places
    }

    fn finds_in(
        &self,
        document: &DevDocument,
        places: &BTreeMap<(usize, &str), usize>,
    ) -> Result<Vec<Find>, Failure> {
        let detection = &self.dev.datasets[document.dataset];
        let mut finds = Vec::new();
        for (member, &contender) in self.members.iter().enumerate() {
            let entrant = &detection.entries[contender];
            let spans =
                cleanup::counted(&entrant.answers[document.at], &document.gold.text, entrant.threshold)?;
            finds.extend(spans.map(|span| Find {
                source: places[&(member, span.label.as_str())],
                span: (span.start, span.end, detection.meaning(contender, &span.label)),
            }));
        }
        Ok(finds)
    }

    pub fn is_silenced_by(&self, source: usize, step: &Move) -> bool {
        match step {
            Move::Ignore(ignored) => *ignored == source,
            Move::Give { kind, member } => {
                self.sources[source].kind == *kind && self.sources[source].member != *member
            }
            Move::WholeTokens | Move::Repeats | Move::Pattern(_) => false,
        }
    }

    /// What a combination with these steps answers.
    fn answer(&self, at: usize, steps: &[Move], patterns: &[Pattern]) -> Answer {
        let DevDocument { dataset, gold, .. } = &self.dev.documents[at];
        let finds = match &self.finds[at] {
            Ok(finds) => finds,
            Err(failure) => return Answer::failed(*failure),
        };
        let types = &self.dev.datasets[*dataset].types;
        let mut spans = Vec::new();
        for own in finds.chunk_by(|a, b| self.sources[a.source].member == self.sources[b.source].member) {
            let heard =
                own.iter().filter(|find| !steps.iter().any(|step| self.is_silenced_by(find.source, step)));
            let tidy = cleanup::tidy(&gold.text, heard.map(|find| find.span));
            spans.extend(tidy.iter().map(|span| Span::new(span.start, span.end, types.name(span.kind))));
        }
        for step in steps {
            if let Move::Pattern(place) = step {
                let Pattern { matches, kind, .. } = &patterns[*place];
                spans.extend(
                    matches.get(&at).into_iter().flatten().map(|own| Span::new(own.0, own.1, kind.as_str())),
                );
            }
        }
        let spread = Spread {
            whole_tokens: steps.contains(&Move::WholeTokens),
            repeats: steps.contains(&Move::Repeats),
        };
        spread.apply(&gold.text, &gold.document.lang, &mut spans);
        Answer::found(spans)
    }

    /// By dataset.
    pub fn answers(&self, patterns: &[Pattern]) -> Vec<Vec<Answer>> {
        let all: Vec<Answer> =
            (0..self.finds.len()).into_par_iter().map(|at| self.answer(at, &self.steps, patterns)).collect();
        let mut all = all.into_iter();
        self.dev.datasets.iter().map(|own| all.by_ref().take(own.documents.len()).collect()).collect()
    }

    fn result(&self, at: usize, steps: &[Move], patterns: &[Pattern]) -> Aftermath {
        let gold = &self.dev.documents[at].gold;
        let mask = Ranges::covering(
            self.answer(at, steps, patterns).spans().iter().map(|span| (span.start, span.end)),
        );
        let missed =
            Vec::from_iter((0..gold.values.len()).filter(|&place| gold.values[place].is_missed(&mask)));
        let mut letters = [0; 2];
        mask.iter().for_each(|(start, end)| add(&mut letters, &gold.letters_in(start, end)));
        let identifiers_missed = missed.iter().filter(|&&place| gold.values[place].is_identifier).count();
        Aftermath { missed, identifiers_missed, letters }
    }

    pub fn misses(&self, document: usize, value: usize) -> bool {
        self.results[document].missed.binary_search(&value).is_ok()
    }

    fn toggled(&self, step: &Move) -> Vec<Move> {
        let others = self.steps.iter().filter(|own| *own != step);
        others.chain(Some(step).filter(|step| !self.steps.contains(step))).cloned().collect()
    }

    /// The documents in which the step can change anything.
    fn reach(&self, step: &Move, patterns: &[Pattern]) -> Vec<usize> {
        match step {
            Move::WholeTokens | Move::Repeats => (0..self.finds.len()).collect(),
            Move::Pattern(place) => patterns[*place].matches.keys().copied().collect(),
            Move::Ignore(_) | Move::Give { .. } => {
                let silenced = (0..self.sources.len()).filter(|&source| self.is_silenced_by(source, step));
                Vec::from_iter(BTreeSet::from_iter(
                    silenced.flat_map(|source| self.sources[source].documents.clone()),
                ))
            }
        }
    }

    pub fn change(&self, step: Move, patterns: &[Pattern]) -> Change {
        let steps = self.toggled(&step);
        let reach = self.reach(&step, patterns).into_par_iter().with_min_len(64);
        let results: Vec<(usize, Aftermath)> =
            reach.map(|at| (at, self.result(at, &steps, patterns))).collect();
        let gain = |(at, result): &(usize, Aftermath)| {
            self.results[*at].missed.len() as i64 - result.missed.len() as i64
        };
        let groups = |sign: i64| {
            self.dev.groups(results.iter().filter(|own| gain(own).signum() == sign).map(|own| own.0))
        };

        let mut masked = self.masked.clone();
        let mut identifiers = 0;
        for (at, result) in &results {
            let (before, own) = (&self.results[*at], &mut masked[self.dev.documents[*at].dataset]);
            *own = [0, 1].map(|which| own[which] + result.letters[which] - before.letters[which]);
            identifiers += before.identifiers_missed as i64 - result.identifiers_missed as i64;
        }
        let letters = |masked: &[[u64; 2]]| masked.iter().map(|own| own[0] as i64).sum::<i64>();
        Change {
            step,
            values: results.iter().map(gain).sum(),
            identifiers,
            points: results.iter().map(|own| gain(own) as f64 * self.dev.weight(own.0)).sum(),
            groups_better: groups(1),
            groups_worse: groups(-1),
            letters: letters(&masked) - letters(&self.masked),
            masked,
            results,
        }
    }

    pub fn make(&mut self, Change { step, results, masked, .. }: Change) {
        self.steps = self.toggled(&step);
        self.masked = masked;
        results.into_iter().for_each(|(at, result)| self.results[at] = result);
    }

    /// The highest over the datasets, of all ordinary text or of what the policy keeps.
    pub fn overmasking(&self, after: Option<&Change>) -> f64 {
        self.rates(after).fold(0.0, f64::max)
    }

    /// The most by which the change lowers one of those rates.
    pub fn saving(&self, change: &Change) -> f64 {
        self.rates(None)
            .zip(self.rates(Some(change)))
            .map(|(before, after)| before - after)
            .fold(0.0, f64::max)
    }

    fn rates<'s>(&'s self, after: Option<&'s Change>) -> impl Iterator<Item = f64> {
        let each = after.map_or(&self.masked, |change| &change.masked).iter().zip(&self.dev.wholes);
        each.flat_map(|(masked, wholes)| {
            [0, 1].map(|at| masked[at] as f64 / wholes.letters[at].max(1) as f64)
        })
    }
}
