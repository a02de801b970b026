//! Who else has the transcripts.
//!
//! Each check is one file. It is given the agents' [`StoreFiles`], and answers with [`ExposedFiles`]: some of them, and
//! somebody who can get at those. A probe that fails gives an answer that is not `certain`. It is never taken to mean "safe".

pub mod backup;
mod checks;
mod cloud;
mod deja_dup;
mod exposed_files;
pub mod git;
pub mod harden;
#[cfg(unix)]
mod permissions;
mod retention;
mod store_files;
pub mod sync;

pub use checks::check_all;
pub use exposed_files::ExposedFiles;
pub use retention::kept_days;
pub use store_files::StoreFiles;
