//! Signatures, ciphertext and images, where a match is chance.

use super::vocabulary::keys;
use crate::decode::is_base64;
use crate::json::{Node, NodeKind};

/// How base64 starts when it holds a PNG, JPEG, GIF or WebP image.
const IMAGES: [&[u8]; 4] = [b"iVBORw0KGgo", b"/9j/", b"R0lGOD", b"UklGR"];

/// No signature or image is shorter, and many a token is.
const MIN_OPAQUE: usize = 60;

/// Known by position and by shape: text that only claims to be a signature or an image is text.
pub fn is_opaque(node: Node<'_, '_>, in_tool: bool) -> bool {
    let value = node.raw();
    let is_encoded = |bytes: &[u8]| bytes.iter().all(|&byte| is_base64(byte) || b"=\\".contains(&byte));
    let redacted_thinking = node.key() == b"data"
        && node
            .parent()
            .and_then(|block| block.field("type"))
            .is_some_and(|kind| kind.raw().starts_with(b"redacted"));
    let sealed = !in_tool
        && (keys().signatures.has(node.key()) || keys().encrypted.has(node.key()) || redacted_thinking);
    let payload = match value.strip_prefix(b"data:image/") {
        Some(url) => url.splitn(2, |&byte| byte == b',').nth(1).unwrap_or_default(),
        None => value,
    };
    let is_image = IMAGES.iter().any(|start| payload.starts_with(start));
    node.kind() == NodeKind::String
        && payload.len() >= MIN_OPAQUE
        && (sealed || is_image)
        && is_encoded(payload)
}
