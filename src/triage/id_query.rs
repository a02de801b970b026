//! An id as a user types it: a whole one, its start, a fingerprint, or one that a hook printed.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};

use super::allow::Allowance;

const ID_DIGITS: usize = 12;
const FINGERPRINT_DIGITS: usize = 64;
/// How many of the ids with one start an error names.
const MAX_EXAMPLES: usize = 5;

/// Hex digits, in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IdQuery(String);

/// Something that an id can mean.
pub trait Identified {
    /// The id that reports show.
    fn id(&self) -> &str;

    /// Every id that names it.
    fn all_ids(&self) -> Vec<&str> {
        vec![self.id()]
    }
}

impl FromStr for IdQuery {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.trim();
        ensure!(
            (1..=FINGERPRINT_DIGITS).contains(&digits.len())
                && digits.bytes().all(|it| it.is_ascii_hexdigit()),
            "an id is twelve hex digits, as a report gives it. Its start will do, and so will a fingerprint"
        );
        Ok(Self(digits.to_ascii_lowercase()))
    }
}

impl IdQuery {
    /// Whether it is as long as an id or a fingerprint, and so hardly a file's name.
    pub fn is_whole(&self) -> bool {
        matches!(self.0.len(), ID_DIGITS | FINGERPRINT_DIGITS)
    }

    /// The one of `candidates` that is meant. If several have the very same id, that is the first of them.
    ///
    /// A shown id is preferred to the others. A password has one for each copy, and those would make most starts ambiguous.
    pub fn pick<T: Identified>(&self, mut candidates: Vec<T>) -> Result<Option<T>> {
        let tests: [&dyn Fn(&T) -> bool; 4] = [
            &|it| it.id() == self.0,
            &|it| it.all_ids().contains(&&*self.0),
            &|it| it.id().starts_with(&self.0),
            &|it| it.all_ids().iter().any(|id| id.starts_with(&self.0)),
        ];
        for is_meant in tests {
            let ids: BTreeSet<&str> = candidates.iter().filter(|it| is_meant(it)).map(T::id).collect();
            let examples = Vec::from_iter(ids.iter().copied().take(MAX_EXAMPLES)).join(", ");
            ensure!(ids.len() <= 1, "{} ids start with `{self}`, such as {examples}", ids.len());
            if let Some(place) = candidates.iter().position(is_meant) {
                return Ok(Some(candidates.swap_remove(place)));
            }
        }
        Ok(None)
    }
}

impl fmt::Display for IdQuery {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Identified for Allowance {
    fn id(&self) -> &str {
        &self.id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Identified for [&'static str; 2] {
        fn id(&self) -> &str {
            self[0]
        }

        fn all_ids(&self) -> Vec<&str> {
            self.to_vec()
        }
    }

    fn picked(text: &str) -> Result<Option<&'static str>> {
        let candidates = vec![["ab12", "cd34"], ["ab99", "ef56"], ["cd00", "ab1"]];
        Ok(text.parse::<IdQuery>()?.pick(candidates)?.map(|[id, _]| id))
    }

    #[test]
    fn a_whole_id_comes_before_a_start_and_a_shown_id_before_another() {
        for (text, id) in
            [("AB12", "ab12"), ("cd34", "ab12"), ("ab1", "cd00"), ("cd", "cd00"), ("ef", "ab99")]
        {
            assert_eq!(picked(text).unwrap(), Some(id), "{text}");
        }
        assert_eq!(picked("77").unwrap(), None);
    }

    #[test]
    fn a_start_of_several_ids_or_a_word_is_refused() {
        assert!(picked("ab").unwrap_err().to_string().contains("ab12, ab99"));
        assert!(picked("key").is_err() && picked("").is_err());
    }
}
