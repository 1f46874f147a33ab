//! The sections of a report on cleaners.

use crate::Results;
use crate::per_document::{all_measures, breakdowns, headline, nothing_more};
use crate::task_sections::TaskSections;

pub fn sections(results: Results) -> TaskSections {
    TaskSections {
        leading: vec![headline(results, "Cleaning", nothing_more)],
        details: vec![breakdowns(results, nothing_more), all_measures(results)],
    }
}
