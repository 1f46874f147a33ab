//! Fetches a dataset's files at their pinned revision, once.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use leakmeter_files as files;
use leakmeter_files::Home;
use leakmeter_http::{self as http, BytesSoFar, Download, DownloadFault};
use leakmeter_messages::{Events, Extent};
use url::Url;

use super::catalogue::{DatasetFile, DatasetManifest, DownloadSource};

/// A connection that is silent for so long has stalled.
const PATIENCE: Duration = Duration::from_secs(20);
const GIGABYTE: u64 = 1_000_000_000;

fn base(variable: &str, default: &str) -> String {
    std::env::var(variable).unwrap_or(default.into()).trim_end_matches('/').to_owned()
}

/// GitHub's address, or a mirror's.
pub fn github() -> String {
    base("LEAKMETER_GITHUB", "https://github.com")
}

fn address(source: &DownloadSource, file: &DatasetFile) -> Result<Url> {
    let revision = || source.revision.as_deref().context("the dataset's source has no `revision`");
    let path = &file.path;
    let hub = base("HF_ENDPOINT", "https://huggingface.co");
    let github = github();
    let address = match source {
        DownloadSource { hub: Some(name), .. } => {
            format!("{hub}/datasets/{name}/resolve/{}/{path}", revision()?)
        }
        DownloadSource { github: Some(name), .. } if path.is_empty() => {
            format!("{github}/{name}/archive/{}.zip", revision()?)
        }
        DownloadSource { github: Some(name), .. } => format!("{github}/{name}/raw/{}/{path}", revision()?),
        DownloadSource { url: Some(url), .. } => format!("{}/{path}", url.trim_end_matches('/')),
        DownloadSource { url: None, .. } => bail!("the dataset names no source to download from"),
    };
    Url::parse(&address).with_context(|| format!("{address} is not an address"))
}

/// Where downloads of this dataset are kept, within the home.
pub fn area(dataset: &str) -> String {
    format!("downloads/{}", files::file_name(dataset))
}

/// The file on this machine, which is downloaded the first time.
pub fn fetch(
    home: &Home,
    manifest: &DatasetManifest,
    file: &DatasetFile,
    events: &Events,
) -> Result<PathBuf> {
    if !manifest.is_remote() {
        return Ok(manifest.folder.as_deref().unwrap_or(Path::new("")).join(&file.path));
    }
    let url = address(&manifest.source, file)?;
    let last_name = file.path.rsplit('/').next().filter(|name| !name.is_empty());
    let local = files::file_name(last_name.unwrap_or("archive.zip"));
    let version = files::digest(&(&manifest.source, &file.path, &file.sha256));
    let folder = home.once(&area(&manifest.name), &version[..16], events, |folder| {
        // It lies beside the folder, so that the next command can go on with it.
        let partial = folder.with_extension("part");
        download(manifest, &url, &partial, events)?;
        let path = folder.join(&local);
        std::fs::rename(&partial, &path).with_context(|| format!("cannot write {}", path.display()))?;
        let hash = files::path_digest(&path)?;
        ensure!(
            file.sha256.as_ref().is_none_or(|wanted| *wanted == hash),
            "{url} has the SHA-256 {hash}, which is not the one in the manifest of {}",
            manifest.name
        );
        if file.reported_sha256.as_ref().is_some_and(|reported| *reported != hash) {
            events.warn(format_args!(
                "{url} has the SHA-256 {hash}, which is not the one that others have published"
            ));
        }
        Ok(())
    })?;
    Ok(folder.join(local))
}

/// From `HF_TOKEN`, or from the file that `hf auth login` writes.
fn hub_token() -> Option<String> {
    let path = |variable: &str| std::env::var_os(variable).map(PathBuf::from);
    let cache = path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
    let folder = path("HF_HOME").or_else(|| Some(cache?.join("huggingface")));
    let file = path("HF_TOKEN_PATH").or_else(|| Some(folder?.join("token")));
    let stored =
        || Some(std::fs::read_to_string(file?).ok()?.trim().to_owned()).filter(|token| !token.is_empty());
    http::key(Some("HF_TOKEN")).or_else(stored)
}

/// Completes the file at `path`, and shows how that goes.
pub fn transfer(
    name: &str,
    url: &Url,
    token: Option<String>,
    path: &Path,
    events: &Events,
) -> Result<(), DownloadFault> {
    let transfer = RefCell::new(None);
    let show = |progress: BytesSoFar| match progress {
        BytesSoFar::Started(bytes) => {
            if let Some(bytes) = bytes.filter(|&bytes| bytes > GIGABYTE) {
                events.note(format_args!("It is {:.1} GB.", bytes as f64 / GIGABYTE as f64));
            }
            *transfer.borrow_mut() = Some(events.start(name, Extent::Bytes(bytes)));
        }
        BytesSoFar::Received(bytes) => transfer.borrow().iter().for_each(|transfer| transfer.advance(bytes)),
        BytesSoFar::Waiting { cause, wait } => events.note(format_args!(
            "The download of {name} stopped ({cause}). It goes on in {} s",
            wait.as_secs()
        )),
    };
    Download { url: url.clone(), token, patience: PATIENCE }.complete(path, &show)
}

fn download(manifest: &DatasetManifest, url: &Url, path: &Path, events: &Events) -> Result<()> {
    let name = &manifest.name;
    let instead = format!("If you have a copy, pass --data {name}=PATH");
    events.note(format_args!("Downloading {name}: {url}"));
    let token = manifest.source.hub.as_ref().and_then(|_| hub_token());
    ensure!(
        token.is_some() || !manifest.gated,
        "{name} is gated. Accept its terms on Hugging Face, then run `hf auth login` or set HF_TOKEN to your \
         token. {instead}"
    );
    match transfer(name, url, token, path, events) {
        Ok(()) => Ok(()),
        Err(DownloadFault::Unreachable(cause)) => {
            bail!("cannot download {name} from {url} ({cause}). This machine may be offline. {instead}")
        }
        Err(DownloadFault::Status(401 | 403)) if manifest.gated => {
            bail!(
                "the hub refused your token for {name}. Accept the dataset's terms with that account. {instead}"
            )
        }
        Err(DownloadFault::Status(status)) => {
            bail!("cannot download {name}: {url} answered with status {status}. {instead}")
        }
        Err(DownloadFault::GivenUp(cause)) => {
            bail!(
                "the download of {name} broke off ({cause}). Run the command again, and it goes on from \
                 there. {instead}"
            )
        }
        Err(DownloadFault::Disk(cause)) => bail!("cannot write {}: {cause}", path.display()),
    }
}
