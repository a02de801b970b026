//! Bytes to text, with the way back.
//!
//! A block of a file is peeled into a stack of layers. The first is the block as it reads: for JSON,
//! with its escapes decoded. Each further layer holds only the lines and runs of the one above that
//! were still encoded, decoded one step. Detection looks at every layer; [`Layers::source`] maps a
//! match to the block's bytes, and [`Layers::overwrite`] replaces it so that every layer still decodes.
//!
//! `encoded` and `line_ends` find where a layer may still be encoded or wrapped.
//! `escapes`, `entities`, `radix`, `dumps`, `deltas`, `wraps` and
//! `protobuf` each decode one kind into the next `layer`, which keeps the map back. `lanes` and `runs` make the searches quick.

mod deltas;
mod dumps;
mod encoded;
mod entities;
mod escapes;
pub mod lanes;
mod layer;
mod line_ends;
mod marks;
mod overwrite;
mod protobuf;
mod radix;
mod regions;
pub mod runs;
mod stack;
pub mod windows_1252;
mod wraps;

pub use escapes::has_percent_escape;
pub use line_ends::{IN_TOKEN, MIN_WRAPPED_WIDTH};
pub use marks::{EDGE, is_plain, is_quote, line_around};
pub use radix::{base64_bytes, is_base64};
pub use regions::Regions;
pub use stack::{Crossing, Layers, MAX_DEPTH, MAX_PLAIN_ESCAPING, Syntax};
