//! Steps in while an agent runs: stops a prompt that holds a secret, masks tool output, and keeps markers out of files.
//!
//! What each agent sends and understands is data: its `[hooks]` table, and `rules/protocols.toml`.
//!
//! | Part | Job |
//! |---|---|
//! | `event`, `answer` | Read what the agent sends, and say a decision in its terms |
//! | `respond` | Hands an event to the part that decides: `prompt`, `tool_call`, `output` or `ending` |
//! | `inspector` | What those four share: the event, its project, and the secrets in a text |
//! | `markers`, `restore`, `patch` | Name a value by a tag, and put it back in an edit of its own file |
//! | `guard`, `mentions` | Tell a tool that only looks, and the files that a prompt attaches |
//! | `passed` | Notes the secrets that could not be masked |
//! | `live` | The masker behind all of this and `filter` |
//! | `stream`, `pending` | `filter`: masks a pipe as it flows |
//! | `install` | Puts the hooks into an agent's settings, and says whether they can work |

mod answer;
mod ending;
pub mod event;
mod guard;
mod inspector;
pub mod install;
mod live;
mod markers;
mod mentions;
mod output;
mod passed;
mod patch;
mod pending;
mod prompt;
mod respond;
mod restore;
mod stream;
mod tool_call;

pub use answer::Asker;
pub use live::LiveMasker;
pub use respond::{answer_without_looking, respond};
pub use stream::mask_stream;
