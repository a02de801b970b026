//! Splits JSON into brackets, strings and what lies between them. It takes any bytes, in pieces of any size.

use std::io::{self, BufRead};

use memchr::memchr2_iter;

/// Deeper brackets are passed over. What is in them is still scanned, and labelled by what is around them.
pub const MAX_DEPTH: usize = 128;
/// A crash can leave hundreds of megabytes of zeros in a log. They are passed over this many at a time.
const ZEROS: [u8; 64] = [0; _];

/// What a stretch of JSON is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lexeme {
    Open,
    Close,
    Comma,
    Colon,
    StringStart,
    /// A piece of a string's contents.
    Contents,
    /// The closing quote, or the raw line break that ends a torn string.
    StringEnd,
    /// White space, a number, a word such as `true`, or damage.
    Filler,
    /// Anything that is nested too deeply to be looked at.
    TooDeep,
}

/// Remembers where in the structure the bytes so far have ended.
#[derive(Clone, Default)]
pub struct JsonWalker {
    depth: usize,
    is_in_string: bool,
    /// The last byte was a backslash that starts an escape.
    pub is_in_escape: bool,
}

/// Whether an odd number of backslashes stands before `at`.
pub fn is_escaped(text: &[u8], at: usize) -> bool {
    text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

impl JsonWalker {
    /// What `bytes`, which are not empty, start with, and how long that is.
    pub fn step(&mut self, bytes: &[u8], max_depth: usize) -> (Lexeme, usize) {
        let depth_before = self.depth;
        let (lexeme, len) = if self.is_in_string { self.in_string(bytes) } else { self.in_structure(bytes) };
        (if self.depth.min(depth_before) > max_depth { Lexeme::TooDeep } else { lexeme }, len)
    }

    fn in_string(&mut self, bytes: &[u8]) -> (Lexeme, usize) {
        if std::mem::take(&mut self.is_in_escape) && bytes[0] != b'\n' {
            return (Lexeme::Contents, 1);
        }
        match memchr2_iter(b'"', b'\n', bytes).find(|&at| bytes[at] == b'\n' || !is_escaped(bytes, at)) {
            Some(0) => {
                self.is_in_string = false;
                (Lexeme::StringEnd, 1)
            }
            Some(end) => (Lexeme::Contents, end),
            None => {
                self.is_in_escape = is_escaped(bytes, bytes.len());
                (Lexeme::Contents, bytes.len())
            }
        }
    }

    fn in_structure(&mut self, bytes: &[u8]) -> (Lexeme, usize) {
        let lexeme = lexeme_of(bytes[0]);
        match lexeme {
            Lexeme::Open => self.depth += 1,
            Lexeme::Close => self.depth = self.depth.saturating_sub(1),
            Lexeme::StringStart => self.is_in_string = true,
            Lexeme::Filler => {
                let zeros =
                    bytes.as_chunks().0.iter().take_while(|&chunk| *chunk == ZEROS).count() * ZEROS.len();
                let others = bytes[zeros..].iter().take_while(|&&byte| lexeme_of(byte) == Lexeme::Filler);
                return (lexeme, zeros + others.count());
            }
            _ => {}
        }
        (lexeme, 1)
    }
}

fn lexeme_of(byte: u8) -> Lexeme {
    match byte {
        b'{' | b'[' => Lexeme::Open,
        b'}' | b']' => Lexeme::Close,
        b',' => Lexeme::Comma,
        b':' => Lexeme::Colon,
        b'"' => Lexeme::StringStart,
        _ => Lexeme::Filler,
    }
}

/// Reads up to the end of the first object, and does not wait for more. What stands before it is dropped.
pub fn read_object(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    input.skip_until(b'{')?;
    let (mut object, mut walker) = (vec![b'{'], JsonWalker { depth: 1, ..JsonWalker::default() });
    while walker.depth > 0 && !input.fill_buf()?.is_empty() {
        let bytes = input.fill_buf()?;
        let (_, len) = walker.step(bytes, 0);
        object.extend_from_slice(&bytes[..len]);
        input.consume(len);
    }
    Ok(object)
}
