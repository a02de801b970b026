//! An audit: what has leaked, who can reach it, and what the user has already decided about it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{Engine, Purpose, Selection};
use crate::exposure::{self, ExposedFiles};
use crate::model::{Diagnostic, Exposure, Leak, ValueId};
use crate::scan::{Ids, Scan, Value};
use crate::triage::record::Record;

pub struct Audit {
    pub(super) scan: Arc<Scan>,
    /// Worst first, with those that are allowed.
    pub(super) leaks: Vec<Leak>,
    /// The record's entries, worst first, with those that are settled. Only an audit of a whole home has any.
    pub(super) removed: Vec<Leak>,
    pub(super) exposed: Vec<ExposedFiles>,
    /// The scan's and the checks'.
    pub(super) diagnostics: BTreeSet<Diagnostic>,
    /// As it was when the audit began.
    pub(super) record: Result<Option<Record>>,
}

/// What an id stands for.
pub enum Found {
    Leak(Box<Leak>),
    Exposure(Exposure),
}

impl Audit {
    pub fn has_transcripts(&self) -> bool {
        self.scan.inventory.has_transcripts()
    }
}

impl Engine {
    pub fn audit(&mut self, selection: &Selection) -> Result<Audit> {
        self.audit_with_record(selection, Purpose::Usual)
    }

    /// An audit of a PATH may become a team's baseline, so it leaves the removed secrets out.
    pub(super) fn audit_with_record(&mut self, selection: &Selection, purpose: Purpose) -> Result<Audit> {
        let mut audit = self.judge(selection, purpose)?;
        if selection.paths.is_empty() {
            self.add_removed(&mut audit);
            if let Some(command) = self.host.windows_side_command() {
                let remark = format!("agents that run on Windows keep their logs there: {command}");
                audit.diagnostics.insert(Diagnostic::note("WSL".as_ref(), remark));
            }
        }
        self.add_verdicts(&mut audit);
        Ok(audit)
    }

    /// One leak with the text around each copy, in the order of time, or one exposure. The start of an id will do.
    pub fn show(&mut self, selection: &Selection, id: &str) -> Result<Found> {
        let audit = self.audit_with_record(selection, Purpose::Showing)?;
        let mut found = self.by_id(&audit, &self.whole_id(&audit, id)?)?;
        if let Found::Leak(leak) = &mut found {
            leak.occurrences.sort_by_key(|copy| (copy.label.time.is_none(), copy.label.time));
        }
        Ok(found)
    }

    pub(super) fn audit_for(&mut self, selection: &Selection, purpose: Purpose) -> Result<Audit> {
        let mut audit = self.judge(selection, purpose)?;
        self.add_verdicts(&mut audit);
        Ok(audit)
    }

    fn judge(&mut self, selection: &Selection, purpose: Purpose) -> Result<Audit> {
        let record = Record::load(&self.host);
        let scan = self.scan(selection, purpose, record.as_ref().ok().and_then(Option::as_ref))?;
        Ok(self.judge_findings(scan, record))
    }

    /// The audit of a scan that has been made already.
    pub(super) fn audit_of(&self, scan: Scan) -> Audit {
        let mut audit = self.judge_findings(scan, Record::load(&self.host));
        self.add_verdicts(&mut audit);
        audit
    }

    fn judge_findings(&self, scan: Scan, record: Result<Option<Record>>) -> Audit {
        let mut diagnostics = scan.diagnostics.clone();
        let exposed = exposure::check_all(&self.host, &scan, &mut diagnostics);
        for value in &scan.values {
            self.log_decision(&scan, value);
        }
        let leaks = self.judge_values(&scan, &exposed, |_| true);
        Audit { scan: Arc::new(scan), leaks, removed: Vec::new(), exposed, diagnostics, record }
    }

    /// The leak of each value that has a copy, and `is_wanted`.
    pub(super) fn judge_values(
        &self,
        scan: &Scan,
        exposed: &[ExposedFiles],
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Vec<Leak> {
        let ids = scan.ids(&self.host, &self.detector, is_wanted);
        ids.into_iter().map(|(value_id, ids)| self.judged_leak(scan, value_id, ids, exposed)).collect()
    }

    fn judged_leak(&self, scan: &Scan, value_id: ValueId, ids: Ids, exposed: &[ExposedFiles]) -> Leak {
        let value = &scan.values[value_id];
        let mut leak = self.leak(scan, value_id, ids);
        if !leak.asked {
            self.apply_allowances(scan, value, &mut leak);
        }
        let mut holders: Vec<_> =
            exposed.iter().filter(|files| files.certain && files.holds(value)).collect();
        holders.sort_by_key(|files| (Reverse(files.spread), &files.audience));
        holders.dedup_by_key(|files| &files.audience);
        leak.spread = holders.first().map(|files| files.spread).unwrap_or_default();
        leak.reached = holders.into_iter().map(|files| files.audience.as_str().into()).collect();
        leak
    }

    /// Says why a value that a rule found has no copy, or only its given ones.
    fn log_decision(&self, scan: &Scan, value: &Value) {
        let Some(first) = value.given.first() else { return };
        let (path, rule) =
            (scan.inventory.files[first.file].path.display(), &self.detector.rule_of(&value.claim).id);
        if !value.is_leaked() {
            log::info!("{path}: no {rule}: what is given as one is used as a variable elsewhere");
        } else if value.claim.is_name {
            log::info!("{path}: bare copies of a {rule} are not counted: it is also a name");
        } else if !value.is_hunted {
            log::debug!("{path}: bare copies of a {rule} are not counted: it is too ordinary to be hunted");
        }
    }

    fn whole_id(&self, audit: &Audit, start: &str) -> Result<String> {
        let start = start.to_ascii_lowercase();
        let leaks = audit.leaks.iter().chain(&audit.removed).map(|leak| leak.id.clone());
        let all = leaks.chain(self.exposures(audit).into_iter().map(|exposure| exposure.id));
        let ids = Vec::from_iter(all.filter(|id| id.starts_with(&start)).collect::<BTreeSet<_>>());
        let examples = ids[..ids.len().min(5)].join(", ");
        ensure!(ids.len() <= 1, "{} ids start with `{start}`, such as {examples}", ids.len());
        Ok(ids.into_iter().next().unwrap_or(start))
    }

    pub(super) fn by_id(&self, audit: &Audit, id: &str) -> Result<Found> {
        // A password that has leaked again has a new id, and its old one still leads to it.
        let removed = audit.removed.iter().find(|leak| leak.has_id(id));
        let is_meant =
            |leak: &&Leak| leak.has_id(id) || removed.is_some_and(|it| it.value_id == leak.value_id);
        if let Some(leak) = audit.leaks.iter().find(is_meant).or(removed) {
            return Ok(Found::Leak(Box::new(leak.clone())));
        }
        let exposure =
            self.exposures(audit).into_iter().find(|exposure| exposure.id.eq_ignore_ascii_case(id));
        exposure.map(Found::Exposure).with_context(|| {
            format!(
                "nothing has the id `{id}`. Give the same PATH and options as to the audit that reported it"
            )
        })
    }

    /// Each with the number of the audit's live secrets that it reaches.
    pub(super) fn exposures(&self, audit: &Audit) -> Vec<Exposure> {
        let live = audit.leaks.iter().filter(|leak| leak.is_live_secret() && !leak.is_allowed());
        let secrets: Vec<&Value> = live.map(|leak| audit.scan.value_of(leak)).collect();
        let count_in = |files: &ExposedFiles| secrets.iter().filter(|value| files.holds(value)).count();
        audit.exposed.iter().map(|files| files.exposure(&self.host, count_in(files), &self.masker)).collect()
    }
}
