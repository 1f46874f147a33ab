//! Fetches a dataset's files at their pinned revision, once.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use super::catalogue::{File, Manifest, Origin};
use crate::home::Home;
use crate::{console, files, http};

fn address(source: &Origin, file: &File) -> Result<Url> {
    let base = |variable: &str, default: &str| {
        std::env::var(variable).unwrap_or(default.into()).trim_end_matches('/').to_owned()
    };
    let (revision, path) = (source.revision.as_deref().unwrap_or_default(), &file.path);
    let github = || base("LEAKMETER_GITHUB", "https://github.com");
    let address = match source {
        Origin { hub: Some(name), .. } => format!(
            "{}/datasets/{name}/resolve/{revision}/{path}",
            base("HF_ENDPOINT", "https://huggingface.co")
        ),
        Origin { github: Some(name), .. } if path.is_empty() => {
            format!("{}/{name}/archive/{revision}.zip", github())
        }
        Origin { github: Some(name), .. } => format!("{}/{name}/raw/{revision}/{path}", github()),
        Origin { url, .. } => format!("{}/{path}", url.as_deref().unwrap_or_default().trim_end_matches('/')),
    };
    Url::parse(&address).with_context(|| format!("{address} is not an address"))
}

/// Where downloads of this dataset are kept, within the home.
pub fn area(dataset: &str) -> String {
    format!("downloads/{}", files::file_name(dataset))
}

pub fn fetch(home: &Home, manifest: &Manifest, file: &File) -> Result<PathBuf> {
    if !manifest.is_remote() {
        return Ok(manifest.folder.clone().unwrap_or_default().join(&file.path));
    }
    let (url, name) = (address(&manifest.source, file)?, &manifest.name);
    let local = files::file_name(
        file.path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("archive.zip"),
    );
    let instead = format!("If you have a copy, pass --data {name}=PATH");
    let folder = home.once(&area(name), &files::digest(&(&manifest.source, &file.path, &file.sha256))[..16], |folder| {
        console::note(format_args!("Downloading {name}: {url}"));
        let mut request = http::agent(&url, None).get(url.as_str());
        let token = http::key(Some("HF_TOKEN")).filter(|_| manifest.source.hub.is_some());
        ensure!(token.is_some() || !manifest.gated, "{name} is gated. Accept its terms on Hugging Face, then set HF_TOKEN to your token. {instead}");
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|error| anyhow::anyhow!("cannot download {name} from {url} ({error}). This machine may be offline. {instead}"))?;
        match response.status().as_u16() {
            200 => {}
            401 | 403 if manifest.gated => bail!("the hub refused your HF_TOKEN for {name}. Accept the dataset's terms with that account. {instead}"),
            status => bail!("cannot download {name}: {url} answered with status {status}. {instead}"),
        }
        let bar = console::transfer(&local, response.body().content_length());
        let copied = std::io::copy(&mut bar.wrap_read(response.into_body().into_reader()), &mut std::fs::File::create(folder.join(&local))?);
        copied.with_context(|| format!("the download of {name} broke off. Run the command again"))?;
        let hash = files::path_digest(&folder.join(&local))?;
        ensure!(file.sha256.as_ref().is_none_or(|wanted| *wanted == hash), "{url} has the SHA-256 {hash}, which is not the one in the manifest of {name}");
        Ok(())
    })?;
    Ok(folder.join(local))
}
