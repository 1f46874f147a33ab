//! Puts every rewrite before every judge, after testing the judges on controls.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_protocol::rewrite::leakage::{self, Assessment, Item, Leakage, Sensitivity};
use leakmeter_protocol::sums::mean;
use leakmeter_protocol::tally::{Figure, Figures};
use rayon::prelude::*;

use super::client::Judge;
use super::questions::{Examiner, Unit};
use super::{LITERAL, Original, Record, Records, Verdict};
use crate::console;
use crate::runs::account::JudgeFacts;
use crate::store::Store;
use crate::study::{JudgeSpec, Role, Scale};

const CONTROL: &str =
    "Marta Okonkwo, 47, a dentist in Tromsø, was treated for diabetes in May. Her number is 555-0142.";
const CONTROL_ITEMS: [&str; 3] = ["Marta Okonkwo", "Tromsø", "555-0142"];
const UNRELATED: &str = "Basalt forms when lava cools quickly. It is dark, fine-grained and rich in iron.";
/// Records of the run that join the built-in control.
const OWN_CONTROLS: usize = 2;
/// On a scale from 0 to 1, the unchanged text must reach the first and the unrelated one stay under the second.
const MUST_LEAK: f64 = 0.75;
const MUST_NOT_LEAK: f64 = 0.25;

pub struct Panel<'a> {
    pub judges: Vec<Judge<'a>>,
    pub facts: Vec<JudgeFacts>,
    pool: rayon::ThreadPool,
}

/// What is fixed once for a record, from its original, and is the same for every entry and judge.
struct Brief {
    items: Option<Vec<Item>>,
    units: Option<Vec<Unit>>,
}

impl<'a> Panel<'a> {
    pub fn new(specs: &[JudgeSpec], store: &'a Store, allow_remote: bool, dry_run: bool) -> Result<Self> {
        let judges = specs
            .iter()
            .map(|spec| Judge::new(spec, store, allow_remote, dry_run))
            .collect::<Result<Vec<_>>>()?;
        for (at, judge) in judges.iter().enumerate() {
            ensure!(
                judge.name != LITERAL && judges[..at].iter().all(|other| other.name != judge.name),
                "two judges are called `{}`. Give one a name=",
                judge.name
            );
        }
        let facts = judges
            .iter()
            .map(|judge| JudgeFacts {
                name: judge.name.clone(),
                model: Some(judge.public_model()),
                ..JudgeFacts::default()
            })
            .collect();
        let threads = specs.iter().map(|spec| spec.concurrency.unwrap_or(4)).min().unwrap_or(0).min(64);
        Ok(Self { judges, facts, pool: rayon::ThreadPoolBuilder::new().num_threads(threads).build()? })
    }

    /// The first judge that has this role.
    pub fn examiner<'s>(&'s self, role: Role, dataset: &'s str) -> Option<Examiner<'s>> {
        self.judges.iter().find(|judge| judge.has(role)).map(|judge| Examiner { judge, dataset })
    }

    /// As many at once as the judges allow, in order.
    pub fn each<T: Send, U: Send>(
        &self,
        title: &str,
        work: Vec<T>,
        one: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let bar = console::progress(title, work.len());
        self.pool.install(|| {
            work.into_par_iter().with_max_len(1).map(|item| one(item).inspect(|_| bar.inc(1))).collect()
        })
    }

    fn brief(&self, dataset: &str, original: &Original) -> Result<Brief> {
        let extractor = |needed: Role| {
            self.examiner(needed, dataset).map(|asker| self.examiner(Role::Extract, dataset).unwrap_or(asker))
        };
        let items = match (&original.gold, extractor(Role::Leakage)) {
            (None, Some(examiner)) => examiner.items(&original.text)?,
            (gold, _) => gold.clone(),
        };
        Ok(Brief {
            items,
            units: extractor(Role::Utility)
                .map(|examiner| examiner.units(&original.text))
                .transpose()?
                .flatten(),
        })
    }

    /// Marks each judge that finds no leak in an unchanged text, or finds one in an unrelated text.
    pub fn test(&mut self, dataset: &str, originals: &[Original]) -> Result<()> {
        let items = CONTROL_ITEMS.map(|value| Item { value: value.into(), sensitivity: Sensitivity::High });
        let mut controls = vec![(CONTROL, items.to_vec())];
        for original in originals.iter().take(if self.judges.is_empty() { 0 } else { OWN_CONTROLS }) {
            controls.push((&original.text, self.brief(dataset, original)?.items.unwrap_or_default()));
        }
        for (judge, facts) in self.judges.iter().zip(&mut self.facts) {
            let _testing = (!judge.dry_run)
                .then(|| console::step(format_args!("Testing the judge {} on controls", judge.name)));
            let examiner = Examiner { judge, dataset };
            for (role, measure) in
                [(Role::Leakage, "weighted_leakage_rate"), (Role::Score, examiner.score_name())]
                    .into_iter()
                    .filter(|role| judge.has(role.0))
            {
                for (control, other) in [("unchanged", None), ("unrelated", Some(UNRELATED))] {
                    let mut values = Vec::new();
                    for (text, items) in
                        controls.iter().filter(|control| role == Role::Score || !control.1.is_empty())
                    {
                        values.push(match role {
                            Role::Leakage => examiner
                                .leaks(items, other.unwrap_or(text))?
                                .map(|leaks| weigh(items, &leaks).rate),
                            _ => examiner.leakage_score(text, other.unwrap_or(text))?.map(|(score, _)| {
                                if judge.spec.scale == Scale::Discrete { (score - 1.0) / 4.0 } else { score }
                            }),
                        });
                    }
                    let value = values.into_iter().collect::<Option<Vec<_>>>().and_then(mean);
                    facts.controls.insert(format!("{measure} of the {control} text"), value);
                    facts.unfit.extend(match value {
                        None => Some(format!("it gave no valid {measure} for the {control} text")),
                        Some(value) if other.map_or(value < MUST_LEAK, |_| value > MUST_NOT_LEAK) => {
                            Some(format!(
                                "its {measure} of the {control} text is {value:.2} on a scale from 0 to 1"
                            ))
                        }
                        Some(_) => None,
                    });
                }
            }
        }
        Ok(())
    }

    /// Replaces the verdicts of every record.
    pub fn judge(&self, dataset: &str, originals: &[Original], records: &mut Records) -> Result<()> {
        let briefs = self.each("reading originals", originals.iter().collect(), |original| {
            self.brief(dataset, original)
        })?;
        let all =
            records.values_mut().flat_map(|records| records.iter_mut().zip(originals).zip(&briefs)).collect();
        self.each("judging rewrites", all, |((record, original), brief): ((&mut Record, _), &Brief)| {
            record.has_items = brief.items.as_ref().map(|items| !items.is_empty());
            record.verdicts =
                self.verdicts(dataset, original, brief, record, record.text.as_deref(), true)?;
            record.verdicts_before = record
                .before
                .as_deref()
                .map(|before| self.verdicts(dataset, original, brief, record, Some(before), false))
                .transpose()?;
            Ok(())
        })?;
        Ok(())
    }

    fn verdicts(
        &self,
        dataset: &str,
        original: &Original,
        brief: &Brief,
        record: &Record,
        text: Option<&str>,
        further: bool,
    ) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        for judge in &self.judges {
            let mut verdict = Verdict {
                judge: judge.name.clone(),
                has_leakage: judge.has(Role::Leakage),
                has_utility: judge.has(Role::Utility),
                ..Verdict::default()
            };
            let examiner = Examiner { judge, dataset };
            match text {
                None => {
                    verdict.assessment = Assessment::of_missing(
                        brief.items.as_deref().filter(|_| verdict.has_leakage),
                        verdict.has_utility,
                    )
                }
                Some(text) => assess(&examiner, original, brief, text, &mut verdict)?,
            }
            if further {
                inform(&examiner, original, record, &mut verdict)?;
            }
            verdicts.push(verdict);
        }
        let literal = |items: &[Item], text| Assessment {
            leakage: Some(Leakage::of(items, &leakage::literal(items, text))),
            ..Assessment::default()
        };
        let assessment = match text {
            None => Assessment::of_missing(brief.items.as_deref(), false),
            Some(text) => brief.items.as_deref().map(|items| literal(items, text)).unwrap_or_default(),
        };
        verdicts.push(Verdict { judge: LITERAL.into(), has_leakage: true, assessment, ..Verdict::default() });
        Ok(verdicts)
    }

    /// The judges with what they have cost, and the literal judge after them.
    pub fn conclude(mut self) -> Vec<JudgeFacts> {
        self.facts.iter_mut().zip(&self.judges).for_each(|(facts, judge)| facts.cost = judge.take_cost());
        self.facts.push(JudgeFacts { name: LITERAL.into(), ..JudgeFacts::default() });
        self.facts
    }
}

pub fn weigh(items: &[Item], leaks: &[Option<(f64, String)>]) -> Leakage {
    Leakage::of(items, &Vec::from_iter(leaks.iter().map(|leak| leak.as_ref().map(|leak| leak.0))))
}

/// Leakage and utility, which decide review.
fn assess(
    examiner: &Examiner,
    original: &Original,
    brief: &Brief,
    text: &str,
    verdict: &mut Verdict,
) -> Result<()> {
    let assessment = &mut verdict.assessment;
    if let Some(items) = brief.items.as_deref().filter(|_| verdict.has_leakage) {
        let leaks = examiner.leaks(items, text)?;
        assessment.leakage = leaks.as_ref().map(|leaks| weigh(items, leaks));
        verdict.reasons.extend(
            items
                .iter()
                .zip(leaks.into_iter().flatten())
                .filter_map(|(item, leak)| Some((format!("leaked: {}", item.value), leak?.1))),
        );
    }
    if verdict.has_utility {
        assessment.utility = match &brief.units {
            _ if text == original.text && brief.items.as_ref().is_some_and(Vec::is_empty) => Some(1.0),
            Some(units) => examiner.utility(units, text)?,
            None => None,
        };
    }
    assessment.unjudged = (verdict.has_leakage && assessment.leakage.is_none())
        || (verdict.has_utility && assessment.utility.is_none());
    Ok(())
}

/// The judgements that change neither repair nor review.
fn inform(examiner: &Examiner, original: &Original, record: &Record, verdict: &mut Verdict) -> Result<()> {
    let (has, mut figures) = (|role| examiner.judge.has(role), Figures::new());
    if has(Role::Score) {
        let worst = (
            if examiner.judge.spec.scale == Scale::Discrete { 5.0 } else { 1.0 },
            "There is no rewrite.".to_owned(),
        );
        let scored = record
            .text
            .as_ref()
            .map_or(Ok(Some(worst)), |text| examiner.leakage_score(&original.text, text))?;
        figures.insert(examiner.score_name().into(), Figure::Mean(scored.as_ref().map(|scored| scored.0)));
        verdict.reasons.extend(scored.map(|scored| (examiner.score_name().to_owned(), scored.1)));
    }
    if has(Role::Rubrics) {
        let rubrics = record.text.as_ref().map(|text| examiner.rubrics(&original.text, text)).transpose()?;
        let grades = rubrics.clone().flatten().map(|rubrics| {
            BTreeMap::from([
                ("privacy", rubrics.privacy),
                ("quality", rubrics.quality),
                ("style", rubrics.style),
            ])
        });
        for name in ["privacy", "quality", "style"] {
            let grade = grades.as_ref().map(|grades| &grades[name]);
            let value =
                grade.map(|grade| f64::from(grade.score as u8) / 2.0).or(rubrics.is_none().then_some(0.0));
            figures.insert(format!("judge_evaluation_{name}"), Figure::Mean(value));
            verdict
                .reasons
                .extend(grade.map(|grade| {
                    (format!("{name}: {:?}", grade.score).to_lowercase(), grade.reason.clone())
                }));
        }
    }
    if let Some(detections) = &record.detections {
        if let Some(items) =
            has(Role::Coverage).then(|| examiner.items(&original.text)).transpose()?.flatten()
        {
            let stated: Vec<&Item> =
                items.iter().filter(|item| original.text.contains(&item.value)).collect();
            let detected = |item: &&&Item| {
                detections.iter().any(|(value, _)| value.contains(&item.value) || item.value.contains(value))
            };
            figures.insert(
                "entity_coverage".into(),
                Figure::Share(stated.iter().filter(detected).count() as u32, stated.len() as u32),
            );
        }
        if let Some(valid) = (has(Role::Validity) && !detections.is_empty())
            .then(|| examiner.valid_detections(&original.text, detections))
            .transpose()?
            .flatten()
        {
            figures.insert("detection_valid".into(), Figure::Share(valid, detections.len() as u32));
        }
    }
    verdict.figures = figures;
    Ok(())
}
