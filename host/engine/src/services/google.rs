//! Google Cloud: the user's project, and access tokens. No metadata service is ever asked.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use leakmeter_http::{self as http, Attempt, key as variable, with_retries};
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};
use ureq::http::HeaderMap;
use ureq::http::header::AUTHORIZATION;

use super::secret::secret_header;

const TOKEN_ADDRESS: &str = "https://oauth2.googleapis.com/token";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const LIFETIME_SECONDS: u64 = 3600;
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The file of application default credentials.
fn account() -> Result<Value> {
    let moved = variable(Some("CLOUDSDK_CONFIG")).map(PathBuf::from);
    let folder = moved.or_else(|| Some(std::env::home_dir()?.join(".config/gcloud")));
    let of_gcloud = || Some(folder?.join("application_default_credentials.json"));
    let named = variable(Some("GOOGLE_APPLICATION_CREDENTIALS")).map(PathBuf::from);
    let path = named.or_else(|| of_gcloud().filter(|path| path.exists())).context(
        "there are no Google credentials. Run `gcloud auth application-default login`, or set \
         GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN",
    )?;
    // The parser's own message could quote a key.
    let account = serde_json::from_str(&leakmeter_files::read_text(&path)?).ok();
    account.with_context(|| format!("{} is not a JSON file of credentials", path.display()))
}

pub fn project() -> Result<String> {
    let of_account = || {
        let account = account().ok()?;
        account["quota_project_id"].as_str().or(account["project_id"].as_str()).map(Into::into)
    };
    variable(Some("GOOGLE_CLOUD_PROJECT"))
        .or_else(of_account)
        .context("it needs a project. Set GOOGLE_CLOUD_PROJECT")
}

pub struct Login {
    /// Null where the user gave a token.
    account: Value,
    /// The latest comes last, and each has the time at which to get another.
    tokens: Mutex<Vec<(String, Option<Instant>)>>,
}

impl Login {
    pub(super) fn new(token: Option<String>) -> Result<Self> {
        let account = if token.is_some() { Value::Null } else { account()? };
        let login =
            Self { account, tokens: Mutex::new(token.into_iter().map(|token| (token, None)).collect()) };
        if !login.account.is_null() {
            login.grant()?;
        }
        Ok(login)
    }

    fn tokens(&self) -> MutexGuard<'_, Vec<(String, Option<Instant>)>> {
        self.tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        self.tokens().iter().map(|(token, _)| token.clone()).collect()
    }

    pub(super) fn sign(&self, headers: &mut HeaderMap) -> Result<()> {
        let mut tokens = self.tokens();
        if tokens.last().is_none_or(|(_, renewal)| renewal.is_some_and(|renewal| renewal <= Instant::now())) {
            tokens.push(self.new_token()?);
        }
        headers.insert(AUTHORIZATION, secret_header(&format!("Bearer {}", tokens[tokens.len() - 1].0))?);
        // A person's login has no project of its own to bill.
        if let Some(project) = project().ok().filter(|_| self.account["type"] != "service_account") {
            headers.insert("x-goog-user-project", project.try_into()?);
        }
        Ok(())
    }

    fn field(&self, name: &str) -> Result<String> {
        self.account[name]
            .as_str()
            .map(Into::into)
            .with_context(|| format!("the Google credentials have no `{name}`"))
    }

    fn token_address(&self) -> &str {
        self.account["token_uri"].as_str().unwrap_or(TOKEN_ADDRESS)
    }

    /// The form that is exchanged for a token.
    fn grant(&self) -> Result<Vec<(&'static str, String)>> {
        let mut form = Vec::new();
        match self.field("type")?.as_str() {
            "service_account" => {
                form.push(("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".into()));
                form.push(("assertion", self.assertion()?));
            }
            "authorized_user" => {
                form.push(("grant_type", "refresh_token".into()));
                for name in ["client_id", "client_secret", "refresh_token"] {
                    form.push((name, self.field(name)?));
                }
            }
            _ => bail!(
                "the Google credentials are neither a service account's key nor a login. Put the output of \
                 `gcloud auth print-access-token` in GOOGLE_OAUTH_ACCESS_TOKEN"
            ),
        }
        Ok(form)
    }

    fn assertion(&self) -> Result<String> {
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "iss": self.field("client_email")?,
            "scope": SCOPE,
            "aud": TOKEN_ADDRESS,
            "iat": now,
            "exp": now + LIFETIME_SECONDS as i64,
        });
        let parts = [json!({"alg": "RS256", "typ": "JWT", "kid": self.account["private_key_id"]}), claims];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");

        let digits: String =
            self.field("private_key")?.lines().filter(|line| !line.starts_with("-----")).collect();
        let key = BASE64_STANDARD.decode(digits).ok().and_then(|bytes| RsaKeyPair::from_pkcs8(&bytes).ok());
        let key = key.context("the `private_key` of the Google credentials is damaged")?;
        let mut signature = vec![0; key.public().modulus_len()];
        let made =
            key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), signed.as_bytes(), &mut signature);
        made.map_err(|_| anyhow!("cannot sign with the key of the Google credentials"))?;
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }

    fn new_token(&self) -> Result<(String, Option<Instant>)> {
        let url = http::destination(self.token_address(), true)?;
        let agent = http::text_agent(&url, TIME_LIMIT);
        let grant = self.grant()?;
        let attempt = || match agent.post(url.as_str()).send_form(grant.clone()) {
            Ok(reply) if !reply.status().is_server_error() => Attempt::Settled(reply),
            _ => Attempt::Failed { retry_after: None },
        };
        let mut reply = with_retries(attempt, std::thread::sleep)
            .with_context(|| format!("cannot get a token from {url}"))?;
        let granted: Value = serde_json::from_slice(&reply.body_mut().read_to_vec()?).unwrap_or(Value::Null);
        let token = granted["access_token"].as_str().filter(|token| !token.is_empty());
        let token = token
            .with_context(|| format!("{url} answered {} and gave no token. Log in again", reply.status()))?;
        let lifetime = granted["expires_in"].as_u64().unwrap_or(LIFETIME_SECONDS).min(LIFETIME_SECONDS);
        Ok((token.into(), Some(Instant::now() + Duration::from_secs(lifetime) / 2)))
    }
}
