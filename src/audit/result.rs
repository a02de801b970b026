//! Runs an audit, and finds things in its result.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::leaks::{LeakDetail, LeakMaker, LoggedLeak, RecordedLeak};
use crate::config::Context;
use crate::exposure::{self, ExposedFiles};
use crate::model::{Coverage, Diagnostic, Exposure, Leak, ValueId};
use crate::scan::{self, Scan, ScanRequest, Value};
use crate::triage::{AllowedValues, Decisions, IdQuery, Identified, compat};

pub struct Audit {
    pub scan: Arc<Scan>,
    /// As they were when the audit began.
    pub decisions: Arc<Decisions>,
    /// Worst first, with those that are allowed.
    pub leaks: Vec<LoggedLeak>,
    /// One for each of the record's entries, in their order. An audit of a PATH may become a team's baseline, and has none.
    pub removed: Vec<RecordedLeak>,
    pub exposed: Vec<ExposedFiles>,
    /// What the checks have to say, besides what the scan has.
    diagnostics: BTreeSet<Diagnostic>,
}

/// A leak in the logs or in the record, and its value if the scan has met that.
#[derive(Clone, Copy)]
pub struct KnownLeak<'a> {
    pub leak: &'a Leak,
    pub value_id: Option<ValueId>,
}

/// What an id stands for.
pub enum Found<'a> {
    Leak(KnownLeak<'a>),
    Exposure(Box<Exposure>),
}

/// Scans, checks who else has the files, and makes a leak of each value that has a copy.
pub fn audit(context: &Context, mut request: ScanRequest, detail: &LeakDetail) -> Result<Audit> {
    let decisions = Decisions::load(context)?;
    if request.selection.paths.is_empty() {
        request.projects.extend(decisions.record().iter().flat_map(|it| it.projects(&context.host)));
    }
    request.keeps_context |= detail.has_context;
    Ok(Audit::of(context, Arc::new(scan::scan(context, &request)?), decisions, detail))
}

impl Audit {
    /// The audit of a scan that has been made already.
    pub fn of(context: &Context, scan: Arc<Scan>, decisions: Decisions, detail: &LeakDetail) -> Self {
        let mut diagnostics = BTreeSet::new();
        let exposed = context.showing("Checking who else has the logs", || {
            exposure::check_all(&context.host, &scan, &mut diagnostics)
        });
        if !scan.inventory.is_of_paths {
            diagnostics.extend(decisions.unread_record());
            if let Some(command) = context.host.windows_side_command() {
                let remark = format!("agents that run on Windows keep their logs there: {command}");
                diagnostics.insert(Diagnostic::note("WSL".as_ref(), remark));
            }
        }
        for value in &scan.values {
            log_uncounted(context, &scan, value);
        }
        let maker = LeakMaker { context, scan: &scan, decisions: &decisions, exposed: &exposed, detail };
        let (leaks, removed) = context.showing("Sorting the findings", || maker.all());
        Self { scan, decisions: Arc::new(decisions), leaks, removed, exposed, diagnostics }
    }

    /// The same scan, under the decisions as they are on disk now.
    pub fn judged_again(self, context: &Context, detail: &LeakDetail) -> Result<Self> {
        let decisions = Decisions::load(context)?;
        let maker =
            LeakMaker { context, scan: &self.scan, decisions: &decisions, exposed: &self.exposed, detail };
        let (leaks, removed) = maker.all();
        Ok(Self { decisions: Arc::new(decisions), leaks, removed, ..self })
    }

    /// A leak again, with the masked text around each copy. The scan must have kept that text.
    pub fn with_context(&self, context: &Context, known: KnownLeak<'_>) -> Leak {
        let detail = &LeakDetail { has_context: true, ..LeakDetail::default() };
        let maker = LeakMaker {
            context,
            scan: &self.scan,
            decisions: &self.decisions,
            exposed: &self.exposed,
            detail,
        };
        let own =
            known.value_id.map(|id| &self.scan.values[id]).filter(|_| !known.leak.occurrences.is_empty());
        let again = own.and_then(|own| maker.of_values(|value| std::ptr::eq(value, own)).pop());
        again.map_or_else(|| known.leak.clone(), |it| it.leak)
    }

    pub fn coverage(&self) -> Coverage {
        self.scan.coverage(&self.diagnostics)
    }

    /// Each secret once: those in the logs, worst first, and then those that are only in the record.
    pub fn known_leaks(&self) -> impl Iterator<Item = KnownLeak<'_>> {
        let in_logs = self.leaks.iter().map(|it| KnownLeak { leak: &it.leak, value_id: Some(it.value_id) });
        let mut gone: Vec<&RecordedLeak> = self.removed.iter().filter(|it| it.leak.is_gone()).collect();
        gone.sort_by_cached_key(|it| it.leak.rank());
        in_logs.chain(gone.into_iter().map(|it| KnownLeak { leak: &it.leak, value_id: it.value_id }))
    }

    /// The leak or the exposure that a user means by this id.
    pub fn lookup(&self, context: &Context, query: &IdQuery) -> Result<Found<'_>> {
        self.lookup_if_any(context, query)?.with_context(|| {
            format!("nothing has the id `{query}`. Give the same PATH and options as to the audit that reported it")
        })
    }

    pub(super) fn lookup_if_any(&self, context: &Context, query: &IdQuery) -> Result<Option<Found<'_>>> {
        let exposures = self.exposures(context, &self.leaks).into_iter().map(Box::new).map(Found::Exposure);
        query.pick(self.known_leaks().map(Found::Leak).chain(exposures).collect())
    }

    /// The same, where only a leak will do.
    pub fn lookup_leak(&self, query: &IdQuery) -> Result<KnownLeak<'_>> {
        match query.pick(self.known_leaks().map(Found::Leak).collect())? {
            Some(Found::Leak(known)) => Ok(known),
            _ => anyhow::bail!("no leak has the id `{query}`"),
        }
    }

    /// Each exposure, with the number of the open secrets among `leaks` that it reaches.
    pub(super) fn exposures(&self, context: &Context, leaks: &[LoggedLeak]) -> Vec<Exposure> {
        let open = leaks.iter().filter(|it| it.leak.is_live_secret() && !it.leak.is_allowed());
        let secrets: Vec<&Value> = open.map(|it| &self.scan.values[it.value_id]).collect();
        let mut exposures = Vec::new();
        for files in &self.exposed {
            let held = secrets.iter().filter(|value| files.holds(value)).count();
            let exposure = files.exposure(&context.host, &self.scan, held);
            let former_id = compat::former_exposure_id(context, &self.scan, &exposure, &files.path);
            exposures.push(Exposure { former_id, ..exposure });
        }
        exposures
    }

    /// The values that the user has allowed, for whatever goes on to mask text without their places.
    pub fn allowed_values(&self) -> AllowedValues {
        let allowed = self.leaks.iter().filter(|it| it.leak.is_allowed());
        let values = allowed.map(|it| self.scan.values[it.value_id].claim.needle.value.clone());
        AllowedValues::new(self.decisions.clone(), values.collect())
    }
}

impl Identified for Found<'_> {
    fn id(&self) -> &str {
        match self {
            Self::Leak(known) => &known.leak.id,
            Self::Exposure(exposure) => &exposure.id,
        }
    }

    fn all_ids(&self) -> Vec<&str> {
        match self {
            Self::Leak(known) => known.leak.all_ids(),
            Self::Exposure(exposure) => exposure.all_ids(),
        }
    }
}

/// Tells `-v` why a value that a rule found has no copy, or only those that the rule recognises.
fn log_uncounted(context: &Context, scan: &Scan, value: &Value) {
    let Some(first) = value.given.first() else { return };
    let path = scan.inventory.files[first.file].path.display();
    let rule = &context.detector.rule_of(&value.claim).id;
    if !value.is_leaked() {
        log::info!("{path}: no {rule}: what looks like one is a variable's name elsewhere");
    } else if value.claim.is_name() {
        log::info!("{path}: other copies of a {rule} are not counted: it is also a name");
    } else if !value.is_hunted {
        log::debug!("{path}: other copies of a {rule} are not counted: it is too ordinary to search for");
    }
}
