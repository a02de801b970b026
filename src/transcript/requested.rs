//! Values that stand alone in a conversation, and are secrets because of the call or the question before them.
//!
//! The search starts from the answer, because few strings are only a value. Only for those is a record outlined.

use bstr::ByteSlice;
use fearless_simd::{dispatch, prelude::*};

use super::calls;
use super::earlier::{Message, Tail};
use super::labeller::Labeller;
use super::vocabulary::keys;
use crate::catalog::{Dialogue, StoreFile};
use crate::container::{Block, Place};
use crate::decode::lanes::{ByteSet, Lanes, places, widest};
use crate::decode::{EDGE, Layers, Syntax};
use crate::detect::requests::{Expectation, ShortOutput, add_requested};
use crate::detect::{Claim, Detector, Finding};
use crate::json::{NodeKind, Outline};
use crate::model::{Call, Origin};

/// How much of a JSON object in a string is searched for its one value.
const MAX_OBJECT: usize = 1000;

/// All that the rules find in a block, and the values that its conversation shows to be secrets.
pub fn findings(detector: &Detector, file: &StoreFile, block: &Block<'_>, layers: &Layers) -> Vec<Finding> {
    let mut findings = detector.scan(layers);
    let outputs = match &block.place {
        Place::Residue(_) | Place::FileName => return findings,
        _ if block.syntax == Syntax::Json => {
            short_strings(layers, file.agent().and_then(|it| it.conversation.as_ref()))
        }
        Place::Cell(row, column) if keys().said.has(row.table.columns[*column].name.as_bytes()) => {
            Vec::from_iter(ShortOutput::at(layers, 0, 0))
        }
        _ => return findings,
    };
    let mut labeller = Labeller::new(file, block);
    for output in outputs {
        if let Some((expectation, named_at)) = asked_before(&mut labeller, output.start(layers)) {
            let requested = detector.in_answer(&expectation, layers, &output);
            add_requested(
                &mut findings,
                requested.into_iter().map(|found| Finding { named_at, ..found }).collect(),
            );
        }
    }
    findings
}

/// For a hook: the secrets that a tool was asked for and has given. `input` is the JSON of its arguments.
pub fn requested_by_tool(
    detector: &Detector,
    tool: Option<&str>,
    input: &str,
    output: &[u8],
    syntax: Syntax,
) -> Vec<Claim> {
    let mut layers = Layers::default();
    layers.peel(output, syntax);
    let mut outputs = short_strings(&layers, None);
    outputs.extend(output_in_string(&layers, 0, usize::from(layers.text(0).starts_with(&[EDGE]))));
    if outputs.is_empty() {
        return Vec::new();
    }
    let call = format!(r#"{{"input":{input}}}"#);
    let call = Call { tool: tool.map(Into::into), ..calls::describe(Outline::of(call.as_bytes()).root()) };
    let Some(expectation) = Expectation::of_call(&call) else { return Vec::new() };
    outputs
        .iter()
        .flat_map(|output| detector.in_answer(&expectation, &layers, output))
        .map(|it| it.claim)
        .collect()
}

/// For a hook: the secret that a prompt is, if the last thing in the log asked for one. Few prompts need the log.
pub fn requested_by_question<'d>(
    detector: &Detector,
    prompt: &str,
    log: impl FnOnce() -> Option<(Tail, &'d Dialogue)>,
) -> Vec<Claim> {
    let mut layers = Layers::default();
    layers.peel(prompt.as_bytes(), Syntax::Text);
    let Some(reply) = ShortOutput::at(&layers, 0, 0) else { return Vec::new() };
    let Some((tail, dialogue)) = log() else { return Vec::new() };
    // Some agents write the prompt to the log before they ask the hook, and the user may have tried it before.
    let mut messages = tail.messages(dialogue).filter(|it| !it.is_aside() && it.text.trim() != prompt.trim());
    let Some(expectation) = messages.next().and_then(|it| of_message(&it)) else {
        return Vec::new();
    };
    detector.in_answer(&expectation, &layers, &reply).into_iter().map(|it| it.claim).collect()
}

/// For a hook: the secrets that commands have printed which the user ran, since the last prompt in words.
pub fn requested_in_shell(detector: &Detector, tail: &Tail, dialogue: &Dialogue) -> Vec<Claim> {
    let prompts = tail.messages(dialogue).filter(|it| it.is_prompt && !it.is_aside());
    let messages: Vec<_> = prompts.take_while(|it| it.speaker != Origin::User).collect();
    let mut claims = Vec::new();
    for pair in messages.windows(2).filter(|pair| pair[1].speaker == Origin::ToolInput) {
        let input = serde_json::json!({"command": pair[1].text}).to_string();
        claims.extend(requested_by_tool(detector, None, &input, pair[0].text.as_bytes(), Syntax::Text));
    }
    claims
}

/// What the string at `at` answers, and where that was asked.
fn asked_before(labeller: &mut Labeller<'_>, at: usize) -> Option<(Expectation, Option<u64>)> {
    match labeller.origin(at) {
        Origin::ToolOutput => {
            let call = labeller.call(at);
            Some((Expectation::of_call(&call)?, call.offset))
        }
        Origin::User => match labeller.message_before_row() {
            Some(question) => Some((Expectation::of_question(question)?, None)),
            None => {
                labeller.with_message_before(at, |message| Some((of_message(message)?, Some(message.offset))))
            }
        },
        _ => None,
    }
}

fn of_message(message: &Message) -> Option<Expectation> {
    match message.speaker {
        Origin::Assistant => Expectation::of_question(&message.text),
        Origin::ToolInput if message.is_prompt => Expectation::of_command(&message.text),
        _ => None,
    }
}

/// The strings that may be an answer, in every layer. An agent's own description may name further keys for those.
fn short_strings(layers: &Layers, dialogue: Option<&Dialogue>) -> Vec<ShortOutput> {
    let answers = dialogue
        .iter()
        .flat_map(|it| &it.turns)
        .filter(|it| matches!(it.speaker, Origin::User | Origin::ToolOutput));
    let own_keys = answers.filter_map(|shape| shape.text.0.split_whitespace().next()?.rsplit('.').next());
    let keys: Vec<&[u8]> =
        keys().said.0.iter().map(String::as_str).chain(own_keys).map(str::as_bytes).collect();
    let mut outputs = Vec::new();
    for (depth, text) in layers.texts() {
        for start in values_of(&keys, text) {
            if let [EDGE, string @ ..] = text[start..].trim_ascii_start() {
                outputs.extend(output_in_string(layers, depth, text.len() - string.len()));
            }
        }
    }
    outputs
}

/// The place after the colon of each field in a layer that has one of `keys`.
fn values_of(keys: &[&[u8]], text: &[u8]) -> impl Iterator<Item = usize> {
    let last_letters = keys.iter().filter_map(|key| key.last().filter(|last| last.is_ascii()));
    let last_letters = last_letters.fold(ByteSet::of(b""), |set, &last| set.and(&[last]));
    let lasts = dispatch!(widest(), simd => places(simd, text, #[inline(always)] |lanes| ends_of_keys(lanes, last_letters)));
    let ends = lasts.into_iter().map(|last| last + 1);
    ends.filter(|&end| keys.iter().any(|key| ends_in_key(&text[..end], key))).map(|end| end + 2)
}

/// The bytes that are one of `last_letters` or not ASCII, and have a string's edge and a colon after them.
#[inline(always)]
fn ends_of_keys<S: Simd>(lanes: Lanes<S>, last_letters: ByteSet) -> u64 {
    // Most of a log is inside long strings, where there is no edge.
    let edges = lanes.is(EDGE).to_bitmask();
    if edges == 0 {
        return 0;
    }
    (lanes.among(last_letters) | !lanes.without(0x80)) & edges >> 1 & lanes.is(b':').to_bitmask() >> 2
}

fn ends_in_key(text: &[u8], key: &[u8]) -> bool {
    text.len() > key.len() && text[text.len() - key.len() - 1] == EDGE && text.ends_with(key)
}

/// The output that the string at `start` is, or that it holds as a field of a small JSON object.
fn output_in_string(layers: &Layers, depth: usize, start: usize) -> Option<ShortOutput> {
    let rest = &layers.text(depth)[start..];
    if !rest.starts_with(b"{") {
        return ShortOutput::at(layers, depth, start);
    }
    let object = &rest[..rest.len().min(MAX_OBJECT)];
    let outline = Outline::shallow(&object[..object.find_byte(EDGE).unwrap_or(object.len())]);
    let field = keys().said.best(outline.root().fields()).or(outline.root().field("value"))?;
    // A field with escapes is met again in the next layer.
    if field.kind() != NodeKind::String || field.raw().contains(&b'\\') || field.range().end == object.len() {
        return None;
    }
    ShortOutput::of_line(layers, depth, start + field.range().start..start + field.range().end)
}
