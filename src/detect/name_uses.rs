//! Decides whether a suspected secret is an ordinary name, from the ways in which it is used.
//!
//! Both mistakes cost. A name that is taken for a password is overwritten throughout a project's history, and a
//! password that is taken for a name stays in the logs. So where the uses do not settle it, the user is asked.

use std::ops::AddAssign;

use super::heuristics::usage::Naming;

/// An agent logs one command or one output up to four times, so this many uses of one kind are no single oddity.
const MIN_USES_OF_ONE_KIND: u64 = 12;
/// A name is often just mentioned too. With more mentions than this for each use as a name, those uses are the oddity.
const MAX_MENTIONS_PER_USE: u64 = 4;

/// How often a value is used in each way. The counts of several files add up to those of all of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct NameUses {
    /// The value is what the user, a project or something in a project's own settings is called.
    pub is_own_name: bool,
    as_thing: u64,
    as_module: u64,
    as_variable: u64,
    as_function: u64,
    /// The copies that are no use as a name.
    mentions: u64,
}

/// What the uses of a value show it to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameVerdict {
    /// It is never used as a name, so every copy is the secret.
    Secret,
    /// It is used as a name, but too little to be sure. Its copies are reported, and the user decides.
    Doubtful,
    /// It is a name, and a secret only where it is given as one.
    Name,
}

impl NameUses {
    /// Counts one copy, which is a mere mention if it names nothing.
    pub fn count(&mut self, naming: Option<Naming>) {
        match naming {
            Some(Naming::Thing) => self.as_thing += 1,
            Some(Naming::Module) => self.as_module += 1,
            Some(Naming::Variable) => self.as_variable += 1,
            Some(Naming::Function) => self.as_function += 1,
            None => self.mentions += 1,
        }
    }

    /// The evidence of two views that may show the same copies, so that none is counted twice.
    pub fn merged(self, other: Self) -> Self {
        Self {
            is_own_name: self.is_own_name || other.is_own_name,
            as_thing: self.as_thing.max(other.as_thing),
            as_module: self.as_module.max(other.as_module),
            as_variable: self.as_variable.max(other.as_variable),
            as_function: self.as_function.max(other.as_function),
            mentions: self.mentions.max(other.mentions),
        }
    }

    /// Whether a program declares or calls it, so that without quotes it is code.
    pub fn is_in_code(&self) -> bool {
        self.as_variable + self.as_function > 0
    }

    /// A value `is_kept` if the user keeps it as a secret. Then one odd use is not enough to make it a name.
    pub fn verdict(&self, is_kept: bool) -> NameVerdict {
        let by_kind = [self.as_thing, self.as_module, self.as_variable, self.as_function];
        let uses: u64 = by_kind.iter().sum();
        let kinds = by_kind.iter().filter(|&&count| count > 0).count();
        let is_habit =
            (kinds > 1 || uses >= MIN_USES_OF_ONE_KIND) && self.mentions <= MAX_MENTIONS_PER_USE * uses;
        let is_guess_in_program = !is_kept && (self.is_in_code() || self.as_module > 0);
        if self.is_own_name || is_habit || is_guess_in_program {
            NameVerdict::Name
        } else if uses > 0 {
            NameVerdict::Doubtful
        } else {
            NameVerdict::Secret
        }
    }
}

impl AddAssign for NameUses {
    fn add_assign(&mut self, other: Self) {
        self.is_own_name |= other.is_own_name;
        self.as_thing += other.as_thing;
        self.as_module += other.as_module;
        self.as_variable += other.as_variable;
        self.as_function += other.as_function;
        self.mentions += other.mentions;
    }
}

#[cfg(test)]
mod tests {
    use super::NameVerdict::{Doubtful, Name, Secret};
    use super::Naming::{Function, Module, Thing};
    use super::*;

    /// Each way of use is in a file of its own.
    fn uses(ways: &[(Option<Naming>, u64)]) -> NameUses {
        let mut all = NameUses::default();
        for &(naming, times) in ways {
            let mut in_file = NameUses::default();
            for _ in 0..times {
                in_file.count(naming);
            }
            all += in_file;
        }
        all
    }

    #[test]
    fn a_kept_password_takes_more_evidence_than_a_guess() {
        for (ways, if_kept, if_guessed) in [
            (&[(None, 500)][..], Secret, Secret),
            (&[(Some(Thing), 4), (None, 2)], Doubtful, Doubtful),
            (&[(Some(Function), 1), (None, 2)], Doubtful, Name),
            (&[(Some(Module), 1), (Some(Thing), 1), (None, 2)], Name, Name),
            (&[(Some(Thing), 6), (Some(Thing), 6), (None, 20)], Name, Name),
            (&[(Some(Thing), 12), (None, 200)], Doubtful, Doubtful),
        ] {
            assert_eq!(
                (uses(ways).verdict(true), uses(ways).verdict(false)),
                (if_kept, if_guessed),
                "{ways:?}"
            );
        }
    }
}
