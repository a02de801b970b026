//! What a record says: who spoke, which tool ran which command, when, and in which project.
//!
//! Nothing here decides what is scanned. A record is outlined only once there is something to ask about it.
//!
//! | Part | Job |
//! |---|---|
//! | `vocabulary` | The keys and selectors that all agents share |
//! | `utterances` | What was said in a record, going by its agent's description |
//! | `calls` | The call that a tool's output answers |
//! | `earlier` | What a log holds before a block, and at its end for a hook |
//! | `labeller`, `heading` | All that is known of one place in a block, and of a whole file |
//! | `requested` | The values that are secrets because a call or a question asked for them |
//! | `opaque`, `policy` | Whether a match there counts, and may be overwritten |
//! | `conversation` | A home's conversations, for choosing and showing them |

mod calls;
pub mod conversation;
mod earlier;
mod heading;
mod labeller;
mod opaque;
pub mod policy;
mod requested;
mod utterances;
mod vocabulary;

pub use calls::shown_part;
pub use earlier::Tail;
pub use heading::{as_time, heading};
pub use labeller::Labeller;
pub use opaque::is_opaque;
pub use requested::{findings, requested_by_question, requested_by_tool, requested_in_shell};
pub use vocabulary::keys;
