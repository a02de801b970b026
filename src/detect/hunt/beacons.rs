//! Where a block's raw bytes may hold a value that the hunt's own samples would not show there.
//!
//! Those samples are enough for a value that every JSON writer leaves as it is. One with a quote, a backslash or an
//! accent is escaped in ways that differ by writer and by depth. What stands between those bytes is not, so
//! `Tr"ub4dor&3x` is looked for as `ub4` and `dor&3x`. Where too little stands between them, as in `пароль`, a letter
//! is looked for in each of its spellings: `п`, `u043f` and `%d0`.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;

use super::samples::MIN_SAMPLED;
use crate::decode::is_plain;

/// Any stretch of a value that is long enough to be found holds one whole chunk.
const CHUNK: usize = MIN_SAMPLED / 2;
/// A shorter beacon would be seen everywhere.
const MIN_BEACON: usize = 3;

pub struct Beacons(Option<AhoCorasick>);

impl Beacons {
    /// `None` if some value is little but quotes and backslashes, so that raw bytes cannot tell.
    pub fn of<'v>(values: impl Iterator<Item = &'v [u8]>) -> Option<Self> {
        let mut beacons = Vec::new();
        for value in values.filter(|value| !value.iter().all(|&byte| is_plain(byte))) {
            // A short value is found only whole.
            let len = if value.len() < MIN_SAMPLED { value.len() } else { CHUNK };
            for start in (0..=value.len() - len).step_by(len) {
                beacons.extend(beacons_of(value, start..start + len)?);
            }
        }
        let search = AhoCorasick::builder().ascii_case_insensitive(true).build(&beacons).ok()?;
        Some(Self((!beacons.is_empty()).then_some(search)))
    }

    pub fn find(&self, block: &[u8]) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().flat_map(move |search| search.find_iter(block).map(|found| found.range()))
    }
}

/// However this chunk of the value is spelled, one of these is in it.
fn beacons_of(value: &[u8], chunk: Range<usize>) -> Option<Vec<Vec<u8>>> {
    let longest = value[chunk.clone()].split(|&byte| !is_plain(byte)).max_by_key(|part| part.len())?;
    if longest.len() >= MIN_BEACON {
        return Some(vec![longest.to_vec()]);
    }
    // The chunk may start inside a letter.
    let from = chunk.start.saturating_sub(char::MAX_LEN_UTF8 - 1);
    let (start, end, letter) = value[from..]
        .char_indices()
        .map(|(start, end, letter)| (from + start, from + end, letter))
        .take_while(|&(start, ..)| start < chunk.end)
        .find(|&(_, end, letter)| end > chunk.start && !letter.is_ascii())?;
    let in_json = format!("u{:04x}", letter.encode_utf16(&mut [0; 2])[0]);
    let in_url = format!("%{:02x}", value[start]);
    Some(vec![value[start..end].to_vec(), in_json.into(), in_url.into()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_in_another_script_leaves_other_text_undecoded() {
        let beacons = Beacons::of(["пароль-мой".as_bytes()].into_iter()).unwrap();
        assert_eq!(beacons.find(b"nothing to see here").count(), 0);
        assert_eq!(beacons.find(br"see \u043F").count(), 1);
    }
}
