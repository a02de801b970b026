//! Notes the secrets that a hook has seen go by and could not mask, so that `audit` lists them and `allow` knows them.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::audit::noting::{self, MAX_SLOW_DIGESTS_IN_HOOK};
use crate::audit::{self, LeakDetail, LoggedLeak};
use crate::config::Context;
use crate::detect::Masker;
use crate::model::{Text, now};
use crate::scan::{RememberedValue, ScanRequest, Selection, Sources};
use crate::triage::record::Entry;

/// What to do about output that is in a conversation and has not been sent.
pub const WAY_OUT: &str =
    "To go on without it, start a new conversation, or quit, run `agentlogs redact --apply`, and resume.";

/// How far text has got that could not be masked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passed {
    IntoConversation,
    ToModel,
}

/// The secrets in one text that could not be masked.
pub struct PassedSecrets {
    /// For each secret, its name or kind, and its id.
    names_and_ids: Vec<(String, String)>,
    passed: Passed,
    /// Otherwise the record could not be written, and no other command knows those ids.
    are_noted: bool,
    /// The machine's policy lets the user allow a value.
    may_allow: bool,
}

impl PassedSecrets {
    /// `DB_PASSWORD 3fa9c2d1e0b4, Stripe live key 77c01b2e9a4d`
    pub fn listed(&self) -> String {
        Vec::from_iter(self.names_and_ids.iter().map(|(name, id)| format!("{name} {id}"))).join(", ")
    }

    /// A sentence that says how to be left alone about test data.
    pub fn way_to_allow(&self) -> String {
        match &self.names_and_ids[..] {
            _ if !self.are_noted => {
                "The record could not be written, so no other command knows that id.".into()
            }
            _ if !self.may_allow => "`agentlogs audit` lists what is to be revoked.".into(),
            [(_, id)] => format!("If it is test data, run `agentlogs allow {id}`."),
            _ => "For any that is test data, run `agentlogs allow` with its id.".into(),
        }
    }

    /// All that the user needs to know. `subject` is what held the secrets.
    pub fn warning(&self, subject: &str) -> String {
        let fate = match self.passed {
            Passed::ToModel => "has gone to the model. Revoke",
            Passed::IntoConversation => "goes to the model if this conversation goes on. If it does, revoke",
        };
        format!("{subject} could not be masked, and {fate}: {}. {}", self.listed(), self.way_to_allow())
    }
}

/// Notes the secrets in `text`, among them those that only `masker` knows. `None` if none is left to revoke.
pub fn note(
    context: &Context,
    masker: &Masker,
    text: &str,
    agent: &Text,
    project: &Path,
    passed: Passed,
) -> Result<Option<PassedSecrets>> {
    let mut sources = Sources::default();
    sources.add_project(context, project);
    sources.add_home(context);
    let mut known = Vec::from_iter(sources.secrets(&context.detector).into_iter().map(RememberedValue::kept));
    for claim in masker.claims() {
        known.push(RememberedValue {
            claim: claim.clone(),
            sources: Default::default(),
            aliases: Vec::new(),
        });
    }
    let piped = Some(Arc::new(text.as_bytes().to_vec()));
    let selection = Selection { piped, ..Selection::of(vec!["-".into()]) };
    let request = ScanRequest { known, ..ScanRequest::of(&selection) };
    let audit = audit::audit(context, request, &LeakDetail::default())?;
    let open: Vec<&LoggedLeak> =
        audit.leaks.iter().filter(|it| it.leak.is_live_secret() && !it.leak.is_allowed()).collect();
    if open.is_empty() {
        return Ok(None);
    }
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
    let names = open.iter().map(|it| it.leak.name.as_deref().unwrap_or(&it.leak.title).to_owned());
    let may_allow = !context.config.policy.ignores_allow_lists;
    Ok(Some(PassedSecrets { names_and_ids: names.zip(ids).collect(), passed, are_noted, may_allow }))
}
