//! Reads a dataset whole for its checks and its split, but keeps only the documents that are wanted.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use leakmeter_protocol::document::{Annotations, Document, Name};
use leakmeter_protocol::splits::{Census, Part, Split};
use leakmeter_protocol::sums::count_one;
use leakmeter_protocol::tasks::rewrite::facts::KnownFacts;
use leakmeter_protocol::text::Text;

use super::blanks::BlankEvidence;
use super::clues::Clues;
use super::formats::{BlankLabels, Offsets, Place, RawRecord, Reading, ReadingNotes, SpanText};
use super::gold::{Gold, Misfits, gold, label};
use super::input::Input;
use super::label_text::{self, LabelCheck};
use super::namer::Namer;
use super::offsets::{OffsetEvidence, TOLERATED_MISMATCHES};
use super::values;

/// While a file's documents take less than this, they are kept, and it is read only once.
const KEPT_BYTES: usize = 24 << 20;
const MOST_LANGUAGES: usize = 2000;

pub struct Selection<'a> {
    /// The dataset's name, which enters the split.
    pub name: &'a str,
    pub seed: u64,
    pub dev_share: f64,
    /// Each part that is wanted, with the most documents of a language.
    pub parts: &'a [(Part, Option<usize>)],
    pub assumed_lang: &'a str,
}

pub struct Corpus {
    /// For each part that was asked for, in the order of the file.
    pub samples: Vec<Vec<Document>>,
    /// Of at least those documents.
    pub annotations: Annotations,
    /// Likewise.
    pub known_facts: KnownFacts,
    pub split: Split,
    pub survey: Survey,
    pub notes: ReadingNotes,
    pub clues: Clues,
}

/// Counts over the whole dataset, as stored.
#[derive(Default)]
pub struct Survey {
    pub documents: usize,
    pub labelled: usize,
    pub spans: u64,
    pub labels: BTreeMap<String, u64>,
    pub languages: BTreeMap<String, u64>,
    pub assumed_lang: usize,
    pub planted: usize,
}

/// What one pass over a dataset shows.
struct FirstPass<'a> {
    namer: Namer<'a>,
    census: Census,
    evidence: OffsetEvidence,
    labels: LabelCheck,
    survey: Survey,
    clues: Clues,
    blanks: BlankEvidence,
}

impl FirstPass<'_> {
    fn weigh(&mut self, record: &RawRecord, text: &Text, notes: &mut ReadingNotes) -> Result<()> {
        let [id, lang] = [&record.id, &record.lang].map(|name| name.as_deref().unwrap_or_default());
        self.census.add(id, record.group.as_deref().unwrap_or(id), text.as_str(), lang, record.mark);
        let stored = record.spans.as_deref().unwrap_or_default();
        self.evidence.weigh(text, stored, &record.place);
        if text.as_str().trim().is_empty() {
            notes.problem("documents have no text", &record.place);
        }
        let survey = &mut self.survey;
        survey.documents += 1;
        survey.planted += usize::from(!record.planted.is_empty());
        survey.labelled += usize::from(record.spans.is_some());
        count_one(&mut survey.languages, lang);
        ensure!(
            survey.languages.len() <= MOST_LANGUAGES,
            "{}: over {MOST_LANGUAGES} languages, which is the limit. Check --lang-field",
            record.place
        );
        for span in stored {
            survey.spans += 1;
            count_one(&mut survey.labels, label(span));
            let at_offsets = || text.slice(span.start as u32, span.end as u32);
            self.labels.weigh(label(span), || span.text.as_deref().unwrap_or_else(at_offsets));
        }
        Ok(())
    }
}

pub fn load(input: &Input, selection: &Selection) -> Result<Corpus> {
    let reading = input.reading.or(&input.hints);
    let misfits = Misfits { policy: reading.span_text, drops_outside: input.is_catalogued };
    let fallback = input.lang.as_deref().unwrap_or(selection.assumed_lang);
    let mut pass = FirstPass {
        namer: Namer::new(reading.repeated_ids, fallback),
        census: Census::new(selection.seed),
        evidence: OffsetEvidence::default(),
        labels: if input.is_catalogued { LabelCheck::of_public_data() } else { LabelCheck::default() },
        survey: Survey::default(),
        clues: Clues::default(),
        blanks: BlankEvidence::default(),
    };
    let keep_all = selection.parts.iter().any(|part| part.1.is_none());
    // The documents as they are if offsets turn out to be code points, with the problems of that reading.
    let mut kept = Some((Vec::new(), ReadingNotes::default()));
    let mut kept_bytes = 0;
    let mut annotations = Annotations::new();
    let mut known_facts = KnownFacts::new();
    let mut positions = 0..;
    let mut notes = input.scan(&mut |mut record, notes| {
        let position = positions.next().unwrap_or_default();
        pass.blanks.weigh(&record);
        let is_left_out = is_unlabelled(&record, &reading, notes);
        if input.is_matched {
            pass.clues.add(&mut record, position, is_left_out);
        } else if is_left_out {
            return Ok(());
        }
        pass.survey.assumed_lang += usize::from(record.lang.is_none() && input.lang.is_none());
        pass.namer.name(&mut record, position);
        known_facts.extend(record.id.clone().zip(record.known_facts.take()));
        let text = Text::new(record.text.as_deref().unwrap_or_default());
        pass.weigh(&record, &text, notes)?;
        kept_bytes += 300 + text.as_str().len() + 200 * record.spans.as_ref().map_or(0, Vec::len);
        let wanted = kept.as_mut().filter(|_| keep_all || kept_bytes < KEPT_BYTES);
        match wanted.map(|(all, notes)| (all, gold(&record, &text, Offsets::CodePoints, misfits, notes))) {
            Some((all, Ok(gold))) => all.push(document(record, gold, &mut annotations)),
            _ => kept = None,
        }
        Ok(())
    })?;
    let file = input.files.first().map_or(selection.name.into(), |file| file.path.display().to_string());
    ensure!(pass.survey.documents > 0, "{file}:1: the file holds no documents. Add some, each with a text");
    pass.blanks.conclude(reading.blank_labels, &mut notes);
    if reading.span_text != Some(SpanText::Drop) && !input.is_catalogued {
        values::doubt(TOLERATED_MISMATCHES, &Place::file(&file), &mut notes);
    }
    pass.namer.warn_of_unknown(&mut notes);
    let FirstPass { mut namer, census, evidence, labels, survey, clues, .. } = pass;
    if let Some(repeat) = census.repeated_id() {
        return Err(repeated_id(input, repeat));
    }
    let way = evidence.conclude(&reading, &mut notes)?;

    let split = census.split(selection.name, selection.dev_share);
    let chosen: Vec<Vec<u32>> =
        selection.parts.iter().map(|&(part, most)| split.sample(part, most)).collect();
    let samples = match kept.filter(|_| way == Offsets::CodePoints) {
        Some((all, found)) => {
            notes.problems.extend(found.problems);
            pick(all, &chosen)
        }
        None => {
            let mut samples = vec![Vec::new(); chosen.len()];
            let mut row = 0;
            // Every record is checked, so that a fault does not come and go with the sample.
            scan_rows(input, &mut |mut record, position| {
                ensure!(
                    row < survey.documents,
                    "{file} changed while it was being read. Run the command again"
                );
                namer.name(&mut record, position);
                let text = Text::new(record.text.as_deref().unwrap_or_default());
                let gold = gold(&record, &text, way, misfits, &mut notes)?;
                let wants = |(chosen, sample): &(&Vec<u32>, &mut Vec<_>)| {
                    chosen.get(sample.len()) == Some(&(row as u32))
                };
                if let Some((_, sample)) = chosen.iter().zip(&mut samples).find(wants) {
                    sample.push(document(record, gold, &mut annotations));
                }
                row += 1;
                Ok(())
            })?;
            samples
        }
    };
    let mut corpus = Corpus { samples, annotations, known_facts, split, survey, notes, clues };
    for (document, &row) in
        corpus.samples.iter_mut().zip(&chosen).flat_map(|(sample, chosen)| sample.iter_mut().zip(chosen))
    {
        document.group = corpus.split.group(row as usize).into();
    }
    corpus.relabel(&labels.replacements(), &Place::file(&file));
    Ok(corpus)
}

/// Whether the user said that such a record is to be left out.
fn is_unlabelled(record: &RawRecord, reading: &Reading, notes: &ReadingNotes) -> bool {
    record.spans.is_none()
        && reading.blank_labels == Some(BlankLabels::Unlabelled)
        && !notes.marks_fields.is_empty()
}

/// A further pass. It hands on the records that the first one counted, each with its position in the file.
fn scan_rows(input: &Input, each: &mut dyn FnMut(RawRecord, usize) -> Result<()>) -> Result<()> {
    let reading = input.reading.or(&input.hints);
    let mut positions = 0..;
    let outcome = input.scan(&mut |record, notes| {
        let position = positions.next().unwrap_or_default();
        if !input.is_matched && is_unlabelled(&record, &reading, notes) {
            Ok(())
        } else {
            each(record, position)
        }
    });
    outcome.map(drop)
}

impl Corpus {
    /// Replaces the labels that hold text.
    fn relabel(&mut self, replacements: &BTreeMap<Name, Name>, file: &Place) {
        if replacements.is_empty() {
            return;
        }
        for (label, replacement) in replacements {
            let spans = self.survey.labels.remove(label.as_str()).unwrap_or(0);
            *self.survey.labels.entry(replacement.to_string()).or_default() += spans;
            self.notes.problems(spans as usize, label_text::WARNING, file);
        }
        let of_samples = self.samples.iter_mut().flatten().flat_map(|document| &mut document.spans);
        let of_annotators = self.annotations.values_mut().flat_map(BTreeMap::values_mut).flatten();
        label_text::relabel(of_samples.chain(of_annotators), replacements);
    }
}

/// The documents at each list of positions. A whole file is handed on as it is, since it may be large.
fn pick(all: Vec<Document>, chosen: &[Vec<u32>]) -> Vec<Vec<Document>> {
    match chosen {
        [only] if only.len() == all.len() => vec![all],
        _ => {
            chosen.iter().map(|chosen| chosen.iter().map(|&at| all[at as usize].clone()).collect()).collect()
        }
    }
}

fn repeated_id(input: &Input, (second, first): (usize, usize)) -> anyhow::Error {
    let mut position = 0;
    let mut earlier = Place::default();
    let search = scan_rows(input, &mut |record, _| {
        if position == first {
            earlier = record.place;
        } else if position == second {
            bail!(
                "{}: the id is repeated from {earlier}. Give each record an id of its own, or pass \
                 --repeated-ids",
                record.place
            );
        }
        position += 1;
        Ok(())
    });
    search.err().unwrap_or_else(|| anyhow::anyhow!("an id is repeated"))
}

/// Its group is set once the split is known.
fn document(record: RawRecord, gold: Gold, annotations: &mut Annotations) -> Document {
    let Gold { spans, mentions, by_annotator } = gold;
    let id = record.id.unwrap_or_default();
    let lang = record.lang.unwrap_or_default();
    let text = record.text.unwrap_or_default();
    if !by_annotator.is_empty() {
        annotations.insert(id.clone(), by_annotator);
    }
    Document { id, lang, group: Name::default(), text, spans, mentions, planted: record.planted }
}
