//! What the hooks ask for, besides masking: noting what they could not stop, and redacting a conversation that has ended.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::record::{MAX_SLOW_DIGESTS_IN_HOOK, Occasion};
use super::{Engine, Purpose, RedactOptions, Selection};
use crate::host::files;
use crate::host::turn::Turn;
use crate::model::{Leak, Text};
use crate::scan::KnownValue;

/// Shared files that are larger than this together could use up an agent's patience, and so come second.
const MAX_SHARED_AT_FIRST: u64 = 32 << 20;

/// How far output has got that could not be masked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passed {
    IntoConversation,
    ToModel,
}

/// The files of a conversation that has ended.
pub struct Ending {
    pub agent: String,
    pub own: Vec<PathBuf>,
    /// Those that all of the agent's conversations write to.
    pub shared: Vec<PathBuf>,
}

impl Engine {
    /// The secrets in `output`, and whether they could be noted in the record.
    pub fn note_passed(
        &mut self,
        output: Vec<u8>,
        agent: &Text,
        project: &Path,
        passed: Passed,
    ) -> Result<(Vec<Leak>, Result<()>)> {
        let mut env_files = self.config.sources.files_of_project(project);
        env_files.retain(|path| crate::scan::sources::read_env_file(&self.detector, path).is_ok());
        let selection =
            Selection { piped: Some(Arc::new(output)), env_files, ..Selection::of(vec!["-".into()]) };
        let mut audit = self.audit_for(&selection, Purpose::Usual)?;
        audit.leaks.retain(|leak| leak.is_live_secret() && !leak.is_allowed());
        for leak in &mut audit.leaks {
            leak.agents = vec![agent.clone()];
            leak.projects = vec![self.masker.path(project)];
            leak.sent = (passed == Passed::ToModel).then_some(true);
            (leak.first_seen, leak.last_seen) = (Some(super::now()), Some(super::now()));
        }
        let leaks = Vec::from_iter(&audit.leaks);
        let noted = self.note(&audit.scan, &leaks, MAX_SLOW_DIGESTS_IN_HOOK, Occasion::Passing).map(drop);
        Ok((audit.leaks, noted))
    }

    /// Returns how many copies of secrets stay.
    pub fn redact_conversation(&mut self, Ending { agent, own, shared }: Ending) -> Result<u64> {
        let _turn = Turn::take(&self.host.home).ok();
        let mut selection = Selection { agents: vec![agent], ..Selection::of(own) };
        if shared.iter().map(|path| size_with_log(path)).sum::<u64>() > MAX_SHARED_AT_FIRST {
            (_, selection.known) = self
                .redact_files(&selection, &RedactOptions { is_partial: true, ..RedactOptions::default() })?;
        }
        selection.paths.extend(shared);
        Ok(self.redact_files(&selection, &RedactOptions::default())?.0)
    }

    /// Returns how many copies stay, and the values that were found.
    fn redact_files(
        &mut self,
        selection: &Selection,
        options: &RedactOptions,
    ) -> Result<(u64, Vec<KnownValue>)> {
        if selection.paths.is_empty() {
            return Ok((0, Vec::new()));
        }
        let audit = self.audit_for(selection, Purpose::EndingConversation)?;
        let mut planned = self.plan_from(&audit, selection, options)?;
        planned.max_slow_digests = MAX_SLOW_DIGESTS_IN_HOOK;
        let found = audit.scan.leaked().map(|(_, value)| KnownValue::of(value)).collect();
        Ok((self.apply(planned)?.copies_left(), found))
    }
}

fn size_with_log(path: &Path) -> u64 {
    [path, &files::with_suffix(path, "-wal")]
        .iter()
        .filter_map(|path| path.metadata().ok())
        .map(|it| it.len())
        .sum()
}
