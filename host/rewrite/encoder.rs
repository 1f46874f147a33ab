//! Cosine and BERTScore, from a sentence encoder that the ONNX runner serves like any entry.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use leakmeter_proto::Embedding;
use leakmeter_proto::answer::Result as Wire;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::rewrite::similarity::{Tokens, bertscore, cosine};
use leakmeter_protocol::tally::{Figure, Figures};
use serde::Deserialize;

use crate::entry::{self, Entry, Manifest};
use crate::home::Home;
use crate::run::{Ask, Seats, Session, Tool};
use crate::{console, embedded, manifest};

const PAIRS_AT_ONCE: usize = 32;

#[derive(Default, Deserialize)]
struct Known {
    default: String,
    revisions: BTreeMap<String, String>,
}

fn known() -> Result<Known> {
    manifest::parse("encoders.toml", embedded::text("adapters/encoders.toml").unwrap_or_default())
}

/// Those that were asked for, or else the default.
pub fn chosen(asked: Option<&[String]>) -> Result<Vec<String>> {
    Ok(asked.map_or(vec![known()?.default], |names| {
        names.iter().filter(|name| *name != "none").cloned().collect()
    }))
}

fn tool(name: &str, home: &Home) -> Result<Tool> {
    let mut manifest = Manifest { name: name.into(), ..Manifest::default() };
    (manifest.run.onnx, manifest.model.revision) = (Some(name.into()), known()?.revisions.remove(name));
    let model_folder = entry::is_path(name).then(|| std::path::absolute(name)).transpose()?;
    let entry = Entry {
        manifest,
        files: Default::default(),
        folder: None,
        model_folder,
        sweep: None,
        pinned_lock: None,
    };
    let prepared = entry::prepare::prepare(&entry, home, false)?;
    Ok(Tool {
        name: name.into(),
        prepared,
        task: Task::Embed,
        time_limit: std::time::Duration::from_secs(600),
        hidden: vec![home.root().into()],
        ..Tool::default()
    })
}

/// For each pair of an original and its rewrite, `cosine/NAME` and `bertscore/NAME`.
pub fn compare(
    name: &str,
    pairs: &[(&str, &str)],
    home: &Home,
    cpus: Option<&str>,
    log: &Path,
) -> Result<Vec<Figures>> {
    let tool = tool(name, home).with_context(|| format!("cannot prepare the encoder {name}"))?;
    let label = if entry::is_path(name) {
        name.trim_end_matches('/').rsplit('/').next().unwrap_or(name)
    } else {
        name
    };
    let failed = |cause: String| anyhow!("the encoder {name} failed: {cause}. Its log is {}", log.display());
    Seats::new(cpus, &[&tool], 1)?.with(&tool, |seat| {
        let mut session = Session::start(&tool, seat, log).map_err(|stop| failed(stop.cause))?;
        let (bar, mut figures, mut cut) = (console::progress(label, pairs.len()), Vec::new(), 0);
        for pairs in pairs.chunks(PAIRS_AT_ONCE) {
            let texts: std::collections::BTreeSet<&str> =
                pairs.iter().flat_map(|pair| [pair.0, pair.1]).collect();
            session.send(&Vec::from_iter(texts.iter().map(|text| Ask::fixture(text, &tool))));
            let mut vectors: HashMap<&str, (Embedding, bool)> = HashMap::new();
            for (text, mut answers) in
                texts.into_iter().zip(session.receive_raw().map_err(|stop| failed(stop.cause))?)
            {
                match answers.pop().and_then(|answer| Some((answer.result?, answer.truncated))) {
                    Some((Wire::Embedding(embedding), truncated)) => {
                        vectors.insert(text, (embedding, truncated))
                    }
                    Some((Wire::Error(error), _)) => return Err(failed(error.message)),
                    _ => return Err(failed("it gave no vectors".into())),
                };
            }
            for ((a, a_cut), (b, b_cut)) in pairs.iter().map(|pair| (&vectors[pair.0], &vectors[pair.1])) {
                let [first, second] =
                    [a, b].map(|side| Tokens { words: &side.tokens, special: &side.special_tokens });
                let scores = [
                    ("cosine", cosine(&a.sentence, &b.sentence)),
                    ("bertscore", Some(bertscore(&first, &second, a.sentence.len()))),
                ];
                figures.push(
                    scores
                        .into_iter()
                        .map(|(measure, value)| (format!("{measure}/{label}"), Figure::Mean(value)))
                        .collect(),
                );
                cut += usize::from(*a_cut || *b_cut);
            }
            bar.inc(pairs.len() as u64);
        }
        if cut > 0 {
            console::warn(format_args!(
                "{} of {} pairs are longer than {label} reads; only their beginnings were compared",
                console::count(cut),
                console::count(pairs.len())
            ));
        }
        Ok(figures)
    })?
}
