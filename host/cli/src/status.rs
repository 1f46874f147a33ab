//! How a command ended.

/// How a command that ran to its end went. Bad usage, bad input and refusals are errors instead.
pub(crate) enum Status {
    Done,
    /// A check failed, or an entry could not run.
    Failed,
    /// A warden ends with the status of its tool, and a tether with that of its installer.
    OfTool(u8),
}

impl Status {
    pub(crate) fn of(succeeded: bool) -> Self {
        if succeeded { Self::Done } else { Self::Failed }
    }
}
