//! Between the contract's messages and the protocol's types. Nothing from a tool is trusted.

use leakmeter_proto as proto;
use leakmeter_proto::answer::Result as Wire;
use leakmeter_proto::error::Kind;
use leakmeter_protocol::document::{Answer, Span};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::text::Text;

use super::{Ask, Tool};

/// An answer may have this many spans, and as many more as its text has code points.
const SPARE_SPANS: usize = 10_000;

pub fn task(task: Task) -> proto::Task {
    match task {
        Task::Detect => proto::Task::Detect,
        Task::Rewrite => proto::Task::Rewrite,
        Task::Language => proto::Task::Language,
        Task::Clean => proto::Task::Clean,
        Task::Embed => proto::Task::Embed,
    }
}

pub fn document(id: u64, ask: &Ask) -> proto::Document {
    let repair = ask.repair.clone().map(|(previous, leaked)| proto::Repair { previous, leaked });
    proto::Document {
        id: id.to_string(),
        text: ask.text.to_string(),
        lang: ask.lang.clone(),
        draw: ask.draw,
        repair,
    }
}

/// Why the tool that answered is not the one that the manifest describes.
pub fn mismatch(described: &proto::DescribeResponse, tool: &Tool) -> Option<String> {
    if described.contract != proto::CONTRACT {
        return Some(format!(
            "it speaks contract {}, and this leakmeter speaks {}",
            described.contract,
            proto::CONTRACT
        ));
    }
    let declared = tool.version.as_ref().filter(|&declared| *declared != described.tool_version)?;
    Some(format!(
        "it reports version `{}`, but its manifest declares `{declared}`. Mend the manifest or the lock file (rule: Entries)",
        described.tool_version
    ))
}

/// The spans as they came, unchecked.
pub fn spans(detection: proto::Detection) -> Vec<Span> {
    detection
        .spans
        .into_iter()
        .map(|span| Span { start: span.start, end: span.end, label: span.label.into(), score: span.score })
        .collect()
}

pub fn span_fault(detection: &proto::Detection, text: &str) -> Option<&'static str> {
    let text = Text::new(text);
    if detection.spans.len() > SPARE_SPANS + text.len() as usize {
        return Some("it has far more spans than the text has code points");
    }
    detection.spans.iter().find_map(|span| match text.get(span.start, span.end) {
        None => Some("a span lies outside the text"),
        Some(found) if span.text.as_ref().is_some_and(|own| own != found) => {
            Some("a span's own text is not the text at its offsets")
        }
        Some(_) => span.score.filter(|score| !score.is_finite()).map(|_| "a span's score is not a number"),
    })
}

/// From all that came under one document's id, its answer or why it has none.
pub fn answer(mut given: Vec<proto::Answer>, text: &str, task: Task) -> Result<Answer, (Failure, String)> {
    let only = given.pop().ok_or((Failure::Missing, "no answer has its id".into()))?;
    if !given.is_empty() {
        return Err((Failure::ToolError, "it was answered more than once".into()));
    }
    let answer = Answer { truncated: only.truncated, ..Answer::default() };
    match (only.result, task) {
        (Some(Wire::Detection(mut detection)), Task::Detect) => match span_fault(&detection, text) {
            Some(fault) => Err((Failure::BadSpan, fault.into())),
            None => Ok(Answer { text: detection.redacted.take(), spans: Some(spans(detection)), ..answer }),
        },
        (
            Some(Wire::Text(text) | Wire::Detection(proto::Detection { redacted: Some(text), .. })),
            Task::Detect | Task::Rewrite | Task::Clean,
        )
        | (Some(Wire::Language(text)), Task::Language) => Ok(Answer { text: Some(text), ..answer }),
        (Some(Wire::Error(error)), _) => {
            let kind = match error.kind() {
                Kind::ToolError => Failure::ToolError,
                Kind::Timeout => Failure::Timeout,
                Kind::Memory => Failure::Memory,
                Kind::GpuMemory => Failure::GpuMemory,
                Kind::BadSpan => Failure::BadSpan,
                Kind::Crash => Failure::Crash,
            };
            Err((kind, error.message))
        }
        _ => Err((Failure::ToolError, format!("its answer is not one for the task `{}`", task.name()))),
    }
}
