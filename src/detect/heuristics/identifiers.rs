//! Values that name or locate something: variables, files, hosts, models, commits and cloud resources.
//!
//! Many of them look random, and all of them are repeated throughout a project's conversations. Taking one for
//! a secret would overwrite it everywhere.

use bstr::ByteSlice;

use super::appearance;
use super::vocabulary::{VOCABULARY, words};

/// A run of letters and digits that falls into this many pieces, like `aB3x9`, was probably not typed.
const MIN_SCRAMBLED_PIECES: usize = 4;
/// The percentage of a name that is in words. `Pkcs11X509Credential` has 50, and a random string about 10.
const MIN_WORDINESS_OF_A_NAME: usize = 45;
/// Model names and versions, such as `Qwen3-30B-A3B-Q4_K_M`, are cut into shorter parts than this.
const MIN_GENERATED_RUN: usize = 10;
const THIS_MACHINE: [&str; 5] = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "host.docker.internal"];

fn is_in_file_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

fn alphanumeric_runs(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|byte| !byte.is_ascii_alphanumeric()).filter(|run| !run.is_empty())
}

/// Could be a variable's name in most programming languages.
pub fn is_identifier(value: &[u8]) -> bool {
    value.first().is_some_and(|first| !first.is_ascii_digit())
        && value.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Made of words and perhaps numbers, as the names are that people give to things.
pub fn is_word_like(value: &[u8]) -> bool {
    let is_spelled_like_a_name = value.iter().all(|&byte| is_in_file_name(byte));
    is_spelled_like_a_name && (is_in_words(value) || is_run_together(value))
        || appearance::is_camel_case(value)
}

/// `shopdb2024`: words and abbreviations with nothing between them read less well than a word, but they do read.
fn is_run_together(value: &[u8]) -> bool {
    !value.iter().any(u8::is_ascii_uppercase)
        && words(value).any(|word| word.len() >= 5)
        && words(value).all(appearance::is_pronounceable)
        && !alphanumeric_runs(value).any(is_scrambled)
        && !appearance::is_random(value)
}

/// Much of it is words, and no part is scrambled.
pub fn is_in_words(value: &[u8]) -> bool {
    appearance::wordiness(value) >= MIN_WORDINESS_OF_A_NAME && !alphanumeric_runs(value).any(is_scrambled)
}

fn is_scrambled(run: &[u8]) -> bool {
    let numbers = run.split(u8::is_ascii_alphabetic).filter(|digits| !digits.is_empty()).count();
    // Three random letters often pass for a word, and four seldom do.
    let long_words = words(run).filter(|word| word.len() >= 4 && appearance::is_word(word));
    let in_long_words: usize = long_words.map(<[u8]>::len).sum();
    words(run).count() + numbers >= MIN_SCRAMBLED_PIECES
        && 100 * in_long_words < MIN_WORDINESS_OF_A_NAME * run.len()
}

/// Random as a whole, or in a part, as `marrow-aB3x9` is.
pub fn is_generated(value: &[u8]) -> bool {
    appearance::is_random(value) || alphanumeric_runs(value).any(is_scrambled)
}

pub fn has_file_ending(value: &[u8]) -> bool {
    value.rsplit_once_str(".").is_some_and(|(_, ending)| VOCABULARY.values.file_endings.has(ending))
}

pub fn is_spelled_as_path(value: &[u8]) -> bool {
    value.iter().all(|&byte| is_in_file_name(byte) || b"/\\".contains(&byte))
}

/// `service-account.json`, `id_ed25519_deploy` or `prod/shop/database`: where a secret is, and not the secret.
pub fn is_file_or_path(value: &[u8]) -> bool {
    if !is_spelled_as_path(value) {
        return false;
    }
    let is_ssh_key =
        ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].iter().any(|name| value.starts_with_str(name));
    // Base64 has slashes too, but no dot, and no hyphen or underscore beside them.
    let is_unlike_base64 =
        value.find_byteset(b"-_.").is_some() && value.split_str("/").next().is_some_and(is_folder);
    let is_path = value.find_byteset(b"/\\").is_some() && (is_in_words(value) || is_unlike_base64);
    is_ssh_key || is_path || has_file_ending(value)
}

fn is_folder(name: &[u8]) -> bool {
    name.len() >= 4 && !name.iter().any(u8::is_ascii_uppercase) && appearance::is_wordy(name)
}

/// A URL, a path from a root, a secret's address in a manager, or the name of the variable that holds it.
pub fn points_elsewhere(value: &[u8]) -> bool {
    let is_rooted = match value {
        [b'~' | b'.', b'/', ..] | [b'.', b'.', b'/', ..] | [_, b':', b'\\', ..] => true,
        _ if appearance::is_noise(value) => false,
        [.., b'/', b'*'] => !appearance::is_random(value),
        [b'/', rest @ ..] | [b'#', b'/', rest @ ..] => {
            !appearance::is_random(value)
                || rest.contains(&b'.')
                || rest.contains(&b'/') && appearance::wordiness(rest) >= MIN_WORDINESS_OF_A_NAME
        }
        _ => false,
    };
    // `REPLICA_USER_PASSWORD`, as instructions write what the reader is to fill in.
    let is_variable = value.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_')
        && value.rsplit_once_str("_").is_some_and(|(_, last)| VOCABULARY.names.hints.has(last));
    is_rooted || is_variable || value.contains_str("://") || VOCABULARY.values.references.has_start_of(value)
}

/// A lock file lists a package such as `@prompts/password` with its version.
pub fn is_version(value: &[u8]) -> bool {
    let number = value.trim_start_with(|first| "^~v".contains(first));
    let number = number.split(|byte| b"(-+".contains(byte)).next().unwrap_or_default();
    let is_small_number = |part: &[u8]| (1..=4).contains(&part.len()) && part.iter().all(u8::is_ascii_digit);
    number.split_str(".").count() == 3 && number.split_str(".").all(is_small_number)
}

pub fn is_uuid(value: &[u8]) -> bool {
    value.split_str("-").map(<[u8]>::len).eq([8, 4, 4, 4, 12]) && is_hex_or_uuid(value)
}

/// A host's name, perhaps with a user before it, and a port or a path after it.
pub fn is_host(value: &[u8]) -> bool {
    let host = value.split(|byte| b":/".contains(byte)).next().unwrap_or_default();
    let host = host.rsplit_once_str("@").map_or(host, |(_, host)| host);
    host.iter().all(|&byte| is_in_file_name(byte))
        && host.rsplit_once_str(".").is_some_and(|(_, ending)| VOCABULARY.values.domain_endings.has(ending))
}

/// Whether a host, with or without a port, is the machine that names it.
pub fn is_this_machine(host: &[u8]) -> bool {
    THIS_MACHINE
        .iter()
        .any(|name| host.strip_prefix(name.as_bytes()).is_some_and(|port| matches!(port, [] | [b':', ..])))
}

/// A commit, a digest or a UUID. Keys are written like this too, so only a name can tell them apart.
pub fn is_hex_or_uuid(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"0x").unwrap_or(value);
    digits.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// `price_1Nq8…`, `subnet-086e…`, or the `user_01JE…` of `auth0|user_01JE…`.
pub fn is_resource_id(value: &[u8]) -> bool {
    let Some(end) = value.find_byteset(b"_-") else { return false };
    let (kind, rest) = (&value[..end], &value[end + 1..]);
    VOCABULARY.values.resources.has(kind) && rest.iter().all(u8::is_ascii_alphanumeric)
}

/// Whether a random-looking value under a name that says nothing is more likely an id than a secret.
pub fn identifies_something(value: &[u8]) -> bool {
    let is_one = |item: &[u8]| {
        let is_in_short_parts = item.iter().all(|&byte| is_in_file_name(byte) || b"/:@".contains(&byte))
            && !alphanumeric_runs(item)
                .any(|run| run.len() >= MIN_GENERATED_RUN && !is_hex_or_uuid(run) && !is_word_like(run));
        is_in_short_parts || is_resource_id(item) || is_host(item) || is_file_or_path(item)
    };
    value.split_str(",").all(is_one)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_word_like() {
        for name in
            ["inventory_service", "shopdb2024", "Pkcs11X509Credential", "order-service.v2", "rowLimit2"]
        {
            assert!(is_word_like(name.as_bytes()), "{name}");
        }
        for value in ["marrow-aB3x9-1037", "Summer!2024", "48172903654", "velvet harbour"] {
            assert!(!is_word_like(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn generated_values_are_almost_never_names_or_ids() {
        const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        let mut random = fastrand::Rng::with_seed(5);
        let mut values = |len: usize, alphabet: &[u8]| -> Vec<Vec<u8>> {
            (0..10_000)
                .map(|_| (0..len).map(|_| alphabet[random.usize(..alphabet.len())]).collect())
                .collect()
        };
        let names = values(16, &BASE64[..62]).iter().filter(|value| is_word_like(value)).count();
        assert!(names <= 20, "{names}");
        let ids = values(32, BASE64).iter().filter(|value| identifies_something(value)).count();
        assert!(ids <= 20, "{ids}");
    }

    #[test]
    fn ids_hosts_models_and_paths_identify_something() {
        for value in [
            "3f786850e387550fdab836ed7e6dc881de23001b",
            "0c5e7d2a-91b4-4f6e-8a3d-7b1c9e5f2a40",
            "sha256:3f786850e387550fdab836ed7e6dc881",
            "vpc-0a1b7c9d3e5f70821",
            "cus_Qx81LmZp03KdYw",
            "k3x9q2m7p1z8w4.execute-api.eu-west-1.amazonaws.com:443",
            "mistralai/Mixtral-8x7B-Instruct-v0.1",
            "llama3.1:70b-instruct-q4_K_M",
            "exports/Zk81PqLm03XwYt7b.parquet",
        ] {
            assert!(identifies_something(value.as_bytes()), "{value}");
        }
    }
}
