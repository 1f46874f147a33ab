//! A measure's key in stored scores, such as `leak_rate` or `cosine/all-MiniLM-L6-v2`.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use super::{MeasureId, MeasureUnit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MeasureKey {
    pub id: MeasureId,
    /// The judge or the encoder that gave the figure, where there can be several.
    pub by: Option<String>,
}

impl MeasureKey {
    /// `None` for a key that names no declared measure.
    pub fn parse(key: &str) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, MeasureId>> =
            LazyLock::new(|| MeasureId::all().map(|id| (id.name(), id)).collect());
        let (name, by) = match key.split_once('/') {
            Some((name, by)) => (name, Some(by.to_owned())),
            None => (key, None),
        };
        Some(Self { id: *BY_NAME.get(name)?, by })
    }

    pub fn unit(&self) -> MeasureUnit {
        self.id.unit()
    }

    /// For people. A model is named without its publisher.
    pub fn title(&self) -> String {
        match &self.by {
            Some(by) => {
                let model = by.rsplit_once('/').map_or(by.as_str(), |(_publisher, model)| model);
                format!("{} ({model})", self.id.title())
            }
            None => self.id.title().into(),
        }
    }
}

impl MeasureId {
    /// This measure as one judge or encoder gave it.
    pub fn by(self, judge_or_encoder: &str) -> MeasureKey {
        MeasureKey { id: self, by: Some(judge_or_encoder.into()) }
    }
}

impl From<MeasureId> for MeasureKey {
    fn from(id: MeasureId) -> Self {
        Self { id, by: None }
    }
}

impl fmt::Display for MeasureKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.by {
            Some(by) => write!(out, "{}/{by}", self.id.name()),
            None => out.write_str(self.id.name()),
        }
    }
}

impl fmt::Display for MeasureId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}
