//! The stage that makes a study's combinations from their members once those have answered.

use anyhow::Result;
use leakmeter_runs::{Combined, Run};

use super::plan::Plan;

impl Plan {
    /// Enters each combination in the account, and takes out what ran only as a member.
    /// `make` is called for each one that has all its members, in an order in which those come first.
    pub(super) fn combine(
        &self,
        run: &mut Run,
        mut make: impl FnMut(&str, &Combined) -> Result<()>,
    ) -> Result<()> {
        let account = &mut run.account;
        for combination in &self.combinations {
            let name = &combination.name;
            match combination.of(&account.entries) {
                Ok(combined) => {
                    make(name, &combined)?;
                    account.entries.insert(name.clone(), combined.into_facts());
                }
                Err(member) => {
                    let why = account.not_run.get(member).map_or("did not run", String::as_str);
                    account.leave_out(name, &format!("needs {member}, which {why}"));
                }
            }
        }
        account.entries.retain(|name, _| !self.only_members.contains(name));
        account.not_run.retain(|name, _| !self.only_members.contains(name));

        let in_use = account.entries_and_members();
        run.locks.retain(|name, _| !self.only_members.contains(name) || in_use.contains_key(name));
        Ok(())
    }
}
