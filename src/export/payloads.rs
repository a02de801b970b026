//! Finds images, documents and other binary data. No scan can see what they show, so a copy keeps none.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::decode::runs::skip_while;
use crate::decode::{Layers, base64_bytes, is_base64};

/// A shorter run of base64 holds no picture, whatever its start says.
const MIN_RUN: usize = 40;
/// With nothing to say what it is, a shorter run may well be an id or a checksum.
const MIN_UNANNOUNCED: usize = 256;
/// Programs wrap base64 at 60, 64 or 76 digits.
const WRAPPED_WIDTHS: Range<usize> = 60..129;
/// Data is judged by this much of its start.
const SAMPLE: usize = 4096;
/// One random byte in ten is a control character, and next to none of a text's are.
const MIN_CONTROLS_PERCENT: usize = 4;
/// Two digits of base64 in five are capitals. A long path or identifier has far fewer.
const MIN_CAPITALS_PERCENT: usize = 25;

/// Whether the bytes start as a known kind of image, document, recording, archive or program does.
pub fn is_media(bytes: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?sx-u) ^(?:
              \x89PNG | \xFF\xD8\xFF | GIF8[79]a | II\*\x00 | MM\x00\* | BM....\x00{4} | RIFF....(?:WEBP|WAVE|AVI)
            | %PDF- | PK\x03\x04 | \xD0\xCF\x11\xE0 | \x1F\x8B\x08 | \x7FELF
            | \x00...ftyp | ID3[\x02-\x04] | OggS\x00 | fLaC\x00 | \x1A\x45\xDF\xA3 )";
        Regex::new(pattern).expect("the pattern is valid")
    });
    START.is_match(bytes)
}

/// Whether a file that starts with `head` is binary data, of a known kind or not.
pub fn is_binary_file(head: &[u8]) -> bool {
    is_media(head) || head.len() >= MIN_UNANNOUNCED && has_many_controls(&head[..head.len().min(SAMPLE)])
}

/// Zeros do not count, because UTF-16 and a log that was torn by a crash are full of them.
fn has_many_controls(bytes: &[u8]) -> bool {
    let controls = bytes.iter().filter(|byte| matches!(byte, 1..=8 | 14..=26 | 28..=31)).count();
    100 * controls > MIN_CONTROLS_PERCENT * bytes.len()
}

/// The stretches of a block that spell binary data in base64 or hex, in any of its layers.
///
/// Data may have begun in an earlier block. Whatever run starts before `continued` is the rest of that.
pub fn encoded(layers: &Layers, continued: usize) -> Vec<Range<usize>> {
    let (mut found, mut outermost) = (Vec::new(), Vec::new());
    for (depth, text) in layers.texts() {
        for run in runs(text) {
            let span = layers.source(depth, run.clone());
            if span.start < continued || spells_binary(&text[..run.start], &text[run]) {
                found.push(with_runs_around(span.clone(), &outermost));
            }
            if depth == 0 {
                outermost.push(span);
            }
        }
    }
    found
}

/// Base64 that holds an image in base64 goes as a whole, since its rest would no longer decode. `runs` are in order.
fn with_runs_around(span: Range<usize>, runs: &[Range<usize>]) -> Range<usize> {
    let later = &runs[runs.partition_point(|run| run.end <= span.start)..];
    let overlapping = later.iter().take_while(|run| run.start < span.end);
    overlapping.fold(span.clone(), |all, run| all.start.min(run.start)..all.end.max(run.end))
}

/// Each long run of base64 digits, with its further lines if it is wrapped.
fn runs(text: &[u8]) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut start = 0;
    while start < text.len() {
        // The `n` of an escaped line break is no digit.
        if text[start] == b'\\' {
            start += 2;
            continue;
        }
        let mut end = skip_while(text, start, is_base64);
        if end - start >= MIN_RUN {
            end = skip_while(text, end_of_lines(text, start..end), |byte| byte == b'=');
            runs.push(start..end);
        }
        start = end.max(start + 1);
    }
    runs
}

/// Where wrapped base64 ends: after the first line that is shorter than the `first`.
fn end_of_lines(text: &[u8], first: Range<usize>) -> usize {
    let mut line = first.clone();
    while line.len() == first.len() && WRAPPED_WIDTHS.contains(&line.len()) {
        let start = match text[line.end..] {
            [b'\n', ..] => line.end + 1,
            [b'\r', b'\n', ..] => line.end + 2,
            _ => break,
        };
        let next = start..skip_while(text, start, is_base64);
        let is_all_of_its_line = !matches!(text.get(next.end), Some(b' ' | b':' | b'.'));
        if next.is_empty() || next.len() > first.len() || !is_all_of_its_line || text[start] == b'-' {
            break;
        }
        line = next;
    }
    line.end
}

fn spells_binary(before: &[u8], run: &[u8]) -> bool {
    let digits: Vec<u8> = run.iter().copied().filter(|&byte| is_base64(byte)).take(SAMPLE).collect();
    if digits.iter().all(u8::is_ascii_hexdigit) {
        return hex::decode(&digits[..MIN_RUN]).is_ok_and(|start| is_media(&start))
            && run.len() >= MIN_UNANNOUNCED;
    }
    let decoded_from = |skipped: usize| Vec::from_iter(base64_bytes(&digits[skipped..]));
    if is_media(&decoded_from(0)) {
        return true;
    }
    let capitals = digits.iter().filter(|digit| digit.is_ascii_uppercase()).count();
    let is_mixed =
        100 * capitals >= MIN_CAPITALS_PERCENT * digits.len() && digits.iter().any(u8::is_ascii_lowercase);
    // Text in base64 has been scanned, and stays. A word that runs into it shifts its groups of four.
    (run.len() >= MIN_UNANNOUNCED || before.ends_with(b";base64,"))
        && is_mixed
        && (0..4).all(|skipped| has_many_controls(&decoded_from(skipped)))
}

/// The fields of a protobuf message that hold an image or a document as it is.
pub fn in_protobuf(message: &[u8]) -> Vec<Range<usize>> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)([\x80-\xFF]{1,3}[\x01-\x7F])(?:\x89PNG\r\n|\xFF\xD8\xFF[\xDB-\xEE]|GIF8[79]a|%PDF-|RIFF[\x00-\xFF]{4}WEBP)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let lengths = FIELD.captures_iter(message).filter_map(|groups| groups.get(1));
    let fields = lengths.map(|varint| {
        let length = varint.as_bytes().iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7F));
        varint.end()..varint.end() + length
    });
    fields.collect()
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;

    use super::*;
    use crate::decode::Syntax;

    fn found(text: &str) -> Vec<&str> {
        let mut layers = Layers::default();
        layers.peel(text.as_bytes(), Syntax::Text);
        encoded(&layers, 0).into_iter().map(|span| &text[span]).collect()
    }

    #[test]
    fn random_data_is_found_whole_at_any_length_and_width() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let data = STANDARD.encode(Vec::from_iter((0..random.usize(600..2000)).map(|_| random.u8(..))));
            let width = [64, 76, usize::MAX][random.usize(..3)];
            let lines = data.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
            let wrapped = Vec::from_iter(lines).join("\n");
            let text = format!("the file:\n{wrapped}\n$ ls");
            assert!(found(&text)[0].starts_with(wrapped.trim_end_matches(['=', '\n'])), "{text}");
        }
    }

    #[test]
    fn text_paths_and_checksums_are_no_binary_data() {
        let text = STANDARD.encode("Some words that were encoded. ".repeat(20));
        let path = "src/main/java/SomeModule/generated_v2/".repeat(10);
        let checksums = format!("{}\n", "9f86d081884c7d65".repeat(4)).repeat(10);
        for text in [format!("id_{text}"), text, path, checksums, "GATTACA".repeat(60)] {
            assert_eq!(found(&text), [""; 0]);
        }
    }

    #[test]
    fn an_image_in_protobuf_ends_where_its_field_does() {
        let message = [&b"\x0A\x82\x01\x89PNG\r\n"[..], &[7; 124], b"\x12\x02hi"].concat();
        assert_eq!(in_protobuf(&message), vec![Range { start: 3, end: 133 }]);
    }
}
