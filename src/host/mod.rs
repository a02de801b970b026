//! What differs by machine: the home, variables, accounts, files and the platform's programs.
//!
//! This is the only module that reads the environment or opens a file.
//!
//! | Part | Job |
//! |---|---|
//! | `machine` | The [`Host`]: a home, and the variables that apply to it |
//! | `paths`, `pattern` | Turns the path templates of agents' descriptions into real paths, and matches their globs |
//! | `probe`, `desktop`, `shell` | Asks the platform's programs, notifies the user, and quotes commands |
//! | `files`, `accounts`, `holders` | The file system, in the same terms on every platform |
//! | `draft`, `turn`, `settings` | Replaces files in one step, one run at a time, keeping the user's layout |
//! | `history` | The files of a checkout, as its commits had them |
//! | `text` | Turns bytes into text |
//! | `macos`, `windows` | Those systems' quirks |

#[cfg(unix)]
pub mod accounts;
mod desktop;
pub mod draft;
pub mod files;
pub mod history;
pub mod holders;
mod machine;
pub mod macos;
mod paths;
mod pattern;
mod probe;
pub mod settings;
mod shell;
pub mod text;
pub mod turn;
pub mod windows;

pub use machine::{Host, checkout_of};
pub use paths::{PathFinder, matches_under, spellings, within};
pub use pattern::PathPattern;
pub use probe::is_alive;
pub use shell::{shell_program, shell_word};
