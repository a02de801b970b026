//! Which values a redaction is about.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::unattended::Unattended;
use crate::audit::{Audit, Filter, LoggedLeak};
use crate::config::Context;
use crate::model::{Class, Confidence, Leak, Secret, ValueId};
use crate::triage::IdQuery;

/// By default, every secret of medium or high confidence goes that is not allowed.
#[derive(Default)]
pub struct RedactOptions {
    /// Only these go, whatever their class and confidence, and however common they are.
    pub leaks: Vec<IdQuery>,
    /// Only what these rules find goes.
    pub rules: Vec<String>,
    /// Only the values that have leaked in these projects go, but from every log.
    pub projects: Vec<PathBuf>,
    /// If given, only these values go. A watch leaves what was in the logs before it started.
    pub among: Option<Vec<Secret>>,
    pub only_env: bool,
    pub pii: bool,
    pub low_confidence: bool,
    pub snapshots: bool,
    pub force: bool,
    /// Do not note what is removed.
    pub no_record: bool,
    /// Set if nobody will see the plan before it is carried out.
    pub unattended: Option<Unattended>,
}

impl RedactOptions {
    /// The leaks that are to go, worst first.
    pub(super) fn chosen<'a>(&self, context: &Context, audit: &'a Audit) -> Result<Vec<&'a LoggedLeak>> {
        let mut named: Vec<ValueId> = Vec::new();
        for query in &self.leaks {
            let known = audit.lookup_leak(query)?;
            ensure!(
                !known.leak.is_gone(),
                "no leak has the id `{query}`: that secret has been removed already"
            );
            named.extend(known.value_id);
        }
        let of_projects = Filter::of_projects(&self.projects).resolve(context, audit)?;
        let has_asked = has_asked_values(audit);
        let chosen = audit.leaks.iter().filter(|LoggedLeak { leak, value_id }| {
            let value = &audit.scan.values[*value_id].claim.needle.value;
            self.chooses(leak, named.contains(value_id))
                && of_projects.as_ref().is_none_or(|filter| filter.passes(leak))
                && (leak.asked || !has_asked)
                && self.among.as_ref().is_none_or(|among| among.contains(value))
        });
        Ok(chosen.collect())
    }

    fn chooses(&self, leak: &Leak, is_named: bool) -> bool {
        let has_named_rule = leak.is_of_any(&self.rules);
        !leak.is_allowed()
            && (self.leaks.is_empty() || is_named)
            && (self.rules.is_empty() || has_named_rule)
            && (!self.only_env || leak.env_file.is_some())
            && (leak.class == Class::Secret || self.pii || is_named || has_named_rule)
            && (leak.confidence > Confidence::Low || self.low_confidence || is_named)
    }

    /// Whether even the personal data goes that there was too much of to list.
    pub(super) fn takes_all_pii(&self, audit: &Audit) -> bool {
        self.pii && !self.is_selective(audit)
    }

    /// Whether it leaves some secrets because they were not chosen.
    pub(super) fn is_selective(&self, audit: &Audit) -> bool {
        !self.leaks.is_empty()
            || !self.rules.is_empty()
            || !self.projects.is_empty()
            || self.among.is_some()
            || self.only_env
            || has_asked_values(audit)
    }
}

fn has_asked_values(audit: &Audit) -> bool {
    audit.scan.values.iter().any(|value| value.claim.is_asked())
}
