//! One thing that `setup` installs or removes.

use crate::model::Masked;

/// The hooks of one profile of an agent, or the service.
pub struct SetupStep {
    /// The agent, or the kind of service.
    pub name: Masked,
    /// The file that is written or deleted.
    pub path: Masked,
    pub state: StepState,
    /// Why it does not work although it is installed.
    pub obstacle: Option<Masked>,
    /// What else the user should know.
    pub note: Option<Masked>,
}

/// How far a [`SetupStep`] has come.
#[derive(PartialEq, Eq)]
pub enum StepState {
    /// There was nothing to change.
    AsWanted,
    Planned,
    Changed,
    /// It cannot be done, for this reason.
    Failed(Masked),
}

impl SetupStep {
    /// The user has to do something before this is as wanted.
    pub fn needs_user(&self) -> bool {
        self.obstacle.is_some() || matches!(self.state, StepState::Failed(_))
    }
}
