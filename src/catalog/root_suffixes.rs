//! Recognises an agent's root wherever it has been copied to, by the last names of its path.

use std::path::Path;

use super::inventory::Owner;
use super::known_agents::Catalog;
use crate::host::{PathPattern, spellings};

pub struct RootSuffix<'a> {
    owner: Owner,
    template: &'a str,
    /// From the last name to the first.
    names: Vec<PathPattern>,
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
            let names = ending.rsplit('/').map(PathPattern::new).collect::<Result<_, _>>();
            suffixes.extend(names.map(|names| RootSuffix { owner: owner.clone(), template, names }));
        }
    }
    suffixes
}

/// The roots that `path` ends like, with their templates.
pub fn matching<'a>(suffixes: &[RootSuffix<'a>], path: &Path) -> Vec<(Owner, &'a str)> {
    let names: Vec<_> = path.iter().rev().map(Path::new).collect();
    let ending_alike = suffixes.iter().filter(|suffix| {
        let pairs = || suffix.names.iter().zip(&names);
        suffix.names.len() <= names.len()
            && pairs().all(|(pattern, name)| pattern.may_match(name))
            && pairs().all(|(pattern, name)| pattern.matches(name))
    });
    ending_alike.map(|suffix| (suffix.owner.clone(), suffix.template)).collect()
}
