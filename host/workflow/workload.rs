//! What tools are sent of a study's documents, and the way back from their answers to documents.

use anyhow::Result;
use leakmeter_protocol::document::{Answer, Span};
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::text::Text;
use leakmeter_protocol::{chunks, suites};
use rayon::prelude::*;

use crate::data::Dataset;
use crate::run::Ask;
use crate::runs::account::EntryFacts;
use crate::score::Aligner;
use crate::store::Store;
use crate::study::{Hint, LongDocuments, Study};

pub struct Workload {
    pub asks: Vec<Ask>,
    /// By dataset and document: the code point at which each of its asks starts.
    windows: Vec<Vec<Vec<u32>>>,
}

impl Workload {
    pub fn new(study: &Study, datasets: &[Dataset]) -> Self {
        let mut asks = Vec::new();
        let mut of_document = |document: &leakmeter_protocol::document::Document| {
            let hinted = study.language == Hint::Gold && study.task != Task::Language;
            let lang = if hinted && document.lang != "und" { document.lang.as_str() } else { "" };
            let soiled = (study.task == Task::Clean).then(|| suites::soil(study.seed, &document.text));
            let text = Text::new(soiled.as_ref().unwrap_or(&document.text));
            let chunked = study.long_documents == LongDocuments::Chunked && study.task == Task::Detect;
            let windows = if chunked { chunks::windows(&text) } else { vec![(0, text.len())] };
            asks.extend(windows.iter().map(|&(start, end)| Ask {
                text: text.slice(start, end).into(),
                lang: lang.into(),
                ..Ask::default()
            }));
            windows.into_iter().map(|window| window.0).collect()
        };
        let windows =
            datasets.iter().map(|dataset| dataset.documents.iter().map(&mut of_document).collect()).collect();
        Self { asks, windows }
    }

    /// Every ask for draw 0, then every ask for draw 1, and so on.
    pub fn drawn(&self, draws: u32) -> Vec<Ask> {
        (0..draws).flat_map(|draw| self.asks.iter().map(move |ask| Ask { draw, ..ask.clone() })).collect()
    }

    pub fn hold(&self, store: &Store, datasets: &[Dataset], draws: u32) -> Result<()> {
        let mut rest = self.asks.as_slice();
        for (dataset, windows) in datasets.iter().zip(&self.windows) {
            let own;
            (own, rest) = rest.split_at(windows.iter().map(Vec::len).sum());
            let keys = |draw| own.par_iter().map(|ask| Ask { draw, ..ask.clone() }.key()).collect::<Vec<_>>();
            store.hold(&dataset.name, (0..draws).flat_map(keys))?;
        }
        Ok(())
    }

    /// By dataset, one answer for each document, from one draw's answer to each ask.
    /// A document fails if any of its windows does.
    pub fn gather(&self, answers: &[Answer], entry: &EntryFacts) -> Result<Vec<Vec<Answer>>> {
        let (aligner, mut pairs) = (Aligner::of(entry)?, self.asks.iter().zip(answers));
        let mut of_document = |starts: &Vec<u32>| {
            let mut whole = Answer::found(Vec::new());
            for (start, (ask, answer)) in starts.iter().zip(&mut pairs) {
                if starts.len() == 1 {
                    return answer.clone();
                }
                let window = aligner.resolve(&ask.text, answer);
                whole.spans.get_or_insert_default().extend(window.spans().iter().map(|span| Span {
                    start: span.start + start,
                    end: span.end + start,
                    ..span.clone()
                }));
                whole.failure = whole.failure.or(window.failure);
                whole.truncated |= window.truncated;
                whole.aligned |= window.aligned;
                whole.unplaced += window.unplaced;
            }
            whole.failure.map_or(whole, Answer::failed)
        };
        Ok(self.windows.iter().map(|documents| documents.iter().map(&mut of_document).collect()).collect())
    }
}
