//! What a value is believed to be, why, and so how far it is followed.
//!
//! A rule that guesses is sometimes wrong. If every guess were hunted through every log, one sentence such as
//! "we now pass `rowLimit2`" would erase that identifier wherever it stands. So weaker evidence earns less:
//!
//! | Evidence | Its other copies count | `redact` overwrites them |
//! |---|---|---|
//! | `Asked`, `Shape` | always | always |
//! | `Kept` | unless the value is clearly a name | unless it may be a name, or is words and unusually common |
//! | `Guess` | unless the value is a name | unless it may be a name, or is unusually common |

use super::facts::CredentialFacts;
use super::heuristics::{appearance, identifiers};
use super::hunt::Needle;
use super::name_uses::{NameUses, NameVerdict};
use crate::model::{Confidence, RuleId, Secret, Text};

/// A value, and what a rule says that it is.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    pub needle: Needle,
    pub rule: RuleId,
    pub confidence: Confidence,
    pub name: Option<Text>,
    /// The public start of a token, such as `ghp_`.
    pub prefix: usize,
    /// A private key with its armour and line breaks.
    pub armoured: Option<Secret>,
    /// The identifier that was found with this secret.
    pub identifier: Option<Needle>,
    pub facts: CredentialFacts,
    pub evidence: Evidence,
    /// Somewhere it is given in a way that only a value can be, and not a variable: in quotes, or in a URL.
    pub is_literal: bool,
    /// A command, a tool call or a question asked for a secret, and this value was the answer.
    pub is_requested: bool,
    /// What is known of its uses as an ordinary name.
    pub uses: NameUses,
}

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Only a word near it says so: a variable's name, a label, or a command's option.
    Guess,
    /// It stands where secrets are kept: in a `.env` file, or among an agent's credentials.
    Kept,
    /// It has an issuer's prefix, a checksum or a structure of its own.
    Shape,
    /// The user gave it.
    Asked,
}

/// A password that somebody typed is repeated a few times. A word that is repeated this often is a word.
const MAX_USUAL_COPIES_OF_A_WORD: u64 = 25;
/// The same for what could be a piece of code or an id, such as a digest.
const MAX_USUAL_COPIES: u64 = 100;
/// A generated password is pasted into command after command, and a guess about one is seldom wrong.
const MAX_USUAL_COPIES_OF_A_GENERATED_VALUE: u64 = 2000;
/// Many bare copies are no surprise if the value is also given as a secret again and again.
const USUAL_BARE_COPIES_PER_GIVEN: u64 = 3;

impl Claim {
    pub fn value(&self) -> &[u8] {
        self.needle.value.expose()
    }

    pub fn is_asked(&self) -> bool {
        self.evidence == Evidence::Asked
    }

    /// Whether the way in which the value is used can show it to be an ordinary name.
    /// A random value never is one, because real keys stand in URL paths too.
    pub fn could_be_name(&self) -> bool {
        self.evidence < Evidence::Shape && identifiers::is_word_like(self.needle.value.expose())
    }

    /// Whether an import or a call can show the value to be a name, even one like `k8s2ecs`. A long random one never is.
    pub fn could_be_code(&self) -> bool {
        self.evidence == Evidence::Guess
            && identifiers::is_identifier(self.value())
            && !appearance::is_beyond_guessing(self.value(), self.prefix)
    }

    /// What its uses show it to be.
    pub fn name_verdict(&self) -> NameVerdict {
        let verdict = self.uses.verdict(self.evidence == Evidence::Kept);
        if verdict != NameVerdict::Secret && (self.could_be_name() || self.could_be_code()) {
            verdict
        } else {
            NameVerdict::Secret
        }
    }

    /// Whether it is also an ordinary name, so that it is a secret only where it is given as one.
    pub fn is_name(&self) -> bool {
        self.name_verdict() == NameVerdict::Name
    }

    /// With `rowLimit2` declared somewhere, `password: rowLimit2` passes a variable and holds no secret.
    pub fn is_variable(&self) -> bool {
        self.is_name() && self.uses.is_in_code() && !self.is_literal
    }

    /// Whether there are so many `bare` copies that a person should look before they are overwritten.
    /// `given` counts the copies that a rule recognises.
    pub fn is_repeated_unusually(&self, given: u64, bare: u64) -> bool {
        let value = self.value();
        let usual = match self.evidence {
            Evidence::Shape | Evidence::Asked => return false,
            _ if is_made_of_words(value) => MAX_USUAL_COPIES_OF_A_WORD,
            Evidence::Kept => return false,
            _ if identifiers::is_generated(value) && !identifiers::is_hex_or_uuid(value) => {
                MAX_USUAL_COPIES_OF_A_GENERATED_VALUE
            }
            Evidence::Guess => MAX_USUAL_COPIES,
        };
        bare > usual && bare > USUAL_BARE_COPIES_PER_GIVEN * given
    }
}

/// A name, or a phrase or a path of plain words.
fn is_made_of_words(value: &[u8]) -> bool {
    let has_only_separators =
        value.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _-./:".contains(byte));
    identifiers::is_word_like(value) || has_only_separators && appearance::is_wordy(value)
}
