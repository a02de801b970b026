//! The reasons for which a match is not reported.

use std::fmt;

/// Why a match was dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dismissal {
    Code,
    TooPlain,
    Placeholder,
    Reference,
    Locator,
    FailedCheck,
    Ignored,
    NotNear,
    ByChance,
    Public,
}

impl Dismissal {
    /// Any source file is full of such matches.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Code | Self::NotNear | Self::ByChance)
    }
}

impl fmt::Display for Dismissal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Code => "it is code, and not a literal",
            Self::TooPlain => "it is too short, or too much like ordinary words",
            Self::Placeholder => "it is a placeholder, a marker or a published example",
            Self::Reference => "it is a reference, a hash, ciphertext or a public key",
            Self::Locator => "it names a file, a host or a resource",
            Self::FailedCheck => "it fails the rule's check",
            Self::Ignored => "the rule's own exceptions cover it",
            Self::NotNear => "none of the words that the rule needs is near it",
            Self::ByChance => "it is part of a longer word, number or blob",
            Self::Public => "it is meant to be published",
        })
    }
}
