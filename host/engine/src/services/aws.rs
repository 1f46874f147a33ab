//! AWS: the user's region and keys, and Signature Version 4. No metadata service is ever asked.

use std::path::PathBuf;

use anyhow::{Context, Result};
use leakmeter_http::key as variable;
use leakmeter_protocol::text::sha256_hex;
use ring::hmac;
use ureq::http::header::{AUTHORIZATION, HOST};
use ureq::http::{HeaderMap, Method};
use url::{Position, Url};

use super::secret::secret_header;

const DEFAULT_REGION: &str = "us-east-1";

/// A setting of the chosen profile, from one of the files in `~/.aws`.
fn of_profile(file: &str, moved_by: &str, key: &str) -> Option<String> {
    let path = variable(Some(moved_by)).map(PathBuf::from);
    let text = std::fs::read_to_string(path.or_else(|| Some(std::env::home_dir()?.join(".aws").join(file)))?)
        .ok()?;
    let profile = variable(Some("AWS_PROFILE")).unwrap_or("default".into());
    let headings = [format!("[{profile}]"), format!("[profile {profile}]")];
    let section =
        text.lines().map(str::trim).skip_while(|line| !headings.iter().any(|heading| heading == line));
    let mut settings =
        section.skip(1).take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    settings.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().into())
}

/// The one that the user's other AWS tools use.
pub fn region() -> String {
    let named = ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().find_map(|name| variable(Some(name)));
    named.or_else(|| of_profile("config", "AWS_CONFIG_FILE", "region")).unwrap_or(DEFAULT_REGION.into())
}

pub struct Signer {
    service: String,
    region: String,
    key_id: String,
    secret: String,
    session_token: Option<String>,
}

impl Signer {
    pub(super) fn new(service: &str, url: &Url) -> Result<Self> {
        let is_in_the_environment = variable(Some("AWS_ACCESS_KEY_ID")).is_some();
        let setting = |key: &str| match is_in_the_environment {
            true => variable(Some(&key.to_uppercase())),
            false => of_profile("credentials", "AWS_SHARED_CREDENTIALS_FILE", key),
        };
        let keys = setting("aws_access_key_id").zip(setting("aws_secret_access_key"));
        let (key_id, secret) = keys.context(
            "there are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, as \
             `aws configure export-credentials --format env` prints them",
        )?;
        // As in comprehend.eu-west-1.amazonaws.com.
        let is_region = |part: &&str| part.matches('-').count() >= 2 && part.find('-') == Some(2);
        let in_address = url.domain().and_then(|domain| domain.split('.').find(is_region));
        Ok(Self {
            service: service.into(),
            region: in_address.map_or_else(region, Into::into),
            key_id,
            secret,
            session_token: setting("aws_session_token"),
        })
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        self.session_token.iter().chain([&self.secret, &self.key_id]).cloned().collect()
    }

    pub(super) fn sign(
        &self,
        method: &Method,
        url: &Url,
        headers: &mut HeaderMap,
        body: &[u8],
        now: jiff::Timestamp,
    ) -> Result<()> {
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        headers.insert(HOST, url[Position::BeforeHost..Position::AfterPort].try_into()?);
        headers.insert("x-amz-date", time.as_str().try_into()?);
        if let Some(token) = &self.session_token {
            headers.insert("x-amz-security-token", secret_header(token)?);
        }
        let mut names = Vec::from_iter(headers.keys().map(|name| name.as_str()));
        names.sort_unstable();
        let mut lines = String::new();
        for &name in &names {
            lines +=
                &format!("{name}:{}\n", Vec::from_iter(headers[name].to_str()?.split_whitespace()).join(" "));
        }
        let names = names.join(";");

        let path = Vec::from_iter(url.path().split('/').map(encoded)).join("/");
        let mut query =
            Vec::from_iter(url.query_pairs().map(|(name, value)| (encoded(&name), encoded(&value))));
        query.sort();
        let query = Vec::from_iter(query.iter().map(|(name, value)| format!("{name}={value}"))).join("&");
        let request = format!("{method}\n{path}\n{query}\n{lines}\n{names}\n{}", sha256_hex(body));

        let scope = [&time[..8], &self.region, &self.service, "aws4_request"];
        let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{}\n{}", scope.join("/"), sha256_hex(request));
        let keyed = |key: Vec<u8>, words: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), words.as_bytes()).as_ref().to_vec()
        };
        let key = scope.into_iter().fold(format!("AWS4{}", self.secret).into_bytes(), keyed);
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={names}, Signature={}",
            self.key_id,
            scope.join("/"),
            hex::encode(keyed(key, &to_sign))
        );
        headers.insert(AUTHORIZATION, secret_header(&authorization)?);
        Ok(())
    }
}

fn encoded(words: &str) -> String {
    let written = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    words.bytes().map(written).collect()
}
