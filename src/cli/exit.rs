//! The exit codes.

use crate::model::Conclusion;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Clean = 0,
    Found = 1,
    Usage = 2,
    Incomplete = 3,
}

impl From<Conclusion> for Exit {
    fn from(conclusion: Conclusion) -> Self {
        match conclusion {
            Conclusion::Clean => Self::Clean,
            Conclusion::Found => Self::Found,
            Conclusion::Incomplete => Self::Incomplete,
        }
    }
}

impl Exit {
    /// For a command that reads no log, and so has nothing to be incomplete about.
    pub fn found_if(has_findings: bool) -> Self {
        if has_findings { Self::Found } else { Self::Clean }
    }

    /// A gap that the command knows of besides its scan. A finding outweighs it.
    pub fn incomplete_if(self, has_gap: bool) -> Self {
        if self == Self::Clean && has_gap { Self::Incomplete } else { self }
    }
}
