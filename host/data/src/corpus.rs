//! Reads a dataset whole for its checks and its split, but keeps only the documents that are wanted.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use compact_str::{ToCompactString, format_compact};
use leakmeter_protocol::Protocol;
use leakmeter_protocol::document::{Annotations, Document, Name};
use leakmeter_protocol::splits::{Census, Part, Split};
use leakmeter_protocol::sums::count_one;
use leakmeter_protocol::text::Text;

use super::formats::{self, Offsets, Place, RawRecord, Reading, ReadingNotes, Sink};
use super::gold::{Gold, gold, label};
use super::language;
use super::offsets::Evidence;

/// While a file's documents take less than this, they are kept, and it is read only once.
const KEPT_BYTES: usize = 24 << 20;
const MOST_LANGUAGES: usize = 2000;

pub struct InputFile {
    pub path: PathBuf,
    pub member: Option<String>,
    pub lang: Option<String>,
}

#[derive(Default)]
pub struct Input {
    pub files: Vec<InputFile>,
    /// Records that come from no file.
    pub made: Vec<RawRecord>,
    pub reading: Reading,
    pub hints: Reading,
    /// The language of documents that name none, where that is known rather than assumed.
    pub lang: Option<String>,
}

impl Input {
    pub fn file(path: impl Into<PathBuf>, reading: &Reading) -> Self {
        Self {
            files: vec![InputFile { path: path.into(), member: None, lang: None }],
            reading: reading.clone(),
            ..Self::default()
        }
    }

    pub fn scan(
        &self,
        needs_text: bool,
        each: &mut dyn FnMut(RawRecord, &mut ReadingNotes) -> Result<()>,
    ) -> Result<ReadingNotes> {
        let mut notes = ReadingNotes::default();
        self.made.iter().try_for_each(|record| each(record.clone(), &mut notes))?;
        for file in &self.files {
            let each = &mut |mut record: RawRecord, notes: &mut ReadingNotes| {
                if record.lang.is_none() {
                    record.lang = file.lang.as_deref().map(Into::into);
                }
                each(record, notes)
            };
            let mut sink =
                Sink { reading: &self.reading, hints: &self.hints, needs_text, notes, file_id: None, each };
            formats::read(&file.path, file.member.as_deref(), &mut sink)?;
            notes = sink.notes;
        }
        Ok(notes)
    }
}

pub struct Selection<'a> {
    pub protocol: Protocol,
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
    pub split: Split,
    pub survey: Survey,
    pub notes: ReadingNotes,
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
}

/// Gives each record its id, group and language, the same on every pass.
struct Namer<'a> {
    repeated_ids: bool,
    fallback: &'a str,
    languages: HashMap<Name, Option<Name>, foldhash::fast::RandomState>,
}

impl Namer<'_> {
    fn name(&mut self, record: &mut RawRecord, position: usize, notes: &mut ReadingNotes) {
        if self.repeated_ids {
            record.group = record.group.take().or(record.id.clone());
            record.id = record.id.take().map(|id| format_compact!("{id}#{position}"));
        }
        record.id.get_or_insert_with(|| position.to_compact_string());
        let Some(stored) = record.lang.take() else { return record.lang = Some(self.fallback.into()) };
        let known = self
            .languages
            .entry(stored)
            .or_insert_with_key(|stored| language::normalise(stored).map(Name::from));
        if known.is_none() {
            notes
                .problem("documents name a language that is not known; it was taken as `und`", &record.place);
        }
        record.lang = Some(known.as_deref().unwrap_or("und").into());
    }
}

pub fn load(input: &Input, selection: &Selection) -> Result<Corpus> {
    let reading = input.reading.or(&input.hints);
    let fallback = input.lang.as_deref().unwrap_or(selection.assumed_lang);
    let mut namer = Namer { repeated_ids: reading.repeated_ids, fallback, languages: HashMap::default() };
    let keep_all = selection.parts.iter().any(|part| part.1.is_none());
    let mut census = Census::new(selection.seed);
    let mut evidence = Evidence::default();
    let mut survey = Survey::default();
    // The documents as they are if offsets turn out to be code points, with the problems of that reading.
    let mut kept = Some((Vec::new(), ReadingNotes::default()));
    let mut kept_bytes = 0;
    let mut first_unlabelled = None;
    let mut annotations = Annotations::new();
    let mut notes = input.scan(true, &mut |mut record, notes| {
        survey.assumed_lang += usize::from(record.lang.is_none() && input.lang.is_none());
        namer.name(&mut record, survey.documents, notes);
        let [id, lang, text] = [record.id.as_deref(), record.lang.as_deref(), record.text.as_deref()]
            .map(Option::unwrap_or_default);
        census.add(id, record.group.as_deref().unwrap_or(id), text, lang, record.mark);
        let indexed = Text::new(text);
        let stored = record.spans.as_deref().unwrap_or_default();
        evidence.weigh(&indexed, stored, &record.place);
        if text.trim().is_empty() {
            notes.problem("documents have no text", &record.place);
        }
        survey.documents += 1;
        count_one(&mut survey.languages, lang);
        ensure!(
            survey.languages.len() <= MOST_LANGUAGES,
            "{}: over {MOST_LANGUAGES} languages, which is the limit. Check --lang-field",
            record.place
        );
        match &record.spans {
            Some(_) => survey.labelled += 1,
            None => drop(first_unlabelled.get_or_insert_with(|| record.place.clone())),
        }
        for span in record.spans.iter().flatten() {
            survey.spans += 1;
            count_one(&mut survey.labels, label(span));
        }
        kept_bytes += 300 + text.len() + 200 * stored.len();
        let wanted = kept.as_mut().filter(|_| keep_all || kept_bytes < KEPT_BYTES);
        match wanted
            .map(|(all, notes)| (all, gold(&record, &indexed, Offsets::CodePoints, reading.span_text, notes)))
        {
            Some((all, Ok(gold))) => all.push(document(record, gold, selection.protocol, &mut annotations)),
            _ => kept = None,
        }
        Ok(())
    })?;
    let file = input.files.first().map_or(selection.name.into(), |file| file.path.display().to_string());
    ensure!(survey.documents > 0, "{file}:1: the file holds no documents. Add some, each with a text");
    if let Some(place) = first_unlabelled.filter(|_| survey.labelled > 0) {
        let what = "records have no span field, unlike the others; they count as clean";
        (survey.labelled..survey.documents).for_each(|_| notes.problem(what, &place));
    }
    if let Some(repeat) = census.repeated_id() {
        return Err(repeated_id(input, repeat));
    }
    let way = evidence.conclude(&reading, &mut notes)?;

    let split = census.split_under(selection.protocol, selection.name, selection.dev_share);
    let chosen: Vec<Vec<u32>> =
        selection.parts.iter().map(|&(part, most)| split.sample(part, most)).collect();
    let samples = match kept.filter(|_| way == Offsets::CodePoints) {
        Some((all, found)) => {
            notes.problems.extend(found.problems);
            pick(all, &chosen)
        }
        None => {
            let mut samples = vec![Vec::new(); chosen.len()];
            let mut position = 0;
            // Every record is checked, so that a fault does not come and go with the sample.
            input.scan(true, &mut |mut record, known| {
                ensure!(
                    position < survey.documents,
                    "{file} changed while it was being read. Run the command again"
                );
                namer.name(&mut record, position, known);
                let text = Text::new(record.text.as_deref().unwrap_or_default());
                let gold = gold(&record, &text, way, reading.span_text, &mut notes)?;
                let wants = |(chosen, sample): &(&Vec<u32>, &mut Vec<_>)| {
                    chosen.get(sample.len()) == Some(&(position as u32))
                };
                if let Some((_, sample)) = chosen.iter().zip(&mut samples).find(wants) {
                    sample.push(document(record, gold, selection.protocol, &mut annotations));
                }
                position += 1;
                Ok(())
            })?;
            samples
        }
    };
    let mut corpus = Corpus { samples, annotations, split, survey, notes };
    for (document, &position) in
        corpus.samples.iter_mut().zip(&chosen).flat_map(|(sample, chosen)| sample.iter_mut().zip(chosen))
    {
        document.group = corpus.split.group(position as usize).into();
    }
    Ok(corpus)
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
    let search = input.scan(true, &mut |record, _| {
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

/// Its group is set once the split is known. Protocol 1 counts one annotator, and needs no `annotations`.
fn document(record: RawRecord, gold: Gold, protocol: Protocol, annotations: &mut Annotations) -> Document {
    let Gold { spans, mentions, by_annotator } = gold;
    let id = record.id.unwrap_or_default();
    let lang = record.lang.unwrap_or_default();
    let text = record.text.unwrap_or_default();
    if protocol != Protocol::V1 && !by_annotator.is_empty() {
        annotations.insert(id.clone(), by_annotator);
    }
    Document { id, lang, group: Name::default(), text, spans, mentions }
}
