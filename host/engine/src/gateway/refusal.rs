//! Why a request gets an error. Nothing in it quotes the request.

use hyper::StatusCode;
use serde::de::DeserializeOwned;

use crate::workflow::redactor::Unmasked;

pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub fn invalid(why: impl Into<String>) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, why.into())
    }
}

impl From<Unmasked> for Refusal {
    fn from(why: Unmasked) -> Self {
        match why {
            Unmasked::Failed(why) => {
                Self(StatusCode::INTERNAL_SERVER_ERROR, format!("the text is not redacted, since {why}"))
            }
            Unmasked::Down(why) => Self(StatusCode::SERVICE_UNAVAILABLE, why),
        }
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"))
    }
}

/// The parser's own message may quote the body, so this gives an `example` of a right one.
pub fn parsed<T: DeserializeOwned>(body: &[u8], example: &str) -> Result<T, Refusal> {
    serde_json::from_slice(body).map_err(|error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        Refusal(
            StatusCode::BAD_REQUEST,
            format!("the body cannot be read at {place}. Send JSON such as {example}"),
        )
    })
}
