//! A program written against the crates of `e194212`. It compiled there, and must go on compiling.
//! Never edit it to follow a rename: leave a deprecated path in `protocol/src/deprecated.rs` instead.
#![allow(deprecated)]

use std::collections::BTreeMap;

use leakmeter_adapter::{Description, Fault, Output, Setup, Tool};
use leakmeter_protocol::contamination::Cell;
use leakmeter_protocol::detectors::{CONTROLS, Detection, Entrant};
use leakmeter_protocol::document::{Answer, Document, Span};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::measures::{Sheet, Task, floor};
use leakmeter_protocol::rewrite::similarity::{LEXICAL, lexical};
use leakmeter_protocol::scores::Settings;
use leakmeter_protocol::suites::{cleaning, identification, soil};
use leakmeter_protocol::summary::{apart, summarise};
use leakmeter_protocol::tables::ranks;
use leakmeter_protocol::tally::{Kind, Standing};
use leakmeter_protocol::uncertainty::Resampled;
use leakmeter_protocol::views::{View, default_view};

/// Every path that the release had.
#[allow(unused_imports)]
mod paths {
    use leakmeter_adapter::{
        Description, Embedding, Fault, FaultKind, Output, Setup, Task as _, Tool, Value, serve, serve_tool,
    };
    use leakmeter_proto::adapter_client::AdapterClient;
    use leakmeter_proto::adapter_server::{Adapter, AdapterServer};
    use leakmeter_proto::{
        Answers, Batch, CONTRACT, DescribeRequest, DescribeResponse, LoadRequest, LoadResponse,
        MAX_MESSAGE_BYTES,
    };
    use leakmeter_protocol::align::{DEFAULT_PLACEHOLDER, align, resolve};
    use leakmeter_protocol::chunks::{OVERLAP, WINDOW, windows};
    use leakmeter_protocol::contamination::{Cell, Exposure, base_code, cell, claims};
    use leakmeter_protocol::detection::chrf::Chrf;
    use leakmeter_protocol::detection::cleanup::{
        Typed, gold, in_bounds, masked_text, passes, predictions, tidy,
    };
    use leakmeter_protocol::detection::counts::{Count, Counts, Fate, Gold, Matching, NAMES, WIDTH};
    use leakmeter_protocol::detection::leaks::{Leak, Sightings, Values, visible_text};
    use leakmeter_protocol::detection::masking::{MaskingCounts, count, recalls};
    use leakmeter_protocol::detection::ranges::{Ranges, overlaps};
    use leakmeter_protocol::detectors::agreement::{Agreement, Findings, Finds, findings};
    use leakmeter_protocol::detectors::{CONTROLS, Detection, Entrant, Unmapped, UnmappedLabels};
    use leakmeter_protocol::document::{Answer, Document, Mention, Name, Span};
    use leakmeter_protocol::failures::{
        ATTEMPTS, FLAGGED_BELOW, Failure, LONG_TIME_LIMIT_SECONDS, SILENT_STARTS, TIME_LIMIT_SECONDS,
    };
    use leakmeter_protocol::labels::{
        DATE, DEFAULT_TYPES, LabelMap, Lookup, Mapped, NAME_PART, NO_MASK, OTHER, OUT_OF_SCOPE, PERSON,
        TypeId, Types, fold, map_gold, type_of,
    };
    use leakmeter_protocol::ledger::{Look, Sight, sight};
    use leakmeter_protocol::measures::{FIXED_POINT, Measure, Sheet, Task, floor};
    use leakmeter_protocol::offset_check::{Verdict, fixtures, judge};
    use leakmeter_protocol::rewrite::correlation::Correlation;
    use leakmeter_protocol::rewrite::leakage::{
        Assessment, Item, Leakage, MAX_REPAIR_ITERATIONS, RiskTolerance, Sensitivity, items_from_gold,
        literal, utility,
    };
    use leakmeter_protocol::rewrite::similarity::{
        LEXICAL, Tokens, bertscore, bleu, cosine, jaccard, lexical, rouge, shared_grams, word_level,
    };
    use leakmeter_protocol::scores::{
        Average, Basis, Block, CurvePoint, DatasetScores, Estimate, Masking, McNemar, OVERMASK_BUDGET,
        OperatingPoint, OwnOutput, Pair, PairOn, Point, Pooled, Position, Rank, RowScores, Scores, Settings,
        Tables,
    };
    use leakmeter_protocol::splits::{
        Census, DEV_SAMPLE, DEV_SHARE, Mark, Part, SEED, Split, TEST_SAMPLE, is_dev,
    };
    use leakmeter_protocol::suites::{cleaning, identification, soil};
    use leakmeter_protocol::summary::{apart, block, summarise};
    use leakmeter_protocol::sums::{count_one, distinct, mean};
    use leakmeter_protocol::tables::{all, pairs_of, ranks};
    use leakmeter_protocol::tally::{
        Coverage, Details, Figure, Figured, Figures, Kind, Notes, Row, Standing, SweepPoint, Tally, Unit,
        family,
    };
    use leakmeter_protocol::text::{
        Text, hash64, hash64_of, is_normalised, is_unspaced, is_word_char, main_script, nfkc, sha256,
        sha256_hex, without_accents, word_chars, words,
    };
    use leakmeter_protocol::totals::tally_of_totals;
    use leakmeter_protocol::tracks::{
        Axis, Candidate, Config, Frozen, GRID_KINDS, Grid, MOST_CANDIDATES, RECALL_TARGETS, THRESHOLD, Track,
        Tuning, candidates, choose, curve_thresholds, grid_faults, operating_points,
    };
    use leakmeter_protocol::uncertainty::significance::{holm, mcnemar, more_groups};
    use leakmeter_protocol::uncertainty::{
        ALPHA, Column, DRAWS_PER_PAIR, FEW_EVENTS, FEW_GROUPS, RESAMPLES, Resampled, Scheme, Scope,
        bound_at_zero, interval, percentile, weighted_sums,
    };
    use leakmeter_protocol::views::{View, default_view, shared};
}

/// An adapter that finds one name.
struct FindsIda;

impl Tool for FindsIda {
    fn describe(&mut self) -> Description {
        Description { unit: leakmeter_adapter::Unit::Utf8, ..Description::default() }
    }

    fn load(&mut self, _: &Setup) -> anyhow::Result<()> {
        Ok(())
    }

    fn process(&mut self, documents: &[leakmeter_proto::Document]) -> Vec<Result<Output, Fault>> {
        let span = |(at, _): (usize, &str)| leakmeter_adapter::Span::new(at, at + 3, "PERSON").scored(0.9);
        let answer = |document: &leakmeter_proto::Document| {
            Ok(Output::spans(document.text.match_indices("Ida").map(span)))
        };
        documents.iter().map(answer).collect()
    }
}

fn ask(tool: &mut impl Tool, text: &str) -> Answer {
    let sent = leakmeter_proto::Document { text: text.into(), ..Default::default() };
    let Ok(Output::Detection { spans, .. }) = tool.process(&[sent]).remove(0) else { panic!("no spans") };
    Answer::found(
        spans.iter().map(|span| Span::new(span.start as u32, span.end as u32, span.label.as_str())).collect(),
    )
}

fn document(text: &str) -> Document {
    Document {
        id: text.into(),
        group: text.into(),
        lang: "en".into(),
        text: text.into(),
        spans: vec![Span::new(0, 3, "PERSON")],
        ..Document::default()
    }
}

#[test]
fn it_runs_an_adapter_and_scores_and_ranks_it() {
    let documents = ["Ida sang.", "Ida left.", "Ida wrote.", "Ove read."].map(document);
    let answers = Vec::from_iter(documents.iter().map(|document| ask(&mut FindsIda, &document.text)));
    let map = LabelMap::identity(["PERSON"]);
    let standing = Standing { contamination: Cell::Clean, ..Standing::default() };
    assert_eq!(apart(&standing), None);
    let entrant = Entrant {
        name: "ida".into(),
        standing,
        map: map.clone(),
        threshold: None,
        curve: vec![],
        answers: &answers,
    };
    let detection =
        Detection::new(&documents, &map, &map.types(), &default_view(&map.types()), vec![entrant]);
    let (tally, _) = detection.tally("data", Kind::Real);
    assert!(tally.is_well_formed(Task::Detect));
    assert!(CONTROLS.iter().all(|control| tally.row(control).is_some()));

    let settings = Settings { task: Task::Detect, seed: 13, resamples: 100, overmask_budget: 0.1 };
    let resampled = Resampled::new(&tally, &settings);
    let scope = [(&resampled, vec![None])];
    assert_eq!(Resampled::value(&scope, "ida", View::Full, "leak_rate"), Some(0.25));
    assert_eq!(ranks(&scope, &["ida"], View::Full, &settings)[0].1.place, 1);

    let scores = summarise(std::slice::from_ref(&tally), &settings);
    assert_eq!(scores.datasets["data"].entries["ida"].full.estimate("strict_recall").value, Some(0.75));
    assert_eq!([leakmeter_protocol::VERSION, leakmeter_protocol::FORMAT], [1, 1]);
    assert!(Sheet::detection().get("leak_rate").unwrap().lower_is_better);
    assert_eq!(Sheet::of(Task::Detect, &tally.columns).compared, Sheet::detection().compared);
}

#[test]
fn it_scores_a_rewrite_a_language_and_a_cleaning() {
    let same: BTreeMap<_, _> = lexical("one two three four", "one two three four");
    assert!(LEXICAL.iter().all(|&name| same[name].value().is_some_and(|value| value > 0.999)));
    assert_eq!([floor("cosine/an-encoder"), floor("jaccard")], [-1.0, 0.0]);

    let text = |text: &str| Answer { text: Some(text.into()), ..Answer::default() };
    let (figures, _) = identification(&[document("Ida sang.")], &[text("en")], &Standing::default());
    assert_eq!(figures[0]["accuracy"].value(), Some(1.0));

    let removed = |answer| cleaning(13, "Ida sang.", &answer)["noise_removed"].value();
    assert_eq!([removed(text("Ida sang.")), removed(text(&soil(13, "Ida sang.")))], [Some(1.0), Some(0.0)]);
}
