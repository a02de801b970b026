//! The fields of a rule that choose among ways which are built in.

use serde::{Deserialize, Serialize};

/// Decides between rules that match the same bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Specificity {
    /// Says only that this is some secret.
    Generic,
    /// Known by where it stands, or by a shape that many issuers share.
    Context,
    #[default]
    Shape,
    /// Name and shape agree, so it beats a prefix that several issuers use.
    Exact,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    Digits,
    LongWord,
    Words,
}

impl Trigger {
    pub const ALL: [Self; 3] = [Self::Digits, Self::LongWord, Self::Words];
    /// The fewest digits that set off `Digits`, and the shortest word that sets off `LongWord`.
    pub const MIN_DIGITS: usize = 9;
    pub const MIN_LONG_WORD: usize = 34;
}

/// Structures that a regular expression cannot describe well.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finder {
    NamedPassword,
    NamedSecret,
    PrivateKey,
    KubernetesSecret,
    SeedPhrase,
    /// Takes the cookies that sign in, if `pattern` matches their value.
    Cookie,
    /// Tries `pattern` on the whole of the JSON Web Key that an anchor is in.
    WebKey,
    Email,
    /// Takes what `pattern` matches of a value that has one of the rule's `labels`.
    Labelled,
    /// Starts from the programs in `rules/commands.toml`.
    Command,
    /// Starts from a URL's scheme, or from `://`, as a prefix.
    UrlPassword,
    /// Never searches. A `generic` rule names the values of `.env` files, and another those that the user gives.
    Supplied,
}

/// What a matched value must look like to be believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ValueTest {
    /// Not a placeholder, and not made of words.
    Token,
    /// Plainly random, because little else speaks for it.
    Random,
    /// Anything but a placeholder or a reference.
    Password,
    /// A password, among words that may be ordinary prose or arguments.
    Loose,
    Any,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExpiryFormat {
    /// Its `exp` claim.
    Jwt,
    /// Its field `exp=`, in seconds since 1970.
    ExpField,
    /// The date and the span in the URL around it, as Amazon and Google sign them.
    SignedUrl,
    /// The parameter `se` of the URL around it.
    AzureSas,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum IdentityFormat {
    /// The account, and the end of the id.
    AwsKeyId,
    /// Its issuer.
    Jwt,
    /// The user and the host of the URL that it is the password of.
    Url,
}
