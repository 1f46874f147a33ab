//! What tools are sent of a study's documents, and the way back from their answers to documents.

use anyhow::Result;
use leakmeter_data::Dataset;
use leakmeter_protocol::chunks;
use leakmeter_protocol::document::{Answer, Document, Span};
use leakmeter_protocol::tasks::detect::leaks::visible_text;
use leakmeter_protocol::tasks::detect::ranges::Ranges;
use leakmeter_protocol::text::Text;
use leakmeter_runs::Aligner;
use leakmeter_runs::account::EntryFacts;
use leakmeter_runs::cost::{RunningCost, Spent};
use leakmeter_study::{Experiment, LongDocuments};
use rayon::prelude::*;

use crate::adapter::Ask;
use crate::store::Store;

pub struct Workload {
    /// One for each window of each document of each dataset.
    pub asks: Vec<Ask>,
    /// By dataset and document: the code point at which each of its windows starts.
    windows: Vec<Vec<Vec<u32>>>,
}

impl Workload {
    pub fn new(experiment: &Experiment, datasets: &[Dataset]) -> Self {
        Self::of(experiment, datasets.iter().map(|dataset| &dataset.documents[..]))
    }

    pub fn of<'a>(experiment: &Experiment, datasets: impl IntoIterator<Item = &'a [Document]>) -> Self {
        let rules = experiment.rules();
        let is_hinted = experiment.hints_language(experiment.task);
        let is_chunked = experiment.long_documents == LongDocuments::Chunked && rules.may_chunk;
        let mut asks = Vec::new();
        let mut add_asks = |document: &Document| {
            let lang = if is_hinted && document.lang != "und" { document.lang.as_str() } else { "" };
            let input = (rules.input)(experiment.seed, &document.text);
            let text = Text::new(&input);
            let windows = if is_chunked { chunks::windows(&text) } else { vec![(0, text.len())] };
            for &(start, end) in &windows {
                asks.push(Ask { text: text.slice(start, end).into(), lang: lang.into(), ..Ask::default() });
            }
            windows.into_iter().map(|(start, _)| start).collect()
        };
        let windows =
            datasets.into_iter().map(|documents| documents.iter().map(&mut add_asks).collect()).collect();
        Self { asks, windows }
    }

    /// By dataset and document: its asks, one for each window.
    pub fn by_document(&self) -> Vec<Vec<&[Ask]>> {
        let mut left = &self.asks[..];
        let mut of_document = |starts: &Vec<u32>| left.split_off(..starts.len()).unwrap_or_default();
        self.windows.iter().map(|documents| documents.iter().map(&mut of_document).collect()).collect()
    }

    /// Every ask for draw 0, then every ask for draw 1, and so on.
    pub fn drawn(&self, draws: u32) -> Vec<Ask> {
        (0..draws).flat_map(|draw| self.asks.iter().map(move |ask| Ask { draw, ..ask.clone() })).collect()
    }

    /// Tells the store which dataset each ask comes from, so that `cache clean` can find its answers.
    pub fn link_to_datasets(&self, store: &Store, datasets: &[Dataset], draws: u32) -> Result<()> {
        let mut first = 0;
        for (dataset, windows) in datasets.iter().zip(&self.windows) {
            let own = &self.asks[first..][..windows.iter().map(Vec::len).sum()];
            first += own.len();
            let mut keys = Vec::new();
            for draw in 0..draws {
                keys.par_extend(own.par_iter().map(|ask| Ask { draw, ..ask.clone() }.key()));
            }
            store.link_to_dataset(&dataset.name, keys)?;
        }
        Ok(())
    }

    /// By dataset, from what the answer to each ask took.
    pub fn costs(&self, spent: &[Option<Spent>]) -> Vec<Option<RunningCost>> {
        let mut first = 0;
        let of_dataset = |documents: &Vec<Vec<u32>>| {
            let own = first..first + documents.iter().map(Vec::len).sum::<usize>();
            first = own.end;
            RunningCost::of(spent.get(own)?, documents.len())
        };
        self.windows.iter().map(of_dataset).collect()
    }

    /// By dataset, one answer for each document, from one draw's answer to each ask.
    pub fn gather(&self, answers: &[Answer], entry: &EntryFacts) -> Result<Vec<Vec<Answer>>> {
        // Making one takes longer than a quick tool takes for a text.
        let has_windows = self.windows.iter().flatten().any(|starts| starts.len() > 1);
        let aligner = has_windows.then(|| Aligner::of(entry)).transpose()?;
        let mut first = 0;
        let mut of_document = |starts: &Vec<u32>| {
            let own = first..first + starts.len();
            first = own.end;
            match aligner.as_ref().filter(|_| starts.len() > 1) {
                Some(aligner) => join_windows(starts, &self.asks[own.clone()], &answers[own], aligner),
                None => answers[own.start].clone(),
            }
        };
        Ok(self.windows.iter().map(|documents| documents.iter().map(&mut of_document).collect()).collect())
    }
}

/// A document fails if any of its windows does.
fn join_windows(starts: &[u32], asks: &[Ask], answers: &[Answer], aligner: &Aligner) -> Answer {
    let mut spans = Vec::new();
    let mut whole = Answer::default();
    for ((offset, ask), answer) in starts.iter().zip(asks).zip(answers) {
        let window = aligner.resolve(&ask.text, answer);
        if let Some(failure) = window.failure {
            return Answer::failed(failure);
        }
        let shifted =
            |span: &Span| Span { start: span.start + offset, end: span.end + offset, ..span.clone() };
        spans.extend(window.spans().iter().map(shifted));
        whole.truncated |= window.truncated;
        whole.aligned |= window.aligned;
        whole.unplaced += window.unplaced;
    }
    Answer { spans: Some(spans), text: joined_output(starts, asks, answers, aligner), ..whole }
}

/// Windows overlap, so their outputs cannot be put end to end. This is the whole text, blanked
/// wherever any of them hides it. `None` for a tool that returns no text.
fn joined_output(starts: &[u32], asks: &[Ask], answers: &[Answer], aligner: &Aligner) -> Option<String> {
    let mut input = String::new();
    let mut length = 0;
    let mut hidden = Vec::new();
    for ((&offset, ask), answer) in starts.iter().zip(asks).zip(answers) {
        let spans = aligner.hidden(&ask.text, answer.text.as_ref()?);
        hidden.extend(spans.iter().map(|span| (span.start + offset, span.end + offset)));
        let window = Text::new(&ask.text);
        input += window.slice(length - offset, window.len());
        length = offset + window.len();
    }
    let mut output = String::new();
    visible_text(&Text::new(&input), &Ranges::covering(hidden), &mut output);
    Some(output)
}
