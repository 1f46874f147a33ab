//! What tools are sent of a study's documents, and the way back from their answers to documents.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use leakmeter_data::Dataset;
use leakmeter_protocol::chunks;
use leakmeter_protocol::document::{Answer, Document, Span};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::json_reading::{DecodedText, JsonReading, start_of_escape};
use leakmeter_protocol::tasks::detect::cleanup::in_bounds;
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

/// One for each way in which a tool reads JSON.
pub struct Workloads(BTreeMap<JsonReading, Workload>);

impl Workloads {
    pub fn new(
        experiment: &Experiment,
        datasets: &[Dataset],
        readings: impl IntoIterator<Item = JsonReading>,
    ) -> Self {
        Self::of(experiment, &Vec::from_iter(datasets.iter().map(|own| &own.documents[..])), readings)
    }

    pub fn of(
        experiment: &Experiment,
        datasets: &[&[Document]],
        readings: impl IntoIterator<Item = JsonReading>,
    ) -> Self {
        let readings = BTreeSet::from_iter(readings).into_iter();
        Self(readings.map(|reading| (reading, Workload::of(experiment, datasets, reading))).collect())
    }

    /// Tells the store which dataset each ask comes from, so that `cache clean` can find its answers.
    pub fn link_to_datasets(&self, store: &Store, datasets: &[Dataset], draws: u32) -> Result<()> {
        self.0.values().try_for_each(|own| own.link_to_datasets(store, datasets, draws))
    }
}

impl std::ops::Index<JsonReading> for Workloads {
    type Output = Workload;

    fn index(&self, reading: JsonReading) -> &Workload {
        &self.0[&reading]
    }
}

pub struct Workload {
    /// One for each window of each document of each dataset.
    pub asks: Vec<Ask>,
    /// By dataset and document.
    cuts: Vec<Vec<Cut>>,
}

/// How one document became asks.
struct Cut {
    /// The code point at which each window starts: first those of the text as written, then those of `decoded`.
    starts: [Vec<u32>; 2],
    decoded: Option<DecodedText>,
    /// The document's text, unless that is its one ask.
    whole: Option<String>,
}

impl Cut {
    fn asks(&self) -> usize {
        self.starts.iter().map(Vec::len).sum()
    }
}

impl Workload {
    fn of(experiment: &Experiment, datasets: &[&[Document]], reading: JsonReading) -> Self {
        let rules = experiment.rules();
        let is_hinted = experiment.hints_language(experiment.task);
        let is_chunked = experiment.long_documents == LongDocuments::Chunked && rules.may_chunk;
        let reading = if experiment.task.gives_spans() { reading } else { JsonReading::AsWritten };
        let mut asks = Vec::new();
        let mut cut = |document: &Document| {
            let lang = if is_hinted && document.lang != "und" { document.lang.as_str() } else { "" };
            let input = (rules.input)(experiment.seed, &document.text);
            let (decoded, needs_written) = reading.decode(&input);
            let written = Some(&*input).filter(|_| needs_written);
            let mut add_asks = |text: &str| {
                let text = Text::new(text);
                let windows = if is_chunked { chunks::windows(&text) } else { vec![(0, text.len())] };
                for &(start, end) in &windows {
                    asks.push(Ask {
                        text: text.slice(start, end).into(),
                        lang: lang.into(),
                        ..Ask::default()
                    });
                }
                Vec::from_iter(windows.into_iter().map(|(start, _)| start))
            };
            let starts = [written, decoded.as_ref().map(|own| &*own.text)]
                .map(|text| text.map_or(Vec::new(), &mut add_asks));
            let whole = (decoded.is_some() || starts[0].len() > 1).then(|| input.to_string());
            Cut { starts, decoded, whole }
        };
        let cuts = datasets.iter().map(|documents| documents.iter().map(&mut cut).collect()).collect();
        Self { asks, cuts }
    }

    /// By dataset and document: its asks, one for each window.
    pub fn by_document(&self) -> Vec<Vec<&[Ask]>> {
        let mut left = &self.asks[..];
        let mut of_document = |cut: &Cut| left.split_off(..cut.asks()).unwrap_or_default();
        self.cuts.iter().map(|documents| documents.iter().map(&mut of_document).collect()).collect()
    }

    /// Every ask for draw 0, then every ask for draw 1, and so on.
    pub fn drawn(&self, draws: u32) -> Vec<Ask> {
        (0..draws).flat_map(|draw| self.asks.iter().map(move |ask| Ask { draw, ..ask.clone() })).collect()
    }

    fn link_to_datasets(&self, store: &Store, datasets: &[Dataset], draws: u32) -> Result<()> {
        let mut first = 0;
        for (dataset, cuts) in datasets.iter().zip(&self.cuts) {
            let own = &self.asks[first..][..cuts.iter().map(Cut::asks).sum()];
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
        let of_dataset = |documents: &Vec<Cut>| {
            let own = first..first + documents.iter().map(Cut::asks).sum::<usize>();
            first = own.end;
            RunningCost::of(spent.get(own)?, documents.len())
        };
        self.cuts.iter().map(of_dataset).collect()
    }

    /// By dataset, one answer for each document, from one draw's answer to each ask.
    pub fn gather(&self, answers: &[Answer], entry: &EntryFacts) -> Result<Vec<Vec<Answer>>> {
        // Making one takes longer than a quick tool takes for a text.
        let has_parts = self.cuts.iter().flatten().any(|cut| cut.whole.is_some());
        let aligner = has_parts.then(|| Aligner::of(entry)).transpose()?;
        let mut first = 0;
        let mut of_document = |cut: &Cut| {
            let own = first..first + cut.asks();
            first = own.end;
            match aligner.as_ref().zip(cut.whole.as_ref()) {
                Some((aligner, whole)) => cut.joined(whole, &self.asks[own.clone()], &answers[own], aligner),
                None => answers[own.start].clone(),
            }
        };
        Ok(self.cuts.iter().map(|documents| documents.iter().map(&mut of_document).collect()).collect())
    }
}

impl Cut {
    /// A document fails if any of its asks does. The outputs of a tool that gives text cannot be put end to end, so its
    /// output is the whole text, blanked wherever any of them hides it.
    fn joined(&self, whole: &str, asks: &[Ask], answers: &[Answer], aligner: &Aligner) -> Answer {
        let whole = Text::new(whole);
        let decoded = self.decoded.as_ref().map(|own| (own, Text::new(&own.text)));
        let [of_written, of_decoded] = &self.starts;
        let windows = of_written
            .iter()
            .map(|start| (start, None))
            .chain(of_decoded.iter().map(|start| (start, decoded.as_ref())));

        let (mut joined, mut spans, mut hidden) = (Answer::default(), Vec::new(), Some(Vec::new()));
        for (((offset, decoded), ask), answer) in windows.zip(asks).zip(answers) {
            let window = aligner.resolve(&ask.text, answer);
            let is_bad = !in_bounds(&Text::new(&ask.text), window.spans());
            if let Some(failure) = window.failure.or(is_bad.then_some(Failure::BadSpan)) {
                return Answer::failed(failure);
            }
            let places = |span: &Span| {
                let (start, end) = (span.start + offset, span.end + offset);
                let Some((decoded, text)) = decoded else {
                    return vec![(
                        if self.decoded.is_some() { start_of_escape(&whole, start) } else { start },
                        end,
                    )];
                };
                let written = decoded.written(text.slice(0, start).len()..text.slice(0, end).len());
                Vec::from_iter(
                    written
                        .into_iter()
                        .filter_map(|own| whole.at_byte(own.start).zip(whole.at_byte(own.end))),
                )
            };
            for span in window.spans() {
                spans.extend(places(span).into_iter().map(|(start, end)| Span {
                    start,
                    end,
                    ..span.clone()
                }));
            }
            hidden = hidden.zip(answer.text.as_ref()).map(|(mut hidden, output)| {
                hidden.extend(aligner.hidden(&ask.text, output).iter().flat_map(places));
                hidden
            });
            joined.truncated |= window.truncated;
            joined.aligned |= window.aligned;
            joined.unplaced += window.unplaced;
        }
        let blanked = |hidden: Vec<(u32, u32)>| {
            let mut output = String::new();
            visible_text(&whole, &Ranges::covering(hidden), &mut output);
            output
        };
        Answer { spans: Some(spans), text: hidden.map(blanked), ..joined }
    }
}
