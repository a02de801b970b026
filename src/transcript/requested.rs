//! Values that stand alone in a conversation, and are secrets because of the call or the question before them.
//!
//! The search starts from the answer, because few strings are only a value. Only for those is a record outlined.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;

use super::calls;
use super::earlier::{Message, Tail};
use super::labeller::Labeller;
use super::vocabulary::keys;
use crate::catalog::{Dialogue, StoreFile};
use crate::container::{Block, Place};
use crate::decode::{EDGE, Layers, Syntax};
use crate::detect::requests::{Expectation, ShortOutput, add_requested};
use crate::detect::{Claim, Detector, Finding};
use crate::json::{NodeKind, Outline};
use crate::model::{Call, Origin};

/// How much of a JSON object in a string is searched for its one value.
const MAX_OBJECT: usize = 1000;

/// The keys under which something is said, as they stand in a decoded layer.
static KEYS: LazyLock<Prefilter> = LazyLock::new(|| {
    let quoted: Vec<_> = keys().said.0.iter().map(|key| quoted(key)).collect();
    Prefilter::new(MatchKind::LeftmostFirst, &quoted).expect("there are a few keys")
});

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
    let own_keys: Vec<_> = own_keys.filter(|key| !keys().said.has(key.as_bytes())).map(quoted).collect();
    let mut outputs = Vec::new();
    for (depth, text) in layers.texts() {
        let key_from = |at: usize| Some(KEYS.find(text, (at..text.len()).into())?.end);
        let usual = std::iter::successors(key_from(0), |&end| key_from(end));
        let own = own_keys.iter().flat_map(|key| text.find_iter(key).map(|at| at + key.len()));
        for end in usual.chain(own) {
            if let [EDGE, string @ ..] = text[end..].trim_ascii_start() {
                outputs.extend(output_in_string(layers, depth, text.len() - string.len()));
            }
        }
    }
    outputs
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

fn quoted(key: &str) -> Vec<u8> {
    [&[EDGE], key.as_bytes(), &[EDGE, b':']].concat()
}
