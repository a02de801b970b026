//! Edits another program's JSON settings, and leaves their comments, layout and BOM as the user wrote them.

use anyhow::{Context, Result, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstNode, CstObject, CstRootNode};

const BOM: char = '\u{FEFF}';

pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let body = text.trim_start_matches(BOM);
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(body, &options)
        .map_err(|error| anyhow!("line {}: it is not valid JSON", error.line_display()))?;
    change(&root.object_value_or_create().context("it is not a JSON object")?)?;
    Ok(format!("{}{root}", &text[..text.len() - body.len()]))
}

/// The string that `node` is.
pub fn text_of(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}
