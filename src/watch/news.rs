//! Which of the values that have gained a copy are announced, and when.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::audit::{LeakDetail, LeakMaker, LoggedLeak};
use crate::config::Context;
use crate::model::{Class, Confidence, Leak, Secret};
use crate::scan::{Scan, Value};
use crate::triage::Decisions;

/// A private key may arrive line by line, and each start of it would pass for another key. It is given this long to go on.
const PATIENCE_WITH_KEY: Duration = Duration::from_secs(5);

pub struct News {
    decisions: Decisions,
    /// The values that have gained a copy, and when they did, until they have been dealt with.
    pending: BTreeMap<Secret, Instant>,
    announced: Vec<Secret>,
    next_time: Option<Instant>,
}

impl News {
    pub fn new(decisions: Decisions) -> Self {
        Self { decisions, pending: BTreeMap::new(), announced: Vec::new(), next_time: None }
    }

    /// How many secrets in `scan` would be reported by an audit.
    pub fn open_secrets(&self, context: &Context, scan: &Scan) -> usize {
        let leaks = self.leaks(context, scan, |_| true);
        leaks.iter().filter(|it| it.leak.is_live_secret() && !it.leak.is_allowed()).count()
    }

    pub fn add(&mut self, gained: Vec<Secret>) {
        self.pending.extend(gained.into_iter().map(|secret| (secret, Instant::now())));
    }

    /// When a value that is held back will have waited for long enough.
    pub fn next_time(&self) -> Option<Instant> {
        self.next_time
    }

    /// The leaks to announce, each secret once, and every secret that has gained a copy, which may be redacted.
    pub fn take(
        &mut self,
        context: &Context,
        home: &Scan,
        awaits_search: impl Fn(&Secret) -> bool,
    ) -> (Vec<Leak>, Vec<Secret>) {
        let due = self.take_due(home, awaits_search);
        if due.is_empty() {
            return Default::default();
        }
        // The user may have allowed something since. A list that is being edited leaves the last one in force.
        if let Ok(decisions) = Decisions::load(context) {
            self.decisions = decisions;
        }
        let (mut leaks, mut secrets) = (Vec::new(), Vec::new());
        for LoggedLeak { leak, value_id } in
            self.leaks(context, home, |value| due.contains(&value.claim.needle.value))
        {
            let value = &home.values[value_id];
            if leak.class != Class::Secret || leak.confidence == Confidence::Low || leak.is_allowed() {
                continue;
            }
            secrets.push(value.claim.needle.value.clone());
            if leak.counts() && !self.has_announced(value) {
                self.announced.push(value.claim.needle.value.clone());
                leaks.push(leak);
            }
        }
        (leaks, secrets)
    }

    fn take_due(&mut self, home: &Scan, awaits_search: impl Fn(&Secret) -> bool) -> Vec<Secret> {
        let (mut due, mut pending) = (Vec::new(), std::mem::take(&mut self.pending));
        self.next_time = None;
        for value in home.values.iter().filter(|value| value.is_leaked()) {
            let claim = &value.claim;
            let Some((secret, gained)) = pending.remove_entry(&claim.needle.value) else { continue };
            let is_unfinished =
                claim.armoured.as_ref().is_some_and(|key| !key.expose().contains_str("-----END"));
            let may_be_variable = claim.could_be_name() && !claim.is_literal;
            if is_unfinished && gained.elapsed() < PATIENCE_WITH_KEY {
                self.next_time = self.next_time.into_iter().chain([gained + PATIENCE_WITH_KEY]).min();
                self.pending.insert(secret, gained);
            } else if may_be_variable && awaits_search(&secret) {
                self.pending.insert(secret, gained);
            } else if !claim.is_variable() {
                due.push(secret);
            }
        }
        due
    }

    /// A private key that was slower still has been announced by its start.
    fn has_announced(&self, value: &Value) -> bool {
        let is_key = value.claim.armoured.is_some();
        let mut earlier = self.announced.iter().map(Secret::expose);
        earlier.any(|earlier| earlier == value.bytes() || is_key && value.bytes().starts_with(earlier))
    }

    fn leaks(&self, context: &Context, scan: &Scan, is_wanted: impl Fn(&Value) -> bool) -> Vec<LoggedLeak> {
        let detail = &LeakDetail::default();
        LeakMaker { context, scan, decisions: &self.decisions, exposed: &[], detail }.of_values(is_wanted)
    }
}
