//! The globs by which an agent's description names its files.

use std::path::Path;

use glob::{MatchOptions, Pattern, PatternError};
use serde::Deserialize;

const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: false,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// A glob over a relative path, in any letter case. `*` stays within one name, and `**` does not.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern {
    glob: Pattern,
    /// The bytes that every match starts and ends with, in lower case, if the glob says. A walk tries each pattern on
    /// each file, and nearly all differ there.
    first: Option<u8>,
    last: Option<u8>,
}

impl TryFrom<String> for PathPattern {
    type Error = PatternError;

    fn try_from(pattern: String) -> Result<Self, PatternError> {
        Self::new(&pattern)
    }
}

impl PathPattern {
    pub fn new(pattern: &str) -> Result<Self, PatternError> {
        let literal = |byte: Option<&u8>| {
            byte.filter(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
                .map(u8::to_ascii_lowercase)
        };
        let bytes = pattern.as_bytes();
        Ok(Self { glob: Pattern::new(pattern)?, first: literal(bytes.first()), last: literal(bytes.last()) })
    }

    pub fn as_str(&self) -> &str {
        self.glob.as_str()
    }

    #[inline]
    pub fn matches(&self, path: &Path) -> bool {
        self.may_match(path) && self.matches_in_full(path)
    }

    /// A quick test. It may say yes wrongly, but never no.
    #[inline]
    pub fn may_match(&self, path: &Path) -> bool {
        let bytes = path.as_os_str().as_encoded_bytes();
        may_be(self.first, bytes.first()) && may_be(self.last, bytes.last())
    }

    /// Whether it matches `path`, or a folder that `path` is in.
    pub fn covers(&self, path: &Path) -> bool {
        may_be(self.first, path.as_os_str().as_encoded_bytes().first())
            && path.ancestors().any(|step| self.matches(step))
    }

    fn matches_in_full(&self, path: &Path) -> bool {
        // The lossy conversion alone is several times slower.
        let text = path.to_str().map_or_else(|| path.to_string_lossy(), Into::into);
        self.glob.matches_with(&text, OPTIONS)
    }
}

fn may_be(wanted: Option<u8>, seen: Option<&u8>) -> bool {
    wanted.is_none() || wanted == seen.map(u8::to_ascii_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_tests_change_no_answer() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut spell = |parts: &[&str]| -> String {
            (0..random.usize(1..5)).map(|_| parts[random.usize(..parts.len())]).collect()
        };
        let mut matches = 0;
        for _ in 0..20_000 {
            let Ok(pattern) =
                PathPattern::new(&spell(&["a", "B", ".", "_", "é", "/", "*", "?", "**/", "[ab]"]))
            else {
                continue;
            };
            let path = spell(&["a", "A", "b", ".a", "_", "é", "b/a"]);
            let path = Path::new(&path);
            assert_eq!(pattern.matches(path), pattern.matches_in_full(path), "{pattern:?} {path:?}");
            assert_eq!(pattern.covers(path), path.ancestors().any(|step| pattern.matches_in_full(step)));
            matches += usize::from(pattern.matches(path));
        }
        assert!(matches > 500);
    }
}
