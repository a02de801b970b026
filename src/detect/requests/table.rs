//! `rules/requests.toml`, which explains each field.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Captures, Regex, RegexBuilder};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::detect::heuristics::vocabulary::WordList;

pub static REQUESTS: LazyLock<RequestTable> = LazyLock::new(|| crate::data::built_in!("requests"));

/// The entries for each program, in the order of the file.
static BY_PROGRAM: LazyLock<FxHashMap<&str, Vec<&PrintingCommand>>> = LazyLock::new(|| {
    let mut by_program = FxHashMap::<_, Vec<_>>::default();
    for command in &REQUESTS.command {
        for program in &command.programs {
            by_program.entry(program.as_str()).or_default().push(command);
        }
    }
    by_program
});

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RequestTable {
    pub other_names: Vec<String>,
    pub other_values: Vec<String>,
    pub output: OutputWrappers,
    pub terminal: TerminalSigns,
    pub question: QuestionPatterns,
    pub tool: SecretTools,
    command: Vec<PrintingCommand>,
}

#[derive(Deserialize)]
pub struct OutputWrappers {
    pub notices: WordList,
    pub openings: WordList,
    pub closings: WordList,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct TerminalSigns {
    pub prompts: Vec<String>,
    pub long_prompts: Vec<String>,
    pub calls: Vec<String>,
}

#[derive(Deserialize)]
pub struct QuestionPatterns {
    pub asks: LazyPattern,
    pub secret: LazyPattern,
    pub refers: LazyPattern,
    pub about: LazyPattern,
}

#[derive(Deserialize)]
pub struct SecretTools {
    pub name: LazyPattern,
    pub arguments: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct PrintingCommand {
    programs: Vec<String>,
    pub arguments: LazyPattern,
    pub prints: Prints,
    pub holds: Option<String>,
    #[serde(default)]
    pub has_more_lines: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prints {
    Value,
    Input,
    Pair,
    PairValue,
    Inner,
    Line,
    Nothing,
}

/// A regular expression that is compiled when it is first needed, because a hook needs few of them or none.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct LazyPattern {
    source: String,
    compiled: OnceLock<Regex>,
}

impl From<String> for LazyPattern {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl LazyPattern {
    /// For a search anywhere in a text.
    pub fn anywhere(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(&self.source))
    }

    /// Its groups, if it matches all of `text`. A pattern is used in only one of the two ways.
    pub fn whole<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.compiled.get_or_init(|| compile(&format!("^(?s:{})$", self.source))).captures(text.as_bytes())
    }
}

fn compile(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("a test compiles each pattern")
}

/// The entries for a program, which may be given with its path.
pub fn commands_of(program: &str) -> &'static [&'static PrintingCommand] {
    let name = program.rsplit('/').next().unwrap_or(program).to_ascii_lowercase();
    BY_PROGRAM.get(name.trim_end_matches(".exe")).map_or(&[], Vec::as_slice)
}
