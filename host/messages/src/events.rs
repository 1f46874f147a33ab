//! Warnings and progress, handed to the caller while the work goes on.

use std::fmt::Display;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Note(String),
    Warning(String),
    /// A part of the work failed, such as one entry, and the rest goes on.
    Error(String),
    Started {
        activity: ActivityId,
        title: String,
        extent: Extent,
    },
    /// So many more items or bytes are done.
    Advanced {
        activity: ActivityId,
        by: u64,
    },
    /// The latest line of a program's output.
    Output {
        activity: ActivityId,
        line: String,
    },
    /// Progress in words, for where no bar can be drawn.
    Milestone {
        activity: ActivityId,
        words: String,
    },
    Finished {
        activity: ActivityId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ActivityId(u64);

/// How much an activity has to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Items(u64),
    /// `None` when the server does not say.
    Bytes(Option<u64>),
    Unknown,
}

/// Where a library sends its events. Clones send to the same listener.
#[derive(Clone)]
pub struct Events(Arc<dyn Fn(Event) + Send + Sync>);

impl Events {
    pub fn to(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub fn note(&self, message: impl Display) {
        self.0(Event::Note(message.to_string()));
    }

    pub fn warn(&self, message: impl Display) {
        self.0(Event::Warning(message.to_string()));
    }

    pub fn error(&self, message: impl Display) {
        self.0(Event::Error(message.to_string()));
    }

    /// Starts an activity of so many items.
    pub fn progress(&self, title: impl Display, items: usize) -> Activity {
        self.start(title, Extent::Items(items as u64))
    }

    /// Starts an activity of unknown length.
    pub fn step(&self, title: impl Display) -> Activity {
        self.start(title, Extent::Unknown)
    }

    pub fn start(&self, title: impl Display, extent: Extent) -> Activity {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = ActivityId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        self.0(Event::Started { activity: id, title: title.to_string(), extent });
        Activity { id, events: self.clone() }
    }
}

/// Work in progress. It is finished when dropped.
#[must_use]
pub struct Activity {
    id: ActivityId,
    events: Events,
}

impl Activity {
    pub fn advance(&self, by: usize) {
        self.events.0(Event::Advanced { activity: self.id, by: by as u64 });
    }

    pub fn output(&self, line: impl Display) {
        self.events.0(Event::Output { activity: self.id, line: line.to_string() });
    }

    pub fn milestone(&self, words: impl Display) {
        self.events.0(Event::Milestone { activity: self.id, words: words.to_string() });
    }

    /// A reader that advances this activity by each byte that is read.
    pub fn counting(&self, reader: impl Read) -> impl Read {
        CountingReader { activity: self, reader }
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        self.events.0(Event::Finished { activity: self.id });
    }
}

struct CountingReader<'a, R> {
    activity: &'a Activity,
    reader: R,
}

impl<R: Read> Read for CountingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.reader.read(buffer).inspect(|&bytes| self.activity.advance(bytes))
    }
}
