//! Recognises an agent's root wherever it has been copied to, by the last names of its path.

use std::path::Path;

use glob::Pattern;

use super::inventory::Owner;
use super::known_agents::Catalog;
use crate::host::spellings;

pub struct RootSuffix<'a> {
    owner: Owner,
    template: &'a str,
    /// From the last name to the first.
    names: Vec<Pattern>,
}

pub fn all(catalog: &Catalog) -> Vec<RootSuffix<'_>> {
    let mut suffixes = Vec::new();
    for (owner, template) in
        catalog.roots().filter(|(owner, _)| !owner.root.in_place_only && !owner.root.is_guest)
    {
        for spelling in spellings(template) {
            let Some(ending) = spelling.strip_prefix("~/").or(spelling.strip_prefix("{project}/")) else {
                continue;
            };
            let names = ending.rsplit('/').map(Pattern::new).collect::<Result<_, _>>();
            suffixes.extend(names.map(|names| RootSuffix { owner: owner.clone(), template, names }));
        }
    }
    suffixes
}

/// The roots that `path` ends like, with their templates.
pub fn matching<'a>(suffixes: &[RootSuffix<'a>], path: &Path) -> Vec<(Owner, &'a str)> {
    let names: Vec<_> = path.iter().rev().map(|name| name.to_string_lossy()).collect();
    let ending_alike = suffixes.iter().filter(|suffix| {
        let pairs = || suffix.names.iter().zip(&names);
        suffix.names.len() <= names.len()
            && pairs().all(|(pattern, name)| may_fit(pattern, name))
            && pairs().all(|(pattern, name)| pattern.matches(name))
    });
    ending_alike.map(|suffix| (suffix.owner.clone(), suffix.template)).collect()
}

/// Each path is tried against hundreds of names, and nearly all differ from it in their first letter.
fn may_fit(pattern: &Pattern, name: &str) -> bool {
    let first = pattern.as_str().as_bytes().first();
    first == name.as_bytes().first() || matches!(first, Some(b'*' | b'?' | b'['))
}
