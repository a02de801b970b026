//! What a command, a tool or a question is expected to be answered with.

use bstr::ByteSlice;
use regex::bytes::Captures;

use super::shell::{self, Invocation, Sequel};
use super::table::{PrintingCommand, Prints, REQUESTS, commands_of};
use crate::detect::heuristics::names;
use crate::detect::heuristics::vocabulary::{VOCABULARY, words};
use crate::json::Outline;
use crate::model::Call;

/// How many commands deep one command is followed into another, as in `ssh host sudo sh -c …`.
const MAX_NESTING: usize = 5;
/// A question that is further from the end of an answer is not what the user replies to.
const QUESTION_REACH: usize = 400;

/// The lines of an answer, if all goes well. At least one of them is a secret.
#[derive(Debug, Default)]
pub struct Expectation {
    /// For each line that is a secret, its name in capitals.
    pub(super) lines: Vec<Option<String>>,
    pub(super) rest: FurtherLines,
    /// An output that is in here only repeats it, as with `|| echo missing`.
    pub(super) command: String,
    /// A person answers, who may well say something else.
    pub(super) is_question: bool,
}

/// What follows the lines that are known.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum FurtherLines {
    #[default]
    None,
    /// The secret may have notes after it.
    Notes,
    /// A later command prints its own, which nothing is known of.
    Unknown,
}

/// What comes out of a pipeline so far.
#[derive(Default)]
struct Piped {
    /// `None` for a command that is not in the table.
    prints: Option<Prints>,
    name: Option<String>,
    holds: Option<&'static str>,
    has_more_lines: bool,
    inner: String,
}

impl Expectation {
    /// Of a tool that ran a command, read a file, or asked an MCP server for a secret.
    pub fn of_call(call: &Call) -> Option<Self> {
        let Some(holds) = call.tool.as_deref().and_then(kind_that_is_fetched_by) else {
            let command = call.command.as_deref()?;
            if call.is_file {
                return Self::of_command(&format!("cat {}", command.replace('\\', "/").replace(' ', "_")));
            }
            return Self::of_command(command);
        };
        let arguments = Outline::of(call.arguments.as_deref().unwrap_or_default().as_bytes());
        let name = REQUESTS.tool.arguments.iter().find_map(|key| arguments.root().field(key));
        let name = secret_name(name.and_then(|it| it.text()).as_deref(), Some(&holds))?;
        Some(Self { lines: vec![Some(name)], ..Self::default() })
    }

    /// Of a command line for a shell.
    pub fn of_command(command: &str) -> Option<Self> {
        let mut expectation = Self { command: command.to_owned(), ..Self::default() };
        expectation.add(command, MAX_NESTING)?;
        expectation.lines.iter().any(Option::is_some).then_some(expectation)
    }

    /// Of an assistant's answer, if that ends by asking for a password or a key.
    pub fn of_question(answer: &str) -> Option<Self> {
        let patterns = &REQUESTS.question;
        let end = &answer[answer.floor_char_boundary(answer.len().saturating_sub(QUESTION_REACH))..];
        let sentences = end.split_inclusive(['?', '!', '\n']).flat_map(|part| part.split(". "));
        for sentence in Vec::from_iter(sentences.map(str::as_bytes)).into_iter().rev() {
            let request = patterns.asks.anywhere().find(sentence).map(|verb| &sentence[verb.end()..]);
            let name = match request {
                Some(_) if patterns.about.anywhere().is_match(sentence) => None,
                Some(request) if patterns.refers.anywhere().is_match(request) => {
                    last_secret_in(end.as_bytes())
                }
                _ => request.and_then(last_secret_in),
            };
            // The reply to a later question is about something else.
            if name.is_some() || sentence.ends_with(b"?") {
                return Some(Self { lines: vec![Some(name?)], is_question: true, ..Self::default() });
            }
        }
        None
    }

    /// Adds the lines of a command. `None` if there is no telling which line is whose.
    fn add(&mut self, command: &str, nesting: usize) -> Option<()> {
        for pipeline in shell::pipelines(command) {
            let piped = pipeline.stages.iter().enumerate().fold(Piped::default(), Piped::through);
            match (piped.prints, pipeline.sequel) {
                _ if self.rest == FurtherLines::Unknown => {}
                (Some(Prints::Nothing), _) => {}
                // What stands in for the secret is known by being part of the command.
                (_, Sequel::OnFailure) if pipeline.stages[0].starts_with("echo ") => {}
                (_, Sequel::OnFailure) => return None,
                _ if self.rest == FurtherLines::Notes => return None,
                (Some(Prints::Inner), _) => self.add(&piped.inner, nesting.checked_sub(1)?)?,
                (Some(Prints::Line), _) => self.lines.push(None),
                (Some(Prints::Value), _) => {
                    self.lines.push(secret_name(piped.name.as_deref(), piped.holds));
                    if piped.has_more_lines {
                        self.rest = FurtherLines::Notes;
                    }
                }
                (_, Sequel::OnSuccess) => self.rest = FurtherLines::Unknown,
                (_, Sequel::Always) => return None,
            }
        }
        Some(())
    }
}

impl Piped {
    /// What comes out of the pipeline's next stage, which has this place in it.
    fn through(self, (place, stage): (usize, &&str)) -> Self {
        let invocation = Invocation::of(stage);
        if invocation.is_redirected || invocation.program.is_empty() {
            return Self { prints: Some(Prints::Nothing), ..Self::default() };
        }
        let mut entries = commands_of(&invocation.program).iter();
        let found = entries.find_map(|&entry| Some((entry, entry.arguments.whole(&invocation.arguments)?)));
        let Some((PrintingCommand { prints, holds, has_more_lines, .. }, groups)) = found else {
            return Self::default();
        };
        let name = group(&groups, "name");
        match (self.prints, *prints) {
            // `jq .password` prints one value, whatever it reads.
            (_, Prints::Input) if name.is_some() => {
                Self { prints: Some(Prints::Value), name, holds: self.holds, ..Self::default() }
            }
            (_, Prints::Input) if place > 0 => self,
            (Some(Prints::Pair), Prints::PairValue) => Self { prints: Some(Prints::Value), ..self },
            (_, prints) => {
                let inner = group(&groups, "inner").unwrap_or_default();
                Self {
                    prints: Some(prints),
                    name,
                    holds: holds.as_deref(),
                    has_more_lines: *has_more_lines,
                    inner,
                }
            }
        }
    }
}

/// The kind of secret that a tool of this name fetches from a store.
fn kind_that_is_fetched_by(tool: &str) -> Option<String> {
    // This spares a hook the pattern, for nearly every tool.
    if !VOCABULARY.names.hints.has_part_of(tool.as_bytes()) {
        return None;
    }
    group(&REQUESTS.tool.name.anywhere().captures(tool.as_bytes())?, "holds")
}

/// The last kind of secret that a sentence names, as a variable's name. In "the key ID", it names none.
fn last_secret_in(sentence: &[u8]) -> Option<String> {
    let mentions = REQUESTS.question.secret.anywhere().captures_iter(sentence);
    let whole =
        mentions.filter(|it| !it.name("next").is_some_and(|next| is_other_name(&next.as_bytes()[1..])));
    whole.filter_map(|it| secret_name(group(&it, "name").as_deref(), None)).last()
}

fn group(groups: &Captures<'_>, name: &str) -> Option<String> {
    Some(groups.name(name)?.as_bytes().to_str_lossy().into_owned())
}

/// What to call the value, as a variable. `holds` is what a store keeps under a name that says nothing.
fn secret_name(name: Option<&str>, holds: Option<&str>) -> Option<String> {
    let name = name.unwrap_or_default().as_bytes();
    let parts: Vec<&[u8]> = words(name).collect();
    // These two hold folders, although they end like a password.
    if parts.last().is_some_and(|last| is_other_name(last)) || matches!(name, b"PWD" | b"OLDPWD") {
        return None;
    }
    let is_variable = name.iter().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let variable = if is_variable { name.to_vec() } else { parts.join(&b'_').to_ascii_uppercase() };
    match (names::classify(&variable), holds) {
        (Some(_), _) => Some(variable.to_str_lossy().into_owned()),
        _ if parts.iter().any(|part| part.eq_ignore_ascii_case(b"public")) => None,
        (None, holds) => holds.map(str::to_ascii_uppercase),
    }
}

/// Whether a name that ends in this word is a user's, a host's or the like.
fn is_other_name(word: &[u8]) -> bool {
    names::names_an_id(word) || REQUESTS.other_names.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// Each example of a part of the table, with whether it asks for a secret.
    fn cases(part: &Value) -> Vec<(&str, bool)> {
        let listed = |key: &str| part[key].as_array().into_iter().flatten().map(|it| it.as_str().unwrap());
        listed("examples")
            .map(|it| (it, true))
            .chain(listed("counterexamples").map(|it| (it, false)))
            .collect()
    }

    #[test]
    fn the_table_tells_each_example_from_each_counterexample() {
        let table: Value = crate::data::built_in!("requests");
        let mut wrong = Vec::new();
        for entry in table["command"].as_array().unwrap() {
            for known in commands_of(entry["programs"][0].as_str().unwrap()) {
                known.arguments.whole("");
            }
            for (command, is_asking) in cases(entry) {
                let is_file = command.starts_with("/run/");
                let call = Call { command: Some(command.into()), is_file, ..Call::default() };
                if Expectation::of_call(&call).is_some() != is_asking {
                    wrong.push((command, is_asking));
                }
            }
        }
        for (tool, is_asking) in cases(&table["tool"]) {
            if Expectation::of_call(&Call { tool: Some(tool.into()), ..Call::default() }).is_some()
                != is_asking
            {
                wrong.push((tool, is_asking));
            }
        }
        let questions = cases(&table["question"]).into_iter();
        wrong
            .extend(questions.filter(|&(it, is_asking)| Expectation::of_question(it).is_some() != is_asking));
        assert_eq!(wrong, []);
    }
}
