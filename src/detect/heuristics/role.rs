//! What a word after a secret's name is there for, if it is not the secret.
//!
//! | Its role | Example |
//! |---|---|
//! | Another operand, because the name is being used and not assigned to | `{{ db_password \| quote }}`, `log("password", user)` |
//! | A variable or a type | `let token: OAuth2Token = …` |
//! | A label | `X_API_TOKEN = "x-api-token"`, `"Confirm the password": "…"` |
//! | An instruction to the reader | `API_SECRET=TheValueFromTheConsole` |

use bstr::ByteSlice;

use super::guess::Guess;
use super::setting::{Holds, Setting};
use super::vocabulary::{VOCABULARY, words};
use super::{appearance, identifiers, names};
use crate::decode::runs::run_start;
use crate::decode::{EDGE, is_quote};

const DECLARING: [&str; 11] =
    ["let", "var", "val", "const", "mut", "pub", "private", "public", "protected", "readonly", "final"];
/// A longer word that holds "key" or "token" does so by chance.
const MAX_VARIABLE: usize = 32;

/// What stands between the name and a value that follows it.
fn tie_of<'a>(guess: &Guess<'a>) -> Option<&'a [u8]> {
    let name = guess.name.as_ref()?;
    if guess.is_apart { None } else { Some(&guess.text[name.end..guess.span.start]) }
}

/// Whether the line shows that the name is an operand, and not the target of an assignment.
pub fn is_operand(guess: &Guess<'_>) -> bool {
    let (Some(tie), lead) = (tie_of(guess), guess.lead()) else { return false };
    let ends_string = tie.first().is_some_and(|&first| is_quote(first));
    if guess.setting != Setting::Loose {
        let is_in_ternary = matches!(lead, [.., b'?', b' ', _] | [.., b'?', _]);
        return ends_string && is_in_ternary;
    }
    // After `"password"` and a comma, only another string is data. A table or a sentence may set the name in backticks.
    let is_listed = tie.contains(&b',') || !tie.starts_with(b"`") && !tie.contains(&b'|');
    let is_next_argument = ends_string && is_listed && !(tie.len() > 1 && is_quote(tie[tie.len() - 1]));
    let is_variable = matches!(lead, [.., b'$'] | [.., b'-', b'>']);
    is_next_argument || is_variable || is_in_template(lead)
}

/// Inside `{{ … }}`, `{% … %}` or `<% … %>`.
fn is_in_template(lead: &[u8]) -> bool {
    [("{{", "}}"), ("{%", "%}"), ("<%", "%>")]
        .iter()
        .any(|(open, close)| lead.rfind(open).is_some_and(|at| !lead[at..].contains_str(close)))
}

/// In `derive("password", "…")` the word is itself a value, and a salt follows it. It is a key only to a function that
/// gets or sets one, as in `put("password", "…")`.
pub fn is_next_argument(guess: &Guess<'_>) -> bool {
    let (Some(tie), [earlier @ .., quote]) = (tie_of(guess), guess.lead()) else { return false };
    let name = guess.name_text();
    if !is_quote(*quote) || !tie.contains(&b',') || name.starts_with(b"-") {
        return false;
    }
    let is_plain_word = words(name).count() == 1;
    match earlier.trim_end() {
        [callee @ .., b'('] => {
            let start =
                run_start(callee, callee.len(), 60, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let callee = &callee[start..];
            let takes_key = callee.is_empty()
                || names::gets_a_value(callee)
                || words(callee).any(|word| VOCABULARY.calls.setters.has(word));
            !takes_key && (is_plain_word || !guess.is_random())
        }
        [.., last, b','] if last.is_ascii_alphabetic() => {
            is_plain_word && !identifiers::is_generated(guess.value)
        }
        // With no call on the line, it is in a list of names: `["password", "address2"]`.
        before => !before.contains(&b'(') && identifiers::is_word_like(guess.value) && !guess.is_random(),
    }
}

/// Whether an unquoted value is a name in a program.
pub fn is_variable(guess: &Guess<'_>) -> bool {
    let value = guess.value;
    if !guess.may_be_variable() || guess.name.is_none() || !identifiers::is_identifier(value) {
        return false;
    }
    let names_a_secret = value.len() < MAX_VARIABLE && names::names_a_secret(value);
    // Programmers put a capital after a number, as in `OAuth2Token`. People who pick `Sup3rSecret` do not.
    let is_disguised_word =
        value.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_lowercase());
    if !(identifiers::is_word_like(value) || appearance::has_humps(value) || names_a_secret)
        || is_disguised_word
    {
        return false;
    }
    // Nobody picks a token, so words are never one. A password may well be words and a number.
    let is_surely_name = names_a_secret && value.contains(&b'_');
    guess.holds != Holds::Password
        || !value.iter().any(u8::is_ascii_digit)
        || is_surely_name
        || is_in_code(guess)
}

/// Whether the line declares something, or goes on after the value as only a program does.
fn is_in_code(guess: &Guess<'_>) -> bool {
    let line = guess.lead().rsplit(|&byte| byte == EDGE).next().unwrap_or_default();
    let after = &guess.text[guess.span.end..];
    let is_declared = line.ends_with(b" ")
        && words(line).last().is_some_and(|word| DECLARING.iter().any(|known| known.as_bytes() == word));
    let is_member = ["this.", "self.", "->"].iter().any(|owner| line.ends_with_str(owner));
    let is_type = [" = ", " {", ">", "[]", "?)", "?,"].iter().any(|mark| after.starts_with_str(mark));
    // `Password=harbour31;` is in a connection string, and `password = input2;` is a statement.
    let is_statement = tie_of(guess).is_some_and(|tie| tie == b" = ") && after.starts_with(b";");
    let is_argument = guess.value[0].is_ascii_lowercase()
        && matches!(after, [b',' | b';' | b')', ..])
        && (!guess.value[guess.value.len() - 1].is_ascii_digit() || appearance::has_humps(guess.value));
    is_declared || is_member || is_type || is_statement || is_argument
}

/// Whether the value only says again what its name says: as a header's name, or in another language.
pub fn is_label(guess: &Guess<'_>) -> bool {
    let (name, value) = (guess.name_text(), guess.value);
    let repeats_name = (8..=name.len()).contains(&value.len())
        && value[0].is_ascii_alphabetic()
        && names::squash(name).starts_with(&names::squash(value));
    // The key is a whole phrase in quotes, as in `'New Password' => '…'`.
    let ends_phrase = matches!(guess.lead(), [.., b'a'..=b'z', b' '])
        && tie_of(guess).and_then(<[u8]>::first).is_some_and(|&first| is_quote(first));
    repeats_name
        || ends_phrase
            && guess.setting == Setting::Quoted
            && !value.iter().any(u8::is_ascii_digit)
            && !guess.is_random()
}

/// `oauth_token=…&oauth_token_secret=…`: each field is judged under its own name, and all of them together are no secret.
pub fn is_query(guess: &Guess<'_>) -> bool {
    let Some((first, rest)) = guess.value.split_once_str("=") else { return false };
    rest.contains(&b'&') && identifiers::is_identifier(first) && names::classify(first).is_some()
}

/// Words run together that tell the reader what to put there. People do pick a phrase as a password, but not as a token.
pub fn is_instruction(guess: &Guess<'_>) -> bool {
    let value = guess.value;
    let in_sentences =
        words(value).filter(|word| word.len() > 1 && VOCABULARY.values.sentence_words.has(word)).count();
    let is_phrase = in_sentences >= 1 && words(value).count() >= 4 && appearance::is_wordy(value);
    let may_be_chosen = guess.holds == Holds::Password || guess.setting == Setting::Kept;
    is_phrase && (!may_be_chosen || names::hints_at_secret(value) && !value.iter().any(u8::is_ascii_digit))
}
