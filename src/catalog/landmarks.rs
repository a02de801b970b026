//! Recognises an agent's root wherever it has been copied to, by the last names of its path.

use std::path::Path;

use glob::Pattern;

use super::{Agent, Catalog, Root};
use crate::host::spellings;

pub struct Landmark<'a> {
    pub agent: &'a Agent,
    pub root: &'a Root,
    pub template: &'a str,
    /// From the last name to the first.
    names: Vec<Pattern>,
}

/// The landmarks that `path` is.
pub fn marking<'l, 'a>(
    landmarks: &'l [Landmark<'a>],
    path: &Path,
) -> impl DoubleEndedIterator<Item = &'l Landmark<'a>> {
    let names: Vec<_> = path.iter().rev().map(|name| name.to_string_lossy()).collect();
    landmarks.iter().filter(move |mark| {
        mark.names.len() <= names.len()
            && mark.names.iter().zip(&names).all(|(pattern, name)| pattern.matches(name))
    })
}

pub fn landmarks(catalog: &Catalog) -> Vec<Landmark<'_>> {
    let mut landmarks = Vec::new();
    for (agent, root) in
        catalog.agents.iter().flat_map(|agent| agent.roots.iter().map(move |root| (agent, root)))
    {
        for template in &root.paths {
            for spelling in spellings(template) {
                let Some(ending) = spelling.strip_prefix("~/").or(spelling.strip_prefix("{project}/")) else {
                    continue;
                };
                let names = ending.rsplit('/').map(Pattern::new).collect::<Result<_, _>>();
                landmarks.extend(names.map(|names| Landmark { agent, root, template, names }));
            }
        }
    }
    landmarks
}
