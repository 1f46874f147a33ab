//! A judge, as a study or `--judge` names it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// What a judge is asked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Find a record's protected items and meaning units.
    Extract,
    Leakage,
    Utility,
    /// `leakage_score`
    Score,
    Rubrics,
    Coverage,
    /// `detection_valid`, which is asked only where a judge lists it.
    Validity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Scale")]
pub enum JudgeScale {
    /// `leakage_score`, from 0 to 1.
    #[default]
    Continuous,
    /// `leakage_score_5`, from 1 to 5.
    Discrete,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JudgeSpec {
    /// The endpoint's address up to, but without, /chat/completions. Or `entailment`, for the judge that needs no server.
    pub url: String,
    /// The model to ask [default: the only one that the endpoint lists, or facebook/bart-large-mnli for `entailment`].
    pub model: Option<String>,
    /// Its name in results [default: the model's].
    pub name: Option<String>,
    /// The environment variable with the key.
    pub key_env: Option<String>,
    /// What it is asked [default: all but validity].
    pub roles: Option<Vec<Role>>,
    /// `continuous` gives `leakage_score`, from 0 to 1. `discrete` gives `leakage_score_5`, from 1 to 5.
    pub scale: JudgeScale,
    /// The longest answer [default: 2048].
    pub max_tokens: Option<u32>,
    /// Questions asked at once [default: 4].
    pub concurrency: Option<usize>,
    /// The header that carries the key [default: Authorization, after `Bearer`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_header: Option<String>,
    /// The most requests in a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requests_per_second: Option<f64>,
    /// Dollars for a million input tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_price: Option<f64>,
    /// Dollars for a million output tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_price: Option<f64>,
    /// The most that it may cost [default: twice the estimate].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_dollars: Option<f64>,
    /// How long a reasoning model thinks, such as `low` [default: the model's].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
}

impl JudgeSpec {
    /// The word, in place of an address, for the judge that leakmeter runs itself.
    pub const ENTAILMENT: &str = "entailment";

    /// The help of a flag that takes a judge, after the flag's own `opening`.
    pub fn help(opening: &str) -> String {
        format!(
            "{opening}. It is `entailment`, which needs no server, or the URL of an OpenAI-compatible \
             endpoint. Options follow it, each after a comma: model=M, name=N, key_env=VAR, key_header=H, \
             roles=A+B, scale=discrete, max_tokens=N, reasoning_effort=E, concurrency=N, \
             requests_per_second=N, input_price=USD, output_price=USD, max_dollars=N"
        )
    }

    pub fn is_entailment(&self) -> bool {
        self.url == Self::ENTAILMENT
    }

    /// Why it cannot be used, if it cannot.
    pub fn fault(&self, allow_remote: bool) -> Option<String> {
        if !self.is_entailment() {
            let hint =
                if self.url.contains(':') { "" } else { ". The judge that needs no server is `entailment`" };
            return leakmeter_http::destination(&self.url, allow_remote)
                .err()
                .map(|error| format!("{error}{hint}"));
        }
        let has_other_roles =
            self.roles.iter().flatten().any(|role| !matches!(role, Role::Leakage | Role::Utility));
        has_other_roles
            .then(|| "the entailment judge has only the roles leakage and utility. Remove the others".into())
    }
}

impl std::str::FromStr for JudgeSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(',');
        let mut spec = json!({"url": parts.next()});
        for part in parts {
            let (key, value) = part.split_once('=').ok_or("after the URL, write each option as KEY=VALUE")?;
            spec[key] = match (key, value.parse::<u32>()) {
                ("roles", _) => value.split('+').collect(),
                ("max_tokens" | "concurrency", Ok(number)) => number.into(),
                ("requests_per_second" | "input_price" | "output_price" | "max_dollars", _) => {
                    value.parse::<f64>().map_err(|_| format!("{key} must be a number"))?.into()
                }
                _ => value.into(),
            };
        }
        serde_json::from_value(spec).map_err(|error| error.to_string())
    }
}
