//! The files that only a bundle has, and where each lies.

use std::collections::BTreeMap;

use leakmeter_files::upgrade::History;
use leakmeter_files::{Versioned, file_name};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::tally::Tally;
use leakmeter_protocol::tracks::Track;
use leakmeter_runs::ChrfScores;
use leakmeter_runs::account::Account;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct BundleManifest {
    pub format: u32,
    /// A number and not a `Protocol`, so that `verify` can say that it does not know it.
    pub protocol: u32,
    /// The version of the pages' wording and layout.
    pub layout: u32,
    pub tracks: Vec<Track>,
    /// In the publisher's own words. Nothing checks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub publisher: Option<String>,
    /// SHA-256 by path.
    pub files: BTreeMap<String, String>,
}

impl Versioned for BundleManifest {}

#[derive(Serialize, Deserialize)]
pub struct AccountFile {
    pub format: u32,
    #[serde(flatten)]
    pub account: Account,
    pub chrf: ChrfScores,
}

impl Versioned for AccountFile {
    const HISTORY: History = History::ACCOUNT;
}

#[derive(Serialize, Deserialize)]
pub struct CountsFile {
    pub format: u32,
    pub tally: Tally,
}

impl Versioned for CountsFile {}

/// Spans after clean-up, under the names of their types: a tool's own labels could hold text.
#[derive(Serialize, Deserialize)]
pub struct PredictionsFile {
    pub format: u32,
    pub ids: Vec<String>,
    pub entries: BTreeMap<String, Vec<Predicted>>,
}

impl Versioned for PredictionsFile {}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Predicted {
    Spans(Vec<(u32, u32, String)>),
    Failed(Failure),
}

pub fn account_path(track: Track) -> String {
    format!("{}/account.json", track.name())
}

pub fn scores_path(track: Track) -> String {
    format!("{}/scores.json", track.name())
}

pub fn counts_path(track: Track, dataset: &str) -> String {
    format!("{}/counts/{}.json", track.name(), file_name(dataset))
}

pub fn predictions_path(track: Track, dataset: &str) -> String {
    format!("{}/predictions/{}.json", track.name(), file_name(dataset))
}

pub fn attack_path(track: Track, dataset: &str) -> String {
    format!("{}/attacks/{}.json", track.name(), file_name(dataset))
}
