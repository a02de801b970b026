//! The data under `rules/`, as `build.rs` has prepared it.

/// How much of the rules and of the agents' descriptions is loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataDetail {
    Full,
    /// Only what masking a text needs. A hook starts for every tool call, and the rest would double its time.
    ForMasking,
}

/// Reads a file by its name without the ending, or a folder as a list of its files.
macro_rules! built_in {
    ($name:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $name, ".json")))
            .expect(concat!("a test loads rules/", $name))
    };
}

pub(crate) use built_in;
