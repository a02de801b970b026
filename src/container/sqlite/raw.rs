//! Reads the bytes of a database's files with no help from SQLite.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

/// The big-endian number of `width` bytes at `at`. Past the end, it is zero.
pub fn number(bytes: &[u8], at: usize, width: usize) -> usize {
    let digits = bytes.get(at..at + width).unwrap_or_default();
    digits.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// A file, or its image in memory.
pub trait ReadAndSeek: Read + Seek {}

impl<T: Read + Seek> ReadAndSeek for T {}

/// Reads a file at any offset. Most pages follow the one before, and those come from a buffer.
pub struct RawFile {
    file: BufReader<Box<dyn ReadAndSeek>>,
    pub len: u64,
    position: u64,
}

impl RawFile {
    pub fn new(mut file: impl Read + Seek + 'static) -> io::Result<Self> {
        let len = file.seek(SeekFrom::End(0))?;
        Ok(Self { file: BufReader::with_capacity(32 << 10, Box::new(file)), len, position: len })
    }

    /// Past the end of the file there are zeros: its agent may have just shortened it.
    pub fn read_at(&mut self, offset: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        self.file.seek_relative(offset.wrapping_sub(self.position).cast_signed())?;
        self.position = offset + io::copy(&mut self.file.by_ref().take(bytes.len() as u64), &mut bytes)?;
        bytes.fill(0);
        Ok(())
    }

    pub fn rest_from(mut self, offset: u64) -> io::Result<impl Read> {
        self.file.seek(SeekFrom::Start(offset))?;
        Ok(self.file)
    }
}
