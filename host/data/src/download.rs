//! Fetches a dataset's files at their pinned revision, once.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use leakmeter_files as files;
use leakmeter_files::Home;
use leakmeter_http as http;
use leakmeter_messages::{Events, Extent};
use url::Url;

use super::catalogue::{DatasetFile, DatasetManifest, DownloadSource};

fn address(source: &DownloadSource, file: &DatasetFile) -> Result<Url> {
    let base = |variable: &str, default: &str| {
        std::env::var(variable).unwrap_or(default.into()).trim_end_matches('/').to_owned()
    };
    let revision = || source.revision.as_deref().context("the dataset's source has no `revision`");
    let path = &file.path;
    let hub = base("HF_ENDPOINT", "https://huggingface.co");
    let github = base("LEAKMETER_GITHUB", "https://github.com");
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
        let path = folder.join(&local);
        download(manifest, &url, &path, events)?;
        let hash = files::path_digest(&path)?;
        ensure!(
            file.sha256.as_ref().is_none_or(|wanted| *wanted == hash),
            "{url} has the SHA-256 {hash}, which is not the one in the manifest of {}",
            manifest.name
        );
        Ok(())
    })?;
    Ok(folder.join(local))
}

fn download(manifest: &DatasetManifest, url: &Url, path: &Path, events: &Events) -> Result<()> {
    let name = &manifest.name;
    let instead = format!("If you have a copy, pass --data {name}=PATH");
    events.note(format_args!("Downloading {name}: {url}"));
    let token = http::key(Some("HF_TOKEN")).filter(|_| manifest.source.hub.is_some());
    ensure!(
        token.is_some() || !manifest.gated,
        "{name} is gated. Accept its terms on Hugging Face, then set HF_TOKEN to your token. {instead}"
    );
    let mut request = http::download_agent(url).get(url.as_str());
    if let Some(token) = token {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    let response = match request.call() {
        Ok(response) => response,
        Err(error) => {
            bail!("cannot download {name} from {url} ({error}). This machine may be offline. {instead}")
        }
    };
    match response.status().as_u16() {
        200 => {}
        401 | 403 if manifest.gated => bail!(
            "the hub refused your HF_TOKEN for {name}. Accept the dataset's terms with that account. \
             {instead}"
        ),
        status => bail!("cannot download {name}: {url} answered with status {status}. {instead}"),
    }
    let transfer = events.start(files::last_name(path), Extent::Bytes(response.body().content_length()));
    let mut body = transfer.counting(response.into_body().into_reader());
    let copied = std::io::copy(&mut body, &mut std::fs::File::create(path)?);
    copied.with_context(|| format!("the download of {name} broke off. Run the command again"))?;
    Ok(())
}
