//! Each provider's ways of leaving a file out.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::roots::{Provider, SyncRoot};
use crate::host::files;

const MAX_LIST: u64 = 1 << 20;
const DROPBOX_MARKS: [&str; 2] = ["com.dropbox.ignored", "com.apple.fileprovider.ignore#P"];

pub struct Ignores<'a> {
    root: &'a SyncRoot,
    /// The first list that has an opinion decides.
    lists: Vec<Gitignore>,
}

impl<'a> Ignores<'a> {
    pub fn of(root: &'a SyncRoot) -> Self {
        let list = |lines: &[String], any_case: bool| {
            let mut builder = GitignoreBuilder::new(&root.path);
            builder.case_insensitive(any_case).ok()?;
            for line in lines {
                // A line that we cannot read ignores nothing, which errs towards reporting.
                builder.add_line(None, line).ok();
            }
            builder.build().ok()
        };
        let lists = match root.provider {
            Provider::DROPBOX => Vec::from_iter(list(&lines(&root.path, "rules.dropboxignore"), true)),
            Provider::NEXTCLOUD => Vec::from_iter(list(&lines(&root.path, ".sync-exclude.lst"), false)),
            Provider::SYNCTHING => {
                let included = |line: String| {
                    line.strip_prefix("#include ")
                        .map(|name| lines(&root.path, name.trim()))
                        .unwrap_or(vec![line])
                };
                let patterns = lines(&root.path, ".stignore")
                    .into_iter()
                    .flat_map(included)
                    .filter(|line| !line.starts_with("//"));
                patterns.filter_map(|line| list(&[as_gitignore(&line)], line.contains("(?i)"))).collect()
            }
            _ => Vec::new(),
        };
        Self { root, lists }
    }

    pub fn covers(&self, path: &Path) -> bool {
        let is_marked = |step: &Path| {
            let name = step.file_name().unwrap_or_default().as_encoded_bytes();
            match self.root.provider {
                Provider::DROPBOX => DROPBOX_MARKS
                    .iter()
                    .any(|mark| files::attribute(step, mark).is_some_and(|value| value.trim_ascii() == b"1")),
                Provider::ICLOUD => name.ends_with(b".nosync"),
                _ => self.root.skips_hidden && name.starts_with(b"."),
            }
        };
        self.is_listed(path) || path.ancestors().take_while(|step| *step != self.root.path).any(is_marked)
    }

    pub fn only_stops_new_uploads(&self, path: &Path) -> bool {
        self.root.provider == Provider::DROPBOX && self.is_listed(path)
    }

    fn is_listed(&self, path: &Path) -> bool {
        let mut opinions = self.lists.iter().map(|list| list.matched_path_or_any_parents(path, false));
        opinions.find(|opinion| !opinion.is_none()).is_some_and(|opinion| opinion.is_ignore())
    }
}

fn lines(folder: &Path, name: &str) -> Vec<String> {
    let text = files::read_text(&folder.join(name), MAX_LIST).unwrap_or_default();
    text.lines().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
}

/// Unlike git's, a Syncthing pattern with a slash inside still matches at any depth.
fn as_gitignore(line: &str) -> String {
    let line = line.replace("(?i)", "").replace("(?d)", "");
    let (negation, pattern) = line.strip_prefix('!').map_or(("", &*line), |pattern| ("!", pattern));
    format!("{negation}{}{pattern}", if pattern.starts_with('/') { "" } else { "**/" })
}
