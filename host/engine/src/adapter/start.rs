//! Starts a tool, and tests it on fixtures before it gets data.

use std::path::Path;
use std::time::Duration;

use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::offset_check::{OffsetFinding, fixtures};
use leakmeter_runs::account::{Enforced, Startup};

use super::{Ask, Bill, Complaints, GPU_MEMORY, Session, Stop, Tool, offsets};
use crate::machine::Allocation;

/// A first answer often includes loading something, which a tight limit for documents does not allow for.
const LEAST_FIXTURE_TIME: Duration = Duration::from_secs(10);

pub struct Starter<'a> {
    tool: &'a Tool,
    allocation: &'a Allocation,
    log: &'a Path,
    /// What the first start that succeeded showed.
    pub startup: Option<Startup>,
    /// Its errors on documents, over all its starts.
    pub complaints: Complaints,
    pub bill: Bill,
    /// Reading what each batch took delays its answers a little.
    pub is_billed: bool,
}

impl<'a> Starter<'a> {
    pub fn new(tool: &'a Tool, allocation: &'a Allocation, log: &'a Path) -> Self {
        Self {
            tool,
            allocation,
            log,
            startup: None,
            complaints: Complaints::default(),
            bill: Bill::default(),
            is_billed: true,
        }
    }

    /// A restarted tool must answer a fixture before it gets data. That tells a tool that cannot
    /// run from one that several documents in a row bring down.
    pub fn start(&mut self) -> Result<Session, Stop> {
        let mut session = Session::start(self.tool, self.allocation, self.log)?;
        session.time_limit = self.tool.time_limit.max(LEAST_FIXTURE_TIME);
        if self.startup.is_some() {
            session.ask(&[Ask::fixture(&fixtures()[0], self.tool)])?;
        } else {
            let offsets_verified = self.check_offsets(&mut session)?;
            let enforced = if self.tool.is_a_function() { Enforced::nothing() } else { session.enforced() };
            if self.tool.strict && enforced.not_enforced.iter().any(|gap| gap == GPU_MEMORY) {
                let cause = "its GPU memory cannot be watched here, which --strict refuses. In a container, \
                             share the host's process ids";
                return Err(Stop::give_up(Failure::Aborted, cause));
            }
            self.startup = Some(Startup {
                tool_version: session.described.tool_version.clone(),
                model_version: self
                    .tool
                    .usage
                    .model_version
                    .get()
                    .unwrap_or(&session.described.model_version)
                    .clone(),
                model_origin: self.tool.installation.origin.clone(),
                offsets_verified,
                enforced,
            });
        }
        session.time_limit = self.tool.time_limit;
        session.complaints = self.complaints.clone();
        if self.is_billed {
            session.bill_to(&self.bill);
        }
        Ok(session)
    }

    /// `None` for a task without offsets.
    fn check_offsets(&self, session: &mut Session) -> Result<Option<bool>, Stop> {
        if !self.tool.task.gives_spans() {
            return Ok(None);
        }
        let on_fixtures = |stop: Stop| match stop.kind {
            Failure::Timeout => {
                Stop { cause: format!("{} to leakmeter's own test sentences", stop.cause), ..stop }
            }
            Failure::Crash => {
                Stop { cause: format!("{}, on leakmeter's own test sentences", stop.cause), ..stop }
            }
            _ => stop,
        };
        match offsets::check(session, self.tool).map_err(on_fixtures)? {
            OffsetFinding::Passed => Ok(Some(true)),
            OffsetFinding::Unverified => Ok(Some(false)),
            OffsetFinding::Failed(cause) => {
                Err(Stop::refuse(Failure::BadSpan, format!("it failed the offset check: {cause}")))
            }
        }
    }
}
