//! Notes the secrets that a hook has seen go by and could not mask, so that `audit` lists them and `allow` knows them.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::audit::noting::{self, MAX_SLOW_DIGESTS_IN_HOOK};
use crate::audit::{self, LeakDetail, LoggedLeak};
use crate::config::Context;
use crate::model::{Text, now};
use crate::scan::{RememberedValue, ScanRequest, Selection, Sources};
use crate::triage::record::Entry;

/// How far output has got that could not be masked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passed {
    IntoConversation,
    ToModel,
}

pub struct PassedSecrets {
    /// For each secret, its name or kind, and then its id.
    pub keys: Vec<String>,
    /// Otherwise the record could not be written, and no other command knows those ids.
    pub are_noted: bool,
}

pub fn note_passed(
    context: &Context,
    output: Vec<u8>,
    agent: &Text,
    project: &Path,
    passed: Passed,
) -> Result<PassedSecrets> {
    let mut sources = Sources::default();
    sources.add_project(context, project);
    sources.add_home(context);
    let known = sources.secrets(&context.detector).into_iter().map(RememberedValue::kept).collect();
    let selection = Selection { piped: Some(Arc::new(output)), ..Selection::of(vec!["-".into()]) };
    let audit =
        audit::audit(context, ScanRequest { known, ..ScanRequest::of(&selection) }, &LeakDetail::default())?;
    let open: Vec<&LoggedLeak> =
        audit.leaks.iter().filter(|it| it.leak.is_live_secret() && !it.leak.is_allowed()).collect();
    let noted = noting::note(context, &audit, &open, MAX_SLOW_DIGESTS_IN_HOOK, |entry| Entry {
        agents: vec![agent.clone()],
        projects: vec![Text::from(&*audit.scan.masker.path(project))],
        sent: (passed == Passed::ToModel).then_some(true),
        first_seen: Some(now()),
        last_seen: Some(now()),
        source: None,
        has_only_passed: true,
        ..entry
    });
    let are_noted = noted.is_ok();
    // The record may know a secret under an earlier id, and that is the one to give.
    let ids = noted.unwrap_or_else(|_| open.iter().map(|it| it.leak.id.clone()).collect());
    let names = open.iter().map(|it| it.leak.name.as_deref().unwrap_or(&it.leak.title));
    Ok(PassedSecrets { keys: names.zip(ids).map(|(name, id)| format!("{name} {id}")).collect(), are_noted })
}
