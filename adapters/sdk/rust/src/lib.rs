//! Serve a PII tool to leakmeter.
//!
//! ```no_run
//! use leakmeter_adapter::{Document, Output, Span, Unit, serve};
//!
//! fn main() -> anyhow::Result<()> {
//!     serve(Unit::Utf8, |_setup| {
//!         Ok(|document: &Document| {
//!             let hits = document.text.match_indices("Ida");
//!             Ok(Output::spans(hits.map(|(at, name)| Span::new(at, at + name.len(), "name"))))
//!         })
//!     })
//! }
//! ```

mod output;
mod server;
mod tool;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use leakmeter_proto::error::Kind as FaultKind;
pub use leakmeter_proto::{Document, Embedding, Task};
pub use output::{Fault, Output, Span, Unit};
pub use serde_json::Value;
pub use server::serve_tool;
pub use tool::{Description, Setup, Tool};

/// Serves a function of one document, made by `load`, whose offsets count `unit`.
/// An error or a panic fails only its own document.
pub fn serve<L, F>(unit: Unit, load: L) -> anyhow::Result<()>
where
    L: FnMut(&Setup) -> anyhow::Result<F>,
    F: FnMut(&Document) -> anyhow::Result<Output>,
{
    serve_tool(Function { unit, load, loaded: None })
}

struct Function<L, F> {
    unit: Unit,
    load: L,
    loaded: Option<F>,
}

impl<L, F> Tool for Function<L, F>
where
    L: FnMut(&Setup) -> anyhow::Result<F>,
    F: FnMut(&Document) -> anyhow::Result<Output>,
{
    fn describe(&mut self) -> Description {
        Description { unit: self.unit, ..Description::default() }
    }

    fn load(&mut self, setup: &Setup) -> anyhow::Result<()> {
        self.loaded = Some((self.load)(setup)?);
        Ok(())
    }

    fn process(&mut self, documents: &[Document]) -> Vec<Result<Output, Fault>> {
        let mut answer = |document| {
            let function = self.loaded.as_mut().ok_or_else(Fault::not_loaded)?;
            let outcome = catch_unwind(AssertUnwindSafe(|| function(document)));
            Ok(outcome.map_err(|_| anyhow::anyhow!("the tool panicked"))??)
        };
        documents.iter().map(&mut answer).collect()
    }
}
