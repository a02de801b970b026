//! Which pages a database's `-wal` or `-journal` holds, and which of those count.
//!
//! The formats are in <https://sqlite.org/fileformat2.html>. SQLite would work this out itself, but only by writing.

use std::io;

use rustc_hash::FxHashMap;

use super::raw::{RawFile, number};

pub const LOG_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;
const JOURNAL_MAGIC: [u8; 8] = [0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7];
/// Text read as a page's number is at least this, and no real database has so many pages.
const IMPLAUSIBLE_PAGE: u32 = 1 << 27;

/// The versions of pages in a side file.
#[derive(Default)]
pub struct Versions {
    /// Where the version is that takes the place of each page of the main file.
    pub current: FxHashMap<u32, u64>,
    /// How many pages the database has with those.
    pub page_count: Option<u32>,
    /// Every version in a `-wal`: its page, and where it is.
    pub frames: Vec<(u32, u64)>,
    /// Where a `-wal` stops being a row of frames, if it does.
    pub unparsed: Option<u64>,
}

/// A `-wal` holds new versions. They count up to the last commit that has only sound frames before it.
pub fn in_write_ahead_log(log: &mut RawFile, page_size: usize) -> io::Result<Versions> {
    let mut versions = Versions::default();
    let mut header = [0; LOG_HEADER];
    log.read_at(0, &mut header)?;
    if number(&header, 8, 4) != page_size {
        return Ok(Versions { unparsed: Some(0), ..versions });
    }
    let mut checksum = LogChecksum { is_big_endian: header[3] & 1 == 1, sums: [0, 0] };
    checksum.add(&header[..24]);
    let mut is_sound = checksum.is(&header[24..]);
    let mut committed = 0;
    let mut frame = vec![0; FRAME_HEADER + page_size];
    for start in (LOG_HEADER as u64..log.len).step_by(frame.len()) {
        log.read_at(start, &mut frame)?;
        let page = number(&frame, 0, 4) as u32;
        if !(1..IMPLAUSIBLE_PAGE).contains(&page) {
            return Ok(Versions { unparsed: Some(start), ..versions });
        }
        versions.frames.push((page, start + FRAME_HEADER as u64));
        checksum.add(&frame[..8]);
        checksum.add(&frame[FRAME_HEADER..]);
        is_sound &= frame[8..16] == header[16..24] && checksum.is(&frame[16..]);
        // Only the last frame of a commit states the size of the database.
        let page_count = number(&frame, 4, 4) as u32;
        if is_sound && page_count > 0 {
            versions.current.extend(versions.frames[committed..].iter().copied());
            versions.page_count = Some(page_count);
            committed = versions.frames.len();
        }
    }
    Ok(versions)
}

/// Runs over a whole `-wal`, so that each frame vouches for all before it.
struct LogChecksum {
    is_big_endian: bool,
    sums: [u32; 2],
}

impl LogChecksum {
    fn add(&mut self, bytes: &[u8]) {
        let word = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        for &[first, second] in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
            self.sums[0] = self.sums[0].wrapping_add(word(first)).wrapping_add(self.sums[1]);
            self.sums[1] = self.sums[1].wrapping_add(word(second)).wrapping_add(self.sums[0]);
        }
    }

    fn is(&self, stored: &[u8]) -> bool {
        self.sums == [number(stored, 0, 4) as u32, number(stored, 4, 4) as u32]
    }
}

/// A `-journal` holds the old versions of the pages that an unfinished write has changed, and those count.
/// It is a row of segments, each a header and then records of a page's number, its bytes and a checksum.
pub fn in_journal(journal: &mut RawFile, page_size: usize) -> io::Result<Versions> {
    let mut versions = Versions::default();
    let mut header = [0; 28];
    let mut record = vec![0; 4 + page_size + 4];
    let mut at = 0;
    loop {
        journal.read_at(at, &mut header)?;
        let sector_size = number(&header, 20, 4) as u64;
        if !header.starts_with(&JOURNAL_MAGIC) || !sector_size.is_power_of_two() || sector_size < 32 {
            return Ok(versions);
        }
        versions.page_count.get_or_insert(number(&header, 16, 4) as u32);
        at += sector_size;
        for _ in 0..number(&header, 8, 4) {
            journal.read_at(at, &mut record)?;
            let samples = record[4..][..page_size].iter().skip(1).rev().skip(199).step_by(200);
            let checksum =
                samples.fold(number(&header, 12, 4) as u32, |sum, &byte| sum.wrapping_add(byte.into()));
            if at >= journal.len || checksum != number(&record, 4 + page_size, 4) as u32 {
                return Ok(versions);
            }
            versions.current.insert(number(&record, 0, 4) as u32, at + 4);
            at += record.len() as u64;
        }
        at = at.next_multiple_of(sector_size);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rusqlite::Connection;

    use super::super::connect::in_memory;
    use super::super::pages::Pages;

    /// The bodies in a copy of the files, taken while the last statement of `sql` is still uncommitted.
    fn bodies_after_a_kill(sql: &str, damage: impl Fn(&mut Vec<u8>)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (live, copy) = (folder.path().join("live"), folder.path().join("copy"));
        let writer = Connection::open(&live).unwrap();
        writer.execute_batch(sql).unwrap();
        writer.cache_flush().unwrap();
        for suffix in ["", "-wal", "-journal"] {
            if let Ok(mut bytes) = fs::read(format!("{}{suffix}", live.display())) {
                if !suffix.is_empty() {
                    damage(&mut bytes);
                }
                fs::write(format!("{}{suffix}", copy.display()), bytes).unwrap();
            }
        }
        let reader = in_memory(&mut Pages::open(&copy).unwrap().image().unwrap()).unwrap();
        reader.query_row("SELECT group_concat(body) FROM notes", [], |row| row.get(0)).unwrap()
    }

    const NOTES: &str =
        "CREATE TABLE notes (body); INSERT INTO notes VALUES ('one'); INSERT INTO notes VALUES ('two');";

    #[test]
    fn an_unfinished_write_does_not_count() {
        for mode in ["WAL", "DELETE"] {
            let sql = format!("PRAGMA journal_mode = {mode}; {NOTES} BEGIN; UPDATE notes SET body = 'lost';");
            assert_eq!(bodies_after_a_kill(&sql, |_| {}), "one,two", "{mode}");
        }
    }

    #[test]
    fn a_frame_with_a_wrong_checksum_does_not_count() {
        let sql = format!("PRAGMA journal_mode = WAL; {NOTES}");
        assert_eq!(bodies_after_a_kill(&sql, |log| *log.last_mut().unwrap() ^= 1), "one");
    }
}
