//! The way back: runs the traversal to gather an editor's edits, and has the file's container make them.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};

use super::block::{Block, Place};
use super::chunks::Window;
use super::compressed::allowance;
use super::edit::{self, Edit, Editor};
use super::read::Reader;
use super::route::{Compression, Container, Refusal, Route, first_bytes};
use super::sqlite::{self, Cell, CellUpdate, CurrentRow, Revealing};
use super::{plain, text};
use crate::catalog::StoreFile;
use crate::host::draft::Draft;
use crate::host::files::{self, Identity, OpenFile, OpenMode};
use crate::host::holders::is_open_elsewhere;
use crate::host::text::{is_utf16, transcoder};
use crate::model::Text;

/// With the same size and time, `rsync -a` would skip the file and the backup would keep the secret.
const NUDGE: Duration = Duration::from_secs(2);
/// Once a plain file has this many edits, they are made, so that a million copies take no more memory than these.
const MAX_HELD_EDITS: usize = 20_000;
const HELD_OPEN: &str = "another program has it open, and would go on writing to the old file: close that program, then run this again";

/// What is remembered about a file from its scan, and from one write to the next.
#[derive(Clone, Copy)]
pub struct Original {
    identity: Identity,
    /// The time that an earlier write gave it.
    stamped: Option<SystemTime>,
}

/// All that changes in one source.
struct SourcePatch {
    compression: Option<Compression>,
    /// In order, and in the offsets of the unpacked bytes.
    edits: Vec<Edit>,
    /// Why a part of the source was not shown to the editor.
    refusal: Option<Refusal>,
}

/// Edits one file.
pub struct Rewriter<'a> {
    file: &'a StoreFile,
    window: Window,
    editor: &'a mut dyn Editor,
    buffer: Vec<u8>,
}

impl Original {
    pub fn of(file: &StoreFile) -> Self {
        Self { identity: file.identity, stamped: None }
    }

    fn check(&self, path: &Path, metadata: &Metadata) -> Result<()> {
        let is_same = files::resolve(path) == path && Identity::of(path, metadata) == self.identity;
        ensure!(is_same, "it was replaced after it was scanned");
        Ok(())
    }

    /// The time that the file is to have after a write. It moves only once in a run.
    fn next_time(&mut self, metadata: &Metadata) -> io::Result<SystemTime> {
        let modified = metadata.modified()?;
        let time = if self.stamped == Some(modified) { modified } else { nudged(modified) };
        self.stamped = Some(time);
        Ok(time)
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(file: &'a StoreFile, window: Window, editor: &'a mut dyn Editor) -> Self {
        Self { file, window, editor, buffer: Vec::new() }
    }

    /// Changes the file itself. A repository cannot be edited, and is deleted.
    pub fn rewrite(mut self, original: &mut Original, revealing: Revealing) -> Result<()> {
        let path = &*self.file.path;
        original.check(path, &path.symlink_metadata()?)?;
        if self.file.is_repository {
            return Ok(files::remove_folder(path)?);
        }
        let handle = files::open_for(path, OpenMode::ReadAndWrite)?;
        let before = handle.metadata()?;
        original.check(path, &before)?;
        ensure!(!before.permissions().readonly(), "it is read-only");
        let time = original.next_time(&before)?;

        let container = Container::of_file(&handle)?;
        if container == Some(Container::Database) {
            sqlite::rewrite(self.file, revealing, &mut |row, number| self.updates(row, number))?;
            if !files::side_files(path).log.exists() {
                handle.set_modified(time)?;
            }
            return Ok(());
        }
        if container.is_some() {
            let patch =
                self.patch(&*handle, &Place::Stream(None), None, |it| it.opened_file(&handle, container))?;
            if !patch.is_empty() && patch.compression.is_some() {
                original.identity = self.replace(handle, &before, original.identity, &patch, time)?;
            }
            return Ok(());
        }
        let mut has_written = false;
        let outcome = self.overwrite_text(&handle, &mut has_written);
        if !has_written {
            return outcome;
        }
        // The time goes back only if nobody else has written.
        if handle.metadata()?.len() == before.len() {
            handle.set_modified(time)?;
        }
        outcome?;
        Ok(files::sync(&handle)?)
    }

    /// Edits a plain text where it stands, while it is being read.
    fn overwrite_text(&mut self, mut file: &File, has_written: &mut bool) -> Result<()> {
        // In UTF-16 an edit can move the offsets of the text after it, so there all are made at the end.
        let max_held = if is_utf16(&first_bytes(file)?) { usize::MAX } else { MAX_HELD_EDITS };
        let reading = file;
        let (editor, size, place) = (&mut *self.editor, self.file.size, &Place::Stream(None));
        let mut write = |editor: &mut dyn Editor, mut edits: Vec<Edit>| -> Result<()> {
            if !edits.is_empty() {
                let read_to = file.stream_position()?;
                complete(editor, &mut edits, file, None, place, size)?;
                *has_written = true;
                plain::overwrite(file, edits)?;
                file.seek(SeekFrom::Start(read_to))?;
            }
            Ok(())
        };
        let (mut edits, mut outcome) = (Vec::new(), Ok(()));
        let mut gather = |block: Block<'_>| {
            // An editor may revise a whole record, so the edits of one are never parted.
            if outcome.is_ok() && edits.len() >= max_held && block.record_start.is_none() {
                outcome = write(editor, std::mem::take(&mut edits));
            }
            if outcome.is_ok() {
                outcome = editor.edit(&block, None).map(|more| edits.extend(more));
            }
        };
        // The scan has already reported what cannot be read, and that must not keep the rest from being cleaned.
        let _ = Reader::new(self.window, size, &mut self.buffer, &mut gather).opened_file(reading, None);
        outcome?;
        write(editor, edits)
    }

    /// Writes an edited copy to `destination`, where there is no file yet.
    /// Given `conversations`, a database keeps only their rows.
    pub fn export(mut self, conversations: Option<&[Text]>, destination: &Path) -> Result<()> {
        ensure!(!self.file.is_repository, Refusal::Repository);
        let handle = files::open(&self.file.path)?;
        let container = Container::of_file(&handle)?;
        if container == Some(Container::Database) {
            return sqlite::export(self.file, conversations, destination, &mut |row, number| {
                self.updates(row, number)
            });
        }
        let before = handle.metadata()?;
        let is_document =
            self.file.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        let is_log = container.is_none() && !is_document;
        let length = if is_log { scanned_length(&handle, self.file.size)? } else { before.len() };
        let patch = self.patch(&*handle, &Place::Stream(None), None, |reader| {
            reader.start_of_file(&handle, length, container)
        })?;
        if let Some(refusal) = patch.refusal {
            bail!(refusal);
        }
        let draft = Draft::in_new_folder(destination)?;
        (&*handle).rewind()?;
        self.fill(&draft, (&*handle).take(length), &patch)?;
        // Lines may be added to a log. Any other change could have moved the text from under its edits.
        let after = handle.metadata()?;
        let is_unchanged = after.len() == before.len() && files::modified(&after) == files::modified(&before);
        ensure!(
            is_unchanged || is_log && after.len() >= length,
            "its agent changed it meanwhile: run this again"
        );
        draft.create()
    }

    /// A compressed file changes length, so a new one takes its place. Returns that one's identity.
    fn replace(
        &self,
        old: OpenFile,
        before: &Metadata,
        identity: Identity,
        patch: &SourcePatch,
        time: SystemTime,
    ) -> Result<Identity> {
        let path = &*self.file.path;
        ensure!(
            files::hard_links(path, before) == 1,
            "it is compressed and has several hard links, and rewriting it would leave the others as they are"
        );
        let draft = Draft::of(path)?;
        self.fill(&draft, &*old, patch)?;
        files::copy_metadata(&old, draft.file())?;
        draft.file().set_modified(time)?;
        files::sync(draft.file())?;

        // Windows replaces no file that is open, even by us.
        let old = cfg!(unix).then_some(old);
        ensure!(!is_open_elsewhere(path)?, HELD_OPEN);
        let now = path.symlink_metadata()?;
        let is_untouched = Identity::of(path, &now) == identity
            && now.len() == before.len()
            && now.modified()? == before.modified()?;
        ensure!(is_untouched, "its agent changed it meanwhile");
        let identity = Identity::of(path, &draft.replace()?.metadata()?);

        // An agent may have added a frame in the moment between that last look and the renaming.
        if let Some(mut old) = old
            && old.metadata()?.len() > before.len()
        {
            old.seek(SeekFrom::Start(before.len()))?;
            io::copy(&mut old, &mut &*files::open_for(path, OpenMode::Append)?)?;
        }
        Ok(identity)
    }

    fn fill(&self, draft: &Draft, source: impl Read + Seek, patch: &SourcePatch) -> Result<()> {
        let mut sink = BufWriter::new(draft.file());
        self.copy(source, patch, &mut sink)?;
        Ok(sink.flush()?)
    }

    fn copy(&self, mut source: impl Read + Seek, patch: &SourcePatch, sink: &mut dyn Write) -> Result<()> {
        source.rewind()?;
        match patch.compression {
            Some(compression) => compression.repack(source, &patch.edits, allowance(self.file.size), sink),
            None => Ok(edit::apply(&patch.edits, BufReader::new(source), sink)?),
        }
    }

    /// The cells of `row` that change. A huge cell is loaded only if it is one of them.
    fn updates(&mut self, row: &CurrentRow<'_>, number: Option<u64>) -> Result<Vec<CellUpdate>> {
        let route = Route::default().through(Container::Database)?;
        let mut updates = Vec::new();
        for (column, mut cell) in row.cells()? {
            let place = Place::Cell(row.row.clone(), column);
            if let Cell::Huge(huge) = &cell
                && !self
                    .patch(huge.open()?, &place, number, |it| it.cell(&cell, place.clone(), route))?
                    .is_empty()
            {
                cell = huge.load()?.context("a cell changed while it was being read")?;
            }
            let Cell::Loaded { bytes: old, is_text } = &cell else { continue };
            let patch =
                self.patch(io::Cursor::new(old), &place, number, |it| it.cell(&cell, place.clone(), route))?;
            let mut bytes = Vec::new();
            // A cell that cannot be packed again must not stop the others. The proof finds it.
            if !patch.is_empty() && self.copy(io::Cursor::new(old), &patch, &mut bytes).is_ok() {
                updates.push(CellUpdate { column, bytes, is_text: *is_text });
            }
        }
        Ok(updates)
    }

    /// Shows the editor each block that `traverse` finds in `source` and that can be rewritten.
    fn patch(
        &mut self,
        source: impl Read + Seek,
        place: &Place,
        number: Option<u64>,
        traverse: impl FnOnce(&mut Reader<'_>) -> Result<()>,
    ) -> Result<SourcePatch> {
        let mut compression = None;
        let mut edits = Vec::new();
        let mut outcome = Ok(());
        let mut gather = |block: Block<'_>| {
            if block.route.refusal().is_none() && outcome.is_ok() {
                compression = block.route.compression();
                outcome = self.editor.edit(&block, number).map(|more| edits.extend(more));
            }
        };
        let mut reader = Reader::new(self.window, self.file.size, &mut self.buffer, &mut gather);
        // The scan has already reported what cannot be read, and that must not keep the rest from being cleaned.
        let _ = traverse(&mut reader);
        let refusal = reader.refusal;
        outcome?;

        if !edits.is_empty() {
            complete(self.editor, &mut edits, source, compression, place, self.file.size)?;
        }
        Ok(SourcePatch { compression, edits, refusal })
    }
}

impl SourcePatch {
    fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }
}

/// Has the editor revise its `edits` of the text in `source`, and puts them in order, in the offsets of the unpacked bytes.
fn complete(
    editor: &mut dyn Editor,
    edits: &mut Vec<Edit>,
    mut source: impl Read + Seek,
    compression: Option<Compression>,
    place: &Place,
    file_size: u64,
) -> Result<()> {
    edit::sort(edits);
    let text = transcoder().build(unpacked(&mut source, compression)?).take(allowance(file_size));
    editor.revise(edits, &mut BufReader::new(text), place)?;
    edit::sort(edits);
    Ok(text::carry_back(edits, unpacked(&mut source, compression)?)?)
}

/// How much of a log is copied. What its agent has added since it had `size` was never scanned, and is left out
/// together with any line that was only half written then.
fn scanned_length(mut log: &File, size: u64) -> io::Result<u64> {
    let length = log.metadata()?.len();
    if length <= size {
        return Ok(length);
    }
    log.rewind()?;
    let mut lines = BufReader::new(log.take(size));
    if is_utf16(lines.fill_buf()?) {
        return log.rewind().map(|()| size);
    }
    let (mut whole, mut last) = (0, 0);
    while let read @ 1.. = lines.skip_until(b'\n')? {
        (whole, last) = (whole + last, read as u64);
    }
    let mut end = [b'\n'];
    if size > 0 {
        log.seek(SeekFrom::Start(size - 1))?;
        log.read_exact(&mut end)?;
    }
    log.rewind()?;
    Ok(if end == *b"\n" { size } else { whole })
}

/// A file system can store the last time that there is, and then only an earlier one differs from it.
fn nudged(time: SystemTime) -> SystemTime {
    time.checked_add(NUDGE).or_else(|| time.checked_sub(NUDGE)).unwrap_or(time)
}

/// The text of `source`, from its start.
fn unpacked<'a>(
    mut source: impl Read + Seek + 'a,
    compression: Option<Compression>,
) -> io::Result<Box<dyn Read + 'a>> {
    source.rewind()?;
    match compression {
        Some(compression) => compression.unpack(source),
        None => Ok(Box::new(source)),
    }
}
