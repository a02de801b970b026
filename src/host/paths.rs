//! Path templates: `~/.codex`, `$CODEX_HOME`, `{data}/opencode`, `{vscode}/workspaceStorage/*`.

use std::collections::{HashMap, HashSet};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::LazyLock;

use glob::{MatchOptions, Pattern, PatternError};
use serde::Deserialize;

use super::files::{is_denial, is_denied_folder};
use super::machine::Host;

static FOLDERS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| crate::data::built_in!("folders"));

/// A glob over a relative path. `*` stays within one name, and `**` does not.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(Pattern);

impl TryFrom<String> for PathPattern {
    type Error = PatternError;

    fn try_from(pattern: String) -> Result<Self, PatternError> {
        Pattern::new(&pattern).map(Self)
    }
}

impl PathPattern {
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn matches(&self, path: &Path) -> bool {
        // A walk asks this for every pattern and file, and most differ in their first or last letter.
        let (own, seen) = (self.as_str().as_bytes(), path.as_os_str().as_encoded_bytes());
        if is_other_letter(own.first(), seen.first()) || is_other_letter(own.last(), seen.last()) {
            return false;
        }
        let options = MatchOptions {
            case_sensitive: false,
            require_literal_separator: true,
            require_literal_leading_dot: false,
        };
        // The lossy conversion alone is several times slower.
        let text = path.to_str().map_or_else(|| path.to_string_lossy(), Into::into);
        self.0.matches_with(&text, options)
    }
}

fn is_other_letter(in_pattern: Option<&u8>, in_path: Option<&u8>) -> bool {
    let letter = in_pattern.filter(|byte| byte.is_ascii_alphanumeric());
    letter.zip(in_path).is_some_and(|(letter, seen)| !letter.eq_ignore_ascii_case(seen))
}

/// What follows `folder` in `path`, if it is in that folder. For the usual path, this is quicker than
/// comparing them name by name.
pub fn within<'p>(path: &'p Path, folder: &Path) -> Option<&'p Path> {
    let as_text = || path.to_str()?.strip_prefix(folder.to_str()?)?.strip_prefix(MAIN_SEPARATOR);
    match as_text() {
        Some(rest) if rest.starts_with(char::is_alphanumeric) && !folder.as_os_str().is_empty() => {
            Some(Path::new(rest))
        }
        _ => path.strip_prefix(folder).ok(),
    }
}

/// `template` with each named folder written out, in every way that it can be.
pub fn spellings(template: &str) -> Vec<String> {
    let named = template.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    match named.and_then(|(name, rest)| Some((FOLDERS.get(name)?, rest))) {
        Some((folders, rest)) => {
            folders.iter().flat_map(|folder| spellings(&format!("{folder}{rest}"))).collect()
        }
        None => vec![template.to_owned()],
    }
}

/// The paths below `base` that exist and match `pattern`, in order.
///
/// A path that we may not look at is kept, so that reading it fails aloud. But `?*` is a guess at any program's folder,
/// and a folder that it matches is not known to matter, so that one is passed over.
pub fn matches_under(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut paths = vec![base.to_owned()];
    let mut denied = Vec::new();
    for step in pattern.split('/').filter(|step| !step.is_empty()) {
        let wild = if step.contains('*') { Pattern::new(step).ok() } else { None };
        let Some(wild) = wild else {
            for path in &mut paths {
                path.push(step);
            }
            continue;
        };
        for folder in std::mem::take(&mut paths) {
            match folder.read_dir() {
                Ok(entries) => paths.extend(
                    entries
                        .flatten()
                        .filter(|entry| wild.matches(&entry.file_name().to_string_lossy()))
                        .map(|entry| entry.path()),
                ),
                Err(error) if is_denial(&error) => denied.push(folder),
                Err(_) => {}
            }
        }
        paths.retain(|path| step != "?*" || !is_denied_folder(path));
    }
    paths.retain(|path| path.metadata().map_or_else(|error| is_denial(&error), |_| true));
    paths.append(&mut denied);
    paths.sort();
    paths
}

impl Host {
    /// The paths that `template` stands for and that exist.
    pub fn find(&self, template: &str) -> Vec<PathBuf> {
        let found = |spelling: &String| self.split(spelling).map(|(base, rest)| matches_under(&base, rest));
        let mut seen = HashSet::new();
        // A user's own template may have Windows's separators. A network path has to keep them.
        let is_native = cfg!(windows) && !template.starts_with('\\');
        spellings(&if is_native { template.replace('\\', "/") } else { template.to_owned() })
            .iter()
            .filter_map(found)
            .flatten()
            .filter(|path| seen.insert(path.clone()))
            .collect()
    }

    /// The folder that a spelling starts in, if this host has it, and the rest.
    pub fn split<'a>(&self, spelling: &'a str) -> Option<(PathBuf, &'a str)> {
        let (first, rest) = spelling.split_once('/').unwrap_or((spelling, ""));
        let base = match first {
            "~" => self.home.clone(),
            "{tmp}" => self.temporary_folder()?,
            "{shared-tmp}" => self.shared_temporary_folder()?,
            "{project}" => return None,
            _ if first.starts_with('$') => self.variable(&first[1..])?,
            _ => self.working_folder.join(format!("{first}/")),
        };
        Some((base, rest))
    }
}
