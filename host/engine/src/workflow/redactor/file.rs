//! Redacts a file or a pipe. One thread reads, one puts the texts to the tools, and the caller's writes, in order.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use anyhow::{Result, anyhow, bail};
use leakmeter_data::formats::verbatim::{Charset, Record, Role, Source, Survey};
use leakmeter_messages::{Activity, Extent};
use leakmeter_protocol::document::Name;
use leakmeter_protocol::failures::FRUITLESS_DOCUMENTS;
use leakmeter_protocol::redaction::{Mask, Replacement};

use super::output::Output;
use super::tray::Tray;
use super::{Asked, Deployment, Redactor, Unmasked};

/// Keys and short values come again and again, so the masks of so many are remembered.
const MOST_REMEMBERED: usize = 4096;
const LONGEST_REMEMBERED: usize = 64;
/// Of the fields that have masks, and of the records that fail.
const MOST_NAMED: usize = 100;

pub struct Request<'a> {
    pub source: &'a Source,
    pub replacement: Replacement,
    /// Without one, the output goes to `piped`.
    pub out: Option<&'a Path>,
    pub piped: &'a mut dyn Write,
}

#[derive(Default)]
pub struct Redacted {
    pub survey: Survey,
    /// The masks by their type, and by their field.
    pub types: BTreeMap<Name, u64>,
    pub fields: BTreeMap<Name, u64>,
    /// The records that were not passed on, and the lines of the first of them.
    pub withheld: u64,
    pub withheld_lines: Vec<u64>,
}

/// By language and text.
type Remembered = HashMap<(Name, Name), Arc<[Mask]>>;

enum Slot {
    Known(Arc<[Mask]>),
    /// Its place among the texts that were asked.
    Asked(usize),
}

/// Records that go to the tools together. There is a slot for each of their texts.
struct Group {
    records: Vec<Record>,
    slots: Vec<Slot>,
    /// The short ones among the texts that were asked, with their places.
    short: HashMap<(Name, Name), usize>,
    asked: Asked,
}

pub fn redact(
    mut deployment: Deployment,
    Request { source, replacement, out, piped }: Request,
) -> Result<Redacted> {
    let output = Output::open(out, piped, source)?;
    let events = deployment.events().clone();
    // A fault in a file, or in a field's name, shows before any tool starts and anything is written.
    let surveyed = source.file().map(|_| source.read(drop, &mut |_| Ok(()))).transpose()?;
    deployment.hide(source.file().into_iter().chain(out).filter_map(|path| std::path::absolute(path).ok()));
    let redactor =
        &deployment.start(&surveyed.as_ref().map(|own| own.languages.clone()).unwrap_or_default())?;

    let (tray, charset) = (Arc::new(Tray::default()), Arc::new(OnceLock::new()));
    // It is never waited for after a fault, since a pipe may stay open.
    let reading = std::thread::spawn({
        let (source, tray, charset) = (source.clone(), tray.clone(), charset.clone());
        move || {
            let put =
                &mut |record| tray.put(record).then_some(()).ok_or_else(|| anyhow!("the work has ended"));
            let survey = source.read(|own| charset.set(own).unwrap_or_default(), put);
            tray.close();
            survey
        }
    });
    let remembered = &Mutex::default();
    let progress = surveyed.as_ref().map(|own| events.start("redacting", Extent::Items(own.records)));
    let mut writer = Writer {
        redactor,
        source,
        replacement,
        output,
        remembered,
        progress,
        passed_on: 0,
        has_begun: false,
        so_far: Redacted::default(),
    };
    std::thread::scope(|scope| {
        let copies = redactor.members.iter().map(|member| member.crew.copies()).max().unwrap_or(1);
        let (sender, groups) = mpsc::sync_channel(1 + copies);
        let (tray, is_a_file) = (&tray, surveyed.is_some());
        scope.spawn(move || {
            std::iter::from_fn(|| tray.take(is_a_file))
                .try_for_each(|records| sender.send(ask(redactor, records, remembered)).ok())
        });
        let started = redactor.await_start().map_err(Into::into);
        let written = started
            .and_then(|()| groups.iter().try_for_each(|group| writer.write(group, charset.get().copied())));
        tray.close();
        drop(groups);
        written
    })?;
    writer.so_far.survey = reading.join().map_err(|_| anyhow!("the reader panicked"))??;
    writer.so_far.fields = writer.so_far.survey.printable(&writer.so_far.fields);
    writer.output.finish()?;
    Ok(writer.so_far)
}

fn lock(remembered: &Mutex<Remembered>) -> MutexGuard<'_, Remembered> {
    remembered.lock().unwrap_or_else(PoisonError::into_inner)
}

fn ask(redactor: &Redactor, mut records: Vec<Record>, remembered: &Mutex<Remembered>) -> Group {
    let remembered = lock(remembered);
    let (mut slots, mut short, mut texts) = (Vec::new(), HashMap::new(), Vec::new());
    for Record { texts: own, lang, .. } in &mut records {
        for text in own.iter_mut().map(std::mem::take) {
            let key = (text.len() <= LONGEST_REMEMBERED)
                .then(|| (lang.as_deref().unwrap_or_default().into(), text.as_str().into()));
            if let Some(masks) = key.as_ref().and_then(|key| remembered.get(key)) {
                slots.push(Slot::Known(masks.clone()));
                continue;
            }
            let place = key.map_or(texts.len(), |key| *short.entry(key).or_insert(texts.len()));
            texts.extend((place == texts.len()).then_some((text, lang.as_deref())));
            slots.push(Slot::Asked(place));
        }
    }
    drop(remembered);
    Group { asked: redactor.ask(texts), records, slots, short }
}

struct Writer<'a, 'o> {
    redactor: &'a Redactor,
    source: &'a Source,
    replacement: Replacement,
    output: Output<'o>,
    remembered: &'a Mutex<Remembered>,
    progress: Option<Activity>,
    passed_on: u64,
    has_begun: bool,
    so_far: Redacted,
}

impl Writer<'_, '_> {
    fn write(
        &mut self,
        Group { records, slots, short, asked }: Group,
        charset: Option<Charset>,
    ) -> Result<()> {
        let charset = charset.ok_or_else(|| anyhow!("the input was never opened"))?;
        let answers = self.redactor.masks(asked)?;
        let mut remembered = lock(self.remembered);
        if remembered.len() > MOST_REMEMBERED {
            remembered.clear();
        }
        remembered.extend(
            short
                .into_iter()
                .filter_map(|(key, at)| Some((key, answers[at].as_ref().ok()?.masks[..].into()))),
        );
        drop(remembered);

        let mut masks = slots.iter().map(|slot| match slot {
            Slot::Known(masks) => Ok(&masks[..]),
            Slot::Asked(at) => answers[*at].as_ref().map(|own| &own.masks[..]),
        });
        let mut text = String::new();
        for record in &records {
            let own = Vec::from_iter(masks.by_ref().take(record.texts.len()));
            match own.into_iter().collect::<Result<Vec<&[Mask]>, _>>() {
                Ok(masks) => text += &self.pass_on(record, &masks),
                Err(why) => text += self.withhold(record, why)?,
            }
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.output.write(&charset.mark())?;
        }
        self.progress.iter().for_each(|own| own.advance(records.iter().filter(|own| own.counts()).count()));
        self.output.write(&charset.encoded(&text))
    }

    fn pass_on<'r>(&mut self, record: &'r Record, masks: &[&[Mask]]) -> std::borrow::Cow<'r, str> {
        let Redacted { types, fields, .. } = &mut self.so_far;
        self.passed_on += u64::from(record.counts());
        record.redacted(masks, &mut self.replacement.for_one_record(), |field, masks| {
            masks.iter().for_each(|mask| *types.entry(mask.kind.clone()).or_default() += 1);
            if fields.len() < MOST_NAMED || fields.contains_key(field) {
                *fields.entry(field.clone()).or_default() += masks.len() as u64;
            }
        })
    }

    /// Returns what stands in its place.
    fn withhold(&mut self, record: &Record, why: &Unmasked) -> Result<&'static str> {
        let (source, so_far) = (self.source, &mut self.so_far);
        let place =
            if record.line == 0 { source.name.clone() } else { format!("{}:{}", source.name, record.line) };
        so_far.withheld += 1;
        let is_hopeless =
            source.file().is_some() && self.passed_on == 0 && so_far.withheld >= FRUITLESS_DOCUMENTS as u64;
        if matches!(why, Unmasked::Down(_)) || record.role == Role::Frame || is_hopeless {
            bail!(Unmasked::Down(format!("{place}: {why}. Nothing from there on is redacted")));
        }
        if so_far.withheld_lines.len() < MOST_NAMED {
            so_far.withheld_lines.push(record.line);
            self.redactor.plan.events.error(format_args!("{place}: the record is withheld, since {why}"));
        }
        Ok(match record.role {
            Role::Item => "null",
            // Whoever feeds a pipe line by line waits for a line.
            _ if source.file().is_none() => "\n",
            _ => "",
        })
    }
}
