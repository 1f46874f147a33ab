use leakmeter_adapter::{Document, Output, Span, Unit, serve};
use regex::Regex;

fn main() -> anyhow::Result<()> {
    // Rust's strings count bytes. The SDK turns them into the contract's code points.
    serve(Unit::Utf8, |_setup| {
        // Load your tool here, once. `_setup.config` is the [config] table of entry.toml.
        let patterns = [
            ("email", Regex::new(r"[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}")?),
            ("phone", Regex::new(r"\b[0-9]{3}[-. ][0-9]{3}[-. ][0-9]{4}\b")?),
        ];
        Ok(move |document: &Document| {
            let spans = patterns.iter().flat_map(|(label, pattern)| {
                pattern.find_iter(&document.text).map(|hit| Span::new(hit.start(), hit.end(), *label))
            });
            Ok(Output::spans(spans))
        })
    })
}
