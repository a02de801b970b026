//! A file to blocks of bytes, each with its place. There is one module for each container.

mod archive;
mod git;
pub mod sqlite;
mod windows;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use windows::{Cursor, Window, last_record_break};

use crate::catalog::StoreFile;
use crate::decode::Syntax;
use crate::finding::Text;
use crate::host::files;

/// How much of a file is looked at to tell what it is.
const HEAD: u64 = 64 << 10;
/// Unpacked data may be this many times the size of its file, or `MIN_ALLOWANCE` if that is more.
const MAX_RATIO: u64 = 1000;
const MIN_ALLOWANCE: u64 = 256 << 20;

/// A piece of a file that is small enough to decode at once.
pub struct Block<'a> {
    pub bytes: &'a [u8],
    pub syntax: Syntax,
    /// A match counts here only if it starts in this range. The rest is context, and a neighbour's to count.
    pub owned: Range<usize>,
    /// Where `bytes` starts in its stream.
    pub start: Cursor,
    pub place: Place,
}

impl<'a> Block<'a> {
    pub fn of_name(name: &'a Path) -> Self {
        let bytes = name.as_os_str().as_encoded_bytes();
        Self {
            owned: 0..bytes.len(),
            bytes,
            syntax: Syntax::Text,
            start: Cursor::default(),
            place: Place::FileName,
        }
    }

    pub fn with_bytes<'b>(&self, bytes: &'b [u8]) -> Block<'b> {
        let Self { syntax, start, .. } = *self;
        Block { bytes, syntax, owned: self.owned.clone(), start, place: self.place.clone() }
    }
}

#[derive(Clone)]
pub enum Place {
    /// The file itself, or a member of it.
    Stream(Option<Text>),
    Cell(Arc<sqlite::Row>, usize),
    /// Bytes of a database that no row uses. `superseded`: an old version of a page, whose rows may live on.
    Residue {
        superseded: bool,
    },
    FileName,
}

pub type Emit<'a> = &'a mut dyn FnMut(Block<'_>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Plain,
    Zstd,
    Gzip,
    Sqlite,
    Zip,
    Tar,
    /// An archive that we have no reader for.
    Foreign(&'static str),
}

impl Container {
    pub fn of(head: &[u8]) -> Self {
        match head {
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Self::Zstd,
            [0x1F, 0x8B, 8, ..] => Self::Gzip,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Foreign("xz"),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Self::Foreign("bzip2"),
            [b'7', b'z', 0xBC, 0xAF, ..] => Self::Foreign("7z"),
            _ if head.starts_with(b"SQLite format 3\0") => Self::Sqlite,
            _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[99] == 0 => Self::Tar,
            _ => Self::Plain,
        }
    }

    pub fn of_file(file: &mut File) -> io::Result<Self> {
        let mut head = Vec::with_capacity(512);
        file.take(512).read_to_end(&mut head)?;
        file.rewind()?;
        Ok(Self::of(&head))
    }

    /// `packed` without this container's compression.
    pub fn unpack<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Zstd => Box::new(zstd::Decoder::new(packed)?),
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            _ => Box::new(packed),
        })
    }

    /// Compresses what `fill` writes into `packed`, as this container does.
    pub fn pack(
        self,
        mut packed: impl Write,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(packed, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                fill(&mut encoder)?;
                encoder.finish()?.flush()
            }
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(packed, flate2::Compression::default());
                fill(&mut encoder)?;
                encoder.finish()?.flush()
            }
            _ => fill(&mut packed).and_then(|()| packed.flush()),
        }
    }
}

/// Reads files and their containers into blocks.
pub struct Reader<'a> {
    window: Window,
    buffer: &'a mut Vec<u8>,
    emit: Emit<'a>,
    /// How many more bytes this file may unpack to.
    allowance: u64,
    /// Parts of the file that could not be read.
    problems: Vec<anyhow::Error>,
    scratch: [u8; 4096],
}

impl<'a> Reader<'a> {
    pub fn new(window: Window, size: u64, buffer: &'a mut Vec<u8>, emit: Emit<'a>) -> Self {
        Self {
            window,
            buffer,
            emit,
            allowance: size.saturating_mul(MAX_RATIO).max(MIN_ALLOWANCE),
            problems: Vec::new(),
            scratch: [0; _],
        }
    }

    /// Emits all of `file` that can be read, and returns what stood in the way of the rest.
    pub fn read(mut self, file: &StoreFile<'_>) -> Vec<anyhow::Error> {
        let outcome = if file.is_repository { self.repository(&file.path) } else { self.file(file) };
        self.problems.extend(outcome.err());
        self.problems
    }

    fn file(&mut self, file: &StoreFile<'_>) -> Result<()> {
        let mut handle = open(&file.path)?;
        match Container::of_file(&mut handle)? {
            Container::Sqlite => {
                // Closing any handle drops SQLite's locks, so none may be open while it is connected.
                drop(handle);
                self.database(file)
            }
            Container::Zip => self.zip(handle, None, 0),
            Container::Plain => self.text(handle, Place::Stream(None)),
            _ => self.stream(&mut handle, Place::Stream(None), 0),
        }
    }

    fn text(&mut self, source: impl Read, place: Place) -> Result<()> {
        let text = transcoder().build_with_buffer(source, &mut self.scratch)?;
        Ok(self.window.split_in(self.buffer, text, &place, self.emit)?)
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    files::open(path, File::options().read(true))
}

/// UTF-16 becomes UTF-8, and a BOM goes. Anything else passes as it is.
fn transcoder() -> DecodeReaderBytesBuilder {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).clone()
}

pub fn transcoded(source: impl Read) -> impl Read {
    transcoder().build(source)
}

/// The start of a file's text, or a database's schema.
pub fn head(path: &Path) -> Result<Vec<u8>> {
    let mut file = BufReader::new(open(path)?);
    let container = Container::of(file.fill_buf()?);
    if container == Container::Sqlite {
        drop(file);
        return sqlite::schema_text(path);
    }
    let mut head = Vec::new();
    transcoded(container.unpack(file)?).take(HEAD).read_to_end(&mut head)?;
    Ok(head)
}
