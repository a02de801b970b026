//! Where agents keep what.
//!
//! Each `agent` is described in TOML. The `walk` takes those descriptions and a [`Host`](crate::host::Host), and
//! gives a finished [`Inventory`]: every file, with its store, its agent and its role. Nothing changes it afterwards.

mod agent;
mod dialogue;
mod inventory;
mod root;
mod root_suffixes;
mod sources;
mod usable;
mod walk;

use std::sync::Arc;

use anyhow::{Result, bail};
use bstr::ByteSlice;

pub use agent::{
    Agent, Cloud, Database, HookEvent, Hooks, Protocol, Provenance, Selectors, Term, Thinking, Wanted,
};
pub use dialogue::{Dialogue, Fields, TurnShape};
pub use inventory::{Inventory, Owner, Part, Store, StoreFile};
pub use root::{Role, Root};
pub use sources::{
    HomeSource, SourceSettings, is_env_file, is_env_template, is_named_like_source, is_project_file,
};
pub use walk::{Awaited, DATABASE_MAGIC, Exclusion, STANDARD_INPUT, Scope, Walker};

use crate::decode::Syntax;

const BANNER_LINES: usize = 4;
const MAX_BANNER: usize = 2000;

pub struct Catalog {
    pub agents: Vec<Arc<Agent>>,
}

impl Catalog {
    /// The built-in agents and the user's own. One with a built-in id adds its roots to that agent.
    pub fn new(own: Vec<Agent>) -> Self {
        let mut agents: Vec<Agent> = crate::data::built_in!("agents");
        // The best known agent gets a file or a signature that several could claim.
        agents.sort_by(|a, b| (a.evidence, &a.id).cmp(&(b.evidence, &b.id)));
        for agent in own {
            match agents.iter_mut().find(|known| known.id == agent.id) {
                Some(known) => known.roots.extend(agent.roots),
                None => agents.push(agent),
            }
        }
        Self { agents: agents.into_iter().map(Arc::new).collect() }
    }

    pub fn agent(&self, id: &str) -> Result<&Arc<Agent>> {
        if let Some(agent) = self.agents.iter().find(|agent| agent.id.eq_ignore_ascii_case(id)) {
            return Ok(agent);
        }
        match self.agents.iter().find(|agent| agent.id.starts_with(id)) {
            Some(similar) => bail!("there is no agent `{id}`: did you mean `{}`?", similar.id),
            None => bail!("there is no agent `{id}`: `agentlogs stores --all` lists them"),
        }
    }

    /// Each place where an agent may keep something, as a path template.
    fn roots(&self) -> impl Iterator<Item = (Owner, &str)> {
        self.agents.iter().flat_map(|agent| {
            agent.roots.iter().flat_map(move |root| {
                root.paths
                    .iter()
                    .map(move |template| (Owner { agent: agent.clone(), root: root.clone() }, &**template))
            })
        })
    }

    /// The agent whose transcript starts with `head`, which for a database is its schema.
    pub fn recognise(&self, head: &[u8]) -> Option<&Arc<Agent>> {
        let trimmed = head.trim_start();
        let is_structured = Syntax::of(trimmed) == Syntax::Json || trimmed.starts_with(b"CREATE ");
        let text = if is_structured { without_white_space(trimmed) } else { banner_of(head) };
        self.agents.iter().find(|agent| {
            let word_lists = if is_structured { &agent.signatures } else { &agent.banners };
            agent.openings.iter().any(|opening| trimmed.starts_with_str(opening))
                || word_lists.iter().any(|words| words.iter().all(|word| text.contains_str(word)))
        })
    }
}

fn banner_of(head: &[u8]) -> Vec<u8> {
    head.lines_with_terminator().take(BANNER_LINES).flatten().copied().take(MAX_BANNER).collect()
}

fn without_white_space(text: &[u8]) -> Vec<u8> {
    let mut compact = text.to_vec();
    compact.retain(|byte| !byte.is_ascii_whitespace());
    compact
}
