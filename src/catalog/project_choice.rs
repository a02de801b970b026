//! Which projects a user means by `--project`: a folder, the path of a logged project, or the name that a table prints.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::moved::project_now;
use crate::host::{Host, files};

/// The folders that `words` name, given the projects that the logs have.
pub fn named_folders(host: &Host, words: &[PathBuf], logged: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
    let of_words = words.iter().map(|word| folders_named(host, word, logged));
    Ok(of_words.collect::<Result<Vec<_>>>()?.concat())
}

/// The folders that `word` names. A misspelt one would otherwise give a clean report.
fn folders_named(host: &Host, word: &Path, logged: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
    // A log from another system has a path that is not absolute here.
    for folder in [files::resolve(word), word.to_owned()] {
        let folder = vec![folder];
        if logged.iter().any(|project| is_among(host, project, &folder)) {
            return Ok(folder);
        }
    }
    let of_that_name: Vec<PathBuf> =
        logged.iter().filter(|project| has_name(project, word)).cloned().collect();
    if !of_that_name.is_empty() {
        return Ok(of_that_name);
    }
    ensure!(
        word.is_dir(),
        "--project {}: that is no folder, and no conversation was held in a project of that name. \
         `agentlogs stores --conversations` lists them",
        word.display()
    );
    Ok(vec![files::resolve(word)])
}

/// Whether a logged project is one of `folders` or lies in one, where it was or where it is now.
pub fn is_among(host: &Host, project: &Path, folders: &[PathBuf]) -> bool {
    let is_inside = |path: &Path| folders.iter().any(|folder| path.starts_with(folder));
    is_inside(project)
        || is_inside(&files::resolve(project))
        || project_now(host, project).is_some_and(|path| is_inside(&path))
}

/// A table cuts a long name short, and ends it with an ellipsis.
fn has_name(project: &Path, word: &Path) -> bool {
    let (project, word) = (project.to_string_lossy().to_lowercase(), word.to_string_lossy().to_lowercase());
    let name = project.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default();
    word.strip_suffix('…').map_or(name == word, |start| name.starts_with(start))
}
