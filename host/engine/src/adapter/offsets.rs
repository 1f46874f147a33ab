//! Puts the offset fixtures to a tool, before it sees any data.

use leakmeter_proto::answer::Result as Wire;
use leakmeter_proto::error::Kind;
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::offset_check::{OffsetFinding, fixtures, judge};

use super::feed::Running;
use super::{Ask, Session, Stop, Tool, wire};

/// The spans are judged as they came, since how they are wrong names the cause.
pub fn check(session: &mut Session, tool: &Tool) -> Result<OffsetFinding, Stop> {
    if tool.kind().is_placed_by_the_host() {
        return Ok(OffsetFinding::Passed);
    }
    let mut found = Vec::new();
    let mut fault = None;
    let mut answered = false;
    let mut gave_text = false;
    for text in fixtures() {
        session.send([&Ask::fixture(&text, tool)]);
        let answers = session.receive_raw()?.concat();
        session.ensure_not_shut_out()?;
        answered |= !answers.is_empty();
        found.push(match answers.into_iter().next().and_then(|answer| answer.result) {
            Some(Wire::Detection(detection)) => {
                fault = fault.or(wire::span_fault(&detection, &text));
                wire::spans(detection)
            }
            Some(Wire::Error(error)) => {
                session.note(&format!("a fixture failed: {}", error.message));
                fault = fault.or((error.kind() == Kind::BadSpan)
                    .then_some("an offset is inside a character or outside the text"));
                Vec::new()
            }
            other => {
                gave_text |= matches!(other, Some(Wire::Text(_)));
                Vec::new()
            }
        });
    }
    if !answered {
        return Err(Stop::give_up(Failure::Missing, "no answer carries the id of its document"));
    }
    let verdict = match (judge(&found), fault) {
        (failed @ OffsetFinding::Failed(_), _) => failed,
        (_, Some(fault)) => OffsetFinding::Failed(format!(
            "{fault}. Likely cause: a unit declared wrongly, or normalised text"
        )),
        // A tool that returns only text has no offsets to get wrong.
        _ if gave_text => OffsetFinding::Passed,
        (verdict, None) => verdict,
    };
    Ok(match verdict {
        OffsetFinding::Failed(cause) if tool.kind().has_own_layout() => {
            OffsetFinding::Failed(format!("{cause}. Declare it in [output], as unit = \"utf16\" or \"utf8\""))
        }
        other => other,
    })
}
