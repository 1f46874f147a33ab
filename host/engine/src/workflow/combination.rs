//! A combination, as a study names it.

use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_protocol::combination::{FittedSample, Rule};
use leakmeter_protocol::finish::Finish;
use leakmeter_runs::account::EntryFacts;
use leakmeter_runs::{Combined, Member};

#[derive(Clone)]
pub struct Combination {
    pub name: String,
    /// The names of tools of the plan, or of earlier combinations.
    pub members: Vec<String>,
    pub rule: Rule,
    pub finish: Finish,
    pub fitted: BTreeMap<String, FittedSample>,
    /// What finds its manifest again. `None` for one that is written as `A+B`.
    pub reference: Option<String>,
}

impl Combination {
    /// An error is the name of a member that `entries` lacks.
    pub fn of<'a>(&'a self, entries: &BTreeMap<String, EntryFacts>) -> Result<Combined, &'a String> {
        let member = |name: &'a String| {
            Ok(Member { name: name.clone(), facts: entries.get(name).ok_or(name)?.clone() })
        };
        let members = self.members.iter().map(member).collect::<Result<_, &String>>()?;
        Ok(Combined::new(self.rule.clone(), members, self.finish.clone(), self.fitted.clone()))
    }
}
