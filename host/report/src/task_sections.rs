//! The parts of a report that differ from task to task.

use crate::model::Section;

/// What a report has for one task alone.
#[derive(Default)]
pub(crate) struct TaskSections {
    /// These open the contents list.
    pub(crate) leading: Vec<Section>,
    /// These follow the pairs and averages.
    pub(crate) details: Vec<Section>,
}
