//! Values to a plan, a plan to writes, and writes to a proof.
//!
//! | Part | Job |
//! |---|---|
//! | `plan` | The one way to a redaction, for the command, the hooks and `watch` alike |
//! | `choice`, `unattended` | Which values go, and which of those may go when nobody has seen the plan |
//! | `conversation` | Redacts a conversation that has ended |
//! | `eraser` | Finds the copies of the chosen values in a block |
//! | `permit`, `cause` | Say whether a copy may be overwritten, and if not, why |
//! | `remaining`, `order` | Count the copies that are there, and decide which files to write next |
//! | `rounds` | Writes in that order, and then proves it. The plan takes the same rounds, and assumes that each write succeeds |
//! | `editor`, `thinking` | Turn the copies in a block into edits, and unsign the thinking that those are in |
//! | `summary`, `backup` | Say what will happen, and save the files first |

pub mod backup;
mod cause;
mod choice;
mod conversation;
mod editor;
mod eraser;
mod order;
mod permit;
mod plan;
mod remaining;
mod rounds;
mod summary;
mod thinking;
mod unattended;

pub use cause::Cause;
pub use choice::RedactOptions;
pub use conversation::{EndedConversation, redact_conversation};
pub use eraser::{CopyOf, Eraser};
pub use plan::{Planned, plan, plan_request};
pub use unattended::{Unattended, View};
