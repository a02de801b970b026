//! The bytes of a database that are in no cell. Together with the cells, they are all of it.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::Connection;

use super::pages::Pages;
use super::raw::number;
use super::table::{FullTextIndex, Table, quoted};
use crate::catalog::{Database, Role};
use crate::decode::EDGE;

/// The first page has the file's header before its own.
const FILE_HEADER: usize = 100;
/// No value that is searched for is shorter.
const MIN_SCRAP: usize = 8;
/// The pages of one long value are kept together until they fill this many blocks.
const MAX_JOINED_BLOCKS: usize = 4;

/// Bytes of a database that are in no cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Residue {
    /// What deleted rows have left in free space.
    Deleted,
    /// An old version of a page, or a page that nothing points to. Its rows may live on elsewhere.
    Stale,
    /// What an index repeats of its table.
    Index,
    /// The words of a full-text index that has no text to be rebuilt from.
    FixedIndex,
}

/// Takes stretches of one kind that were gathered into a block, and where the first of them is in its file.
pub type EmitScraps<'a> = &'a mut dyn FnMut(Residue, u64, &[u8]);

#[derive(Clone, Copy, PartialEq, Eq)]
enum PageUse {
    /// No table and no index points to it.
    Stray,
    Rows,
    /// Part of a long value. The last such page has this many bytes to spare.
    Overflow {
        unused: u16,
    },
    Index,
    /// Part of a table where secrets belong, so what is left in it is no leak.
    Credentials,
}

/// What each page is used for, from page 1 on.
pub struct PageUses(Vec<PageUse>);

impl PageUses {
    pub fn of(connection: &Connection, tables: &[Arc<Table>], about: Option<&Database>) -> Result<Self> {
        let page_count: u32 = connection.query_row("PRAGMA page_count", [], |row| row.get(0))?;
        let mut uses = vec![PageUse::Stray; page_count as usize];
        connection.execute_batch("CREATE VIRTUAL TABLE temp.agentlogs_pages USING dbstat(main)")?;
        let mut pages = connection.prepare(
            "SELECT pageno, pagetype = 'overflow', unused FROM temp.agentlogs_pages WHERE name = ?",
        )?;
        let query = "SELECT name, tbl_name, type = 'index' FROM sqlite_schema WHERE rootpage > 0
                     UNION ALL SELECT 'sqlite_schema', '', false";
        for tree in connection.prepare(query)?.query_map([], |row| <(String, String, bool)>::try_from(row))? {
            let (name, owner, is_index) = tree?;
            let is_protected =
                tables.iter().any(|table| *table.name == owner && holds_credentials(table, about));
            for page in pages.query_map([name], |row| <(u32, bool, i64)>::try_from(row))? {
                let (page, is_overflow, unused) = page?;
                let Some(page_use) = uses.get_mut((page as usize).wrapping_sub(1)) else { continue };
                *page_use = match (is_protected, is_index, is_overflow) {
                    (true, ..) => PageUse::Credentials,
                    (_, true, _) => PageUse::Index,
                    (.., true) => PageUse::Overflow { unused: unused as u16 },
                    _ => PageUse::Rows,
                };
            }
        }
        Ok(Self(uses))
    }

    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    fn of_page(&self, page: u32) -> PageUse {
        self.0.get((page as usize).wrapping_sub(1)).copied().unwrap_or(PageUse::Stray)
    }
}

fn holds_credentials(table: &Table, about: Option<&Database>) -> bool {
    about.is_some_and(|about| {
        table.columns.iter().any(|column| about.role(&table.name, &column.name, "") == Role::Credential)
    })
}

/// Emits what the pages of the database hold besides its cells, in blocks of about `block_size`.
pub fn in_pages(pages: &mut Pages, uses: &PageUses, block_size: usize, emit: EmitScraps<'_>) -> Result<()> {
    current_pages(pages, uses, block_size, emit)?;
    old_versions(pages, uses, block_size, emit)
}

/// Reads the pages of the database at `path` with no help from SQL.
#[cfg(fuzzing)]
pub fn read_raw_pages(path: &std::path::Path) -> Result<()> {
    Pages::open(path)?.image()?;
    in_pages(&mut Pages::open(path)?, &PageUses(vec![PageUse::Rows; 4]), 1 << 20, &mut |_, _, _| {})
}

fn current_pages(pages: &mut Pages, uses: &PageUses, block_size: usize, emit: EmitScraps<'_>) -> Result<()> {
    let free = pages.free_list(uses.count())?;
    let [mut deleted, mut stale, mut indexed] =
        [Residue::Deleted, Residue::Stale, Residue::Index].map(|kind| Scraps::new(kind, block_size));
    let mut bytes = vec![0; pages.size];
    for page in 1..=uses.count() {
        let (offset, usable) = (pages.offset_in_main(page), pages.usable);
        let page_use = uses.of_page(page);
        if page_use == PageUse::Credentials
            || page_use == (PageUse::Overflow { unused: 0 }) && usable == pages.size
        {
            continue;
        }
        pages.read_current(page, &mut bytes)?;
        match page_use {
            PageUse::Stray if free.contains(&page) => deleted.add_page(page, offset, &bytes, emit),
            PageUse::Stray => stale.add_page(page, offset, &bytes, emit),
            PageUse::Index => indexed.add_page(page, offset, &bytes, emit),
            PageUse::Overflow { unused } => {
                stale.add(offset, &bytes[usable.saturating_sub(unused.into())..], emit);
            }
            PageUse::Rows | PageUse::Credentials => {
                for gap in gaps(&bytes, if page == 1 { FILE_HEADER } else { 0 }) {
                    deleted.add(offset + gap.start as u64, &bytes[gap], emit);
                }
                stale.add(offset, &bytes[usable..], emit);
            }
        }
    }
    for mut scraps in [deleted, stale, indexed] {
        scraps.flush(emit);
    }
    Ok(())
}

/// The pages of the main file that a side file has a better version of, and the frames of a `-wal` that do not count.
fn old_versions(pages: &mut Pages, uses: &PageUses, block_size: usize, emit: EmitScraps<'_>) -> Result<()> {
    let Some((log, versions)) = &mut pages.side else { return Ok(()) };
    let mut stale = Scraps::new(Residue::Stale, block_size);
    let mut bytes = vec![0; pages.size];
    for page in (1..=uses.count()).filter(|page| versions.current.contains_key(page)) {
        if uses.of_page(page) != PageUse::Credentials {
            let offset = u64::from(page - 1) * pages.size as u64;
            pages.main.read_at(offset, &mut bytes)?;
            stale.add_page(page, offset, &bytes, emit);
        }
    }
    for &(page, offset) in &versions.frames {
        let is_current = versions.current.get(&page) == Some(&offset) && page <= uses.count();
        if !is_current && uses.of_page(page) != PageUse::Credentials {
            log.read_at(offset, &mut bytes)?;
            stale.add_page(page, offset, &bytes, emit);
        }
    }
    stale.flush(emit);
    Ok(())
}

/// A full-text index stores only how each word differs from the one before, so its bytes may not show a word.
pub fn index_words(
    connection: &Connection,
    table: &Table,
    index: FullTextIndex,
    block_size: usize,
    emit: EmitScraps<'_>,
) -> Result<()> {
    let name = quoted(&table.name);
    let module = if index.is_fts5 {
        format!("fts5vocab(main, {name}, row)")
    } else {
        format!("fts4aux(main, {name})")
    };
    connection.execute_batch(&format!(
        "DROP TABLE IF EXISTS temp.agentlogs_words; CREATE VIRTUAL TABLE temp.agentlogs_words USING {module}"
    ))?;
    let kind = if index.can_be_rebuilt { Residue::Index } else { Residue::FixedIndex };
    let mut scraps = Scraps::new(kind, block_size);
    // FTS4 lists a word once for all columns, and once more for each.
    let once = if index.is_fts5 { "" } else { "AND col = '*'" };
    let mut statement = connection.prepare(&format!(
        "SELECT term FROM temp.agentlogs_words WHERE octet_length(term) >= {MIN_SCRAP} {once}"
    ))?;
    let mut words = statement.query([])?;
    // Only the agent can open an index that has a tokenizer of its own. Its bytes are read all the same.
    while let Ok(Some(word)) = words.next() {
        scraps.add(0, word.get_ref(0)?.as_bytes()?, emit);
    }
    scraps.flush(emit);
    Ok(())
}

/// The unused stretches of a page of rows whose header is at `header`: the room between the list of its cells and
/// the cells themselves, and the chain of blocks that deleted cells have left.
fn gaps(page: &[u8], header: usize) -> impl Iterator<Item = Range<usize>> {
    let header_size = match page.get(header) {
        // An inner page of an index or a table, and then a leaf of either.
        Some(2 | 5) => Some(12),
        Some(10 | 13) => Some(8),
        _ => None,
    };
    let cells_start = Some(number(page, header + 5, 2)).filter(|&start| start > 0).unwrap_or(page.len());
    let middle = header_size.map(|size| header + size + 2 * number(page, header + 3, 2)..cells_start);
    let first_freed = header_size.map(|_| number(page, header + 1, 2)).filter(|&first| first > 0);
    let freed = std::iter::successors(first_freed, |&at| Some(number(page, at, 2)).filter(|&next| next > at));
    middle
        .into_iter()
        .chain(freed.map(|at| at..at + number(page, at + 2, 2)))
        .filter(|gap| gap.len() >= MIN_SCRAP && gap.end <= page.len())
}

/// Gathers small stretches into blocks.
struct Scraps {
    kind: Residue,
    block_size: usize,
    bytes: Vec<u8>,
    /// Where the first of them is in its file.
    offset: u64,
    /// The page that would continue the last one, if that was part of a long value.
    continuation: u32,
}

impl Scraps {
    fn new(kind: Residue, block_size: usize) -> Self {
        Self { kind, block_size, bytes: Vec::new(), offset: 0, continuation: 0 }
    }

    fn add_page(&mut self, page: u32, offset: u64, bytes: &[u8], emit: EmitScraps<'_>) {
        if page == self.continuation && self.bytes.len() < MAX_JOINED_BLOCKS * self.block_size {
            self.bytes.extend_from_slice(&bytes[4..]);
        } else {
            self.add(offset, bytes, emit);
        }
        self.continuation = number(bytes, 0, 4) as u32;
    }

    fn add(&mut self, offset: u64, scrap: &[u8], emit: EmitScraps<'_>) {
        self.continuation = 0;
        // Most gaps are all zeros, which are passed over many at a time.
        let zeros = 32 * scrap.as_rchunks().1.iter().rev().take_while(|&chunk| *chunk == [0; 32]).count();
        let Some(last) = scrap[..scrap.len() - zeros].iter().rposition(|&byte| byte != 0) else { return };
        if self.bytes.len() >= self.block_size {
            self.flush(emit);
        }
        if self.bytes.is_empty() {
            self.offset = offset;
        }
        self.bytes.push(EDGE);
        self.bytes.extend_from_slice(&scrap[..=last]);
    }

    fn flush(&mut self, emit: EmitScraps<'_>) {
        emit(self.kind, self.offset, &self.bytes);
        self.bytes.clear();
    }
}
