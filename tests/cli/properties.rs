//! Seeded properties of scanning and redacting.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, CODEX, Turn, lines};
use crate::support::{Home, records};

struct Encoding {
    encode: fn(&str) -> String,
    /// Panics on text that the encoding could not have made.
    decode: fn(&str) -> String,
}

const BASE64: usize = 1;
const BYTE_ARRAY: usize = 4;
const ENCODINGS: [Encoding; 6] = [
    Encoding {
        encode: |text| json!({"body": text}).to_string(),
        decode: |text| records(text)[0]["body"].as_str().unwrap().to_owned(),
    },
    Encoding { encode: |text| fake::base64(text), decode: fake::unbase64 },
    Encoding {
        encode: |text| hex::encode(text),
        decode: |text| String::from_utf8(hex::decode(text).unwrap()).unwrap(),
    },
    Encoding {
        encode: |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string(),
        decode: |text| percent_decode_str(text).decode_utf8().unwrap().into_owned(),
    },
    Encoding {
        encode: |text| json!(text.as_bytes()).to_string(),
        decode: |text| String::from_utf8(serde_json::from_str(text).unwrap()).unwrap(),
    },
    Encoding {
        encode: |text| format!("\x1B[32m{text}\x1B[0m"),
        decode: |text| text.strip_prefix("\x1B[32m").unwrap().strip_suffix("\x1B[0m").unwrap().to_owned(),
    },
];

fn filler(random: &mut fastrand::Rng, most: usize) -> String {
    const WORDS: [&str; 12] = [
        "the ",
        "build ",
        "failed\n",
        "\t",
        "\"quoted\" ",
        "C:\\dir ",
        "x=1 ",
        "{} ",
        "50% ",
        "/srv/a ",
        "[1] ",
        "? ",
    ];
    (0..random.usize(..most)).map(|_| WORDS[random.usize(..WORDS.len())]).collect()
}

/// A value between other text, under a random nesting of encodings.
struct Plant {
    sides: [String; 2],
    nesting: Vec<&'static Encoding>,
    encoded: String,
}

impl Plant {
    fn new(random: &mut fastrand::Rng, value: &str) -> Self {
        let sides = [filler(random, 8) + " ", " ".to_owned() + &filler(random, 8)];
        let mut nesting: Vec<usize> =
            (0..random.usize(..4)).map(|_| random.usize(..ENCODINGS.len())).collect();
        // A stated limit: a number of two digits has no room for every digit of base64.
        let first_base64 = nesting.iter().position(|&encoding| encoding == BASE64).unwrap_or(nesting.len());
        nesting.extract_if(first_base64.., |encoding| *encoding == BYTE_ARRAY).for_each(drop);
        let nesting: Vec<_> = nesting.into_iter().map(|encoding| &ENCODINGS[encoding]).collect();
        let encoded = nesting.iter().fold(sides.join(value), |text, encoding| (encoding.encode)(&text));
        Self { sides, nesting, encoded }
    }
}

#[test]
fn under_any_nesting_only_the_value_changes_and_every_layer_still_decodes() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(1));
    let plants: Vec<Plant> = (0..600).map(|seed| Plant::new(&mut random, &token(seed))).collect();
    let before = lines(plants.iter().map(|plant| json!({"text": plant.encoded})));
    home.write(CLAUDE, &before);
    home.redact(&[]).exits(0);

    let after = home.read(CLAUDE);
    assert!(after.lines().map(str::len).eq(before.lines().map(str::len)));
    for (plant, record) in plants.iter().zip(records(&after)) {
        let text = plant
            .nesting
            .iter()
            .rev()
            .fold(record["text"].as_str().unwrap().to_owned(), |text, encoding| (encoding.decode)(&text));
        let middle = text.strip_prefix(&plant.sides[0]).and_then(|rest| rest.strip_suffix(&plant.sides[1]));
        let is_marker =
            |middle: &str| !middle.bytes().any(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
        assert!(middle.is_some_and(is_marker), "{text:?} from {:?}", plant.encoded);
    }
}

/// The plain way to count a value's copies: parse each record, and try every decoder on every string.
fn reference_count(text: &str, value: &str) -> usize {
    use base64::Engine;
    let decoders: [&dyn Fn() -> Option<Vec<u8>>; 6] = [
        &|| Some(text.strip_prefix("\x1B[32m")?.strip_suffix("\x1B[0m")?.into()),
        &|| Some(serde_json::from_str::<Value>(text).ok()?["body"].as_str()?.into()),
        &|| serde_json::from_str(text).ok(),
        &|| hex::decode(text).ok(),
        &|| base64::engine::general_purpose::STANDARD.decode(text).ok(),
        &|| (text.contains('%') && !text.contains(' ')).then(|| percent_decode_str(text).collect()),
    ];
    match decoders.iter().find_map(|decode| String::from_utf8(decode()?).ok()).filter(|inner| inner != text) {
        Some(inner) => reference_count(&inner, value),
        None => text.matches(value).count(),
    }
}

#[test]
fn findings_equal_a_plain_scans_whatever_the_block_size_and_threads() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(2));
    let values: Vec<String> = (0..12).flat_map(|seed| [token(seed), password(seed)]).collect();
    let named: String = values.iter().map(|value| format!("DB_PASSWORD={value}\n")).collect();
    home.write(CODEX, Turn::reading(&named).codex());
    let mut texts = Vec::new();
    for _ in 0..300 {
        let value = &values[random.usize(..values.len())];
        texts.extend([filler(&mut random, 400), Plant::new(&mut random, value).encoded]);
    }
    // Half are records of their own, and half share one line, which must be cut in the middle.
    let (apart, together) = texts.split_at(texts.len() / 2);
    home.write(
        CLAUDE,
        lines(apart.iter().map(|text| json!({"text": text})).chain([json!({"texts": together})])),
    );

    let whole = home.audit(&["--threads", "1"]);
    assert_eq!(whole.values().len(), values.len());
    for value in &values {
        assert_eq!(
            whole.leak(value)["copies"],
            1 + texts.iter().map(|text| reference_count(text, value)).sum::<usize>(),
            "{value}"
        );
    }
    for (size, threads) in [("4099", "3"), ("20011", "1"), ("65536", "8")] {
        assert!(
            home.audit(&["--block-size", size, "--threads", threads]).json["leaks"] == whole.json["leaks"],
            "{size}"
        );
    }
}
