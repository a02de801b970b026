//! What the user has already decided: the allow list and a baseline. And the `record` of what is still to decide.
//!
//! The first two name findings by their ids, or by their fingerprints under a team's `id_key`. An allowed value is
//! neither reported nor redacted. One in a baseline only stops failing a run.

mod allow;
mod baseline;
mod id_key;
pub mod record;

pub use allow::{AllowList, Allowance};
pub use baseline::{Baseline, Listed};
pub use id_key::IdKey;

/// The line and the cause, without the parser's excerpt of the file, which might hold a secret.
pub fn toml_error(text: &str, error: &toml::de::Error) -> anyhow::Error {
    let line = error.span().map_or(1, |span| bytecount::count(&text.as_bytes()[..span.start], b'\n') + 1);
    anyhow::anyhow!("line {line}: {}", error.message())
}
