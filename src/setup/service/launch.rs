//! What the service starts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Context;
use crate::host::spellings;

/// The installed program, and what it has to know of the user's shell.
pub struct Launch {
    pub(super) program: PathBuf,
    pub(super) home: PathBuf,
    /// A service does not read the shell's profile. Without these, it would not find a store that has been moved.
    pub(super) variables: BTreeMap<String, String>,
}

impl Launch {
    /// This program, with those of this process's variables that move an agent's store or our own folders.
    pub fn of(context: &Context) -> Result<Self> {
        let host = &context.host;
        let of_agents =
            context.catalog.agents.iter().flat_map(|agent| &agent.roots).flat_map(|root| &root.paths);
        let templates = of_agents.map(String::as_str).chain(["{config}", "{state}", "{cache}"]);
        let mut variables = BTreeMap::new();
        for spelling in templates.flat_map(spellings) {
            let Some(name) = spelling.split('/').next().and_then(|first| first.strip_prefix('$')) else {
                continue;
            };
            // A relative path means something only in the folder where an agent is started.
            if let Some(value) = host.setting(&[name])
                && !host.foreign
                && (Path::new(&value).is_absolute() || value.starts_with('~'))
            {
                variables.insert(name.to_owned(), value);
            }
        }
        Ok(Self { program: host.own_program()?, home: host.home.clone(), variables })
    }
}
