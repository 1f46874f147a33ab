//! `adapter check`: puts an entry through the contract and the offset check, and probes its habits.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::offset_check::{Verdict, fixtures};
use serde::Serialize;

use crate::run::{Ask, Seat, Session, Tool, offsets};
use crate::{console, store};

const FILLER: &str = "The committee met again and went through the remaining items one by one.\n";
const MEGABYTE: usize = 1 << 20;
const FAR: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
}

/// A probe's verdict: what was fine, or what to warn of.
type Remark = Result<String, String>;

struct Examiner<'a> {
    tool: &'a Tool,
    seat: &'a Seat,
    log: &'a Path,
    session: Option<Session>,
    /// The first breach of the contract or of the offsets that a probe met.
    breach: Option<Failure>,
}

impl Examiner<'_> {
    /// A probe that kills the tool costs only that probe.
    fn ask(&mut self, texts: &[String]) -> Result<Vec<Answer>, Failure> {
        let session = self.session.take().map_or_else(|| Session::start(self.tool, self.seat, self.log), Ok);
        let mut session = session.map_err(|stop| stop.kind)?;
        let answers = session
            .ask(&Vec::from_iter(texts.iter().map(|text| Ask::fixture(text, self.tool))))
            .map_err(|stop| stop.kind)?;
        self.session = Some(session);
        let failure = answers.iter().find_map(|answer| answer.failure);
        self.breach =
            self.breach.or(failure.filter(|kind| matches!(kind, Failure::BadSpan | Failure::Missing)));
        failure.map_or(Ok(answers), Err)
    }

    fn one(&mut self, text: String) -> Result<Answer, String> {
        self.ask(&[text])
            .map(|mut answers| answers.remove(0))
            .map_err(|kind| format!("fails as {}", kind.name()))
    }

    fn reads_to_the_end(&mut self, samples: &[String]) -> Remark {
        let ending = samples[..3].join("\n");
        let (near, far) =
            (self.one(ending.clone())?, self.one(FILLER.repeat(FAR.div_ceil(FILLER.len())) + &ending)?);
        let at_the_end = match (&near.spans, &near.text, &far.text) {
            (Some(spans), ..) if !spans.is_empty() => {
                far.spans().iter().any(|span| span.start as usize >= FAR)
            }
            (None, Some(near), Some(far)) if *near != ending && self.tool.task == Task::Detect => {
                !far.trim_end().ends_with(ending.trim_end()) && far.len() > FAR / 2
            }
            _ if !far.truncated => {
                return Ok("not tested, since the tool finds nothing to test it with".into());
            }
            _ => false,
        };
        match at_the_end && !far.truncated {
            true => Ok("finds values after 20,000 characters".into()),
            false => Err("stops reading early: values after 20,000 characters are missed".into()),
        }
    }
}

pub fn check(tool: &Tool, seat: &Seat, log: &Path, mapped: impl Fn(&str) -> bool) -> Vec<Finding> {
    let finding = |check, status, detail: String| Finding { check, status, detail };
    let mut session = match Session::start(tool, seat, log) {
        Ok(session) => session,
        Err(stop) => return vec![finding("handshake", Status::Failed, stop.cause)],
    };
    let version = Some(session.described.tool_version.as_str())
        .filter(|version| !version.is_empty())
        .unwrap_or("not given");
    let mut findings = vec![finding("handshake", Status::Ok, format!("contract 1, tool version {version}"))];
    if tool.task == Task::Detect {
        findings.push(match offsets::check(&mut session, tool) {
            Ok(Verdict::Passed) => finding("offsets", Status::Ok, "code points on every fixture".into()),
            Ok(Verdict::Unverified) => finding(
                "offsets",
                Status::Warning,
                "unverified, since it finds nothing in any fixture".into(),
            ),
            Ok(Verdict::Failed(cause)) => finding("offsets", Status::Failed, cause),
            Err(stop) => finding("offsets", Status::Failed, stop.cause),
        });
    }
    if findings.iter().any(|finding| finding.status == Status::Failed) {
        return findings;
    }

    let described = session.described.labels.clone();
    let (mut examiner, samples) =
        (Examiner { tool, seat, log, session: Some(session), breach: None }, fixtures());
    let samples = &samples[..9];
    let together = examiner.ask(samples);
    let given = together
        .iter()
        .flatten()
        .flat_map(Answer::spans)
        .map(|span| span.label.as_str())
        .chain(described.iter().map(String::as_str));
    let undeclared: BTreeSet<&str> =
        given.filter(|label| tool.task == Task::Detect && !mapped(label)).collect();
    let same = |other: Result<Vec<Answer>, Failure>, fine: &str, fault: &str| match (&together, other) {
        (Ok(first), Ok(second)) if first.iter().zip(&second).all(|(a, b)| crate::run::alike(a, b)) => {
            Ok(fine.to_owned())
        }
        (Ok(_), Ok(_)) => Err(fault.to_owned()),
        (&Err(kind), _) | (_, Err(kind)) => Err(format!("a fixture fails as {}", kind.name())),
    };
    let mut probe = |name, run: &mut dyn FnMut(&mut Examiner) -> Remark| {
        let _waiting = console::progress(format_args!("checking: {name}"), 1);
        let remark = run(&mut examiner);
        findings.push(match (examiner.breach.take(), remark) {
            (Some(kind), _) => finding(
                name,
                Status::Failed,
                format!("the contract is broken: an answer fails as {}", kind.name()),
            ),
            (_, Ok(detail)) => finding(name, Status::Ok, detail),
            (_, Err(detail)) => finding(name, Status::Warning, detail),
        });
    };
    probe("labels", &mut |_| match undeclared.is_empty() {
        true => Ok("all are declared".into()),
        false => Err(format!(
            "undeclared in [labels], so out of scope: {}",
            console::list(undeclared.iter().take(10))
        )),
    });
    probe("empty text", &mut |examiner| examiner.one(String::new()).map(|_| "is answered".into()));
    probe("batches", &mut |examiner| {
        let alone = samples
            .chunks(1)
            .map(|one| examiner.ask(one))
            .collect::<Result<Vec<_>, _>>()
            .map(|answers| answers.concat());
        same(alone, "the same answers alone and in a batch", "answers differ alone and in a batch")
    });
    probe("repeatability", &mut |examiner| {
        same(examiner.ask(samples), "the same answers twice", "answers differ from one call to the next")
    });
    probe("long text", &mut |examiner| examiner.reads_to_the_end(samples));
    probe("1 MB document", &mut |examiner| {
        examiner.one(FILLER.repeat(MEGABYTE / FILLER.len()) + &samples[1]).map(|_| "is answered".into())
    });
    findings
}

/// The key under which `adapter check` leaves its warnings for reports to repeat.
pub fn key(tool: &Tool) -> (store::Key, store::Key) {
    (store::key(&tool.substance), store::key(&"check"))
}
