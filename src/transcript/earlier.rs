//! What a log holds before some place: before a block for a scan, and before its end for a hook.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::calls;
use super::utterances::{records_in, utterances};
use super::vocabulary::keys;
use crate::catalog::{Dialogue, StoreFile};
use crate::container::{Block, Place, Reader, Window};
use crate::decode::Syntax;
use crate::host::files;
use crate::json::Outline;
use crate::model::{Call, CallsById, Origin};

/// How much of a log a [`Tail`] holds.
const MAX_TAIL: u64 = 2 << 20;
/// How many of a file's calls are remembered. With the longest commands, they take 75 MB.
const MAX_CALLS: usize = 50_000;
/// A longer string is no id.
const MAX_ID: usize = 200;

/// The last records before some place in a log that is not compressed.
#[derive(Default)]
pub struct Tail {
    pub text: Vec<u8>,
    /// Where that starts in the log.
    pub start: u64,
}

/// One thing that was said in a log.
pub struct Message {
    /// A command that the user ran, and its output, count as a tool's.
    pub speaker: Origin,
    pub text: String,
    /// The user typed it, or ran the command that printed it.
    pub is_prompt: bool,
    /// Where its record starts in the text that was searched.
    pub offset: u64,
}

impl Message {
    /// Whether the agent has added it to the user's side. What it adds unmarked starts with a tag.
    pub fn is_aside(&self) -> bool {
        self.speaker == Origin::User && (!self.is_prompt || self.text.starts_with('<'))
    }
}

/// What was said in `text` before `end`, from the last to the first. Thoughts and made-up answers are left out.
pub fn messages_before<'a>(
    dialogue: &'a Dialogue,
    text: &'a [u8],
    end: usize,
) -> impl Iterator<Item = Message> {
    Outline::backwards(&text[..end]).flat_map(move |outline| {
        let records = records_in(dialogue, outline.root())
            .filter(|record| !dialogue.made_up.as_ref().is_some_and(|it| it.holds_of(*record)));
        let mut messages = Vec::new();
        for utterance in records.flat_map(|record| utterances(dialogue, record)) {
            let (text, shape, json) = (utterance.text(), utterance.shape, utterance.said.json_range());
            // What reaches up to `end` is the very message that is asked about.
            if shape.speaker != Origin::Thinking && !text.trim().is_empty() && json.end < end {
                let is_prompt = shape.speaker == Origin::User && !shape.hidden;
                let (speaker, text) =
                    if is_prompt { as_shell(dialogue, text) } else { (shape.speaker, text) };
                let offset = outline.root().range().start as u64;
                messages.push(Message { speaker, text, is_prompt, offset });
            }
        }
        messages.into_iter().rev()
    })
}

/// A prompt may be a command that the user ran, or that command's output.
fn as_shell(dialogue: &Dialogue, prompt: String) -> (Origin, String) {
    let between =
        dialogue.shell_input.as_ref().and_then(|[start, end]| prompt.strip_prefix(start)?.strip_suffix(end));
    match between {
        Some(command) => (Origin::ToolInput, command.to_owned()),
        None if dialogue.shell_output.iter().any(|start| prompt.starts_with(start)) => {
            (Origin::ToolOutput, prompt)
        }
        None => (Origin::User, prompt),
    }
}

impl Tail {
    /// What stands before the offset `end`, or before the end of the log. It is empty if the log cannot be read.
    pub fn of(path: &Path, end: Option<u64>) -> Self {
        Self::read(path, end).unwrap_or_default()
    }

    fn read(path: &Path, end: Option<u64>) -> std::io::Result<Self> {
        let (opened, mut text) = (files::open(path)?, Vec::new());
        let mut file = &*opened;
        let end = end.unwrap_or(file.metadata()?.len());
        let start = file.seek(SeekFrom::Start(end.saturating_sub(MAX_TAIL)))?;
        file.take(end - start).read_to_end(&mut text)?;
        Ok(Self { text, start })
    }

    /// What was said, from the last to the first.
    pub fn messages<'a>(&'a self, dialogue: &'a Dialogue) -> impl Iterator<Item = Message> {
        messages_before(dialogue, &self.text, self.text.len())
    }

    /// What the model has not yet answered, and so gets with the next prompt.
    pub fn unsent<'a>(&'a self, dialogue: &'a Dialogue) -> impl Iterator<Item = Message> {
        self.messages(dialogue).take_while(|message| {
            message.is_prompt || matches!(message.speaker, Origin::User | Origin::ToolOutput)
        })
    }
}

/// The call with this id, wherever it is in a file that is no database. The first question reads the file again.
pub fn call_in_file(file: &StoreFile, id: &[u8]) -> Option<Call> {
    let calls = file.calls.get_or_init(|| {
        let (mut calls, mut whole) = (Box::<CallsById>::default(), file.clone());
        whole.part = None;
        let mut emit = |block: Block<'_>| add_calls(&block, &mut calls);
        // The scan itself reports what cannot be read.
        Reader::new(Window::default(), file.size, &mut Vec::new(), &mut emit).read(&whole);
        calls
    });
    calls.get(id).cloned()
}

fn add_calls(block: &Block<'_>, calls: &mut CallsById) {
    if !matches!(block.place, Place::Stream(_)) || block.syntax != Syntax::Json {
        return;
    }
    let (text, _) = block.with_record_start();
    for outline in Outline::backwards(text) {
        for id in outline.nodes().filter(|node| node.key() == b"id" || keys().call.has(node.key())) {
            let Some(call) = calls::with_id(id).filter(|call| call.arguments.is_some()) else { continue };
            if calls.len() < MAX_CALLS && id.raw().len() <= MAX_ID {
                let offset = Some(block.offset_in_text(outline.root().range().start));
                calls.entry(id.raw().into()).or_insert(Call { offset, ..call });
            }
        }
    }
}
