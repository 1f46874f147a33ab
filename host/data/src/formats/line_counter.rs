//! Line numbers for a parser that knows only its place in bytes. A line ends in LF, CR LF or CR.

use std::collections::VecDeque;
use std::io::{Read, Result};

pub struct LineCounter<R> {
    inner: R,
    read: u64,
    last_byte: u8,
    /// The line ends that have been read and not yet asked about, and the number of the others.
    ends: VecDeque<u64>,
    passed: u64,
}

/// Where lines end in these bytes. `before` is the byte before them.
fn ends(bytes: &[u8], before: u8) -> impl Iterator<Item = usize> {
    let follows_cr = move |at: usize| at.checked_sub(1).map_or(before, |previous| bytes[previous]) == b'\r';
    memchr::memchr2_iter(b'\r', b'\n', bytes).filter(move |&at| bytes[at] == b'\r' || !follows_cr(at))
}

pub fn line_ends(bytes: &[u8]) -> u64 {
    ends(bytes, 0).count() as u64
}

impl<R> LineCounter<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, read: 0, last_byte: 0, ends: VecDeque::new(), passed: 0 }
    }

    /// From 1. The bytes that are asked about must ascend.
    pub fn line_of(&mut self, byte: u64) -> u64 {
        while self.ends.pop_front_if(|end| *end < byte).is_some() {
            self.passed += 1;
        }
        self.passed + 1
    }
}

impl<R: Read> Read for LineCounter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let length = self.inner.read(buffer)?;
        self.ends.extend(ends(&buffer[..length], self.last_byte).map(|at| self.read + at as u64));
        self.last_byte = buffer[..length].last().copied().unwrap_or(self.last_byte);
        self.read += length as u64;
        Ok(length)
    }
}
