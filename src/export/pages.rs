//! A conversation as a page to read, or as lines that have one schema for every agent.

use std::io::{self, Write};

use jiff::Timestamp;
use serde_json::json;

use crate::model::{Origin, Text};
use crate::transcript::conversation::Turn;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageFormat {
    Markdown,
    Lines,
}

/// Its text has been cleaned.
pub struct PageHeading<'a> {
    pub agent: &'a str,
    pub id: &'a str,
    pub project: Option<&'a str>,
    pub started: Option<Timestamp>,
}

impl PageFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Markdown => "md",
            Self::Lines => "jsonl",
        }
    }

    pub fn begin(self, page: &mut dyn Write, heading: &PageHeading<'_>) -> io::Result<()> {
        if self == Self::Lines {
            return Ok(());
        }
        let facts = [
            ("Project", heading.project.map(str::to_owned)),
            ("Started", heading.started.map(|time| time.to_string())),
        ];
        let facts: String =
            facts.iter().filter_map(|(name, fact)| Some(format!("\n{name}: {}", fact.as_ref()?))).collect();
        write!(
            page,
            "# A conversation with {}\n\n{}",
            as_word(heading.agent),
            fenced(&format!("Id: {}{facts}", heading.id))
        )
    }

    pub fn add(self, page: &mut dyn Write, heading: &PageHeading<'_>, turn: &Turn) -> io::Result<()> {
        let Turn { time, speaker, tool, text } = turn;
        if self == Self::Lines {
            let (agent, id) = (heading.agent, heading.id);
            let line = json!({"agent": agent, "conversation": id, "time": time, "speaker": speaker, "tool": tool, "text": text});
            return writeln!(page, "{line}");
        }
        let title = match speaker {
            Origin::User => "## User",
            Origin::Assistant => "## Assistant",
            Origin::Thinking => "### Thinking",
            Origin::ToolInput => "### Tool call",
            Origin::ToolOutput => "### Tool output",
            Origin::Snapshot | Origin::Residue | Origin::Other => "### Other",
        };
        let tool = tool.as_ref().map(|tool| format!(" `{}`", as_word(tool))).unwrap_or_default();
        let time = time.map(|time| format!(" ({time})")).unwrap_or_default();
        write!(page, "\n{title}{tool}{time}\n\n{}", fenced(text))
    }
}

/// Whether a page has this word whatever was said in its conversation.
pub fn is_own_word(word: &[u8], agents: &[Text]) -> bool {
    const OWN: &str = "a conversation with id project started user assistant thinking tool call tool output other text \
        agent time speaker tool_input tool_output null md jsonl";
    let word = String::from_utf8_lossy(word).to_lowercase();
    let is_in_time = word.chars().all(|character| character.is_ascii_digit() || character == '-')
        && word.len() <= "2026-06-01".len();
    is_in_time || OWN.contains(&word) || agents.iter().any(|agent| agent.contains(&word))
}

/// Safe in a heading, and as a file's name on any system.
pub fn as_word(text: &str) -> String {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    text.chars().take(120).map(|character| if is_safe(character) { character } else { '_' }).collect()
}

/// In a fence that the text cannot close, no link, image or tag of it is rendered.
fn fenced(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    let text = text.trim_end().replace("\r\n", "\n");
    let text =
        text.replace(|character: char| character.is_control() && !"\n\t".contains(character), "\u{FFFD}");
    format!("{fence}text\n{text}\n{fence}\n")
}
