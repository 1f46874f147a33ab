//! A file as UTF-8, whatever its compression, encoding and line ends.

use std::fs::File;
use std::io::{
    BufRead, BufReader, Read, {self},
};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_rw::{DecodingReader, MalformedError};
use leakmeter_files::scratch::Scratch;

use super::limits::{self, MOST_TEXT_BYTES, too_large, unpacked_limit};
use super::record::Place;

const HEAD_BYTES: u64 = 256 << 10;
pub const BUFFER_BYTES: usize = 1 << 16;

pub fn magic(path: &Path) -> io::Result<[u8; 4]> {
    let mut bytes = [0xAA; 4];
    io::copy(&mut File::open(path)?.take(4), &mut &mut bytes[..])?;
    Ok(bytes)
}

struct Limited<R>(R, u64);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1 = self.1.checked_sub(read as u64).ok_or_else(too_large)?;
        Ok(read)
    }
}

fn open_zip(path: &Path) -> Result<zip::ZipArchive<File>> {
    zip::ZipArchive::new(File::open(path)?).context("the zip archive is damaged")
}

pub enum Zipped {
    Workbook,
    Word,
    Files,
}

/// What a zip archive is. Other office files are refused.
pub fn zipped(path: &Path) -> Result<Zipped> {
    let archive = open_zip(path)?;
    let has = |name: &str| archive.index_for_name(name).is_some();
    Ok(match () {
        () if has("xl/workbook.xml") => Zipped::Workbook,
        () if has("word/document.xml") => Zipped::Word,
        () if has("[Content_Types].xml") || has("META-INF/manifest.xml") => anyhow::bail!(
            "of office files, only .xlsx and .docx are read. Save it as one of those, as CSV UTF-8 or as plain text"
        ),
        () => Zipped::Files,
    })
}

/// For an archive that a library will unpack. Its own word on its size cannot be trusted.
pub fn check_unpacked_size(path: &Path) -> Result<()> {
    let mut archive = open_zip(path)?;
    let mut left = unpacked_limit(path)?;
    for at in 0..archive.len() {
        let file = archive.by_index(at).context("the zip archive is damaged or encrypted")?;
        ensure!(file.size() <= left, too_large());
        left -= io::copy(&mut Limited(file, left), &mut io::sink())?;
    }
    Ok(())
}

/// Unpacks the archive, or what lies at or under `member`, into a private folder.
pub fn unzip(path: &Path, member: Option<&str>) -> Result<Scratch> {
    let mut archive = open_zip(path)?;
    let folder = Scratch::folder()?;
    let mut left = unpacked_limit(path)?;
    let mut found = false;
    for at in 0..archive.len() {
        let mut file = archive.by_index(at).context("the zip archive is damaged or encrypted")?;
        let within = format!("/{}/", file.name().context("the zip archive is damaged")?);
        let wanted = member.is_none_or(|member| within.contains(&format!("/{member}/")));
        let Some(name) = file.enclosed_name().filter(|_| wanted && file.is_file()) else { continue };
        ensure!(file.size() <= left, too_large());
        left -= io::copy(&mut Limited(&mut file, left), &mut folder.create(&name)?)?;
        found = true;
    }
    ensure!(found, "the archive does not hold {}", member.unwrap_or("any file"));
    Ok(folder)
}

pub fn encoding_called(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label(label.as_bytes()).with_context(|| format!("there is no encoding `{label}`"))
}

pub struct Stream {
    path: PathBuf,
    pub place: Place,
    /// A byte-order mark goes before it.
    encoding: &'static Encoding,
}

impl Stream {
    pub fn open(path: &Path, name: &str, label: Option<&str>) -> Result<Self> {
        let stream = Self {
            path: path.into(),
            place: Place::file(name),
            encoding: label.map_or(Ok(UTF_8), encoding_called)?,
        };
        // Such a file would pass for UTF-8, with a zero beside each letter.
        ensure!(
            !stream.start(8)?.contains('\0'),
            "{name} is not text, or is UTF-32, or UTF-16 without a byte-order mark. Save it as UTF-8, or name its \
                 encoding, as in --encoding utf-16le"
        );
        Ok(stream)
    }

    pub fn fault(&self, error: io::Error) -> anyhow::Error {
        match MalformedError::wrapped_in(&error) {
            Some(_) => self.malformed(),
            None => anyhow!("cannot read {}: {error}", self.place),
        }
    }

    /// It reads the file again, up to the fault, to say on which line that is.
    fn malformed(&self) -> anyhow::Error {
        let Ok(mut decoder) = self.decoder() else { return anyhow!("cannot read {}", self.place) };
        let lines = BufReader::new(&mut decoder).split(b'\n').map_while(Result::ok).count();
        let encoding = decoder.decoder_ref().map_or(self.encoding, |decoder| decoder.encoding());
        anyhow!(
            "{}: the file is not {}. Save it as UTF-8, or name its encoding, as in --encoding windows-1252",
            self.place.at(1 + lines as u64),
            encoding.name()
        )
    }

    /// As stored, but for compression.
    pub fn bytes(&self) -> Result<Box<dyn Read>> {
        let open = || -> io::Result<Box<dyn Read>> {
            let file = File::open(&self.path)?;
            Ok(match magic(&self.path)? {
                [0x1F, 0x8B, ..] => {
                    Box::new(Limited(flate2::read::MultiGzDecoder::new(file), unpacked_limit(&self.path)?))
                }
                _ => Box::new(file),
            })
        };
        open().map_err(|error| self.fault(error))
    }

    fn decoder(&self) -> Result<DecodingReader<impl BufRead + use<>>> {
        Ok(DecodingReader::new(
            BufReader::with_capacity(BUFFER_BYTES, self.bytes()?),
            self.encoding.new_decoder(),
        ))
    }

    /// Valid UTF-8, without a byte-order mark. Give its errors to [`Self::fault`].
    pub fn reader(&self) -> Result<impl BufRead + use<>> {
        Ok(BufReader::with_capacity(BUFFER_BYTES, self.decoder()?))
    }

    fn start(&self, most_bytes: u64) -> Result<String> {
        let mut bytes = Vec::new();
        self.decoder()?
            .lossy()
            .take(most_bytes)
            .read_to_end(&mut bytes)
            .map_err(|error| self.fault(error))?;
        // The limit may cut the last character.
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// The start of the file, for detecting its layout. Malformed text is refused later, as it is read.
    pub fn head(&self) -> Result<String> {
        Ok(self.start(HEAD_BYTES)?.replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// The file as one text, with its byte-order mark if it has one.
    pub fn whole(&self) -> Result<String> {
        let mut bytes = Vec::new();
        self.bytes()?
            .take(2 * MOST_TEXT_BYTES as u64 + 4)
            .read_to_end(&mut bytes)
            .map_err(|error| self.fault(error))?;
        // In UTF-16, a text may take twice its bytes.
        limits::check_text(bytes.len().div_ceil(2)).with_context(|| self.place.to_string())?;
        let encoding = Encoding::for_bom(&bytes).map_or(self.encoding, |(marked, _)| marked);
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
        text.map(Into::into).ok_or_else(|| self.malformed())
    }

    /// Lines end in LF, CR LF or CR.
    pub fn lines(&self, mut each: impl FnMut(&str, Place) -> Result<()>) -> Result<()> {
        let mut reader = self.reader()?;
        let mut bytes = Vec::new();
        let mut number = 0;
        while (&mut reader)
            .take(MOST_TEXT_BYTES as u64 + 3)
            .read_until(b'\n', &mut bytes)
            .map_err(|error| self.fault(error))?
            > 0
        {
            let place = self.place.at(number + 1);
            ensure!(
                bytes.len() <= MOST_TEXT_BYTES + 2,
                "{place}: the line is over the limit of {} MiB. Split it",
                MOST_TEXT_BYTES >> 20
            );
            for line in str::from_utf8(&bytes)?.trim_end_matches(['\n', '\r']).split('\r') {
                number += 1;
                // Joining files leaves their byte-order marks at the start of lines.
                each(line.trim_start_matches('\u{feff}'), self.place.at(number))?;
            }
            bytes.clear();
        }
        Ok(())
    }
}
