//! The input as UTF-8, piece by piece, and the way back to its own encoding.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Source;
use crate::formats::limits::MOST_RECORD_BYTES;
use crate::formats::line_counter::line_ends;
use crate::formats::stream::{BUFFER_BYTES, encoding_called};

#[derive(Clone, Copy)]
pub struct Charset {
    encoding: &'static Encoding,
    has_mark: bool,
}

impl Charset {
    /// What the output opens with.
    pub fn mark(self) -> Cow<'static, [u8]> {
        self.encoded(if self.has_mark { "\u{feff}" } else { "" })
    }

    pub fn encoded(self, text: &str) -> Cow<'_, [u8]> {
        match self.encoding {
            own if own == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            own if own == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            own => own.encode(text).0,
        }
    }
}

#[derive(PartialEq)]
enum Ending {
    Whole,
    Malformed,
}

pub struct Input<'a> {
    pub name: &'a str,
    pub charset: Charset,
    /// So many have been given.
    pub lines: u64,
    bytes: BufReader<Box<dyn Read>>,
    decoder: Decoder,
    /// What follows `ahead`, once that is known.
    ending: Option<Ending>,
    /// What has been read, of which all from `at` on is yet to be given.
    ahead: String,
    at: usize,
}

impl<'a> Input<'a> {
    pub fn open(source: &'a Source) -> Result<Self> {
        let name = &source.name;
        let bytes: Box<dyn Read> = match (source.stream()?, &source.path) {
            (Some(stream), _) => stream.bytes()?,
            (None, Some(pipe)) => {
                Box::new(std::fs::File::open(pipe).with_context(|| format!("cannot read {name}"))?)
            }
            (None, None) => Box::new(io::stdin()),
        };
        let mut bytes = BufReader::with_capacity(BUFFER_BYTES, bytes);
        let marked = Encoding::for_bom(bytes.fill_buf().with_context(|| format!("cannot read {name}"))?);
        let named = source.scope.encoding.as_deref().map_or(Ok(UTF_8), encoding_called)?;
        let charset = Charset { encoding: marked.map_or(named, |(own, _)| own), has_mark: marked.is_some() };
        let decoder = charset.encoding.new_decoder();
        Ok(Self { name, charset, lines: 0, bytes, decoder, ending: None, ahead: String::new(), at: 0 })
    }

    /// Waits until there is something to give. False at the end. A pipe may bring a character in parts.
    fn fill(&mut self) -> Result<bool> {
        while self.at == self.ahead.len() {
            ensure!(self.ending != Some(Ending::Malformed), self.malformed());
            if self.ending.is_some() {
                return Ok(false);
            }
            let bytes = self.bytes.fill_buf().with_context(|| format!("cannot read {}", self.name))?;
            (self.ahead, self.at) = (String::with_capacity(3 * bytes.len() + 16), 0);
            let (result, read) =
                self.decoder.decode_to_string_without_replacement(bytes, &mut self.ahead, bytes.is_empty());
            self.ending = match result {
                DecoderResult::Malformed(..) => Some(Ending::Malformed),
                _ => bytes.is_empty().then_some(Ending::Whole),
            };
            self.bytes.consume(read);
            // Tools would find nothing in UTF-16 that is taken for UTF-8.
            ensure!(self.lines > 0 || !self.ahead.chars().take(2).any(|c| c == '\0'), self.malformed());
        }
        Ok(true)
    }

    fn malformed(&self) -> anyhow::Error {
        anyhow!(
            "{}:{}: this is not text in {}. Name its encoding, as in --encoding windows-1252",
            self.name,
            self.lines + 1,
            self.charset.encoding.name()
        )
    }

    fn give(&mut self, length: usize, text: &mut String) -> Result<()> {
        ensure!(
            text.len() + length <= MOST_RECORD_BYTES,
            "{}:{}: the record is over the limit of {} MiB. Split it, or pass --format lines or --records",
            self.name,
            self.lines + 1,
            MOST_RECORD_BYTES >> 20
        );
        *text += &self.ahead[self.at..][..length];
        self.at += length;
        Ok(())
    }

    /// Adds whatever has come. False at the end.
    pub fn more(&mut self, text: &mut String) -> Result<bool> {
        let has_more = self.fill()?;
        let before = text.len();
        self.give(self.ahead.len() - self.at, text)?;
        self.lines += line_ends(&text.as_bytes()[before..]);
        Ok(has_more)
    }

    /// Adds a line with its end, which is LF, CR LF or CR. False at the end of the input.
    pub fn line(&mut self, text: &mut String) -> Result<bool> {
        let before = text.len();
        while self.fill()? {
            let rest = &self.ahead.as_bytes()[self.at..];
            let end = memchr::memchr2(b'\n', b'\r', rest);
            self.give(end.map_or(rest.len(), |end| end + 1), text)?;
            if end.is_some() {
                let is_a_pair =
                    text.ends_with('\r') && self.fill()? && self.ahead[self.at..].starts_with('\n');
                self.give(usize::from(is_a_pair), text)?;
                break;
            }
        }
        self.lines += u64::from(text.len() > before);
        Ok(text.len() > before)
    }
}
