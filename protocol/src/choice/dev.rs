//! The dev documents of all datasets in one list, as the later steps of the search read them.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::sums::add;
use crate::tasks::detect::Detection;
use crate::tasks::detect::targets::Targets;

pub(super) struct DevDocument<'a> {
    pub dataset: usize,
    /// Its place in that dataset.
    pub at: usize,
    /// Numbered over all datasets.
    pub group: u32,
    pub gold: Targets<'a>,
}

impl DevDocument<'_> {
    /// A pattern would learn the generator, so such a document neither proposes one nor speaks for one.
    pub fn is_planted(&self) -> bool {
        self.gold.document.is_planted()
    }
}

/// The sizes of one dataset.
#[derive(Clone, Default)]
pub(super) struct Wholes {
    pub values: u64,
    /// Those outside gold, and those of them that the policy keeps.
    pub letters: [u64; 2],
}

pub(super) struct Dev<'a> {
    pub datasets: &'a [Detection<'a>],
    pub documents: Vec<DevDocument<'a>>,
    /// One for each dataset.
    pub wholes: Vec<Wholes>,
    /// By type, over all datasets.
    pub values: BTreeMap<&'a str, u64>,
    pub bytes: usize,
}

impl<'a> Dev<'a> {
    pub fn new(datasets: &'a [Detection<'a>]) -> Self {
        let mut dev =
            Self { datasets, documents: Vec::new(), wholes: Vec::new(), values: BTreeMap::new(), bytes: 0 };
        let mut groups = BTreeMap::new();
        for (dataset, detection) in datasets.iter().enumerate() {
            let places = (0..detection.documents.len()).into_par_iter();
            let golds: Vec<Targets> = places.map(|at| Targets::of(detection, at)).collect();
            let mut wholes = Wholes::default();
            for (at, gold) in golds.into_iter().enumerate() {
                wholes.values += gold.values.len() as u64;
                add(&mut wholes.letters, &gold.letters_in(0, gold.text.len()));
                gold.values.iter().for_each(|value| *dev.values.entry(value.kind).or_default() += 1);
                dev.bytes += gold.document.text.len();
                let next = groups.len() as u32;
                let group = *groups.entry((dataset, &gold.document.group)).or_insert(next);
                dev.documents.push(DevDocument { dataset, at, group, gold });
            }
            dev.wholes.push(wholes);
        }
        dev
    }

    /// What one value of this document adds to the mean miss rate.
    pub fn weight(&self, document: usize) -> f64 {
        let values = self.wholes[self.documents[document].dataset].values.max(1);
        1.0 / (values as f64 * self.wholes.len() as f64)
    }

    /// How many groups these documents are of.
    pub fn groups(&self, documents: impl IntoIterator<Item = usize>) -> usize {
        let mut groups = Vec::from_iter(documents.into_iter().map(|at| self.documents[at].group));
        groups.sort_unstable();
        groups.dedup();
        groups.len()
    }
}
