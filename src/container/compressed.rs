//! zstd and gzip, whose streams are a row of frames that each unpack by themselves.
//!
//! Agents give frames a meaning. One keeps a conversation's heading alone in the first, and reads only that to list
//! its conversations. So a frame with an edit is packed again as one frame, and every other byte is copied.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Result, ensure};
use zstd::zstd_safe::DCtx;

use super::edit::{Edit, apply_to_part, edited_len};
use super::route::Compression;

/// Unpacked data may be this many times the size of its file, or `MIN_ALLOWANCE` if that is more.
const MAX_RATIO: u64 = 1000;
pub const MIN_ALLOWANCE: u64 = 256 << 20;
/// The last bytes of a zstd file that ends in a table of its frames' sizes.
const SEEK_TABLE_MAGIC: [u8; 4] = [0xB1, 0xEA, 0x92, 0x8F];
/// Bits of the byte after a zstd frame's magic number.
const HAS_CHECKSUM: u8 = 0b0000_0100;
const STATES_ITS_SIZE: u8 = 0b1110_0000;

/// How many bytes a file of this size may unpack to.
pub fn allowance(size: u64) -> u64 {
    size.saturating_mul(MAX_RATIO).max(MIN_ALLOWANCE)
}

pub fn past_allowance() -> anyhow::Error {
    anyhow::anyhow!("it unpacks to more than {MAX_RATIO} times its size")
}

/// Where one frame is, in the packed stream and in the text.
struct PackedFrame {
    packed: Range<u64>,
    text: Range<u64>,
}

impl Compression {
    /// The text of all the frames of `packed`.
    pub fn unpack<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Zstd => Box::new(zstd::Decoder::new(packed)?),
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(packed)),
        })
    }

    /// Copies `packed` with `edits` made to its text. No more than `allowance` bytes of that text are unpacked.
    pub fn repack(
        self,
        packed: impl Read + Seek,
        edits: &[Edit],
        allowance: u64,
        sink: &mut dyn Write,
    ) -> Result<()> {
        let mut packed = BufReader::new(packed);
        ensure!(
            self != Self::Zstd || !has_seek_table(&mut packed)?,
            "it has a table of its frames' sizes, which an edit would make wrong"
        );
        let mut copied = 0;
        let mut pending = edits;
        for frame in self.edited_frames(&mut packed, edits, allowance)? {
            packed.seek(SeekFrom::Start(copied))?;
            io::copy(&mut packed.by_ref().take(frame.packed.start - copied), sink)?;
            pending = &pending[pending.iter().take_while(|edit| edit.span.end <= frame.text.start).count()..];
            let old_frame = packed.by_ref().take(frame.packed.end - frame.packed.start);
            match self {
                Self::Zstd => repack_zstd(old_frame, frame.text, pending, sink)?,
                Self::Gzip => repack_gzip(old_frame, frame.text, pending, sink)?,
            }
            copied = frame.packed.end;
        }
        packed.seek(SeekFrom::Start(copied))?;
        io::copy(&mut packed, sink)?;
        Ok(())
    }

    /// Nothing after the last edit is unpacked, so a torn or huge frame there is no obstacle.
    fn edited_frames(
        self,
        packed: &mut (impl BufRead + Seek),
        mut edits: &[Edit],
        allowance: u64,
    ) -> Result<Vec<PackedFrame>> {
        let mut context = DCtx::create();
        let mut frames = Vec::new();
        let mut packed_start = 0;
        let mut text_start = 0;
        packed.rewind()?;
        while let Some(next_edit) = edits.first() {
            ensure!(!packed.fill_buf()?.is_empty(), "it changed while it was being read");
            let text: Box<dyn Read> = match self {
                Self::Zstd => {
                    Box::new(zstd::Decoder::with_context(&mut *packed, &mut context).single_frame())
                }
                Self::Gzip => Box::new(flate2::bufread::GzDecoder::new(&mut *packed)),
            };
            let text_end = text_start + io::copy(&mut text.take(allowance - text_start), &mut io::sink())?;
            ensure!(text_end < allowance, past_allowance());
            let packed_end = packed.stream_position()?;
            if next_edit.span.start < text_end && text_start < text_end {
                frames.push(PackedFrame { packed: packed_start..packed_end, text: text_start..text_end });
            }
            edits = &edits[edits.iter().take_while(|edit| edit.span.end <= text_end).count()..];
            packed_start = packed_end;
            text_start = text_end;
        }
        Ok(frames)
    }
}

fn has_seek_table(packed: &mut (impl Read + Seek)) -> io::Result<bool> {
    let mut ending = [0; 4];
    packed.seek(SeekFrom::End(-4))?;
    packed.read_exact(&mut ending)?;
    Ok(ending == SEEK_TABLE_MAGIC)
}

/// The new frame has a checksum, and states its size, if the old one did.
fn repack_zstd(mut old: impl BufRead, part: Range<u64>, edits: &[Edit], sink: &mut dyn Write) -> Result<()> {
    let mut header = [0; 5];
    old.read_exact(&mut header)?;
    let mut encoder = zstd::Encoder::new(sink, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.include_checksum(header[4] & HAS_CHECKSUM != 0)?;
    if header[4] & STATES_ITS_SIZE != 0 {
        encoder.set_pledged_src_size(Some(edited_len(edits, part.clone())))?;
    }
    apply_to_part(edits, part, zstd::Decoder::with_buffer(header.chain(old))?, &mut encoder)?;
    encoder.finish()?;
    Ok(())
}

/// The new frame has the old one's name, comment and time.
fn repack_gzip(old: impl BufRead, part: Range<u64>, edits: &[Edit], sink: &mut dyn Write) -> Result<()> {
    let text = flate2::bufread::GzDecoder::new(old);
    let mut builder = flate2::GzBuilder::new();
    if let Some(header) = text.header() {
        ensure!(header.extra().is_none(), "its header has extra fields, which an edit could make wrong");
        builder = builder.mtime(header.mtime()).operating_system(header.operating_system());
        if let Some(name) = header.filename() {
            builder = builder.filename(name);
        }
        if let Some(comment) = header.comment() {
            builder = builder.comment(comment);
        }
    }
    let mut encoder = builder.write(sink, flate2::Compression::default());
    apply_to_part(edits, part, text, &mut encoder)?;
    encoder.finish()?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::container::edit::tests::edit;

    const SKIPPABLE: &[u8] = b"\x50\x2A\x4D\x18\x04\0\0\0note";

    fn frame(text: &str, has_checksum: bool) -> Vec<u8> {
        let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL).unwrap();
        compressor.include_checksum(has_checksum).unwrap();
        compressor.compress(text.as_bytes()).unwrap()
    }

    fn repacked(packed: &[u8], edits: &[Edit], allowance: u64) -> Result<Vec<u8>> {
        let mut copy = Vec::new();
        Compression::Zstd.repack(io::Cursor::new(packed), edits, allowance, &mut copy).map(|()| copy)
    }

    #[test]
    fn frames_keep_their_bounds_and_their_checksums_and_a_torn_end_is_copied() {
        let log = |first: &str, second: &str| {
            let torn = frame("torn", true)[..9].to_vec();
            [frame("head ", false), frame(first, true), SKIPPABLE.to_vec(), frame(second, false), torn]
                .concat()
        };
        let edits = [edit("head a secret here", 7..13, "REDACT")];
        assert_eq!(repacked(&log("a sec", "ret here"), &edits, 100).unwrap(), log("a RED", "ACT here"));
    }

    #[test]
    fn a_frame_that_is_torn_or_too_large_is_not_packed_again() {
        let (packed, edits) = (frame("a secret here", true), [edit("a secret", 2..8, "REDACT")]);
        assert!(repacked(&packed[..packed.len() - 2], &edits, 100).is_err());
        assert!(repacked(&packed, &edits, 10).is_err());
    }
}
