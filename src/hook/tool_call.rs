//! Keeps a marker from being written over the real value, or used in its place.
//!
//! A model that has read `DB_PASSWORD=REDACTED_GENERIC_PASSWORD_4821730956` may well write that line back. If it edits
//! the file that holds the value, the value is put back. Any other call with a marker is denied, unless it only looks.

use serde_json::json;

use super::answer::Decision;
use super::event::{Fields, text_of};
use super::guard;
use super::inspector::Inspector;
use super::live::Certainty;
use super::markers::MARKER_START;
use super::patch;
use super::restore::{EditedFile, StrayMarker};
use crate::decode::Syntax;
use crate::json::{NodeKind, Outline};
use crate::transcript::requested_by_tool;

const PATH_FIELDS: [&str; 4] = ["file_path", "filePath", "path", "notebook_path"];
/// These say what an edit is for. They are not written, and may be shown to a model.
const REMARK_FIELDS: [&[u8]; 2] = [b"instruction", b"description"];

const DENIED: &str = "This call holds a REDACTED_ marker, which agentlogs put in place of a secret. \
    It is not the real value: refer to the secret by its variable's name.";
const IF_RESTORED: &str = "A marker works only in an edit of the file that holds its value, and only as you were \
    shown it. If this is such an edit, read the file again.";
const IF_NOT_RESTORED: &str = "Edit around the masked text, and leave it out of what you replace.";

pub fn holds_marker(event: &Fields<'_>) -> bool {
    event.raw("tool_input").is_some_and(|input| input.contains(MARKER_START))
}

/// Decides about a call that holds something like a marker.
pub fn check(inspector: &mut Inspector<'_>) -> Decision {
    let event = inspector.event;
    let input = event.raw("tool_input").unwrap_or_default();
    let is_edit = is_edit(inspector, event);
    if !is_edit && guard::only_looks(&event.text("tool_name").unwrap_or_default(), &Fields::of(input)) {
        return Decision::Pass;
    }
    let can_restore = inspector.asker.terms().replace.is_some();
    // The model may have been shown a marker before its value was allowed.
    inspector.live.forget_allowed();
    match restore_input(inspector, input, is_edit && can_restore) {
        Ok(None) => Decision::Pass,
        Ok(Some(json)) => Decision::Replace { json, message: Some(format!("{DENIED} {IF_NOT_RESTORED}")) },
        Err(StrayMarker) if can_restore => Decision::Stop(format!("{DENIED} {IF_RESTORED}")),
        Err(StrayMarker) => {
            let way_on = path_of(&Fields::of(input)).map(|path| {
                let commands = inspector.way_to_allow(&inspector.place(&path));
                format!(" If the value is test data, tell the user that {commands}.")
            });
            Decision::Stop(format!("{DENIED} {IF_NOT_RESTORED}{}", way_on.unwrap_or_default()))
        }
    }
}

/// Learns the values that may stand in the output of this call with nothing beside them to show what they are.
pub fn learn_from(inspector: &mut Inspector<'_>, call: &Fields<'_>) {
    let Some(input) = call.raw("tool_input") else { return };
    let (detector, tool) = (inspector.live.detector(), call.text("tool_name"));
    for output in inspector.asker.terms().fields.iter().filter_map(|field| call.raw_at(field)) {
        let claims = requested_by_tool(detector, tool.as_deref(), input, output.as_bytes(), Syntax::Json);
        inspector.live.learn_sure(&claims);
    }
    if is_edit(inspector, call) {
        // An edit that fails quotes its input, into which a value may have been put back.
        inspector.first_secret(input.as_bytes(), Syntax::Json, Certainty::Any);
        if let Some(path) = path_of(&Fields::of(input)) {
            EditedFile::read(inspector, &path);
        }
    }
}

fn is_edit(inspector: &Inspector<'_>, call: &Fields<'_>) -> bool {
    call.text("tool_name").is_some_and(|tool| inspector.hooks.edit_tools.contains(&tool))
}

/// The file that a tool's input names. If it names several, it is not known which of them the tool heeds.
pub fn path_of(input: &Fields<'_>) -> Option<String> {
    let mut paths = PATH_FIELDS.iter().filter_map(|key| input.text(key));
    let first = paths.next()?;
    paths.all(|other| other == first).then_some(first)
}

/// The JSON of the input with the values put back. `None` if it has no marker that needs one.
fn restore_input(
    inspector: &mut Inspector<'_>,
    input: &str,
    may_restore: bool,
) -> Result<Option<String>, StrayMarker> {
    let rules = inspector.context.detector.rules();
    // A patch names its own files, whatever other fields are beside it.
    let is_patch_tool = inspector.event.text("tool_name").as_deref() == Some(patch::TOOL);
    let path = if is_patch_tool { None } else { path_of(&Fields::of(input)) };
    let file = path.as_ref().map(|path| read(inspector, path, may_restore)).unwrap_or_default();
    // An input that is one string is outlined only inside brackets.
    let list = format!("[{input}]");
    let outline = Outline::of(list.as_bytes());
    let (mut restored, mut done) = (String::new(), 1);
    let mut markers_met = 0;
    for node in outline.nodes().filter(|node| node.kind() == NodeKind::String) {
        let range = node.json_range();
        let markers = list[range.clone()].matches(MARKER_START).count();
        markers_met += markers;
        if markers == 0 || may_restore && REMARK_FIELDS.contains(&node.key()) {
            continue;
        }
        let text = text_of(&list[range.clone()]).ok_or(StrayMarker)?;
        let new = if path.is_none() && patch::is_patch(&text) {
            patch::restore(&text, rules, |path| read(inspector, path, may_restore))?
        } else {
            file.restore(&text, rules)?
        };
        if new != text {
            restored += &list[done..range.start];
            restored += &json!(new).to_string();
            done = range.end;
        }
    }
    // The others are in keys, or nested too deep to be outlined.
    if markers_met < input.matches(MARKER_START).count() {
        file.without_values().restore(input, rules)?;
    }
    Ok((done > 1).then(|| restored + &list[done..list.len() - 1]))
}

fn read(inspector: &mut Inspector<'_>, path: &str, may_restore: bool) -> EditedFile {
    let file = EditedFile::read(inspector, path);
    if may_restore { file } else { file.without_values() }
}
