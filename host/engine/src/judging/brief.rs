//! What the judges are told of one original.

use std::collections::BTreeMap;

use leakmeter_protocol::tasks::rewrite::leakage::Item;
use leakmeter_protocol::tasks::rewrite::statements::Statement;
use leakmeter_runs::outputs::Original;

use super::forms::MeaningUnit;

/// What is fixed once for a record, from its original, and is the same for every entry and judge.
pub struct Brief<'a> {
    pub original: &'a Original,
    pub items: Option<Vec<Item>>,
    /// The same for the literal judge, which cannot be asked about a fact that is only implied.
    pub stated_items: Option<Vec<Item>>,
    /// For chat judges.
    pub units: Option<Vec<MeaningUnit>>,
    /// By entailment judge.
    pub statements: BTreeMap<String, Vec<Statement>>,
}
