//! The traversal: opens whatever container it meets, until it comes to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::chunks::{Cursor, Start, syntax_of};
use super::route::MAGIC_LEN;
use super::{Container, Emit, Place, Refusal, Route, Window, open, sqlite, text};
use crate::catalog::{Part, StoreFile};

/// How much of a file is looked at to tell whose transcript it is.
const HEAD_LEN: u64 = 64 << 10;
/// Unpacked data may be this many times the size of its file, or `MIN_ALLOWANCE` if that is more.
const MAX_RATIO: u64 = 1000;
pub(super) const MIN_ALLOWANCE: u64 = 256 << 20;
/// A zip file or a database inside another container can only be read from memory.
const MAX_IN_MEMORY: u64 = 48 << 20;

/// How many bytes a file of this size may unpack to.
pub(super) fn allowance(size: u64) -> u64 {
    size.saturating_mul(MAX_RATIO).max(MIN_ALLOWANCE)
}

pub(super) fn past_allowance() -> anyhow::Error {
    anyhow::anyhow!("it unpacks to more than {MAX_RATIO} times its size")
}

/// Reads one file into blocks.
pub struct Reader<'a> {
    pub(super) window: Window,
    buffer: &'a mut Vec<u8>,
    pub(super) emit: Emit<'a>,
    /// How many more bytes this file may unpack to.
    pub(super) allowance: u64,
    /// Parts of the file that could not be read.
    pub(super) problems: Vec<anyhow::Error>,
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
            allowance: allowance(size),
            problems: Vec::new(),
            refusal: None,
            transcoding_buffer: [0; _],
        }
    }

    /// Emits all of `file` that can be read, and returns what stood in the way of the rest.
    pub fn read(mut self, file: &StoreFile) -> Vec<anyhow::Error> {
        let outcome = match &file.piped {
            Some(bytes) => self.stream(&mut bytes.as_slice(), Place::Stream(None), Route::default()),
            None if file.is_repository => self.repository(&file.path),
            None => self.file(file),
        };
        self.problems.extend(outcome.err());
        self.problems
    }

    fn file(&mut self, file: &StoreFile) -> Result<()> {
        let handle = open(&file.path)?;
        match (Container::of_file(&handle)?, &file.part) {
            (None, Some(part)) => self.part(&handle, part),
            (Some(Container::Database), _) => {
                // Closing any handle drops SQLite's locks, so none may be open while it is connected.
                drop(handle);
                self.database(file)
            }
            (container, _) => self.opened_file(&handle, container),
        }
    }

    fn part(&mut self, mut file: &File, Part { bytes, lines_before }: &Part) -> Result<()> {
        let place = Place::Stream(None);
        if bytes.start == 0 {
            return self.text(file.take(bytes.end), &place, Route::default());
        }
        let mut head = Vec::new();
        file.take(HEAD_LEN).read_to_end(&mut head)?;
        let cursor =
            Cursor { offset: file.seek(SeekFrom::Start(bytes.start))?, line: *lines_before, column: 0 };
        let start = Start { cursor, syntax: Some(syntax_of(&head, &place)) };
        Ok(self.window.split(
            self.buffer,
            file.take(bytes.end - bytes.start),
            start,
            &place,
            Route::default(),
            self.emit,
        )?)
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

    /// Reads bytes that may be text or any container.
    pub(super) fn stream(&mut self, source: &mut dyn Read, place: Place, route: Route) -> Result<()> {
        let mut head = Vec::new();
        // What was read before a stream broke off is still scanned.
        let outcome = source.take(MAGIC_LEN).read_to_end(&mut head);
        let rest = source.take(if outcome.is_ok() { u64::MAX } else { 0 });
        let scanned = self.contents(&mut head.as_slice().chain(rest), Container::of(&head), place, route);
        outcome?;
        scanned
    }

    pub(super) fn contents(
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
            Container::Tar => self.tar(source, &place, inside),
            Container::Zip => self.zip(io::Cursor::new(in_memory(source)?), &place, inside),
            Container::Database => self.database_image(in_memory(source)?, inside),
            Container::DatabaseLog | Container::Repository => self.text(source, &place, inside),
            Container::Unsupported(kind) => {
                bail!("{} archives are not supported: unpack it first", kind.name())
            }
        }
    }

    pub(super) fn enter(&mut self, route: Route, container: Container) -> Result<Route> {
        let inside = route.through(container)?;
        self.refusal = self.refusal.or(inside.refusal());
        Ok(inside)
    }

    /// Reads what a decompressor gives, as far as the allowance goes.
    pub(super) fn unpacked(&mut self, source: impl Read, place: Place, route: Route) -> Result<()> {
        let allowance = self.allowance;
        let mut limited = source.take(allowance);
        let outcome = self.stream(&mut limited, place, route);
        self.allowance = self.allowance.saturating_sub(allowance - limited.limit());
        ensure!(self.allowance > 0, past_allowance());
        outcome
    }

    fn text(&mut self, source: impl Read, place: &Place, route: Route) -> Result<()> {
        let text = text::transcoder().build_with_buffer(source, &mut self.transcoding_buffer)?;
        Ok(self.window.split(self.buffer, text, Start::default(), place, route, self.emit)?)
    }

    /// Emits bytes as they are, although they may start like a container or with a BOM.
    pub(super) fn raw(&mut self, source: impl Read, place: &Place, route: Route) -> Result<()> {
        Ok(self.window.split(self.buffer, source, Start::default(), place, route, self.emit)?)
    }
}

fn in_memory(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_IN_MEMORY + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_IN_MEMORY,
        "larger than {} MB inside an archive: unpack it first",
        MAX_IN_MEMORY >> 20
    );
    Ok(bytes)
}

/// The start of a file's text, or a database's schema.
pub fn head(path: &Path) -> Result<Vec<u8>> {
    let mut file = BufReader::new(open(path)?);
    let stored: Box<dyn Read> = match Container::of(file.fill_buf()?) {
        Some(Container::Database) => {
            drop(file);
            return sqlite::schema_text(path);
        }
        Some(Container::Compressed(compression)) => compression.unpack(file)?,
        _ => Box::new(file),
    };
    let mut head = Vec::new();
    text::transcoder().build(stored).take(HEAD_LEN).read_to_end(&mut head)?;
    Ok(head)
}
