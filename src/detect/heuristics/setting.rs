//! What the text around a value says about it.

/// How a value is tied to its name. The tighter the tie, the less the value itself has to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// In a `.env` file, or among credentials.
    Kept,
    /// `NAME=value`, or a place that holds nothing but passwords.
    Certain,
    /// `name=value` as a whole line. That is a setting or a translation, and not code.
    Property,
    /// A string in code or configuration.
    Quoted,
    /// Unquoted, so it may be an expression.
    Bare,
    /// Only next to the name.
    Loose,
    /// Inside a list or a call.
    Nested,
}

impl Setting {
    /// Whether whatever stands there is data, as far as its place goes.
    pub fn is_certain(self) -> bool {
        matches!(self, Self::Kept | Self::Certain)
    }

    /// Whether a value without quotes may be code there.
    pub fn may_be_code(self) -> bool {
        matches!(self, Self::Bare | Self::Loose | Self::Nested)
    }
}

/// What a name says that its value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Password,
    Secret,
    /// `STRIPE_KEY`, `auth`: a secret only if the value is plainly random.
    Perhaps,
}
