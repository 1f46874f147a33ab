//! Serves the kinds of entry that are a manifest and no code.

mod answerer;
mod clouds;
mod filter;
mod http;
mod layout;
mod llm;
mod offsets;
mod patterns;
pub mod pieces;
mod relay;
mod values;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
pub use clouds::Cloud;
pub use http::TEXT_SLOT;
pub use layout::Layout;
use leakmeter_adapter::{Description, Document, Fault, Output, Setup, Tool};
pub use llm::INVENTED;
pub use offsets::OffsetUnit;
pub use patterns::compile;
use pieces::SizeLimit;
pub use relay::{RELAY_FAULT, TEXT_SIZE_HEADER};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use answerer::Answerer;

/// What the host hands over of a manifest.
#[derive(Serialize, Deserialize)]
pub struct Spec {
    pub kind: Kind,
    /// Documents that are worked on at once.
    pub at_once: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Kind {
    /// By label.
    Patterns(BTreeMap<String, Vec<String>>),
    Filter {
        command: Vec<String>,
        layout: Layout,
    },
    Http {
        request: Value,
        layout: Layout,
        limit: SizeLimit,
    },
    Llm {
        prompt: String,
        labels: Vec<String>,
        limit: SizeLimit,
    },
    Cloud {
        cloud: Cloud,
        languages: Vec<String>,
        limit: SizeLimit,
    },
}

pub fn serve(spec_file: &Path) -> Result<()> {
    let spec = serde_json::from_slice(&std::fs::read(spec_file)?)?;
    leakmeter_adapter::serve_tool(Runner { spec, answerer: None })
}

struct Runner {
    spec: Spec,
    answerer: Option<Answerer>,
}

impl Tool for Runner {
    fn describe(&mut self) -> Description {
        Description::default()
    }

    fn load(&mut self, setup: &Setup) -> Result<()> {
        self.answerer = Some(match &self.spec.kind {
            Kind::Patterns(patterns) => patterns::load(patterns)?,
            Kind::Filter { command, layout } => filter::load(command, layout, setup.task)?,
            Kind::Http { request, layout, limit } => http::load(request, layout, *limit, setup)?,
            Kind::Llm { prompt, labels, limit } => llm::load(prompt, labels, *limit, &setup.config)?,
            Kind::Cloud { cloud, languages, limit } => {
                clouds::load(*cloud, languages, *limit, &setup.config)?
            }
        });
        Ok(())
    }

    fn process(&mut self, documents: &[Document]) -> Vec<Result<Output, Fault>> {
        let Some(answer) = &self.answerer else { return vec![Err(Fault::not_loaded()); documents.len()] };
        let next = AtomicUsize::new(0);
        let work = || {
            let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            Vec::from_iter(places.map_while(|at| Some((at, answer(documents.get(at)?)))))
        };
        let answers: BTreeMap<usize, _> = std::thread::scope(|scope| {
            let others =
                Vec::from_iter((1..self.spec.at_once.min(documents.len())).map(|_| scope.spawn(work)));
            let own = work();
            others
                .into_iter()
                .flat_map(|thread| thread.join().expect("no answerer panics"))
                .chain(own)
                .collect()
        });
        answers.into_values().collect()
    }
}
