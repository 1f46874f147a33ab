use anyhow::Result;
use serde_json::json;

use super::Chosen;
use crate::cli::Status;
use crate::console::{self, quoted};
use crate::report::model::{Cell, table};
use crate::report::terminal;
use crate::run::Seats;
use crate::runs;
use crate::store::Store;
use crate::workflow::check::{self, Status as Finding};

pub fn run(chosen: &Chosen, json: bool) -> Result<Status> {
    let plan = chosen.plan()?;
    plan.ensure_gpu()?;
    let Some(ready) = plan.ready(&[], true).0.pop() else { return Ok(Status::Failed) };
    let (tool, store) = (&ready.tool, Store::open(&plan.home)?);
    let runner = crate::workflow::executor::runner(
        &plan,
        &store,
        runs::private_folder(&plan.home, &runs::new_id(), [])?,
    );
    runner.admit(&[tool])?;
    let (log, labels) = (runner.log(tool), plan.label_map(ready.entry));
    let findings = Seats::new(None, &[tool], 1)?
        .with(tool, |seat| check::check(tool, seat, &log, |label| labels.get(label).is_some()))?;
    let warnings: Vec<String> = findings
        .iter()
        .filter(|finding| finding.status == Finding::Warning)
        .map(|finding| format!("{}: {}", finding.check, finding.detail))
        .collect();
    let (shelf, key) = check::key(tool);
    store.put(&[(shelf, key, &warnings)])?;

    let passed = findings.iter().all(|finding| finding.status != Finding::Failed);
    if json {
        console::print_fields(json!({"entry": tool.name, "passed": passed, "checks": findings, "log": log}))?;
    } else {
        let row = |finding: &check::Finding| {
            [finding.check, ["ok", "warning", "FAILED"][finding.status as usize], &finding.detail]
                .map(Cell::from)
                .into()
        };
        terminal::print([table("", ["check", "result", ""], findings.iter().map(row))])?;
    }
    match passed {
        true => console::note(format_args!(
            "\n{} passed, with {} warnings. Its log is {}\nNext: leakmeter run --entry {} --part dev",
            tool.name,
            warnings.len(),
            log.display(),
            quoted(&chosen.entry)
        )),
        false => console::error(format_args!("{} failed the check. Its log is {}", tool.name, log.display())),
    }
    Ok(Status::of(passed))
}
