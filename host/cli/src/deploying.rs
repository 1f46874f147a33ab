//! The flags that `redact` and `serve` share.

use anyhow::Result;
use leakmeter_engine::entry::members::Switches;
use leakmeter_engine::workflow::redactor::{Deployment, Unmasked};
use leakmeter_files::toml_file::word;
use leakmeter_messages::Events;
use leakmeter_study::{LanguageHint, LongDocuments, Study};

use crate::console;
use crate::running_flags::RunningFlags;
use crate::status::Status;

#[derive(clap::Args)]
#[command(mut_arg("max_dollars", |own| own.help("The most that each entry's service may cost")))]
#[command(mut_arg("timeout", |own| own.help("The time limit for one text [default: 120]")))]
pub struct EntryFlags {
    /// What finds the masks: a choice that `recommend` wrote, any other entry, or a union
    #[arg(long, value_name = "NAME|DIR|A+B")]
    entry: String,
    /// The language of texts that name none, then any others [default: what the choice was measured on, else en]
    #[arg(long, value_name = "LANG,...", value_delimiter = ',')]
    lang: Vec<String>,
    /// `native` tells no tool a text's language [default: as the choice was measured, else gold]
    #[arg(long, value_name = "gold|native", value_parser = word::<LanguageHint>)]
    language: Option<LanguageHint>,
    /// `chunked` cuts long texts into overlapping windows [default: as the choice was measured, else native]
    #[arg(long, value_name = "native|chunked", value_parser = word::<LongDocuments>)]
    long_documents: Option<LongDocuments>,
    #[command(flatten)]
    running: RunningFlags,
}

impl EntryFlags {
    pub fn deployment(self, events: &Events) -> Result<Deployment> {
        let Self { entry, lang, language, long_documents, running } = self;
        let mut study = Study::default();
        study.experiment.entries = vec![entry];
        running.apply(&mut study);
        study.anchor(&std::env::current_dir()?);
        Deployment::new(study, Switches { lang, language, long_documents }, events)
    }
}

/// A tool that does not run is no fault of the usage or the input.
pub fn status_of(ended: Result<Status>) -> Result<Status> {
    match ended {
        Err(error) if error.is::<Unmasked>() => {
            console::error(error);
            Ok(Status::Failed)
        }
        ended => ended,
    }
}
