//! A database as numbered pages of raw bytes.
//!
//! Page `n` is at `(n - 1) * size` in the main file, unless a side file has a version of it that counts for more.
//! Say that a row on page 2 was changed twice, and that the `-wal` has not been folded in:
//!
//! ```text
//! main file   | page 1 | page 2: "first" | page 3 |
//! -wal        | page 2: "second" | page 2: "third" |
//! ```
//!
//! SQL shows "third", and so does [`Pages::read_current`]. The other two are stale, and anyone can still read them.

use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use super::raw::{RawFile, number};
use super::versions::{self, Versions};
use crate::host::files::{open, side_files};

const MAX_IMAGE: u64 = 512 << 20;

/// The main file, and the side file that has other versions of its pages.
pub struct Pages {
    pub main: RawFile,
    pub side: Option<(RawFile, Versions)>,
    pub size: usize,
    /// How much of each page SQLite uses. Extensions may keep anything in the rest.
    pub usable: usize,
}

impl Pages {
    pub fn open(path: &Path) -> Result<Self> {
        let mut pages = Self::of(RawFile::new(open(path)?)?)?;
        if let Ok(log) = open(&side_files(path).log) {
            let mut log = RawFile::new(log)?;
            let versions = versions::in_write_ahead_log(&mut log, pages.size)?;
            pages.side = Some((log, versions));
        } else if let Ok(journal) = open(&side_files(path).journal) {
            let mut journal = RawFile::new(journal)?;
            let versions = versions::in_journal(&mut journal, pages.size)?;
            pages.side = Some((journal, versions));
        }
        Ok(pages)
    }

    pub fn of_image(image: Vec<u8>) -> Result<Self> {
        Self::of(RawFile::new(io::Cursor::new(image))?)
    }

    fn of(mut main: RawFile) -> Result<Self> {
        let mut header = [0; 21];
        main.read_at(0, &mut header)?;
        let size = match number(&header, 16, 2) {
            1 => 1 << 16,
            size => size,
        };
        ensure!(size >= 512 && size.is_power_of_two(), "its header is damaged");
        Ok(Self { main, side: None, size, usable: size - number(&header, 20, 1) })
    }

    pub fn offset_in_main(&self, page: u32) -> u64 {
        u64::from(page.saturating_sub(1)) * self.size as u64
    }

    /// Reads the page as SQL would see it.
    pub fn read_current(&mut self, page: u32, bytes: &mut [u8]) -> io::Result<()> {
        if let Some((file, versions)) = &mut self.side
            && let Some(&offset) = versions.current.get(&page)
        {
            return file.read_at(offset, bytes);
        }
        self.main.read_at(self.offset_in_main(page), bytes)
    }

    /// The pages that have been given up. Each trunk page lists some, and points to the next trunk.
    pub fn free_list(&mut self, page_count: u32) -> io::Result<FxHashSet<u32>> {
        let mut free = FxHashSet::default();
        let mut bytes = vec![0; self.size];
        self.read_current(1, &mut bytes)?;
        let mut trunk = number(&bytes, 32, 4) as u32;
        while (1..=page_count).contains(&trunk) && free.insert(trunk) {
            self.read_current(trunk, &mut bytes)?;
            let leaves = bytes[8..].chunks_exact(4).take(number(&bytes, 4, 4));
            free.extend(leaves.map(|leaf| number(leaf, 0, 4) as u32));
            trunk = number(&bytes, 0, 4) as u32;
        }
        Ok(free)
    }

    /// The database as SQLite would have it after recovering from its side file.
    pub fn image(mut self) -> Result<Vec<u8>> {
        let side_len = self.side.as_ref().map_or(0, |(file, _)| file.len);
        let stated = self.side.as_ref().and_then(|(_, versions)| versions.page_count);
        let len = stated.map_or(self.main.len, |count| u64::from(count) * self.size as u64);
        ensure!(len <= self.main.len + side_len + self.size as u64, "its side file is damaged");
        ensure!(
            len <= MAX_IMAGE,
            "it was not closed properly, and is over {} MB: let its agent open it once",
            MAX_IMAGE >> 20
        );
        let mut image = vec![0; len as usize];
        for (page, bytes) in (1..).zip(image.chunks_mut(self.size)) {
            self.read_current(page, bytes)?;
        }
        Ok(image)
    }
}
