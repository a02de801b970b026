//! The vocabulary that every other module shares: what was found, where, and how bad it is.
//!
//! All of it is owned data that does nothing. Two types keep secrets in: a [`Secret`] cannot be printed, and
//! whatever a [`Report`] says about the user's files is [`Masked`].

mod coverage;
mod diagnostic;
mod grades;
mod ids;
mod leak;
mod place;
mod plan;
mod report;
mod secret;
mod standing;
mod text;
mod verification;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use coverage::{Conclusion, Coverage, Limit};
pub use diagnostic::{Diagnostic, DiagnosticKind, Remark};
pub use grades::{Check, Class, Confidence, FailOn, Origin, Severity, Status, Suppressor};
pub use ids::{FileId, RuleId, StoreId, ValueId, short_commit, short_id};
pub use leak::{Leak, Occurrence, Remedy, Removed, WayIn};
pub use place::{Call, CallsById, Label, Position};
pub use plan::{
    Doubted, FileChange, Intent, LeftCopies, LeftInFile, OutcomeSummary, PlanSummary, PlannedFile,
};
pub use report::{
    ConversationListing, Exposure, Filters, Report, Run, RunOptions, StoreListing, StoreSummary, Suppressed,
};
pub use secret::{FindsSecrets, Masked, Secret, TextKind};
pub use standing::{Disposition, Expiry, Spread, Standing};
pub use text::{Text, counted, text_of};
pub use verification::{CheckPlan, KeyName, NotTried, PlannedCheck};

/// A worker that panicked has already failed the run, so its lock is as good as any.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The time to the second, as reports and the record give it.
pub fn now() -> jiff::Timestamp {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap_or_default()
}
