//! Reads a database's raw pages, to find the bytes that SQL no longer shows.
//!
//! Must not run while this process has a connection to the database: closing a file drops its locks.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::decode::{EDGE, Syntax};
use crate::format::{Block, Cursor, Emit, Place, Window, open};
use crate::host::files::with_suffix;

const LOG_HEADER: u64 = 32;
const FRAME_HEADER: u64 = 24;
const MAX_IMAGE: u64 = 512 << 20;

fn number(bytes: &[u8], at: usize, width: usize) -> usize {
    bytes
        .get(at..at + width)
        .unwrap_or_default()
        .iter()
        .fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// The main file and its write-ahead log, seen as one.
struct Pages {
    main: Seeker,
    log: Option<Seeker>,
    size: usize,
    count: u32,
    /// The page of each frame in the log, and where its bytes are.
    frames: Vec<(u32, u64)>,
    /// The last committed frame of each page.
    latest: FxHashMap<u32, u64>,
}

impl Pages {
    fn open(path: &Path) -> Result<Self> {
        let mut main = Seeker::open(path)?;
        let mut header = [0; 18];
        main.read_at(0, &mut header)?;
        let size = Some(number(&header, 16, 2)).filter(|&size| size != 1).unwrap_or(1 << 16);
        ensure!(size >= 512 && size.is_power_of_two(), "its header is damaged");
        let count = (main.length / size as u64) as u32;
        let log = Seeker::open(&with_suffix(path, "-wal")).ok();
        let mut pages = Self { main, log, size, count, frames: Vec::new(), latest: FxHashMap::default() };
        pages.index_log()?;
        Ok(pages)
    }

    fn index_log(&mut self) -> io::Result<()> {
        let (Some(log), mut header, mut frame) =
            (&mut self.log, [0; LOG_HEADER as usize], [0; FRAME_HEADER as usize])
        else {
            return Ok(());
        };
        let length = log.length;
        log.read_at(0, &mut header)?;
        let (mut valid, mut committed) = (true, 0);
        for start in (LOG_HEADER..length).step_by(FRAME_HEADER as usize + self.size) {
            log.read_at(start, &mut frame)?;
            self.frames.push((number(&frame, 0, 4) as u32, start + FRAME_HEADER));
            valid &= frame[8..16] == header[16..24] && start + FRAME_HEADER + self.size as u64 <= length;
            if let (true, count @ 1..) = (valid, number(&frame, 4, 4)) {
                self.latest.extend(self.frames[committed..].iter().copied());
                // A damaged count must not make us read for ever.
                (committed, self.count) = (
                    self.frames.len(),
                    (count as u32).min(self.count.saturating_add(self.frames.len() as u32)),
                );
            }
        }
        Ok(())
    }

    fn offset_in_main(&self, page: u32) -> u64 {
        u64::from(page.saturating_sub(1)) * self.size as u64
    }

    /// Reads the page as SQL would see it.
    fn current(&mut self, page: u32, bytes: &mut [u8]) -> io::Result<()> {
        let offset = self.offset_in_main(page);
        match (&mut self.log, self.latest.get(&page)) {
            (Some(log), Some(&frame)) => log.read_at(frame, bytes),
            _ => self.main.read_at(offset, bytes),
        }
    }

    fn free_list(&mut self) -> io::Result<FxHashSet<u32>> {
        let (mut free, mut bytes) = (FxHashSet::default(), vec![0; self.size]);
        self.current(1, &mut bytes)?;
        let mut trunk = number(&bytes, 32, 4) as u32;
        while (1..=self.count).contains(&trunk) && free.insert(trunk) {
            self.current(trunk, &mut bytes)?;
            free.extend(
                bytes[8..].chunks_exact(4).take(number(&bytes, 4, 4)).map(|leaf| number(leaf, 0, 4) as u32),
            );
            trunk = number(&bytes, 0, 4) as u32;
        }
        Ok(free)
    }
}

/// Reads a file at any offset. Most pages follow the one before, and those come from a buffer.
struct Seeker {
    file: BufReader<File>,
    length: u64,
    position: u64,
}

impl Seeker {
    fn open(path: &Path) -> io::Result<Self> {
        let file = open(path)?;
        Ok(Self {
            length: file.metadata()?.len(),
            file: BufReader::with_capacity(32 << 10, file),
            position: 0,
        })
    }

    /// Past the end of the file there are zeros: its agent may have just shortened it.
    fn read_at(&mut self, offset: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        self.file.seek_relative(offset.wrapping_sub(self.position).cast_signed())?;
        self.position = offset + io::copy(&mut self.file.by_ref().take(bytes.len() as u64), &mut bytes)?;
        bytes.fill(0);
        Ok(())
    }
}

/// The database with its log applied.
pub fn image(path: &Path) -> Result<Vec<u8>> {
    let mut pages = Pages::open(path)?;
    let length = u64::from(pages.count) * pages.size as u64;
    ensure!(
        length <= MAX_IMAGE,
        "it has a -wal file but no -shm, and is over {} MB: let its agent open it once",
        MAX_IMAGE >> 20
    );
    let mut image = vec![0; length as usize];
    for (page, bytes) in (1..).zip(image.chunks_exact_mut(pages.size)) {
        pages.current(page, bytes)?;
    }
    Ok(image)
}

/// Emits free pages, the gaps within pages, old versions of pages, and a journal.
pub fn residue(path: &Path, protected: &[u32], window: Window, emit: Emit<'_>) -> Result<()> {
    let mut pages = Pages::open(path)?;
    let free = pages.free_list()?;
    let (mut unused, mut superseded) = (Scraps::new(false, window), Scraps::new(true, window));
    let mut bytes = vec![0; pages.size];
    for page in (1..=pages.count).filter(|page| !protected.contains(page)) {
        pages.current(page, &mut bytes)?;
        let offset = pages.offset_in_main(page);
        if free.contains(&page) {
            unused.add_page(page, offset, &bytes, emit);
        } else if number(&bytes, 0, 4) == 0 {
            // The last page of a long value, whose end may be left from an earlier one.
            superseded.add(offset, &bytes, emit);
        } else {
            gaps(&bytes, if page == 1 { 100 } else { 0 })
                .for_each(|gap| unused.add(offset + gap.start as u64, &bytes[gap], emit));
        }
    }
    let in_main = (pages.main.length / pages.size as u64) as u32;
    for page in (1..=in_main)
        .filter(|page| (pages.latest.contains_key(page) || *page > pages.count) && !protected.contains(page))
    {
        let offset = u64::from(page - 1) * pages.size as u64;
        pages.main.read_at(offset, &mut bytes)?;
        superseded.add_page(page, offset, &bytes, emit);
    }
    for &(page, frame) in pages.frames.iter().filter(|(page, _)| !protected.contains(page)) {
        if let Some(log) =
            pages.log.as_mut().filter(|_| pages.latest.get(&page) != Some(&frame) || page > pages.count)
        {
            log.read_at(frame, &mut bytes)?;
            superseded.add_page(page, frame, &bytes, emit);
        }
    }
    unused.flush(emit);
    superseded.flush(emit);
    if let Ok(journal) = open(&with_suffix(path, "-journal")) {
        window.split(journal, &Place::Residue { superseded: true }, emit)?;
    }
    Ok(())
}

/// The unused stretches of a b-tree page whose header is at `header`.
pub fn gaps(page: &[u8], header: usize) -> impl Iterator<Item = Range<usize>> {
    let header_size = match page.get(header) {
        Some(2 | 5) => Some(12),
        Some(10 | 13) => Some(8),
        _ => None,
    };
    let content = Some(number(page, header + 5, 2)).filter(|&start| start > 0).unwrap_or(page.len());
    let middle = header_size.map(|size| header + size + 2 * number(page, header + 3, 2)..content);
    let first = header_size.map(|_| number(page, header + 1, 2)).filter(|&first| first > 0);
    let freed = std::iter::successors(first, |&at| Some(number(page, at, 2)).filter(|&next| next > at));
    middle
        .into_iter()
        .chain(freed.map(|at| at..at + number(page, at + 2, 2)))
        .filter(|gap| gap.len() >= 8 && gap.end <= page.len())
}

/// Gathers small stretches into blocks.
struct Scraps {
    superseded: bool,
    window: Window,
    bytes: Vec<u8>,
    offset: u64,
    /// The page that would continue the last one, if that was part of a long value.
    continuation: u32,
}

impl Scraps {
    fn new(superseded: bool, window: Window) -> Self {
        Self { superseded, window, bytes: Vec::new(), offset: 0, continuation: 0 }
    }

    fn add_page(&mut self, page: u32, offset: u64, bytes: &[u8], emit: Emit<'_>) {
        if page == self.continuation && self.bytes.len() < 4 * self.window.size {
            self.bytes.extend_from_slice(&bytes[4..]);
        } else {
            self.add(offset, bytes, emit);
        }
        self.continuation = number(bytes, 0, 4) as u32;
    }

    fn add(&mut self, offset: u64, scrap: &[u8], emit: Emit<'_>) {
        self.continuation = 0;
        // Most gaps are all zeros, which are passed over many at a time.
        let zeros = 32 * scrap.as_rchunks().1.iter().rev().take_while(|&chunk| *chunk == [0; 32]).count();
        let Some(last) = scrap[..scrap.len() - zeros].iter().rposition(|&byte| byte != 0) else { return };
        if self.bytes.len() >= self.window.size {
            self.flush(emit);
        }
        if self.bytes.is_empty() {
            self.offset = offset;
        }
        self.bytes.push(EDGE);
        self.bytes.extend_from_slice(&scrap[..=last]);
    }

    fn flush(&mut self, emit: Emit<'_>) {
        let (start, place) = (
            Cursor { offset: self.offset, ..Cursor::default() },
            Place::Residue { superseded: self.superseded },
        );
        let bytes = self.bytes.as_slice();
        emit(Block { owned: 0..bytes.len(), bytes, syntax: Syntax::Json, start, place });
        self.bytes.clear();
    }
}
