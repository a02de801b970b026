//! Where a value is in a block.

use std::ops::Range;

use bstr::ByteSlice;
use smallvec::SmallVec;

use crate::decode::runs::widen;
use crate::decode::{EDGE, Layers};

/// How much of a record's punctuation and numbers is looked through for the string before them.
const MAX_STRUCTURE: usize = 200;

/// The stretches of a layer that hold one value: one, or one for each line of a key.
pub type Pieces = SmallVec<[Range<usize>; 1]>;

#[derive(Debug, Clone)]
pub struct Spot {
    /// The layer in which it reads as itself.
    pub depth: usize,
    pub pieces: Pieces,
    /// The bytes of the block from its first to its last.
    pub span: Range<usize>,
}

impl Spot {
    pub fn new(layers: &Layers, depth: usize, pieces: Pieces) -> Self {
        let span = layers.source(depth, pieces[0].start..pieces[pieces.len() - 1].end);
        Self { depth, pieces, span }
    }

    /// From its first piece to its last, in its layer.
    pub fn in_layer(&self) -> Range<usize> {
        self.pieces[0].start..self.pieces[self.pieces.len() - 1].end
    }

    pub fn bytes(&self, layers: &Layers) -> Vec<u8> {
        self.pieces.iter().flat_map(|piece| &layers.text(self.depth)[piece.clone()]).copied().collect()
    }
}

/// A reader may take the quote that ends one string for the start of another. Overwriting what lies between the two
/// would break the record, so whatever is wrong with a reader, such a match goes no further.
pub fn is_in_one_string(text: &[u8], piece: &Range<usize>) -> bool {
    let is_structure = |byte: u8| b"{}[],: \t\r\n0123456789+-.truefalsn".contains(&byte);
    let (bytes, around) = (&text[piece.clone()], widen(text, piece.clone(), MAX_STRUCTURE, is_structure));
    let is_between_strings = text[..around.start].ends_with(&[EDGE])
        && matches!(text[around].trim_ascii_start(), [b',' | b':' | b'}' | b']', ..])
        && bytes.iter().all(|&byte| is_structure(byte));
    // A number there may well be a card's, and its marker is a number too.
    let is_number =
        bytes.splitn_str(2, ".").all(|part| !part.is_empty() && part.iter().all(u8::is_ascii_digit));
    !bytes.contains(&EDGE) && (!is_between_strings || is_number)
}
