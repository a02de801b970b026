//! Changes to a stream, and the two ways to make them: in place, or while copying.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use crate::format::{Block, Container, Place, Window};

/// Larger than a scan's, so that a signed record is seen whole.
const WINDOW: Window = Window { size: 1 << 20, overlap: 64 << 10 };

pub struct Edit {
    pub offset: u64,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    /// `old` is the start of a string that the block did not hold whole, and the rest of it goes too.
    pub to_quote: bool,
}

/// Gives the edits for a block, in the order in which they are to be written. If it is given a number,
/// its markers must differ from those that it makes for any other.
pub type Editor<'a> = &'a mut dyn FnMut(&Block<'_>, Option<u64>) -> Vec<Edit>;

impl Edit {
    pub fn new(block: &Block<'_>, span: Range<usize>, new: &[u8]) -> Self {
        Self {
            offset: block.start.offset + span.start as u64,
            old: block.bytes[span].to_vec(),
            new: new.to_vec(),
            to_quote: false,
        }
    }
}

/// `spans` in order, with those that overlap joined.
pub fn union(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|span, kept| {
        let overlaps = span.start < kept.end;
        kept.end = if overlaps { kept.end.max(span.end) } else { kept.end };
        overlaps
    });
    spans
}

/// Overwrites `file` where it stands. Each write is one edit, and so leaves a valid file.
/// `after_writing` is called whenever a batch has been written.
pub fn in_place(
    file: &File,
    editor: Editor<'_>,
    mut after_writing: impl FnMut() -> io::Result<()>,
) -> io::Result<()> {
    let mut outcome = Ok(());
    WINDOW.split(ReaderAt(file, 0), &Place::Stream(None), &mut |block| {
        let edits = if outcome.is_ok() { editor(&block, None) } else { Vec::new() };
        if !edits.is_empty() {
            outcome = edits.iter().try_for_each(|edit| overwrite(file, edit)).and_then(|()| after_writing());
        }
    })?;
    outcome
}

/// Bytes that have changed since they were read are left, and the proof finds whatever is there now.
fn overwrite(mut file: &File, edit: &Edit) -> io::Result<()> {
    let mut now = Vec::with_capacity(edit.old.len());
    ReaderAt(file, edit.offset).take(edit.old.len() as u64).read_to_end(&mut now)?;
    if now == edit.old && edit.old.len() == edit.new.len() {
        file.seek(SeekFrom::Start(edit.offset))?;
        file.write_all(&edit.new)?;
    }
    Ok(())
}

/// Keeps its own position, so that reading and writing can share one handle.
struct ReaderAt<'a>(&'a File, u64);

impl Read for ReaderAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.seek(SeekFrom::Start(self.1))?;
        self.0.read(buffer).inspect(|&count| self.1 += count as u64)
    }
}

pub fn collect(
    source: impl Read,
    place: &Place,
    editor: Editor<'_>,
    number: Option<u64>,
) -> io::Result<Vec<Edit>> {
    let mut edits = Vec::new();
    WINDOW.split(source, place, &mut |block| edits.extend(editor(&block, number)))?;
    edits.sort_by_key(|edit| (edit.offset, std::cmp::Reverse(edit.old.len())));
    Ok(edits)
}

/// Copies `source` with `edits`, which are in order. One that starts inside another is passed over.
pub fn copy(source: impl Read, edits: &[Edit], sink: &mut dyn Write) -> io::Result<()> {
    let (mut source, mut done) = (BufReader::new(source), 0);
    for edit in edits {
        let Some(gap) = edit.offset.checked_sub(done) else { continue };
        io::copy(&mut source.by_ref().take(gap), sink)?;
        let mut old = Vec::new();
        source.by_ref().take(edit.old.len() as u64).read_to_end(&mut old)?;
        if old != edit.old {
            return Err(io::Error::other("it changed while it was being read"));
        }
        sink.write_all(&edit.new)?;
        done = edit.offset + old.len() as u64;
        if edit.to_quote {
            done += source.skip_until(b'"')? as u64;
            sink.write_all(b"\"")?;
        }
    }
    io::copy(&mut source, sink).map(drop)
}

/// The edited form of a cell's bytes, compressed again if they were. `None` if nothing changes.
pub fn cell(
    bytes: &[u8],
    place: &Place,
    editor: Editor<'_>,
    number: Option<u64>,
) -> io::Result<Option<Vec<u8>>> {
    let container = Container::of(bytes);
    if !matches!(container, Container::Plain | Container::Zstd | Container::Gzip) {
        return Ok(None);
    }
    let edits = collect(container.unpack(bytes)?, place, editor, number)?;
    if edits.is_empty() {
        return Ok(None);
    }
    let mut edited = Vec::new();
    container.pack(&mut edited, |sink| copy(container.unpack(bytes)?, &edits, sink))?;
    Ok(Some(edited))
}
