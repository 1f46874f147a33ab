//! Downloads a spaCy pipeline for the shipped entries' script, which can neither resume nor check a hash.
//! The script is part of those entries' fingerprints, so mending it there would void their answers.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use leakmeter_data::download::{github, transfer};
use leakmeter_files::{self as files, embedded};
use leakmeter_http::DownloadFault;
use serde::Deserialize;
use tempfile::TempDir;
use url::Url;

use super::installer::Installer;
use crate::entry::Entry;

const SCRIPT: &str = "adapters/presidio/prepare.py";

/// What spaCy publishes of each release.
#[derive(Deserialize)]
struct Published {
    checksum_whl: String,
}

pub struct Pipeline {
    pub folder: TempDir,
    /// As the script words it when it downloads the same release.
    pub origin: String,
}

/// `None` for any other script or source, and where spaCy's releases cannot be reached: the script then
/// looks elsewhere.
pub fn download(entry: &Entry, script: &str, installer: Installer) -> Result<Option<Pipeline>> {
    let is_ours = entry
        .files
        .get(script)
        .is_some_and(|own| Some(&own[..]) == embedded::find(SCRIPT).map(str::as_bytes));
    let model = &entry.manifest.model;
    let (true, None, Some(name), Some(version)) =
        (is_ours, &entry.model_folder, &model.name, &model.revision)
    else {
        return Ok(None);
    };
    let release = format!("{name}-{version}");
    let address = |path: String| Url::parse(&format!("{}/explosion/spacy-models/{path}", github()));
    let downloads = installer.home.folder("downloads")?;
    let folder = tempfile::tempdir_in(&downloads)?;

    let facts = folder.path().join("published.json");
    if transfer(name, &address(format!("raw/master/meta/{release}.json"))?, None, &facts, installer.events)
        .is_err()
    {
        return Ok(None);
    }
    let Ok(published) = serde_json::from_slice::<Published>(&files::read(&facts)?) else { return Ok(None) };

    let url = address(format!("releases/download/{release}/{release}-py3-none-any.whl"))?;
    let wheel = downloads.join(format!("{}.part", files::file_name(&release)));
    installer.events.note(format_args!("Downloading {name}: {url}"));
    match transfer(name, &url, None, &wheel, installer.events) {
        Ok(()) => {}
        Err(DownloadFault::Unreachable(_) | DownloadFault::Status(_)) => return Ok(None),
        Err(DownloadFault::Disk(cause)) => bail!("cannot write {}: {cause}", wheel.display()),
        Err(DownloadFault::GivenUp(cause)) => {
            bail!(
                "the download of {name} broke off ({cause}). Run the command again, and it goes on from there"
            )
        }
    }
    let unpacked = unpack(&wheel, &published.checksum_whl, folder.path());
    files::remove(&wheel)?;
    unpacked.with_context(|| format!("cannot use {url}"))?;
    Ok(Some(Pipeline { folder, origin: format!("{name} {version} from spaCy's release\n") }))
}

fn unpack(wheel: &Path, published_hash: &str, folder: &Path) -> Result<()> {
    let hash = files::path_digest(wheel)?;
    ensure!(
        hash == published_hash,
        "its SHA-256 is {hash}, which is not the one that spaCy publishes. Run the command again, or pass \
         --model ENTRY=DIR"
    );
    Ok(zip::ZipArchive::new(File::open(wheel)?)?.extract(folder)?)
}
