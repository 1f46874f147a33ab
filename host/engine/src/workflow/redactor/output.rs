//! Where redacted text goes. A file gets its name only once it is whole.

use std::fs::{File, Metadata};
use std::io::{BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use leakmeter_data::formats::verbatim::Source;
use leakmeter_files::scratch::Scratch;
use leakmeter_files::{outputs, written};

enum Writer<'a> {
    Piped(&'a mut dyn Write),
    Plain(BufWriter<File>),
    Gzipped(Box<GzEncoder<BufWriter<File>>>),
}

pub struct Output<'a> {
    writer: Writer<'a>,
    draft: Option<(Scratch, PathBuf)>,
}

impl<'a> Output<'a> {
    /// Without a path, it is `piped`, which stands for standard output.
    pub fn open(path: Option<&Path>, piped: &'a mut dyn Write, source: &Source) -> Result<Self> {
        let file_at = |path: &Path| path.metadata().ok().filter(Metadata::is_file);
        let input = file_at(source.path.as_deref().unwrap_or(Path::new("/dev/stdin")));
        let output = file_at(path.unwrap_or(Path::new("/dev/stdout")));
        ensure!(
            input
                .as_ref()
                .zip(output)
                .is_none_or(|(input, output)| (input.dev(), input.ino()) != (output.dev(), output.ino())),
            "the output would go over the input, {}. Name another file with --out",
            source.name
        );
        let Some(path) = path else { return Ok(Self { writer: Writer::Piped(piped), draft: None }) };
        outputs::ensure_outside_bundles(path)?;
        written::ensure_ours(path, "a redacted file")?;

        // What a tool misses is still in it, so it is no more open than its input.
        let mode = input.map_or(0o666, |input| input.permissions().mode() & 0o666 | 0o600);
        let folder = path.parent().filter(|own| !own.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let made = std::fs::create_dir_all(folder).and_then(|()| Scratch::file(folder, mode));
        let (draft, file) = made.with_context(|| format!("cannot write {}", path.display()))?;
        let writer = match path.extension().is_some_and(|ending| ending == "gz") {
            true => Writer::Gzipped(Box::new(GzEncoder::new(BufWriter::new(file), Compression::default()))),
            false => Writer::Plain(BufWriter::new(file)),
        };
        Ok(Self { writer, draft: Some((draft, path.into())) })
    }

    /// A pipe gets it at once.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.writer {
            Writer::Piped(pipe) => pipe.write_all(bytes).and_then(|()| pipe.flush()),
            Writer::Plain(file) => file.write_all(bytes),
            Writer::Gzipped(file) => file.write_all(bytes),
        };
        written.context("cannot write the output")
    }

    pub fn finish(self) -> Result<()> {
        let Some((draft, path)) = self.draft else { return Ok(()) };
        let keep = || {
            let file = match self.writer {
                Writer::Piped(_) => return Ok(()),
                Writer::Plain(file) => file,
                Writer::Gzipped(file) => file.finish()?,
            };
            file.into_inner()?.sync_all()?;
            draft.keep_as(&path)
        };
        keep().with_context(|| format!("cannot write {}", path.display()))?;
        written::remember(&path, "");
        Ok(())
    }
}
