//! How the host proves to a service who calls, and how that is kept from everyone else.

use anyhow::{Result, bail, ensure};
use leakmeter_http as http;
use ureq::http::header::AUTHORIZATION;
use ureq::http::{HeaderMap, HeaderName, Method};
use url::Url;

use super::secret::secret_header;
use super::{Service, aws, google};

const AWS_DOMAINS: [&str; 3] = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"];
const GOOGLE_DOMAINS: [&str; 1] = [".googleapis.com"];

pub enum Credentials {
    None,
    Bearer(String),
    Header(HeaderName, String),
    Aws(aws::Signer),
    Google(google::Login),
}

impl Credentials {
    /// From this user's environment and files. A Bearer key may be absent, as a local server needs none.
    pub fn of(service: &Service) -> Result<Self> {
        let url = Url::parse(&service.url)?;
        let key = http::key(service.key_env.as_deref());
        key.iter().try_for_each(|key| secret_header(key).map(drop))?;
        let ensure_within = |domains: &[&str]| {
            let host = url.host_str().unwrap_or("");
            let is_theirs = http::is_local(&url) || domains.iter().any(|domain| host.ends_with(domain));
            ensure!(is_theirs, "{host} is no address of that cloud, so your credentials are not used for it");
            Ok(())
        };
        if let Some(name) = service.signature.as_ref().and_then(|signature| signature.strip_prefix("aws:")) {
            ensure_within(&AWS_DOMAINS)?;
            return aws::Signer::new(name, &url).map(Self::Aws);
        }
        if service.signature.is_some() {
            ensure_within(&GOOGLE_DOMAINS)?;
            return google::Login::new(key).map(Self::Google);
        }
        // Azure's dated addresses take a key in a header of their own, and only a signed token as Bearer.
        let is_dated = url.query_pairs().any(|(name, _)| name == "api-version");
        Ok(match (key, &service.key_header) {
            (Some(key), Some(header)) => Self::Header(header.try_into()?, key),
            (None, Some(_)) => bail!(
                "its key belongs in {}, which is not set",
                service.key_env.as_deref().unwrap_or("key_env")
            ),
            (Some(key), None) if is_dated && !key.starts_with("eyJ") => {
                Self::Header(HeaderName::from_static("api-key"), key)
            }
            (Some(key), None) => Self::Bearer(key),
            (None, None) => Self::None,
        })
    }

    pub(super) fn sign(
        &self,
        method: &Method,
        url: &Url,
        headers: &mut HeaderMap,
        body: &[u8],
    ) -> Result<()> {
        match self {
            Self::None => {}
            Self::Bearer(key) => {
                drop(headers.insert(AUTHORIZATION, secret_header(&format!("Bearer {key}"))?))
            }
            Self::Header(name, key) => drop(headers.insert(name, secret_header(key)?)),
            Self::Aws(signer) => signer.sign(method, url, headers, body, jiff::Timestamp::now())?,
            Self::Google(login) => login.sign(headers)?,
        }
        Ok(())
    }

    fn secrets(&self) -> Vec<String> {
        match self {
            Self::None => Vec::new(),
            Self::Bearer(key) | Self::Header(_, key) => vec![key.clone()],
            Self::Aws(signer) => signer.secrets(),
            Self::Google(login) => login.secrets(),
        }
    }

    /// Servers quote a key in their errors, and it must reach no tool and no file.
    pub(super) fn removed_from_error(&self, reply: &[u8]) -> Vec<u8> {
        self.secrets().iter().fold(reply.into(), |reply, secret| replaced(&reply, secret, "[key]"))
    }

    /// An answer must stay as it is where the key is a plain word, such as `test`, or is in the user's text.
    pub(super) fn removed_from_answer(&self, reply: &[u8], request: &[u8]) -> Vec<u8> {
        let mut reply = reply.to_vec();
        for secret in self.secrets() {
            reply = replaced(&reply, &format!("Bearer {secret}"), "Bearer [key]");
            let is_a_word = secret.chars().all(char::is_alphabetic) || secret.chars().all(char::is_numeric);
            let is_unusual = secret.len() >= 16 || (secret.len() >= 6 && !is_a_word);
            if is_unusual && replaced(request, &secret, "").len() == request.len() {
                reply = replaced(&reply, &secret, "[key]");
            }
        }
        reply
    }
}

/// JSON may write a slash after a backslash, and an error that quotes JSON doubles that.
fn replaced(text: &[u8], secret: &str, with: &str) -> Vec<u8> {
    let spellings = ["/", r"\/", r"\\/", r"\\\/"].map(|slash| secret.replace('/', slash));
    let search = aho_corasick::AhoCorasick::new(spellings).expect("a few short patterns");
    search.replace_all_bytes(text, &[with; 4])
}
