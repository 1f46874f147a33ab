//! Texts with the people whom they are about: a dataset's records, or an attacker's background.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use leakmeter_messages::Events;
use leakmeter_protocol::document::Name;

use crate::DatasetSource;
use crate::corpus::Selection;
use crate::formats::{Reading, ReadingNotes};
use crate::input::Input;
use crate::namer::Namer;

pub struct PersonsText {
    /// As a run knows it.
    pub id: Name,
    /// As the file has it.
    pub stored_id: Option<Name>,
    pub person: Option<Name>,
    pub text: String,
}

impl DatasetSource {
    /// Every record, whatever its part.
    pub fn people(
        &self,
        selection: &Selection,
        person_field: &str,
        events: &Events,
    ) -> Result<Vec<PersonsText>> {
        let mut input = self.input(selection, events)?;
        input.reading.person = Some(person_field.into());
        // Reading it as a dataset has warned of its problems.
        Ok(read(&input)?.0)
    }
}

/// How to read the attacker's file, where detection is not enough.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reading the background")]
pub struct BackgroundFlags {
    /// As --text-field
    #[arg(long, value_name = "FIELD,...", requires = "background")]
    background_text_field: Vec<String>,
    /// As --id-field
    #[arg(long, value_name = "FIELD", requires = "background")]
    background_id_field: Option<String>,
    /// As --encoding
    #[arg(long, value_name = "ENCODING", requires = "background")]
    background_encoding: Option<String>,
    /// As --sheet
    #[arg(long, value_name = "NAME", requires = "background")]
    background_sheet: Option<String>,
}

/// The readers' advice names the flags of a dataset.
fn with_own_flags(message: String) -> String {
    let flags = ["text-field", "id-field", "encoding", "sheet"];
    flags
        .iter()
        .fold(message, |message, flag| message.replace(&format!("--{flag}"), &format!("--background-{flag}")))
}

pub fn background(
    path: &Path,
    flags: &BackgroundFlags,
    person_field: &str,
    events: &Events,
) -> Result<Vec<PersonsText>> {
    ensure!(path.exists(), "{}: there is no such file or folder. Check --background", path.display());
    let reading = Reading {
        text: flags.background_text_field.clone(),
        id: flags.background_id_field.clone(),
        encoding: flags.background_encoding.clone(),
        sheet: flags.background_sheet.clone(),
        spans: Some("none".into()),
        person: Some(person_field.into()),
        ..Reading::default()
    };
    let read = read(&Input::file(path, &reading));
    let (texts, notes) = read.map_err(|error| anyhow!(with_own_flags(format!("{error:#}"))))?;
    notes.warnings().for_each(|warning| events.warn(with_own_flags(warning)));
    ensure!(!texts.is_empty(), "{}:1: the background is empty. Add a text for each person", path.display());
    Ok(texts)
}

fn read(input: &Input) -> Result<(Vec<PersonsText>, ReadingNotes)> {
    let mut namer = Namer::new(input.reading.or(&input.hints).repeated_ids, "und");
    let mut texts = Vec::new();
    let notes = input.scan(&mut |mut record, _| {
        let stored_id = record.id.clone();
        namer.name(&mut record, texts.len());
        let id = record.id.unwrap_or_default();
        texts.push(PersonsText {
            id,
            stored_id,
            person: record.person,
            text: record.text.unwrap_or_default(),
        });
        Ok(())
    })?;
    Ok((texts, notes))
}
