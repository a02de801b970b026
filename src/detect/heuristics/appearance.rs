//! What a value looks like: random, made of words, or a placeholder.

use bstr::ByteSlice;

use super::vocabulary::{VOCABULARY, words};
use crate::decode::{base64_bytes, is_base64};

/// The percentage of a random value that chance puts into words stays under this, in 99 cases of 100.
const MAX_WORDINESS_OF_RANDOM: usize = 55;
/// Names and code have this much in words, even with their abbreviations. Few random values do.
const MIN_WORDINESS_OF_CODE: usize = 30;
/// With this much in words, a value is made of them.
const MIN_WORDINESS_OF_WORDS: usize = 70;
/// The percentage of common pairs of letters in what can be pronounced, in a word, and in a long word of capitals.
/// Random letters have about 35.
const PRONOUNCEABLE: usize = 50;
const FLUENT: usize = 75;
const VERY_FLUENT: usize = 90;
/// So many letters and digits in a row are no word, even if their kinds seldom change.
const MIN_UNBROKEN: usize = 16;
/// This many random characters cannot all be tried.
const MIN_UNGUESSABLE: usize = 20;

/// A password of 24 characters from all of the keyboard has about seven kinds of sign, and seven letters in each case.
const MIN_SIGNS_OF_NOISE: u32 = 5;
const MIN_OF_EACH_CASE: usize = 3;

/// For each letter from a to z, the letters that commonly follow it in English and in identifiers.
const FOLLOWERS: [&str; 26] = [
    "bcdgiklmnprstuvwxy",
    "aeijloruy",
    "acehiklortuy",
    "adeilorsu",
    "acdefglmnpqrstvwxy",
    "aefilortu",
    "aehilnoru",
    "aeiotu",
    "abcdefglmnoprstvxz",
    "aeosu",
    "eis",
    "adeilostuy",
    "abeimopu",
    "acdefgiknostuvy",
    "abcdfgiklmnoprstuvw",
    "aehiloprstuy",
    "u",
    "acdegikmnorstuvy",
    "acehiklopstuwy",
    "acehiloprstuy",
    "abcdefgilmnprst",
    "aeio",
    "aehino",
    "cpt",
    "enops",
    "e",
];

const COMMON_PAIRS: [u32; 26] = {
    let mut pairs = [0; 26];
    let mut first = 0;
    while first < 26 {
        let mut index = 0;
        while index < FOLLOWERS[first].len() {
            pairs[first] |= 1 << (FOLLOWERS[first].as_bytes()[index] - b'a');
            index += 1;
        }
        first += 1;
    }
    pairs
};

/// The percentage of the pairs of neighbouring `letters` that are common ones.
fn fluency(letters: &[u8]) -> usize {
    let index = |letter: u8| letter.to_ascii_lowercase() - b'a';
    let common = letters
        .windows(2)
        .filter(|pair| COMMON_PAIRS[usize::from(index(pair[0]))] >> index(pair[1]) & 1 == 1);
    100 * common.count() / (letters.len() - 1)
}

pub fn is_word(letters: &[u8]) -> bool {
    letters.len() >= 3 && fluency(letters) >= FLUENT
}

/// The percentage of the letters and digits of `value` that are in words.
pub fn wordiness(value: &[u8]) -> usize {
    let in_words: usize = words(value).filter(|letters| is_word(letters)).map(<[u8]>::len).sum();
    100 * in_words / value.iter().filter(|byte| byte.is_ascii_alphanumeric()).count().max(1)
}

/// Enough of it is words for it to be a name or a piece of code.
pub fn has_words(value: &[u8]) -> bool {
    wordiness(value) >= MIN_WORDINESS_OF_CODE
}

/// Too little of it is words for a person to have made it up from those.
pub fn has_few_words(value: &[u8]) -> bool {
    wordiness(value) <= MAX_WORDINESS_OF_RANDOM
}

/// Whether a plain hash of the value may be shown, as far as the value itself can tell: nobody could find it by
/// trying likely ones. Base64 makes `deploy:Summer2024` look random, and does not make it so.
pub fn is_beyond_guessing(value: &[u8], prefix: usize) -> bool {
    let digits = value.trim_end_with(|last| last == '=');
    let decoded: Vec<u8> = hex::decode(digits).unwrap_or_else(|_| base64_bytes(digits).collect());
    let is_encoded_text = digits.iter().all(|&byte| is_base64(byte))
        && decoded.trim_end().iter().all(|byte| matches!(byte, b' '..=b'~'));
    let secret =
        if is_encoded_text { decoded.rsplit_str(":").next().unwrap_or_default() } else { &value[prefix..] };
    let len = if is_encoded_text { secret.len() } else { value.len() };
    len >= MIN_UNGUESSABLE && has_few_words(secret)
}

pub fn is_wordy(value: &[u8]) -> bool {
    // An id in base32 is sometimes nearly all capitals, and must not pass for one long word.
    let is_id = |word: &[u8]| word.len() >= 12 && word[1].is_ascii_uppercase() && fluency(word) < VERY_FLUENT;
    wordiness(value) >= MIN_WORDINESS_OF_WORDS && !words(value).any(is_id)
}

pub fn mixes_letters_and_digits(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic)
}

/// Looks generated, not typed.
pub fn is_random(value: &[u8]) -> bool {
    let alphanumeric = value.iter().filter(|byte| byte.is_ascii_alphanumeric()).count();
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = value
        .windows(2)
        .filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric) && kind(pair[0]) != kind(pair[1]))
        .count();
    let unbroken = alphanumeric == value.len() && value.len() >= MIN_UNBROKEN
        || value
            .split(|byte| !byte.is_ascii_alphanumeric())
            .any(|run| run.len() >= MIN_UNGUESSABLE && mixes_letters_and_digits(run));
    alphanumeric >= 8
        && (unbroken || 5 * changes >= value.len().min(40))
        && has_few_words(value)
        && !is_patterned(value)
        && !is_camel_case(value)
}

/// Generated from all of the keyboard. Chance puts every short mark of a path, a template or a pattern into such a
/// password, and those have words, or fewer kinds of sign.
pub fn is_noise(value: &[u8]) -> bool {
    let count = |kind: fn(&u8) -> bool| value.iter().filter(|byte| kind(byte)).count();
    has_many_signs(value)
        && count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase)) >= MIN_OF_EACH_CASE
        && !has_words(value)
}

/// Has more kinds of sign than people put into a password.
pub fn has_many_signs(value: &[u8]) -> bool {
    let signs = value.iter().filter(|byte| byte.is_ascii_punctuation());
    signs.fold(0_u128, |seen, sign| seen | 1 << sign).count_ones() >= MIN_SIGNS_OF_NOISE
}

/// `fetchJwksLazily`: the letters may be rare ones, but chance does not space capitals so evenly.
pub fn is_camel_case(value: &[u8]) -> bool {
    value.len() >= 9 && value.iter().all(u8::is_ascii_alphabetic) && has_humps(value)
}

/// Has two or more words, and a capital only at the start of one: `SecUtf8`.
pub fn has_humps(value: &[u8]) -> bool {
    words(value).count() >= 2 && words(value).all(is_hump)
}

fn is_hump(word: &[u8]) -> bool {
    word.len() >= 3 && word[1].is_ascii_lowercase() && is_pronounceable(word)
}

/// Anything as short as `Jwks` may be an abbreviation, and passes.
pub fn is_pronounceable(letters: &[u8]) -> bool {
    letters.len() <= 4 || fluency(letters) >= PRONOUNCEABLE
}

/// Counts, repeats itself or runs through the alphabet.
pub fn is_patterned(value: &[u8]) -> bool {
    let value = &value[..value.len().min(200)];
    let follows =
        |earlier: u8, byte: u8| byte.to_ascii_lowercase().wrapping_sub(earlier.to_ascii_lowercase()) <= 1;
    let steps = |gap: usize| value.windows(gap + 1).filter(|bytes| follows(bytes[0], bytes[gap])).count();
    let repeats = (1..=value.len() / 2).any(|period| value[period..] == value[..value.len() - period]);
    repeats || value.len() >= 6 && 10 * steps(1).max(steps(2)) >= 6 * value.len()
}

/// Stands for a secret in documentation, in a template or after masking.
pub fn is_placeholder(value: &[u8]) -> bool {
    has_mark(value) || is_patterned(value)
}

fn has_mark(value: &[u8]) -> bool {
    let known = &VOCABULARY.values;
    known.marks.has_part_of(value) || known.documented.has_part_of(value) || is_marker(value)
}

/// Whoever adds both a number and a sign to some letters is meeting a policy, and so means to use the result.
fn meets_policy(value: &[u8]) -> bool {
    mixes_letters_and_digits(value) && value.find_byteset(b"!#$%&*+?@^~;'").is_some()
}

/// Whether a value with no format of its own is a placeholder, also once it is decoded from base64.
pub fn stands_for_a_secret(value: &[u8]) -> bool {
    if has_mark(value) || is_filler(value) || is_patterned(value) && !meets_policy(value) {
        return true;
    }
    let digits = value.trim_end_with(|last| last == '=');
    if !value.len().is_multiple_of(4) || !digits.iter().all(|&byte| is_base64(byte)) {
        return false;
    }
    let decoded: Vec<u8> = base64_bytes(digits).collect();
    decoded.len() >= 4
        && decoded.trim_end().iter().all(|byte| matches!(byte, b' '..=b'~'))
        && is_filler(&decoded)
}

/// `sha256`, `CRAM-MD5`, `varchar2`: what a program does with a password, or keeps it in.
pub fn is_technical_term(value: &[u8]) -> bool {
    let known = &VOCABULARY.values;
    value.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"-_()".contains(&byte))
        && words(value).any(|word| known.terms.has(word))
        && words(value).all(|word| known.terms.has(word) || known.fillers.has(word))
}

/// One of our own markers, even cut short or numbered.
pub fn is_marker(value: &[u8]) -> bool {
    let number = value.trim_start_with(|first| first.is_ascii_uppercase());
    let (stem, digits) = (&value[..value.len() - number.len()], number.trim_start_with(|first| first == '_'));
    // A number follows an underscore, unless there was room only for the first letter and the number's last digits.
    let is_numbered = digits.iter().all(u8::is_ascii_digit)
        && (digits.len() < number.len() || digits.is_empty() || stem == b"R" && digits.len() <= 5);
    value.array_windows().any(|part| part == b"REDACTED")
        || !stem.is_empty() && b"REDACTED".starts_with(stem) && is_numbered
}

/// Made only of words such as "my", "test" and "password", and perhaps a few digits.
pub fn is_filler(value: &[u8]) -> bool {
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    if value.len() > 60 || digits > 6 || meets_policy(value) {
        return false;
    }
    let lower = value.to_ascii_lowercase();
    let mut reached = vec![false; lower.len() + 1];
    reached[0] = true;
    for at in 0..lower.len() {
        if reached[at] {
            reached[at + 1] |= lower[at].is_ascii() && !lower[at].is_ascii_alphabetic();
            for word in VOCABULARY.values.fillers.that_start(&lower[at..]) {
                reached[at + word.len()] = true;
            }
        }
    }
    reached[lower.len()] && !lower.iter().all(u8::is_ascii_digit)
}

/// Unlikely to turn up in text by chance, so every copy of it is the secret.
pub fn is_distinctive(value: &[u8]) -> bool {
    // After a word, such a sign belongs to the sentence.
    let inner = value.trim_end_with(|last| ":,;?".contains(last));
    let has_symbol = || inner.iter().any(|byte| !byte.is_ascii_alphanumeric() && !b"_-./ ".contains(byte));
    match value.len() {
        0..8 => false,
        _ if value.iter().all(u8::is_ascii_digit) => value.len() >= 12,
        16.. => true,
        _ if is_random(value) || has_symbol() => true,
        8..12 => mixes_letters_and_digits(value) && !value.contains(&b'_'),
        12..16 => mixes_letters_and_digits(value) || !is_wordy(value),
    }
}

/// Shannon entropy in bits per byte.
pub fn entropy(value: &[u8]) -> f64 {
    let mut counts = [0_u32; 256];
    for &byte in value {
        counts[usize::from(byte)] += 1;
    }
    let shares =
        counts.iter().filter(|&&count| count > 0).map(|&count| f64::from(count) / value.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_values_are_almost_never_taken_for_words_or_placeholders() {
        let mut random = fastrand::Rng::with_seed(3);
        let values: Vec<String> =
            (0..5000).map(|_| (0..20).map(|_| random.alphanumeric()).collect()).collect();
        let share = |test: fn(&[u8]) -> bool| values.iter().filter(|value| test(value.as_bytes())).count();
        assert!(share(is_wordy) <= 2, "{}", share(is_wordy));
        assert_eq!(share(is_placeholder), 0);
        assert!(share(is_random) >= 4950, "{}", share(is_random));
    }

    #[test]
    fn ids_in_capitals_are_almost_never_taken_for_words() {
        let mut random = fastrand::Rng::with_seed(4);
        let ids = (0..20_000).map(|_| (0..16).map(|_| random.uppercase()).collect::<String>());
        assert!(ids.filter(|id| is_wordy(id.as_bytes())).count() <= 10);
        assert!(["PRODUCTIONSETTINGS", "INTERNATIONALISED"].iter().all(|word| is_wordy(word.as_bytes())));
    }

    #[test]
    fn an_encoded_password_can_be_guessed() {
        use base64::Engine;
        let encoded = |text: &str| base64::engine::general_purpose::STANDARD.encode(text);
        let random = "Q7mZp2Lx9VbT4nRw8KcY3dHf";
        assert!(
            is_beyond_guessing(random.as_bytes(), 0) && is_beyond_guessing(encoded(random).as_bytes(), 0)
        );
        for value in
            [encoded("deploy:Summer2024!"), encoded(&format!("{random}:x1")), hex::encode("Summer2024!x")]
        {
            assert!(!is_beyond_guessing(value.as_bytes(), 0), "{value}");
        }
    }

    #[test]
    fn identifiers_are_not_random() {
        for name in [
            "signingMaterialProvider",
            "quarterly_revenue_by_region_v2",
            "HTTPRequestHandler",
            "utf8_decode_2",
        ] {
            assert!(!is_random(name.as_bytes()), "{name}");
        }
    }
}
