//! Compiles patterns over bytes, with no more work up front than their use repays.

use anyhow::Result;
use regex_automata::MatchKind;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

pub fn byte_syntax() -> syntax::Config {
    syntax::Config::new().unicode(false).utf8(false)
}

/// No pattern is followed further than this.
pub const MAX_MATCH: usize = 8192;

/// What a pattern is compiled for.
#[derive(PartialEq)]
pub enum Use {
    Search,
    /// The start of a match is known, or the text is one line. So nothing is built to help a search skip ahead.
    Match,
    /// Tells which of several patterns match in a short text.
    Select,
}

/// Matches any of `patterns`, which are over bytes.
pub fn regex_of(patterns: &[String], purpose: Use) -> Result<Regex> {
    let mut builder = Regex::builder();
    builder.syntax(byte_syntax());
    let config = Regex::config().utf8_empty(false).dfa(false);
    let kind = if purpose == Use::Select { MatchKind::All } else { MatchKind::LeftmostFirst };
    builder.configure(config.match_kind(kind).auto_prefilter(purpose == Use::Search));
    builder.build_many(patterns).map_err(|error| match error.syntax_error() {
        Some(cause) => anyhow::anyhow!("{}", cause.to_string().lines().last().unwrap_or_default()),
        None => error.into(),
    })
}
