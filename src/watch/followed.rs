//! One file: whether it has changed, when to read it, and how much of it.
//!
//! A log has only grown if it is the same file, is no shorter, and still has the same bytes at its start and before
//! the place where it was left. Then only its end is read. Any other change has the whole file read again.
//!
//! A writer may be caught half way through a key, and that half would pass for another key. So the end of an
//! unfinished line is held back until the file has been still for a while.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use memchr::{memchr, memrchr, memrchr2};

use crate::catalog::StoreFile;
use crate::container::{Container, Cursor, Place, syntax_of};
use crate::decode::Syntax;
use crate::host::files::{self, Stamp};
use crate::host::text;

/// A smaller file is always read whole.
const MIN_RESUMED: u64 = 256 << 10;
/// How many bytes are compared at each of the two places.
const SAMPLE: u64 = 4 << 10;
/// Reading starts at least this far back, for a key over several lines and for the call that an output answers.
const CONTEXT: u64 = 16 << 10;
/// How far back the start of a line is looked for.
const MAX_LINE: u64 = 256 << 10;
/// Plain text often lacks its last line break. A JSON record that lacks its end is being written, or is torn.
const TEXT_PATIENCE: Duration = Duration::from_secs(1);
const JSON_PATIENCE: Duration = Duration::from_secs(10);
/// A file that keeps changing is read again at about this many bytes a second, which is a tenth of a core.
const REREAD_RATE: f64 = 10e6;
const MIN_PAUSE: Duration = Duration::from_millis(200);
/// What a repository is taken to hold, because its own size says nothing.
const REPOSITORY_SIZE: u64 = 100 << 20;

pub struct Followed {
    /// As it was just before it was last read.
    pub stamp: Option<Stamp>,
    /// How much of a plain text has been read, if that was not all of it at the start.
    pub read_to: Option<u64>,
    /// Set for a plain text that is large enough to be resumed.
    mark: Option<Bookmark>,
    /// A line's start, and how many lines come before it.
    counted: (u64, u64),
    /// When it was last seen to have changed, or was first met.
    pub changed_at: Instant,
    /// How long it had been still by then. On Windows, no `Instant` is earlier than the machine's start.
    still_for: Duration,
    pub due: Option<Instant>,
    not_before: Instant,
}

/// Where a text was left, and the checksum by which it is known again.
#[derive(Clone, Copy)]
struct Bookmark {
    offset: u64,
    checksum: u32,
}

/// What to read of one file.
pub struct Reading {
    pub file: StoreFile,
    /// If only the end is read: where what is new starts. Lines count from the start of the part.
    pub new_from: Option<Cursor>,
}

impl Reading {
    pub fn size(&self) -> u64 {
        match &self.file.part {
            Some(part) => part.end - part.start,
            None if self.file.is_repository => REPOSITORY_SIZE,
            None => self.file.size,
        }
    }
}

impl Followed {
    /// A file of which nothing has been read.
    pub fn unread() -> Self {
        let now = Instant::now();
        Self {
            stamp: None,
            read_to: None,
            mark: None,
            counted: (0, 0),
            changed_at: now,
            still_for: Duration::ZERO,
            due: Some(now),
            not_before: now,
        }
    }

    /// A file that a scan has read, which began at `started`.
    pub fn scanned(file: &StoreFile, started: SystemTime) -> Self {
        let is_unchanged = |stamp: &Stamp| stamp.is_older_than(started);
        let Some(stamp) = Stamp::of(&file.path).filter(is_unchanged) else { return Self::unread() };
        let text = (file.size >= MIN_RESUMED).then(|| PlainText::open(&file.path)).flatten();
        Self {
            stamp: Some(stamp),
            mark: text.and_then(|text| text.mark(text.len).ok()),
            still_for: stamp.modified.elapsed().unwrap_or_default(),
            due: None,
            ..Self::unread()
        }
    }

    /// Has the file read soon if it has changed.
    pub fn check(&mut self, path: &Path) {
        if Stamp::of(path) != self.stamp {
            (self.changed_at, self.still_for) = (Instant::now(), Duration::ZERO);
            self.due = Some(self.not_before);
        }
    }

    /// When it will have been still for as long as `settle`, if it does not change again.
    pub fn settled_at(&self, settle: Duration) -> Instant {
        self.changed_at + settle.saturating_sub(self.still_for)
    }

    /// Takes it as read, and returns what that needs.
    pub fn take_reading(&mut self, file: &StoreFile) -> Reading {
        let stamp = Stamp::of(&file.path);
        let earlier = std::mem::replace(&mut self.stamp, stamp);
        let mut reading = Reading { file: file.clone(), new_from: None };
        reading.file.size = stamp.map_or(0, |stamp| stamp.size);
        reading.file.identity = stamp.map_or(file.identity, |stamp| stamp.identity);
        (self.due, self.read_to) = (None, None);

        let is_still = earlier == stamp;
        let has_grown =
            earlier.zip(stamp).is_some_and(|(old, new)| old.identity == new.identity && old.size < new.size);
        let mark = self.mark.take().filter(|_| is_still || has_grown);
        // If the file changes under these looks, reading it whole is always right.
        if let Some(text) = PlainText::open(&file.path) {
            let _ = self.choose_part(&text, mark, is_still, &mut reading);
        }
        if reading.new_from.is_none() {
            self.counted = (0, 0);
        }
        self.not_before =
            Instant::now() + MIN_PAUSE.max(Duration::from_secs_f64(reading.size() as f64 / REREAD_RATE));
        reading
    }

    fn choose_part(
        &mut self,
        text: &PlainText,
        mark: Option<Bookmark>,
        is_still: bool,
        reading: &mut Reading,
    ) -> io::Result<()> {
        let end = if is_still { text.len } else { text.finished_len()? };
        let mut start = 0;
        if let Some(Bookmark { offset, checksum }) = mark
            && offset <= end
            && text.mark(offset)?.checksum == checksum
            && let Some((line_start, context)) = text.context_before(offset)?
        {
            start = line_start;
            reading.new_from = Some(Cursor::default().after(&context));
        }
        reading.file.part = Some(Box::new(start..end));
        self.read_to = Some(end);
        if end < text.len {
            self.due = Some(Instant::now() + if text.is_json { JSON_PATIENCE } else { TEXT_PATIENCE });
        }
        self.mark = (end >= MIN_RESUMED).then(|| text.mark(end)).transpose()?;
        Ok(())
    }

    /// How many lines come before a part. The first time, this reads the file.
    pub fn lines_before(&mut self, reading: &Reading) -> io::Result<u64> {
        let Some(part) = &reading.file.part else { return Ok(0) };
        let (mut offset, mut lines) = if self.counted.0 <= part.start { self.counted } else { (0, 0) };
        let file = files::open(&reading.file.path)?;
        while offset < part.start {
            let end = part.start.min(offset + MAX_LINE);
            lines += bytecount::count(&bytes_of(&file, offset..end)?, b'\n') as u64;
            offset = end;
        }
        self.counted = (offset, lines);
        Ok(lines)
    }
}

/// A file that is in no container, and not in UTF-16.
struct PlainText {
    file: files::OpenFile,
    len: u64,
    is_json: bool,
}

impl PlainText {
    fn open(path: &Path) -> Option<Self> {
        let file = files::open(path).ok()?;
        let len = file.metadata().ok()?.len();
        let head = bytes_of(&file, 0..len.min(SAMPLE)).ok()?;
        let is_plain = Container::of(&head).is_none() && !text::is_utf16(&head);
        is_plain.then(|| Self { file, len, is_json: syntax_of(&head, &Place::Stream(None)) == Syntax::Json })
    }

    fn mark(&self, offset: u64) -> io::Result<Bookmark> {
        let samples = [
            bytes_of(&self.file, 0..offset.min(SAMPLE))?,
            bytes_of(&self.file, offset.saturating_sub(SAMPLE)..offset)?,
        ];
        Ok(Bookmark { offset, checksum: crc32fast::hash(&samples.concat()) })
    }

    /// The length up to the last line break or, in JSON, the last quote. No value goes on past those.
    fn finished_len(&self) -> io::Result<u64> {
        let start = self.len.saturating_sub(CONTEXT);
        let tail = bytes_of(&self.file, start..self.len)?;
        let last = if self.is_json { memrchr2(b'\n', b'"', &tail) } else { memrchr(b'\n', &tail) };
        Ok(last.map_or(if start == 0 { 0 } else { self.len }, |last| start + last as u64 + 1))
    }

    /// The start of a line some way before `offset`, and the bytes from there to it.
    fn context_before(&self, offset: u64) -> io::Result<Option<(u64, Vec<u8>)>> {
        let start = offset.saturating_sub(MAX_LINE);
        let bytes = bytes_of(&self.file, start..offset)?;
        let far_enough = memrchr(b'\n', &bytes[..bytes.len().saturating_sub(CONTEXT as usize)]);
        let newline = far_enough.or_else(|| memchr(b'\n', &bytes));
        Ok(newline.map(|at| (start + at as u64 + 1, bytes[at + 1..].to_vec())))
    }
}

fn bytes_of(mut file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
