//! The way back: runs the traversal to gather an editor's edits, and has the file's container make them.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail, ensure};

use super::compressed::Compression;
use super::edit::{self, Edit, Editor};
use super::{Block, Container, Place, Reader, Refusal, Window, open, plain, read, text};
use crate::catalog::StoreFile;
use crate::host::draft::Draft;
use crate::host::files::{self, Identity};
use crate::host::holders::is_open_elsewhere;
use crate::model::Text;

/// With the same size and time, `rsync -a` would skip the file and the backup would keep the secret.
const NUDGE: Duration = Duration::from_secs(2);
const HELD_OPEN: &str = "another program has it open, and would go on writing to the old file: close that program, then run this again";

/// What is remembered about a file from its scan, and from one write to the next.
#[derive(Clone, Copy)]
pub struct Original {
    identity: Identity,
    /// The time that an earlier write gave it.
    stamped: Option<SystemTime>,
}

/// Where a write removes the last copy that reveals some value, while other copies in that file go with it.
/// A database then takes its steps in an order that keeps the revealing copy longest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revealing {
    #[default]
    Nowhere,
    InCells,
    InResidue,
}

/// Bytes that can be read again and again: a file, or a cell.
pub(super) trait Rereadable {
    fn open(&self) -> io::Result<Box<dyn Stored + '_>>;
}

pub(super) trait Stored: Read + Seek {}

impl<T: Read + Seek> Stored for T {}

impl Rereadable for File {
    fn open(&self) -> io::Result<Box<dyn Stored + '_>> {
        let mut file = self;
        file.rewind()?;
        Ok(Box::new(file))
    }
}

/// All that changes in one source.
pub(super) struct Patch {
    compression: Option<Compression>,
    /// In order, and in the offsets of the unpacked bytes.
    edits: Vec<Edit>,
    /// Why a part of the source was not shown to the editor.
    refusal: Option<Refusal>,
}

/// Edits one file.
pub struct Rewriter<'a> {
    pub(super) file: &'a StoreFile,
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
        let time = if self.stamped == Some(modified) { modified } else { modified + NUDGE };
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
        let handle = files::open(path, File::options().read(true).write(true))?;
        let before = handle.metadata()?;
        original.check(path, &before)?;
        ensure!(!before.permissions().readonly(), "it is read-only");
        let time = original.next_time(&before)?;

        let container = Container::of_file(&handle)?;
        if container == Some(Container::Database) {
            drop(handle);
            self.rewrite_database(revealing)?;
            if !files::with_suffix(path, "-wal").exists() {
                files::open(path, File::options().write(true))?.set_modified(time)?;
            }
            return Ok(());
        }
        let patch = self.patch_of_file(&handle, container)?;
        if patch.is_empty() {
            return Ok(());
        }
        if patch.compression.is_some() {
            original.identity = self.replace(handle, &before, original.identity, &patch, time)?;
            return Ok(());
        }
        let outcome = plain::overwrite(&handle, patch.edits);
        // The time goes back only if nobody else has written.
        if handle.metadata()?.len() == before.len() {
            handle.set_modified(time)?;
        }
        Ok(outcome.and_then(|()| files::sync(&handle))?)
    }

    /// Writes an edited copy to `destination`, where there is no file yet.
    /// Given `conversations`, a database keeps only their rows.
    pub fn export(mut self, conversations: Option<&[Text]>, destination: &Path) -> Result<()> {
        ensure!(!self.file.is_repository, Refusal::Repository);
        let handle = open(&self.file.path)?;
        let container = Container::of_file(&handle)?;
        if container == Some(Container::Database) {
            drop(handle);
            return self.export_database(conversations, destination);
        }
        let patch = self.patch_of_file(&handle, container)?;
        if let Some(refusal) = patch.refusal {
            bail!(refusal);
        }
        let draft = Draft::in_new_folder(destination)?;
        self.fill(&draft, &handle, &patch)?;
        draft.create()
    }

    /// A compressed file changes length, so a new one takes its place. Returns that one's identity.
    fn replace(
        &self,
        old: File,
        before: &Metadata,
        identity: Identity,
        patch: &Patch,
        time: SystemTime,
    ) -> Result<Identity> {
        let path = &*self.file.path;
        ensure!(
            files::hard_links(path, before) == 1,
            "it is compressed and has several hard links, and rewriting it would leave the others as they are"
        );
        let draft = Draft::of(path)?;
        self.fill(&draft, &old, patch)?;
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
            io::copy(&mut old, &mut files::open(path, File::options().append(true))?)?;
        }
        Ok(identity)
    }

    fn fill(&self, draft: &Draft, source: &File, patch: &Patch) -> Result<()> {
        let mut sink = BufWriter::new(draft.file());
        self.copy(source, patch, &mut sink)?;
        Ok(sink.flush()?)
    }

    pub(super) fn copy(&self, source: &dyn Rereadable, patch: &Patch, sink: &mut dyn Write) -> Result<()> {
        match patch.compression {
            Some(compression) => {
                compression.repack(source.open()?, &patch.edits, read::allowance(self.file.size), sink)
            }
            None => Ok(edit::apply(&patch.edits, BufReader::new(source.open()?), sink)?),
        }
    }

    fn patch_of_file(&mut self, file: &File, container: Option<Container>) -> Result<Patch> {
        self.patch(file, &Place::Stream(None), None, |reader| reader.opened_file(file, container))
    }

    /// Shows the editor each block that `traverse` finds in `source` and that can be rewritten.
    pub(super) fn patch(
        &mut self,
        source: &dyn Rereadable,
        place: &Place,
        number: Option<u64>,
        traverse: impl FnOnce(&mut Reader<'_>) -> Result<()>,
    ) -> Result<Patch> {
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
            edit::sort(&mut edits);
            let text = text::transcoder().build(unpacked(source, compression)?);
            self.editor.revise(
                &mut edits,
                &mut BufReader::new(text.take(read::allowance(self.file.size))),
                place,
            )?;
            edit::sort(&mut edits);
            text::carry_back(&mut edits, unpacked(source, compression)?)?;
        }
        Ok(Patch { compression, edits, refusal })
    }
}

impl Patch {
    pub(super) fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }
}

fn unpacked(source: &dyn Rereadable, compression: Option<Compression>) -> io::Result<Box<dyn Read + '_>> {
    match compression {
        Some(compression) => compression.unpack(source.open()?),
        None => Ok(Box::new(source.open()?)),
    }
}
