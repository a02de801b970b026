//! Puts the hooks into agents' settings, takes them out again, and says whether they can work.
//!
//! ```text
//! for installation in Installation::of_present_agents(context)? {
//!     if !installation.status(&context.host)?.works() {
//!         installation.plan(Goal::Installed { redact_on_end: false })?.apply()?;
//!     }
//! }
//! ```
//!
//! | Part | Job |
//! |---|---|
//! | `installation` | Which agents and profiles there are |
//! | `plan` | What has to be written, with the help of `settings_file` and `plugin` |
//! | `status` | Whether the hooks are there, and whether `switches` or `trust` keep them from running |

mod installation;
mod plan;
mod plugin;
mod settings_file;
mod status;
mod switches;
mod trust;

pub use installation::Installation;
pub use plan::Goal;
