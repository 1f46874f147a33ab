use anyhow::Result;
use serde_json::json;

use super::Status;
use crate::console;
use crate::report::model::{Block, Cell, table};
use crate::report::{judges, terminal};
pub use crate::workflow::similarity::Request as Args;

pub fn run(args: Args, json: bool) -> Result<Status> {
    let found = crate::workflow::similarity::measure(&args)?;
    let (judges, correlations) = (&found.judging.judges, &found.judging.correlations);
    if json {
        let by: std::collections::BTreeMap<_, _> =
            found.by.iter().map(|(value, measures)| (value, json!({"measures": measures}))).collect();
        let summary = json!({"records": found.records, "measures": found.measures, "by": by, "judges": judges, "correlations": correlations});
        console::print_fields(summary)?;
        return Ok(Status::Done);
    }
    let unfit = judges.iter().any(|judge| !judge.unfit.is_empty());
    let row = |measure: &String| {
        let columns = [&found.measures]
            .into_iter()
            .chain(found.by.values())
            .map(|measures| Cell::estimate(measure, measures.get(measure).copied().unwrap_or_default()));
        let mark = if unfit && !crate::rewrite::is_similarity(measure) { " (UNFIT JUDGE)" } else { "" };
        [format!("{measure}{mark}").into()].into_iter().chain(columns).collect()
    };
    terminal::print([
        table(
            format!("Means over {} records, with 95% intervals", console::count(found.records)),
            ["measure", "all"].into_iter().chain(found.by.keys().map(String::as_str)),
            found.measures.keys().map(row),
        ),
        Block::Note(crate::report::INTERVAL_KEY.into()),
        judges::correlations(correlations, judges),
        Block::List(if args.judge.is_empty() { Vec::new() } else { judges::described(judges) }),
        Block::Note(format!("Low similarity can still give a person away. {}", judges::NO_CERTIFICATE)),
    ])?;
    Ok(Status::Done)
}
