//! The files of a dataset, read as gold.

use std::path::PathBuf;

use anyhow::Result;

use crate::formats::{self, Identifier, Options, RawRecord, Reading, ReadingNotes, Side, Sink};
use crate::values;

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
    /// It is a catalogue's, so a span outside its text is dropped, where it would be an error.
    pub is_catalogued: bool,
    /// An id is a file's name without its folders, which differ between a download and a copy.
    pub has_bare_ids: bool,
    /// Predictions that were made elsewhere will be matched to it.
    pub is_matched: bool,
}

impl Input {
    pub fn file(path: impl Into<PathBuf>, reading: &Reading) -> Self {
        Self {
            files: vec![InputFile { path: path.into(), member: None, lang: None }],
            reading: reading.clone(),
            ..Self::default()
        }
    }

    /// Hands on each record, with its values located.
    pub fn scan(
        &self,
        each: &mut dyn FnMut(RawRecord, &mut ReadingNotes) -> Result<()>,
    ) -> Result<ReadingNotes> {
        let mut notes = ReadingNotes::default();
        self.made.iter().try_for_each(|record| each(record.clone(), &mut notes))?;
        let Reading { direct, quasi, .. } = self.reading.or(&self.hints);
        let identifiers = [(direct, Identifier::Direct), (quasi, Identifier::Quasi)];
        let identifiers: Vec<_> =
            identifiers.into_iter().filter_map(|(label, kind)| Some((label?, kind))).collect();
        for file in &self.files {
            let each = &mut |mut record: RawRecord, notes: &mut ReadingNotes| {
                if self.has_bare_ids {
                    record.id = record.id.as_deref().and_then(|id| id.rsplit('/').next()).map(Into::into);
                }
                if record.lang.is_none() {
                    record.lang = file.lang.as_deref().map(Into::into);
                }
                if let (Some(spans), Some(text)) = (&mut record.spans, &record.text) {
                    values::locate(spans, text, &record.place, notes)?;
                }
                for (label, kind) in &identifiers {
                    let spans = record.spans.iter_mut().flatten().filter(|span| span.label == label);
                    spans.for_each(|span| span.mention.get_or_insert_default().identifier = Some(*kind));
                }
                each(record, notes)
            };
            let side = Side::Gold { is_matched: self.is_matched };
            let mut sink =
                Sink { options: Options { reading: &self.reading, hints: &self.hints, side }, notes, each };
            formats::read(&file.path, file.member.as_deref(), &mut sink)?;
            notes = sink.notes;
        }
        Ok(notes)
    }
}
