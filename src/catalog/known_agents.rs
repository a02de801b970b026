//! All agents' descriptions, and which of them a transcript is from.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::agent::Agent;
use super::inventory::Owner;
use super::sources::credentials_of;
use crate::data::DataDetail;
use crate::decode::Syntax;
use crate::host::{Host, PathFinder};

/// A banner is looked for only at the very start, where a text does not merely mention it.
const BANNER_LINES: usize = 4;
const MAX_BANNER: usize = 2000;

/// The agents that a run knows, the best known first.
pub struct Catalog {
    pub agents: Vec<Arc<Agent>>,
}

impl Catalog {
    /// The built-in agents and the user's own. One with a built-in id adds its roots to that agent.
    pub fn new(detail: DataDetail, own: Vec<Agent>) -> Self {
        let mut agents: Vec<Agent> = match detail {
            DataDetail::Full => crate::data::built_in!("agents"),
            DataDetail::ForMasking => crate::data::built_in!("agents-for-masking"),
        };
        // The best known agent gets a file or a signature that several could claim.
        agents.sort_by_cached_key(|agent| (agent.evidence, agent.id.clone()));
        for agent in own {
            match agents.iter_mut().find(|known| known.id == agent.id) {
                Some(known) => known.roots.extend(agent.roots),
                None => agents.push(agent),
            }
        }
        Self { agents: agents.into_iter().map(Arc::new).collect() }
    }

    /// The agent with this id, in any letter case.
    pub fn agent(&self, id: &str) -> Result<&Arc<Agent>> {
        if let Some(agent) = self.agents.iter().find(|agent| agent.id.eq_ignore_ascii_case(id)) {
            return Ok(agent);
        }
        let typed = id.to_lowercase().replace([' ', '_'], "-");
        let starts = self.agents.iter().filter(|agent| agent.id.starts_with(&typed));
        // `claude` is more likely to mean the agent that was tried for real than one that is known from its manual.
        match starts.min_by_key(|agent| (agent.tried.is_none(), agent.id.len())) {
            Some(similar) => bail!("there is no agent `{id}`: did you mean `{}`?", similar.id),
            None => bail!("there is no agent `{id}`: `agentlogs stores --all` lists them"),
        }
    }

    /// The files in which the agents on this machine keep their own credentials, found without a walk.
    pub fn credential_files(&self, host: &Host) -> BTreeSet<PathBuf> {
        let finder = PathFinder::new(host);
        self.agents
            .iter()
            .flat_map(|agent| &agent.roots)
            .flat_map(|root| credentials_of(root, &finder))
            .collect()
    }

    /// Each place where an agent may keep something, as a path template.
    pub(super) fn roots(&self) -> impl Iterator<Item = (Owner, &str)> {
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
        let text = if is_structured { compact(trimmed) } else { banner_of(head).into() };
        self.agents.iter().find(|agent| {
            let word_lists = if is_structured { &agent.signatures } else { &agent.banners };
            agent.openings.iter().any(|opening| trimmed.starts_with_str(opening))
                || !is_structured && agent.banner_pattern.as_ref().is_some_and(|it| it.matches(&text))
                || word_lists.iter().any(|words| words.iter().all(|word| text.contains_str(word)))
        })
    }
}

fn banner_of(head: &[u8]) -> Vec<u8> {
    head.lines_with_terminator().take(BANNER_LINES).flatten().copied().take(MAX_BANNER).collect()
}

/// Signatures are written without white space. Most logs are too, which their first field shows.
fn compact(text: &[u8]) -> Cow<'_, [u8]> {
    let after_first_key = text.strip_prefix(b"{\"").and_then(|rest| rest.split_once_str("\""));
    if matches!(after_first_key, Some((_, [b':', next, ..])) if !next.is_ascii_whitespace()) {
        return text.into();
    }
    // Whether a byte is kept cannot be predicted, so each is written, and the next one may overwrite it.
    let (mut kept, mut len) = (vec![0; text.len()], 0);
    for &byte in text {
        kept[len] = byte;
        len += usize::from(!byte.is_ascii_whitespace());
    }
    kept.truncate(len);
    kept.into()
}
