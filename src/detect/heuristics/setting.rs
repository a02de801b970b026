//! What the text around a value says about it.

/// How a value is tied to its name. The tighter the tie, the less the value itself has to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// In a `.env` file, or among credentials.
    Kept,
    /// `NAME=value`, or a place that holds nothing but passwords.
    Certain,
    /// A string in code or configuration.
    Quoted,
    /// Unquoted, so it may be an expression.
    Bare,
    /// Only next to the name.
    Loose,
}

/// What a name says that its value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Password,
    Secret,
    /// `STRIPE_KEY`, `auth`: a secret only if the value is plainly random.
    Perhaps,
}
