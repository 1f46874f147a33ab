use std::path::PathBuf;

use anyhow::Result;
use leakmeter_protocol::rewrite::leakage::RiskTolerance;

use super::Status;
use crate::console::{self, count};
use crate::home::Home;
use crate::manifest::word;
use crate::runs::Run;
use crate::study::JudgeSpec;
use crate::workflow::rewrites::{Judged, judge_again};

#[derive(clap::Args)]
pub struct Args {
    /// A run of detectors or rewriters [default: the latest]
    run: Option<PathBuf>,
    /// An OpenAI-compatible endpoint; repeat it: URL[,model=M][,name=N][,key_env=VAR][,roles=A+B][,scale=discrete][,max_tokens=N][,concurrency=N]
    /// [default: the study's, or the built-in literal judge]
    #[arg(long, value_name = "URL[,...]")]
    judge: Vec<JudgeSpec>,
    /// minimal, low, moderate or high [default: the run's]
    #[arg(long, value_parser = word::<RiskTolerance>)]
    risk_tolerance: Option<RiskTolerance>,
    /// For a run of detectors, a sentence encoder or `none`
    #[arg(long, value_name = "NAME")]
    encoder: Option<Vec<String>>,
    /// Estimate the calls and tokens, and ask nothing
    #[arg(long)]
    dry_run: bool,
    /// Agree to send text to an endpoint that is not on this machine
    #[arg(long)]
    allow_remote: bool,
    /// The folder for the judged run [default: a new one under LEAKMETER_HOME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let home = Home::locate()?;
    let mut run = Run::open(args.run.as_deref(), &home)?;
    let study = &mut run.study;
    // Consent to one endpoint is not consent to another.
    if !args.judge.is_empty() {
        (study.judge, study.allow_remote) = (args.judge, false);
    }
    study.allow_remote |= args.allow_remote;
    study.risk_tolerance = args.risk_tolerance.unwrap_or(study.risk_tolerance);
    (study.encoders, study.out) =
        (args.encoder.or(study.encoders.take()), args.out.map(std::path::absolute).transpose()?);
    match judge_again(run, &home, args.dry_run)? {
        Judged::Run(judged) => super::run::show(&judged.0, &judged.1, json)?,
        Judged::Estimate(judges) if json => {
            let costs: std::collections::BTreeMap<_, _> =
                judges.iter().map(|judge| (&judge.name, judge.cost)).collect();
            console::print_fields(serde_json::json!({"estimate": costs}))?;
        }
        Judged::Estimate(judges) => {
            for (name, cost) in judges.iter().map(|judge| (&judge.name, judge.cost)) {
                let tokens = format!(
                    "{} tokens in and {} out",
                    count(cost.prompt_tokens),
                    count(cost.completion_tokens)
                );
                console::print(format_args!(
                    "{name} would take about {} calls, {tokens}; {} answers are stored already",
                    count(cost.calls),
                    count(cost.stored)
                ))?;
            }
        }
    }
    Ok(Status::Done)
}
