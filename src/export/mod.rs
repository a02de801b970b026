//! Writes clean copies of files, and clean pages of conversations. Unlike redaction, it may change lengths, ids and names.
//!
//! | Part | Job |
//! |---|---|
//! | `run` | An export from end to end: `learn` from the whole home, `choose` what is wanted, `write` it clean, and check that |
//! | `cleaner` | Holds what is the same for every file |
//! | `exporter` | Writes one copy or one page |
//! | `editor` | Turns one file's secrets and personal data into markers, and empties what cannot be scanned |
//! | `personal` | Finds what only an export looks for: people, machines, accounts and the user's own words |
//! | `payloads` | Finds images, documents and other binary data |
//! | `proof` | Checks the copies for all of that, and deletes any that fails |
//! | `numbers` | Keeps one marker for each of them throughout |
//! | `pages` | Lays a conversation out as Markdown or as JSON lines |

mod choose;
mod cleaner;
mod editor;
mod exporter;
mod learn;
mod numbers;
mod pages;
mod payloads;
mod personal;
mod proof;
mod run;
mod write;

pub use choose::WantedConversations;
pub use cleaner::Opaque;
pub use pages::PageFormat;
pub use run::{ExportOptions, Exported, export};
