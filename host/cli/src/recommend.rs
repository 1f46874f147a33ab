use anyhow::{Context, Result};
use leakmeter_engine::workflow::recommend::{Recommended, Request, recommend};
use leakmeter_messages::Events;
use leakmeter_messages::wording::quoted;
use leakmeter_protocol::choice::Pace;
use leakmeter_report::recommendation::blocks;
use leakmeter_runs::requirements::{Judged, Wishes};
use leakmeter_study::PolicyChoice;

use crate::console;
use crate::flags::Flags;
use crate::status::Status;

const HEADING: &str = "Requirements";

#[derive(clap::Args)]
#[command(
    mut_arg("out", |out| out.help("Write the choice as an entry, into this folder")),
    mut_arg("dev_n", |dev_n| dev_n.help("The most dev documents of each language, for the search [default: 100]"))
)]
pub struct Args {
    /// The fewest documents a second, on one core or with a card
    #[arg(long, value_name = "N", value_parser = speed, help_heading = HEADING)]
    min_speed: Option<f64>,
    /// The longest that 95% of documents may take, each sent alone: milliseconds, or as 50ms or 1.5s
    #[arg(long, value_name = "MS", value_parser = milliseconds, help_heading = HEADING)]
    max_latency: Option<f64>,
    /// Learn no patterns from the dev misses
    #[arg(long, help_heading = HEADING)]
    no_patterns: bool,
    /// Leave out entries that send text to another machine
    #[arg(long, alias = "local", help_heading = HEADING)]
    local_only: bool,
    #[command(flatten)]
    flags: Flags,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|speed: &f64| speed.is_finite() && *speed > 0.0).ok_or("write a number above 0")
}

fn milliseconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.strip_suffix('s').filter(|_| !text.ends_with("ms"));
    let number = speed(seconds.unwrap_or(text.trim_end_matches("ms")).trim());
    let scale = if seconds.is_some() { 1000.0 } else { 1.0 };
    number.map(|number| scale * number).map_err(|_| "write a time above 0, as 50ms or 1.5s")
}

pub fn run(mut args: Args, json: bool, events: &Events) -> Result<Status> {
    let out = args.flags.out.take();
    let mut plan = args.flags.plan(events)?;
    let wishes = Wishes {
        chose_policy: args.flags.scoring.policy.is_some()
            || matches!(plan.experiment().policy, Some(PolicyChoice::Written(_))),
        limits_overmasking: args.flags.scoring.max_overmask.is_some(),
        pace: Pace { min_speed: args.min_speed, max_latency: args.max_latency },
        local_only: args.local_only,
    };
    let request = Request { wishes, learns_patterns: !args.no_patterns, out: out.as_deref() };
    // That is the folder of the study's own run.
    plan.study.local.out = None;

    let Some(Recommended { recommendation, on_test, on_dev, written: out }) = recommend(plan, &request)?
    else {
        console::error("there is no recommendation, since what it needs could not run");
        return Ok(Status::Failed);
    };
    let run = &on_test.run;
    let mut ending = format!("\nIts run on test: {}", run.folder.display());
    ending += &match &out {
        Some(out) => format!("\nThe choice, as an entry: {}", out.display()),
        None => "\nTo get the choice as an entry, add --out DIR.".into(),
    };
    ending += &format!(
        "\nNext: leakmeter errors {}  (its misses on dev)\n      leakmeter report {}  (the evidence)",
        quoted(on_dev.display()),
        quoted(run.folder.display())
    );
    if json {
        let mut fields = serde_json::to_value(&recommendation)?;
        fields["protocol"] = u32::from(run.account.protocol).into();
        fields["policy"] = serde_json::to_value(run.account.policy())?;
        fields["run"] = serde_json::to_value(&run.folder)?;
        fields["dev_run"] = serde_json::to_value(&on_dev)?;
        fields["path"] = serde_json::to_value(&out)?;
        console::note(ending);
        console::print_fields(fields)?;
    } else {
        let judged = Judged::of(&run.account, &on_test.scores).context("the run confirms no choice")?;
        console::print_blocks(blocks(&recommendation, &judged))?;
        console::print(ending)?;
    }
    Ok(Status::of(on_test.complete && !recommendation.choice.misses_a_wish()))
}
