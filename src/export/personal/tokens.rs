//! Text as a row of plain words, so that every spelling of a name has one key.
//!
//! `José García`, `JOSE_GARCIA`, `jose.garcia` and `joseGarcia` are all the tokens `jose` and `garcia`.

use std::ops::Range;

use bstr::ByteSlice;

#[derive(Clone, Copy, PartialEq, Eq)]
enum CharacterClass {
    Upper,
    Lower,
    Digit,
    /// Its script puts no spaces between words, so it is a token by itself.
    Unspaced,
    Other,
}

pub struct Token {
    pub in_text: Range<usize>,
    pub in_folded: Range<usize>,
}

pub struct Tokens {
    /// All of them end to end, in lower case, and in Latin letters without accents if their script has spaces.
    pub folded: String,
    pub list: Vec<Token>,
}

impl CharacterClass {
    fn of(character: char) -> Self {
        match character {
            '0'..='9' => Self::Digit,
            // An accent that is written after its letter, as macOS does in file names.
            '\u{300}'..='\u{36F}' => Self::Lower,
            _ if !character.is_alphabetic() => Self::Other,
            '\u{E00}'..='\u{EFF}' | '\u{2E80}'..='\u{FAFF}' | '\u{20000}'.. => Self::Unspaced,
            _ if character.is_uppercase() => Self::Upper,
            _ => Self::Lower,
        }
    }

    fn continues(self, before: Self) -> bool {
        self == before && self != Self::Unspaced || (before, self) == (Self::Upper, Self::Lower)
    }
}

impl Tokens {
    pub fn of(text: &[u8]) -> Self {
        let (mut folded, mut list) = (String::with_capacity(text.len()), Vec::<Token>::new());
        let mut before = CharacterClass::Other;
        for (start, end, character) in text.char_indices() {
            let (class, from) = (CharacterClass::of(character), folded.len());
            match class {
                CharacterClass::Other => {}
                CharacterClass::Unspaced => folded.push(character),
                _ if character.is_ascii() => folded.push(character.to_ascii_lowercase()),
                _ => {
                    let latin = deunicode::deunicode_char(character).unwrap_or_default().chars();
                    folded.extend(latin.filter(char::is_ascii_alphabetic).map(|it| it.to_ascii_lowercase()));
                }
            }
            match list.last_mut() {
                _ if class == CharacterClass::Other => {}
                Some(last) if class.continues(before) => {
                    (last.in_text.end, last.in_folded.end) = (end, folded.len())
                }
                _ => list.push(Token { in_text: start..end, in_folded: from..folded.len() }),
            }
            before = class;
        }
        Self { folded, list }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.list.iter().map(|token| &self.folded[token.in_folded.clone()])
    }
}

/// What all the spellings of `text` have in common.
pub fn key_of(text: impl AsRef<[u8]>) -> String {
    Tokens::of(text.as_ref()).folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_has_the_same_words() {
        for text in ["José García", "JOSE_GARCIA", "joseGarcia", "Jose\u{301} Garci\u{301}a"] {
            assert_eq!(Vec::from_iter(Tokens::of(text.as_bytes()).words()), ["jose", "garcia"], "{text}");
        }
        assert_eq!(key_of("Иван Петров"), key_of("ivan.petrov"));
        assert_eq!(
            Vec::from_iter(Tokens::of("田中さんv2".as_bytes()).words()),
            ["田", "中", "さ", "ん", "v", "2"]
        );
    }
}
