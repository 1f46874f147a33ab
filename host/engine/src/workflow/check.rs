//! `adapter check`: puts an entry through the contract and the offset check, and probes its habits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::offset_check::{OffsetFinding, fixtures};
use serde::Serialize;

use super::consent::Passes;
use super::installed::{InstalledEntry, Readiness};
use super::plan::Plan;
use crate::adapter::{Agreement, Ask, Complaints, Session, Tool, offsets, refusals};
use crate::machine::{Allocation, ResourcePool};
use crate::store::Store;

const FILLER: &str = "The committee met again and went through the remaining items one by one.\n";
const MEGABYTE: usize = 1 << 20;
const FAR: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: CheckStatus,
    pub detail: String,
}

pub struct Checked {
    pub entry: String,
    pub findings: Vec<Finding>,
    pub log: PathBuf,
    /// How the sandbox stood in its way, if it did.
    pub explanation: Option<String>,
}

/// A probe's verdict: what was fine, or what to warn of.
type Remark = Result<String, String>;

struct Prober<'a> {
    tool: &'a Tool,
    allocation: &'a Allocation,
    log: &'a Path,
    claimed_language: &'a String,
    session: Option<Session>,
    /// The first breach of the contract or of the offsets that a probe met.
    breach: Option<Failure>,
    findings: Vec<Finding>,
    events: &'a Events,
}

impl Prober<'_> {
    /// A probe that kills the tool costs only that probe.
    fn ask(&mut self, texts: &[String]) -> Result<Vec<Answer>, Failure> {
        let session =
            self.session.take().map_or_else(|| Session::start(self.tool, self.allocation, self.log), Ok);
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
        let near = self.one(ending.clone())?;
        let far = self.one(FILLER.repeat(FAR.div_ceil(FILLER.len())) + &ending)?;
        let at_the_end = match (&near.spans, &near.text, &far.text) {
            (Some(spans), ..) if !spans.is_empty() => {
                far.spans().iter().any(|span| span.start as usize >= FAR)
            }
            (None, Some(near), Some(far)) if *near != ending && self.tool.task.gives_spans() => {
                !far.trim_end().ends_with(ending.trim_end()) && far.len() > FAR / 2
            }
            _ if !far.truncated => {
                return Ok("not tested, since the tool finds nothing to test it with".into());
            }
            _ => false,
        };
        if at_the_end && !far.truncated {
            Ok("finds values after 20,000 characters".into())
        } else {
            Err("stops reading early: values after 20,000 characters are missed".into())
        }
    }

    fn found(&mut self, check: &'static str, status: CheckStatus, detail: impl Into<String>) {
        self.findings.push(Finding { check, status, detail: detail.into() });
    }

    /// Tries fixtures until one is answered: as English, and then as a language that the tool claims.
    fn answers_anything(&self, session: &mut Session) -> Result<(), String> {
        let complaints = Complaints::default();
        session.complaints = complaints.clone();
        let mut kind = Failure::Missing;
        for lang in [&self.tool.hint, self.claimed_language] {
            for text in &fixtures()[..3] {
                let ask = Ask { lang: lang.clone(), ..Ask::fixture(text, self.tool) };
                match session.ask(&[ask]).map_err(|stop| stop.cause)?[0].failure {
                    // The offset check says more of these.
                    None | Some(Failure::BadSpan) => return Ok(()),
                    Some(failure) => kind = failure,
                }
            }
        }
        Err(format!("every fixture fails as {}: {:.300}", kind.name(), complaints.any().unwrap_or_default()))
    }

    /// The handshake and the offsets. Returns the labels that the tool says it has, unless it failed.
    fn check_contract(&mut self) -> Option<Vec<String>> {
        let loading = self.events.progress("checking: handshake", 1);
        let started = Session::start(self.tool, self.allocation, self.log);
        drop(loading);
        let mut session = match started {
            Ok(session) => session,
            Err(stop) => {
                self.found("handshake", CheckStatus::Failed, stop.cause);
                return None;
            }
        };
        let described = session.described.clone();
        let version = if described.tool_version.is_empty() { "not given" } else { &described.tool_version };
        self.found("handshake", CheckStatus::Ok, format!("contract 1, tool version {version}"));
        let _checking = self.events.progress("checking: fixtures", 1);
        if let Err(why) = self.answers_anything(&mut session) {
            self.found("answers", CheckStatus::Failed, why);
            return None;
        }
        if self.tool.task.gives_spans() {
            match offsets::check(&mut session, self.tool)
                .unwrap_or_else(|stop| OffsetFinding::Failed(stop.cause))
            {
                OffsetFinding::Passed => {
                    self.found("offsets", CheckStatus::Ok, "code points on every fixture")
                }
                OffsetFinding::Unverified => self.found(
                    "offsets",
                    CheckStatus::Warning,
                    "unverified, since it finds nothing in any fixture",
                ),
                OffsetFinding::Failed(cause) => {
                    self.found("offsets", CheckStatus::Failed, cause);
                    return None;
                }
            }
        }
        self.session = Some(session);
        Some(described.labels)
    }

    fn probe(&mut self, name: &'static str, run: impl FnOnce(&mut Self) -> Remark) {
        let _waiting = self.events.progress(format_args!("checking: {name}"), 1);
        let remark = run(self);
        match (self.breach.take(), remark) {
            (Some(kind), _) => self.found(
                name,
                CheckStatus::Failed,
                format!("the contract is broken: an answer fails as {}", kind.name()),
            ),
            (None, Ok(detail)) => self.found(name, CheckStatus::Ok, detail),
            (None, Err(detail)) => self.found(name, CheckStatus::Warning, detail),
        }
    }

    fn probe_habits(&mut self, described_labels: &[String], map: &LabelMap) {
        let samples = &fixtures()[..9];
        let together = self.ask(samples);
        let spans = together.iter().flatten().flat_map(Answer::spans);
        let labels = spans.map(|span| span.label.as_str()).chain(described_labels.iter().map(String::as_str));
        let undeclared: BTreeSet<&str> =
            labels.filter(|label| self.tool.task.gives_spans() && map.get(label).is_none()).collect();
        self.probe("labels", |_| match undeclared.len() {
            0 => Ok("all are declared".into()),
            _ => Err(format!(
                "undeclared in [labels], so without a type: {}",
                wording::list(undeclared.iter().take(10))
            )),
        });
        self.probe("empty text", |prober| prober.one(String::new()).map(|_| "is answered".into()));

        let tool = self.tool;
        let same = |again: Result<Vec<Answer>, Failure>, fine: &str, fault: &str| match (&together, again) {
            (Ok(first), Ok(again)) => {
                let mut agreement = Agreement::default();
                agreement.extend(first.iter().zip(&again));
                match agreement.differing {
                    0 => Ok(fine.to_owned()),
                    _ if agreement.is_within_rounding(tool) => Ok(format!("{fine}, but for rounding")),
                    _ => Err(fault.to_owned()),
                }
            }
            (&Err(kind), _) | (_, Err(kind)) => Err(format!("a fixture fails as {}", kind.name())),
        };
        self.probe("batches", |prober| {
            let alone: Result<Vec<_>, _> = samples.chunks(1).map(|one| prober.ask(one)).collect();
            same(
                alone.map(|answers| answers.concat()),
                "the same answers alone and in a batch",
                "answers differ alone and in a batch",
            )
        });
        self.probe("repeatability", |prober| {
            same(prober.ask(samples), "the same answers twice", "answers differ from one call to the next")
        });
        self.probe("long text", |prober| prober.reads_to_the_end(samples));
        let is_priced = self.tool.service.as_ref().is_some_and(|service| service.price.is_some());
        if is_priced || self.tool.kind().lists_values() {
            return self.found("1 MB document", CheckStatus::Ok, "not tested, since that takes many calls");
        }
        let megabyte = FILLER.repeat(MEGABYTE / FILLER.len()) + &samples[1];
        self.probe("1 MB document", |prober| prober.one(megabyte).map(|_| "is answered".into()));
    }
}

/// Checks the plan's one entry, or each of its members, and stores its warnings for reports to repeat.
/// `None` if it could not be installed.
pub fn check(plan: &Plan) -> Result<Option<Checked>> {
    plan.ensure_gpu()?;
    plan.ensure_consent(&[], Passes::Many(1), Readiness::Runnable)?;
    let installed = plan.install(&[], Passes::Many(1), Readiness::Runnable);
    if !installed.not_run.is_empty() {
        return Ok(None);
    }
    let mut all =
        installed.entries.into_iter().map(|one| check_tool(plan, one)).collect::<Result<Vec<_>>>()?;
    let Some(combination) = plan.combinations.last() else { return Ok(all.pop()) };

    let mut whole = Checked {
        entry: combination.name.clone(),
        findings: Vec::new(),
        log: PathBuf::new(),
        explanation: None,
    };
    for Checked { entry, findings, log, explanation } in all {
        if !whole.findings.iter().any(|finding| finding.status == CheckStatus::Failed) {
            whole.log = log;
            whole.explanation = explanation;
        }
        let named = |finding: Finding| Finding { detail: format!("{entry}: {}", finding.detail), ..finding };
        whole.findings.extend(findings.into_iter().map(named));
    }
    Ok(Some(whole))
}

fn check_tool(plan: &Plan, InstalledEntry { entry, tool }: InstalledEntry) -> Result<Checked> {
    let store = Store::open(&plan.home)?;
    let scheduler = plan.scheduler(&store, &leakmeter_runs::new_id(), &[])?;
    crate::schedule::admit(&[&tool], scheduler.events)?;
    let log = scheduler.log(&tool);
    let claimed = entry.manifest.claimed_languages().into_iter().find(|lang| lang != "*");
    let claimed_language = claimed.filter(|_| !tool.hint.is_empty()).unwrap_or(tool.hint.clone());
    let findings = ResourcePool::new(None, &[tool.demand()], 1)?.with(tool.demand(), |allocation| {
        let events = &plan.events;
        let mut prober = Prober {
            tool: &tool,
            allocation,
            log: &log,
            claimed_language: &claimed_language,
            session: None,
            breach: None,
            findings: Vec::new(),
            events,
        };
        if let Some(described_labels) = prober.check_contract() {
            prober.probe_habits(&described_labels, &plan.label_map(entry));
        }
        prober.findings
    });
    let warnings = findings.iter().filter(|finding| finding.status == CheckStatus::Warning);
    let warnings: Vec<String> =
        warnings.map(|finding| format!("{}: {}", finding.check, finding.detail)).collect();
    store.save_check_warnings(&tool.code_fingerprint, &warnings)?;
    let faults = findings
        .iter()
        .filter(|finding| finding.status == CheckStatus::Failed || finding.detail.contains("fails as"));
    let faults = wording::joined(faults.map(|finding| &finding.detail), "\n");
    let explanation = refusals::explain(&tool, &faults, &log, &[]).filter(|_| !faults.is_empty());
    Ok(Checked { entry: tool.name, findings, log, explanation })
}
