//! What Claude Code has put into a conversation that no hook could change: the output of `! command`, and of a
//! command that failed. The end of its transcript is the only place where that can be seen.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::OVERRIDE;
use super::event::Fields;
use crate::container;

const MAX_TAIL: u64 = 2 << 20;

pub struct Tail(String);

impl Tail {
    pub fn of(path: &Path) -> Option<Self> {
        let mut file = container::open(path).ok()?;
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(MAX_TAIL))).ok()?;
        let mut bytes = Vec::new();
        file.take(MAX_TAIL).read_to_end(&mut bytes).ok()?;
        Some(Self(String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// From the last to the first, whether each message is the user's side, and the message.
    fn messages(&self) -> impl Iterator<Item = (bool, Fields<'_>)> {
        self.0.lines().rev().map(Fields::of).filter_map(|record| match &*record.text("type")? {
            "user" => Some((true, record.object("message"))),
            // Claude Code makes some answers up itself, such as after an interruption.
            "assistant" if record.object("message").text("model").as_deref() != Some("<synthetic>") => {
                Some((false, record.object("message")))
            }
            _ => None,
        })
    }

    /// The JSON of what the model has not yet answered, and so gets with the next prompt.
    pub fn unsent(&self, may_override: bool) -> Vec<&str> {
        let is_allowed = |message: &Fields<'_>| {
            message
                .text("content")
                .is_some_and(|prompt| may_override && prompt.contains(OVERRIDE) && !is_shell_output(&prompt))
        };
        let unanswered = self.messages().take_while(|(is_users, message)| *is_users && !is_allowed(message));
        unanswered.filter_map(|(_, message)| message.raw("content")).collect()
    }

    /// The output of `! command`, if that is what the last turn began with.
    pub fn shell_output(&self) -> Option<String> {
        let typed =
            self.messages().find_map(|(is_users, message)| message.text("content").filter(|_| is_users));
        typed.filter(|text| is_shell_output(text))
    }
}

fn is_shell_output(text: &str) -> bool {
    text.starts_with("<bash-stdout>") || text.starts_with("<bash-stderr>")
}
