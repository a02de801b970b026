//! Path templates: `~/.codex`, `$CODEX_HOME`, `{data}/opencode`, `{vscode}/workspaceStorage/*`.

use std::fs::DirEntry;
use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::LazyLock;

use glob::Pattern;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{is_denial, is_denied_folder};
use super::machine::Host;

static FOLDERS: LazyLock<FxHashMap<String, Vec<String>>> =
    LazyLock::new(|| crate::data::built_in!("folders"));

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
            folders.iter().flat_map(|folder| spellings(&[folder, rest].concat())).collect()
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

/// Finds the paths of many templates at one moment. The agents' and the sources' have hundreds of spellings, and nearly
/// all start with a name that the home does not have. One listing of the home rules those out.
pub struct PathFinder<'h> {
    host: &'h Host,
    /// In lower case, because some file systems ignore case. `None` if the home cannot be listed.
    names_in_home: Option<FxHashSet<String>>,
}

impl<'h> PathFinder<'h> {
    pub fn new(host: &'h Host) -> Self {
        let name_of = |entry: io::Result<DirEntry>| Ok(entry?.file_name().to_string_lossy().to_lowercase());
        let names = host.home.read_dir().and_then(|entries| entries.map(name_of).collect());
        Self { host, names_in_home: names.ok() }
    }

    /// The same as [`Host::find`].
    pub fn find(&self, template: &str) -> Vec<PathBuf> {
        self.host.find_among(template, |spelling| self.may_exist(spelling))
    }

    fn may_exist(&self, spelling: &str) -> bool {
        let (Some(names), Some(in_home)) = (&self.names_in_home, spelling.strip_prefix("~/")) else {
            return true;
        };
        let first = in_home.split('/').next().unwrap_or(in_home).to_lowercase();
        if !first.contains('*') {
            return matches!(&*first, "" | "." | "..") || names.contains(&first);
        }
        let Ok(wild) = Pattern::new(&first) else { return true };
        names.iter().any(|name| wild.matches(name))
    }
}

impl Host {
    /// The paths that `template` stands for and that exist.
    pub fn find(&self, template: &str) -> Vec<PathBuf> {
        self.find_among(template, |_| true)
    }

    /// The same for only some of its spellings.
    fn find_among(&self, template: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let found = |spelling: &String| self.split(spelling).map(|(base, rest)| matches_under(&base, rest));
        let mut seen = FxHashSet::default();
        // A user's own template may have Windows's separators. A network path has to keep them.
        let is_native = cfg!(windows) && !template.starts_with('\\');
        spellings(&if is_native { template.replace('\\', "/") } else { template.to_owned() })
            .iter()
            .filter(|spelling| is_wanted(spelling))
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
