//! Puts each judge of a panel through its controls.

use anyhow::Result;
use leakmeter_runs::outputs::Original;

use super::controls::{self, ControlText};
use super::panel::Panel;
use super::role_controls;

/// Records of the run that join the built-in control.
const OWN_CONTROLS: usize = 2;

impl Panel<'_> {
    /// Marks each judge that fails its controls.
    pub fn test(&mut self, dataset: &str, originals: &[Original]) -> Result<()> {
        let mut samples = vec![ControlText::built_in()];
        for original in originals.iter().take(OWN_CONTROLS) {
            let items = self.brief(dataset, original)?.stated_items;
            samples.push(ControlText { text: &original.text, items: items.unwrap_or_default() });
        }
        for at in 0..self.judges.len() {
            let judge = &self.judges[at];
            let title = format!("Testing the judge {} on controls", judge.name());
            let testing = (!self.options.dry_run).then(|| self.options.events.step(title));
            controls::test(judge, dataset, &samples, &mut self.facts[at])?;
            drop(testing);
            let scores = role_controls::test(self, judge, dataset)?;
            role_controls::record(scores, &mut self.facts[at]);
        }
        Ok(())
    }
}
