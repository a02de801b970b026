//! Finds the body of a private key, however its lines are numbered, diffed, quoted or cut off.

use std::ops::Range;

use bstr::ByteSlice;

use crate::decode::EDGE;
use crate::decode::runs::{after_escape, skip_while};
use crate::detect::heuristics::appearance;
use crate::detect::spot::Pieces;

/// The shortest full line of any armour.
const FULL_LINE: usize = 40;
/// Room between two lines for a line number, a file name or indentation.
const MAX_GAP: usize = 160;
/// Room after the armour for headers such as `DEK-Info` and `Comment`.
const MAX_HEADERS: usize = 320;
const MAX_KEY: usize = 14_000;
/// How many digits a key's file has in a line.
const PEM_WIDTH: usize = 64;
const OPENSSH_WIDTH: usize = 70;

fn is_digit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// The lines of the key that the anchor at `at` belongs to: an armour line, a PuTTY header or the key's own start.
pub fn find(text: &[u8], at: usize) -> Option<Pieces> {
    let starts = |word: &str| text[at..].starts_with(word.as_bytes());
    let lines = if starts("PRIVATE KEY") {
        let from = at.saturating_sub(32);
        let dashes = from + text[from..at].rfind("----")?;
        let label = text[dashes + 4..at].trim_start();
        let end = at + text[at..text.len().min(at + 24)].find("----")?;
        let diffed = text[..dashes]
            .trim_end_with(|last| last == '-')
            .trim_end_with(|last| last == ' ')
            .ends_with(b"+");
        if label.starts_with(b"BEGIN") {
            forward(text, skip_while(text, end, |byte| byte == b'-'), MAX_HEADERS, diffed)
        } else if label.starts_with(b"END") {
            backward(text, dashes, diffed)
        } else {
            return None;
        }
    } else if starts("Private-Lines:") {
        forward(text, at + "Private-Lines:".len(), MAX_GAP, false)
    } else if starts_like_a_key(&text[at..]) && !text[..at].last().is_some_and(u8::is_ascii_alphanumeric) {
        forward(text, at, 0, false)
    } else {
        return None;
    };
    let body: Vec<u8> = lines.iter().flat_map(|line| &text[line.clone()]).copied().collect();
    let tail = body.get(body.len().checked_sub(FULL_LINE)?..)?;
    // The first line of an OpenSSH key is the same in every key.
    let only_header = body.starts_with(b"b3BlbnNzaC1rZXkt") && body.len() <= 70;
    let believable = !only_header
        && !appearance::is_marker(&body)
        && (body.len() > 200 || !appearance::is_placeholder(tail));
    believable.then_some(lines)
}

/// The start of a private key in DER or OpenSSH form. Certificates and public keys start otherwise.
fn starts_like_a_key(text: &[u8]) -> bool {
    let is_rsa = text.starts_with(b"MII")
        && text.get(6..).is_some_and(|rest| rest.starts_with(b"IBADAN") || rest.starts_with(b"IBAAK"));
    is_rsa
        || ["MHcCAQEE", "MIGHAgEA", "MIGkAgEB", "MC4CAQAw", "b3BlbnNzaC1rZXktdjE"]
            .iter()
            .any(|start| text.starts_with(start.as_bytes()))
}

/// The runs of base64 in `range`, less the `n` of a `\n` and the plus sign of a diff.
fn runs(text: &[u8], range: Range<usize>, diffed: bool) -> impl Iterator<Item = Range<usize>> {
    let mut at = range.start;
    std::iter::from_fn(move || {
        let start = at + text.get(at..range.end)?.iter().position(|&byte| is_digit(byte))?;
        at = skip_while(text, start, is_digit);
        let start = after_escape(text, start);
        Some(start + usize::from(diffed && start < at && text[start] == b'+')..at)
    })
}

fn is_full_line(line: &[u8]) -> bool {
    line.len() >= FULL_LINE
        && line.iter().any(u8::is_ascii_uppercase)
        && line.iter().any(u8::is_ascii_lowercase)
        && !appearance::is_wordy(line)
}

/// Whether the text between two runs ends the key: more armour, the end of a statement, or the next field of the record.
fn ends_key(gap: &[u8]) -> bool {
    gap.contains_str([EDGE, b':'])
        || ["----", "Private-MAC", "\";", "';"].iter().any(|mark| gap.contains_str(mark))
}

/// Whether the next run is in another excerpt of the layer, which may come from anywhere in the block. Between two
/// strings that hold lines of one key there are two edges, because one string closes and the next opens.
fn leaves_excerpt(gap: &[u8]) -> bool {
    bytecount::count(gap, EDGE) % 2 == 1
}

/// Between two strings of one key there is only punctuation. So words between two edges are an excerpt of their own.
fn has_other_excerpt(gap: &[u8]) -> bool {
    let mut between_strings = gap.split(|&byte| byte == EDGE).skip(1).step_by(2);
    between_strings.any(|between| between.iter().filter(|byte| byte.is_ascii_alphabetic()).count() > 2)
}

fn forward(text: &[u8], start: usize, first_gap: usize, diffed: bool) -> Pieces {
    let mut lines = Pieces::new();
    let mut last_line = None;
    let mut end = start;
    for run in runs(text, start..text.len().min(start + MAX_KEY), diffed) {
        let (gap, line) = (&text[end..run.start], &text[run.clone()]);
        if gap.len() > if lines.is_empty() { first_gap } else { MAX_GAP } || ends_key(&text[end..run.end]) {
            break;
        }
        let is_whole = lines
            .last()
            .is_some_and(|last| text[last.end - 1] == b'=' || last.len() < lines[0].len().min(PEM_WIDTH));
        if is_whole {
            break;
        } else if !lines.is_empty() && leaves_excerpt(gap) {
            // A short run may stand between two strings of the key, as the `b` of Python's `b"…"` does.
            if is_full_line(line) {
                break;
            }
        } else if is_full_line(line) {
            (end, last_line) = (run.end, None);
            lines.push(run);
        } else if !lines.is_empty() && last_line.is_none() && is_last_line(text, &lines, &run) {
            last_line = Some(run);
        }
    }
    lines.extend(last_line);
    lines
}

/// A short run that completes the last group of four, and is not a line number or a word.
fn is_last_line(text: &[u8], lines: &[Range<usize>], run: &Range<usize>) -> bool {
    let line = &text[run.clone()];
    let complete = (lines.iter().map(Range::len).sum::<usize>() + line.len()).is_multiple_of(4);
    let before_armour = text[run.end..text.len().min(run.end + MAX_GAP)].contains_str("--END");
    let unlike_a_number = line.iter().any(|&byte| byte.is_ascii_uppercase() || byte == b'=')
        && text.get(run.end) != Some(&b'.');
    complete && unlike_a_number && (before_armour || line.ends_with(b"=") || appearance::is_random(line))
}

/// Reads a key whose start is missing, from its closing armour.
fn backward(text: &[u8], armour: usize, diffed: bool) -> Pieces {
    let from = armour.saturating_sub(MAX_KEY);
    let from = text[from..armour]
        .rfind("-----")
        .filter(|dashes| from + dashes + 8 < armour)
        .map_or(from, |dashes| from + dashes);
    let full: Vec<_> =
        runs(text, from..armour, diffed).filter(|run| is_full_line(&text[run.clone()])).collect();
    let mut start = armour;
    for run in full.iter().rev() {
        let gap = text[run.end..start].trim_end_with(|last| last == '-');
        if gap.len() > MAX_GAP || ends_key(gap) || leaves_excerpt(gap) || has_other_excerpt(gap) {
            break;
        }
        start = run.start;
    }
    forward(text, start, 0, false)
        .into_iter()
        .enumerate()
        .map(|(index, line)| {
            line.start + usize::from(diffed && index > 0 && text[line.start] == b'+')..line.end
        })
        .collect()
}

/// The key as its file would hold it, for `--reveal`.
pub fn armoured(text: &[u8], lines: &[Range<usize>]) -> Vec<u8> {
    let armour = |around: Range<usize>, opening: &str| {
        let text = &text[around];
        let start = text.find(opening)?;
        Some(&text[start..start + text[start + 5..].find("-----")? + 10])
    };
    let (start, end) = (lines[0].start, lines[lines.len() - 1].end);
    let begin = armour(start.saturating_sub(MAX_GAP / 2)..start, "-----BEGIN");
    // The lines were taken for one that a terminal had wrapped, or a program has dropped the line breaks.
    if let Some(begin) = begin
        && text[..start].ends_with(begin)
    {
        let body = bstr::concat(lines.iter().map(|line| &text[line.clone()]));
        let width = if begin.contains_str("OPENSSH") { OPENSSH_WIDTH } else { PEM_WIDTH };
        let finish = begin.replace("BEGIN", "END");
        return bstr::join("\n", [begin].into_iter().chain(body.chunks(width)).chain([&*finish]));
    }
    let finish = armour(end..text.len().min(end + MAX_GAP), "-----END");
    bstr::join("\n", begin.into_iter().chain(lines.iter().map(|line| &text[line.clone()])).chain(finish))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closing_armour_reaches_into_the_string_before_it_and_into_no_other_excerpt() {
        let mut random = fastrand::Rng::with_seed(1);
        let line: String = (0..64).map(|_| random.alphanumeric()).collect();
        let is_key = |gap: &[u8]| {
            let text = [line.as_bytes(), gap, b"-----END RSA ", b"PRIVATE KEY-----"].concat();
            find(&text, text.find("PRIVATE").unwrap()).is_some()
        };
        assert!(is_key(&[EDGE, b',', EDGE]));
        assert!(!is_key(&[b' ', EDGE]));
        assert!(!is_key(&[&[EDGE], &b"comment"[..], &[EDGE]].concat()));
    }
}
