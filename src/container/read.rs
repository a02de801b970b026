//! The traversal: opens whatever container it meets, until it comes to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::archive::{self, ArchiveMember};
use super::block::{Block, Cursor, Emit, Place};
use super::chunks::{StreamStart, Window, syntax_of};
use super::compressed::{MIN_ALLOWANCE, allowance, past_allowance};
use super::git::{self, GitBlob};
use super::route::{Container, MAGIC_LEN, Refusal, Route, first_bytes};
use super::sqlite::{self, Cell, DatabaseContent, DatabaseWalk, HasEnough, Residue};
use crate::catalog::{StoreFile, is_env_file};
use crate::decode::Syntax;
use crate::host::{files, text};

/// How much of a file is looked at to tell whose transcript it is.
const HEAD_LEN: u64 = 64 << 10;
/// A zip file or a database inside another container can only be read from memory.
const MAX_IN_MEMORY: u64 = 48 << 20;

/// How the few lines start that git commits in the place of a large file.
const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// Reads one file into blocks.
pub struct Reader<'a> {
    window: Window,
    buffer: &'a mut Vec<u8>,
    emit: Emit<'a>,
    /// Says when the rest of the file is of no interest.
    has_enough: &'a dyn Fn() -> bool,
    /// How many more bytes this file may unpack to.
    allowance: u64,
    /// Parts of the file that could not be read.
    problems: Vec<anyhow::Error>,
    /// Set once a container was met that cannot be rewritten, even if there was no text in it.
    pub(super) refusal: Option<Refusal>,
    transcoding_buffer: [u8; 4096],
}

impl<'a> Reader<'a> {
    /// `buffer` is kept from one file to the next, because fresh memory costs as much as the reading.
    pub fn new(window: Window, size: u64, buffer: &'a mut Vec<u8>, emit: Emit<'a>) -> Self {
        Self {
            window,
            buffer,
            emit,
            has_enough: &|| false,
            allowance: allowance(size),
            problems: Vec::new(),
            refusal: None,
            transcoding_buffer: [0; _],
        }
    }

    /// Gives up on a text or a database, with an error, as soon as the caller `has_enough`.
    pub fn until(self, has_enough: &'a dyn Fn() -> bool) -> Self {
        Self { has_enough, ..self }
    }

    /// Emits all of `file` that can be read, and returns what stood in the way of the rest.
    pub fn read(mut self, file: &StoreFile) -> Vec<anyhow::Error> {
        let outcome = match (&file.piped, &file.blob) {
            (Some(bytes), _) => self.stream(&mut bytes.as_slice(), Place::Stream(None), Route::default()),
            (_, Some(blob)) => blob.read(|source| self.committed(source, file)),
            _ if file.is_repository => self.repository(&file.path),
            _ => self.file(file),
        };
        self.problems.extend(outcome.err());
        self.problems
    }

    fn file(&mut self, file: &StoreFile) -> Result<()> {
        let handle = files::open(&file.path)?;
        let head = first_bytes(&handle)?;
        let outcome = match (Container::of(&head), &file.part) {
            (None, Some(part)) => self.part(&handle, part),
            (Some(Container::Database), _) => {
                let route = self.enter(Route::default(), Container::Database)?;
                self.database(route, |walk| walk.file(&file.path, file.database()))
            }
            (container, _) => self.opened_file(&handle, container),
        };
        outcome.and_then(|()| check_header(&file.path, &head))
    }

    /// Reads a file as a commit had it.
    fn committed(&mut self, source: &mut dyn BufRead, file: &StoreFile) -> Result<()> {
        let route = self.enter(Route::default(), Container::Repository)?;
        let mut head = Vec::new();
        source.take(MAGIC_LEN).read_to_end(&mut head)?;
        ensure!(
            !file.is_transcript() || !head.starts_with(LFS_POINTER),
            "it is kept in Git LFS, which is not read"
        );
        let mut source = head.as_slice().chain(source);
        match Container::of(&head) {
            Some(Container::Database) => {
                let image = in_memory(source)?;
                self.database(route.through(Container::Database)?, |walk| {
                    walk.image(image, file.database())
                })?;
            }
            container => self.contents(&mut source, container, Place::Stream(None), route)?,
        }
        check_header(&file.path, &head)
    }

    fn part(&mut self, mut file: &File, bytes: &Range<u64>) -> Result<()> {
        let place = Place::Stream(None);
        if bytes.start == 0 {
            return self.text(file.take(bytes.end), &place, Route::default());
        }
        let mut head = Vec::new();
        file.take(HEAD_LEN).read_to_end(&mut head)?;
        let cursor = Cursor { offset: file.seek(SeekFrom::Start(bytes.start))?, ..Cursor::default() };
        let start = StreamStart { cursor, syntax: Some(syntax_of(&head, &place)) };
        self.split(file.take(bytes.end - bytes.start), start, &place, Route::default())
    }

    /// Reads a file that is not a database, from where its handle stands.
    pub(super) fn opened_file(&mut self, mut file: &File, container: Option<Container>) -> Result<()> {
        match container {
            Some(Container::Zip) => {
                let inside = self.enter(Route::default(), Container::Zip)?;
                self.zip(file, &Place::Stream(None), inside)
            }
            _ => self.contents(&mut file, container, Place::Stream(None), Route::default()),
        }
    }

    /// Reads the first `length` bytes of a file that is not a database.
    pub(super) fn start_of_file(
        &mut self,
        file: &File,
        length: u64,
        container: Option<Container>,
    ) -> Result<()> {
        self.contents(&mut file.take(length), container, Place::Stream(None), Route::default())
    }

    /// Reads bytes that may be text or any container.
    fn stream(&mut self, source: &mut dyn Read, place: Place, route: Route) -> Result<()> {
        let mut head = Vec::new();
        // What was read before a stream broke off is still scanned.
        let outcome = source.take(MAGIC_LEN).read_to_end(&mut head);
        let rest = source.take(if outcome.is_ok() { u64::MAX } else { 0 });
        let scanned = self.contents(&mut head.as_slice().chain(rest), Container::of(&head), place, route);
        outcome?;
        scanned
    }

    fn contents(
        &mut self,
        source: &mut dyn Read,
        container: Option<Container>,
        place: Place,
        route: Route,
    ) -> Result<()> {
        let Some(container) = container else { return self.text(source, &place, route) };
        let inside = self.enter(route, container)?;
        match container {
            Container::Compressed(compression) => self.unpacked(compression.unpack(source)?, place, inside),
            Container::Tar => archive::each_in_tar(source, |member| self.member(Ok(member), &place, inside)),
            Container::Zip => self.zip(io::Cursor::new(in_memory(source)?), &place, inside),
            Container::Database => {
                let image = in_memory(source)?;
                self.database(inside, |walk| walk.image(image, None))
            }
            Container::DatabaseLog | Container::Repository => self.text(source, &place, inside),
            Container::Xz => bail!("xz archives are not supported: unpack it first"),
            Container::Bzip2 => bail!("bzip2 archives are not supported: unpack it first"),
            Container::SevenZip => bail!("7z archives are not supported: unpack it first"),
        }
    }

    fn zip(&mut self, source: impl Read + Seek, archive: &Place, route: Route) -> Result<()> {
        archive::each_in_zip(source, |member| self.member(member, archive, route))
    }

    /// One bad member does not hide the others.
    fn member(&mut self, member: Result<ArchiveMember<'_>>, archive: &Place, route: Route) -> Result<()> {
        let outcome = member.and_then(|(name, source)| {
            if is_env_file(name.as_ref()) {
                return Ok(());
            }
            let path = match archive {
                Place::Stream(Some(outer)) => format!("{outer}/{name}"),
                _ => name.clone(),
            };
            let mut source = BufReader::new(source);
            let checked = check_header(name.as_ref(), source.fill_buf().with_context(|| name.clone())?);
            self.unpacked(source, Place::Stream(Some(path.into())), route).and(checked).context(name)
        });
        match outcome {
            Err(error) if self.allowance > 0 => self.problems.push(error),
            outcome => outcome?,
        }
        Ok(())
    }

    fn repository(&mut self, folder: &Path) -> Result<()> {
        let route = self.enter(Route::default(), Container::Repository)?;
        let problems = git::each_blob(folder, &mut |name, blob| {
            self.allowance = self.allowance.max(MIN_ALLOWANCE);
            let place = Place::Stream(Some(name.into()));
            match blob {
                GitBlob::Loose(source) => self.unpacked(source, place, route),
                GitBlob::Packed(mut bytes) => self.stream(&mut bytes, place, route),
            }
        });
        self.problems.extend(problems);
        Ok(())
    }

    /// Reads all that `start` walks over.
    fn database(
        &mut self,
        route: Route,
        start: impl FnOnce(&mut DatabaseWalk<'_>) -> Result<()>,
    ) -> Result<()> {
        let block_size = self.window.size;
        let mut visit = |content: DatabaseContent<'_>| self.database_content(content, route);
        let mut walk = DatabaseWalk { block_size, visit: &mut visit, problems: Vec::new() };
        let outcome = start(&mut walk);
        let problems = walk.problems;
        self.problems.extend(problems);
        outcome
    }

    fn database_content(&mut self, content: DatabaseContent<'_>, route: Route) -> Result<()> {
        ensure!(!(self.has_enough)(), HasEnough);
        match content {
            DatabaseContent::Cell { row, column, cell } => self.cell(cell, Place::Cell(row, column), route),
            DatabaseContent::Scraps { kind, offset, bytes } => {
                let start = Cursor { offset, ..Cursor::default() };
                (self.emit)(Block {
                    start,
                    route,
                    ..Block::whole(bytes, Syntax::Json, Place::Residue(kind))
                });
                Ok(())
            }
            // These pass as they are, although they may start like a container or with a BOM.
            DatabaseContent::Unparsed(source) => {
                self.split(source, StreamStart::default(), &Place::Residue(Residue::Stale), route)
            }
        }
    }

    pub(super) fn cell(&mut self, cell: &Cell<'_>, place: Place, route: Route) -> Result<()> {
        match cell {
            Cell::Loaded { bytes, .. } => self.contents(&mut &**bytes, Container::of(bytes), place, route),
            Cell::Huge(huge) => self.stream(&mut huge.open()?, place, route),
        }
    }

    fn enter(&mut self, route: Route, container: Container) -> Result<Route> {
        let inside = route.through(container)?;
        self.refusal = self.refusal.or(inside.refusal());
        Ok(inside)
    }

    /// Reads what a decompressor gives, as far as the allowance goes.
    fn unpacked(&mut self, source: impl Read, place: Place, route: Route) -> Result<()> {
        let allowance = self.allowance;
        let mut limited = source.take(allowance);
        let outcome = self.stream(&mut limited, place, route);
        self.allowance = self.allowance.saturating_sub(allowance - limited.limit());
        ensure!(self.allowance > 0, past_allowance());
        outcome
    }

    fn text(&mut self, source: impl Read, place: &Place, route: Route) -> Result<()> {
        let source = Interruptible { source, has_enough: self.has_enough };
        let text = text::transcoder().build_with_buffer(source, &mut self.transcoding_buffer)?;
        Ok(self.window.split(self.buffer, text, StreamStart::default(), place, route, self.emit)?)
    }

    fn split(&mut self, source: impl Read, start: StreamStart, place: &Place, route: Route) -> Result<()> {
        Ok(self.window.split(self.buffer, source, start, place, route, self.emit)?)
    }
}

/// A source that fails once its reader has enough.
struct Interruptible<'a, R> {
    source: R,
    has_enough: &'a dyn Fn() -> bool,
}

impl<R: Read> Read for Interruptible<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if (self.has_enough)() { Err(io::Error::other(HasEnough)) } else { self.source.read(buffer) }
    }
}

/// Compressed bytes whose header is lost would pass for a text with no secret in it. Only the name still tells.
/// A file that was unpacked and has kept its name is text, and has been read.
fn check_header(name: &Path, head: &[u8]) -> Result<()> {
    let ending = name.extension().unwrap_or_default();
    let is_named_packed =
        ["gz", "tgz", "zst", "zstd"].iter().any(|packed| ending.eq_ignore_ascii_case(packed));
    if is_named_packed && Container::of(head).is_none() && !text::is_utf16(head) {
        let has_controls = head.iter().any(|&byte| byte < b'\t');
        // The head may end in the middle of a character.
        let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
        ensure!(is_utf8 && !has_controls, "its header is damaged, so it cannot be unpacked");
    }
    Ok(())
}

fn in_memory(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_IN_MEMORY + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_IN_MEMORY,
        "larger than {} MB inside an archive or a commit: unpack it first",
        MAX_IN_MEMORY >> 20
    );
    Ok(bytes)
}

/// The start of a file's text, or a database's schema.
pub fn head(file: &StoreFile) -> Result<Vec<u8>> {
    match &file.blob {
        Some(blob) => blob.read(|source| head_of(source, |image| sqlite::schema_of_image(in_memory(image)?))),
        None => head_of(&mut files::open(&file.path)?, |_| sqlite::schema_text(&file.path)),
    }
}

fn head_of(source: &mut dyn Read, schema: impl FnOnce(&mut dyn Read) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut magic = Vec::with_capacity(MAGIC_LEN as usize);
    source.take(MAGIC_LEN).read_to_end(&mut magic)?;
    let mut source = magic.as_slice().chain(source);
    let stored: Box<dyn Read> = match Container::of(&magic) {
        Some(Container::Database) => return schema(&mut source),
        Some(Container::Compressed(compression)) => compression.unpack(source)?,
        _ => Box::new(source),
    };
    let mut head = Vec::with_capacity(HEAD_LEN as usize);
    text::transcoder().build(stored).take(HEAD_LEN).read_to_end(&mut head)?;
    Ok(head)
}
