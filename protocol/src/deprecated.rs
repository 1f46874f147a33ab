//! The paths of release 0.1.0 that have since moved. They keep programs written against it compiling,
//! and give protocol 1's results. Nothing in leakmeter itself uses them.
//!
//! Each `from_*` module is re-exported by the module that its items have left.
#![allow(deprecated)]

use crate::Protocol;
use crate::measures::Sheet;
use crate::scores::Settings;
use crate::statistics::Resampled;
use crate::tally::Tally;
use crate::tasks::Task;

pub mod from_root {
    #[deprecated(note = "the study or the bundle chooses a `Protocol`")]
    pub const VERSION: u32 = 1;

    #[deprecated(note = "each format has a version of its own, such as `Scores::FORMAT`")]
    pub const FORMAT: u32 = 1;

    #[deprecated(note = "moved to `tasks::detect`")]
    pub mod detection {
        pub use crate::tasks::detect::{chrf, cleanup, counts, leaks, masking, ranges};
    }

    #[deprecated(note = "moved to `tasks::detect`")]
    pub mod detectors {
        pub use crate::tasks::detect::{Detection, Entrant, Unmapped, UnmappedLabels, agreement};

        #[deprecated(note = "use `tasks::detect::Control`")]
        pub const CONTROLS: [&str; 3] = ["mask_nothing", "mask_gold", "mask_everything"];
    }

    #[deprecated(note = "moved to `tasks::rewrite`")]
    pub mod rewrite {
        pub use crate::tasks::rewrite::{correlation, leakage, similarity};
    }

    #[deprecated(note = "renamed to `statistics`")]
    pub mod uncertainty {
        pub use crate::statistics::*;
    }

    #[deprecated(note = "moved to `tasks::language` and `tasks::clean`")]
    pub mod suites {
        use crate::document::{Answer, Document};
        use crate::tally::{Figures, Notes, Standing};
        pub use crate::tasks::clean::soil;
        use crate::tasks::{clean, language};

        pub fn identification(
            documents: &[Document],
            answers: &[Answer],
            standing: &Standing,
        ) -> (Vec<Figures>, Notes) {
            let guess = |answer| language::Guess::of(answer, str::to_owned);
            language::count(documents, &Vec::from_iter(answers.iter().map(guess)), standing)
        }

        pub fn cleaning(seed: u64, original: &str, answer: &Answer) -> Figures {
            clean::count(seed, original, answer.text.as_deref())
        }
    }
}

pub mod from_contamination {
    #[deprecated(note = "renamed to `Contamination`")]
    pub use crate::contamination::Contamination as Cell;
    #[deprecated(note = "renamed to `TrainingData`")]
    pub use crate::contamination::TrainingData as Exposure;
    #[deprecated(note = "renamed to `assess`")]
    pub use crate::contamination::assess as cell;
}

pub mod from_measures {
    use crate::measures::MeasureKey;
    #[deprecated(note = "moved to `tasks`")]
    pub use crate::tasks::Task;

    #[deprecated(note = "use `MeasureUnit::least`")]
    pub fn floor(name: &str) -> f64 {
        MeasureKey::parse(name).map_or(0.0, |key| key.unit().least())
    }
}

pub mod from_similarity {
    #[deprecated(note = "use `MeasureId`")]
    pub const LEXICAL: [&str; 5] = ["jaccard", "bleu", "rouge1", "rouge2", "rougeL"];
}

pub mod from_summary {
    use crate::Protocol;
    #[deprecated(note = "moved to `ranking::why_unranked`")]
    pub use crate::ranking::why_unranked as apart;
    use crate::scores::{Scores, Settings};
    use crate::tally::Tally;

    #[deprecated(note = "use `Protocol::summarise`")]
    pub fn summarise(tallies: &[Tally], settings: &Settings) -> Scores {
        Protocol::V1.summarise(tallies, settings)
    }
}

pub mod from_tables {
    #[deprecated(note = "moved to `ranking`")]
    pub use crate::ranking::ranks;
}

impl Sheet {
    #[deprecated(note = "use `Sheet::of_detectors`")]
    pub fn detection() -> Self {
        Self::of_detectors(Protocol::V1)
    }

    #[deprecated(note = "use `Sheet::new`")]
    pub fn of(task: Task, columns: &[String]) -> Self {
        Self::new(Protocol::V1, task, columns)
    }
}

impl<'a> Resampled<'a> {
    #[deprecated(note = "use `Resampled::under`")]
    pub fn new(tally: &'a Tally, settings: &Settings) -> Self {
        Self::under(Protocol::V1, tally, settings)
    }
}

impl Tally {
    #[deprecated(note = "use `Tally::fits`")]
    pub fn is_well_formed(&self, task: Task) -> bool {
        self.fits(Protocol::V1, task)
    }
}
