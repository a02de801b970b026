//! Puts together what was found, who can reach it, and what the user has already decided.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use bstr::ByteSlice;

use super::{Report, Run, StoreSummary};
use crate::detect::Detector;
use crate::exposure::{self, Reach};
use crate::finding::{Exposure, Leak, Unread, short_id, text_of};
use crate::host::Host;
use crate::scan::{Findings, Mask};
use crate::triage::{AllowList, Baseline};

/// A leak, and the index of its value in the findings.
pub struct Entry {
    pub value: usize,
    pub leak: Leak,
    pub allowed: bool,
}

pub struct Assembly<'a> {
    host: &'a Host,
    detector: &'a Detector,
    allow_list: &'a AllowList,
    pub findings: &'a Findings<'a>,
    pub mask: Mask<'a>,
    /// Worst first.
    pub entries: Vec<Entry>,
    pub reaches: Vec<Reach>,
    notes: BTreeSet<Unread>,
}

impl<'a> Assembly<'a> {
    pub fn new(
        host: &'a Host,
        detector: &'a Detector,
        allow_list: &'a AllowList,
        findings: &'a Findings<'a>,
    ) -> Self {
        let mask = Mask::new(detector, &findings.values);
        let mut notes = findings.inventory.notes.clone();
        let reaches = exposure::survey(host, &findings.inventory, &mut notes);
        let mut taken = HashSet::new();
        let mut entries = Vec::new();
        for (index, value) in findings.leaked() {
            let mut id = findings.ids(host, detector, value).next().unwrap_or_default();
            // Two stores can have files of the same name.
            while !taken.insert(id.clone()) {
                id = short_id(&[id.as_bytes()]);
            }
            let allowance = allow_list.find(&id, Some(value.bytes()));
            let mut leak = findings.leak(id, detector, value, &mask);
            // A key that is back in `.env` is not dead after all.
            leak.rotated = allowance.is_some_and(|entry| entry.rotated) && !value.is_current();
            let audiences: BTreeSet<&str> = reaches
                .iter()
                .filter(|reach| reach.certain && reach.holds(value))
                .map(|reach| &*reach.audience)
                .collect();
            leak.reached = audiences.into_iter().map(Into::into).collect();
            entries.push(Entry {
                value: index,
                leak,
                allowed: allowance.is_some_and(|entry| !entry.rotated),
            });
        }
        entries.sort_by_cached_key(|Entry { leak, .. }| {
            let urgency = (
                leak.counts(),
                leak.severity,
                leak.current == Some(true),
                leak.reached.len(),
                leak.confidence,
                leak.copies,
            );
            (Reverse(urgency), leak.rule.clone(), leak.id.clone())
        });
        Self { host, detector, allow_list, findings, mask, entries, reaches, notes }
    }

    pub fn entry(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.leak.id.eq_ignore_ascii_case(id))
    }

    pub fn exposure(&self, id: &str) -> Option<Exposure> {
        self.exposures().find(|exposure| exposure.id.eq_ignore_ascii_case(id))
    }

    fn exposures(&self) -> impl Iterator<Item = Exposure> {
        let live = self.entries.iter().filter(|entry| entry.leak.is_live_secret() && !entry.allowed);
        let secrets = live.map(|entry| &self.findings.values[entry.value]);
        self.reaches.iter().map(move |reach| {
            reach.exposure(self.host, secrets.clone().filter(|value| reach.holds(value)).count(), &self.mask)
        })
    }

    pub fn report(mut self, run: Run, baseline: &Baseline, reveal: bool) -> Report {
        let (host, findings) = (self.host, self.findings);
        let mut suppressed = 0;
        let mut is_shown = |hidden: bool| {
            suppressed += usize::from(hidden);
            !hidden
        };
        self.entries.retain(|entry| {
            let ids = [entry.leak.id.clone()].into_iter().chain(findings.ids(
                host,
                self.detector,
                &findings.values[entry.value],
            ));
            is_shown(entry.allowed || baseline.lists(ids))
        });

        let mut exposures: Vec<_> = self.exposures().collect();
        exposures.retain(|exposure| {
            is_shown(
                self.allow_list.find(&exposure.id, None).is_some()
                    || baseline.lists([exposure.id.clone()].into_iter()),
            )
        });
        exposures.sort_by_key(|exposure| (Reverse(exposure.severity), exposure.check, exposure.path.clone()));

        let mask = &self.mask;
        let masked =
            |unread: &Unread| Unread { path: mask.text(&unread.path), reason: mask.text(&unread.reason) };
        let unread = findings
            .inventory
            .unread
            .iter()
            .map(masked)
            .filter(|unread| is_shown(baseline.lists_unread(host, unread)))
            .collect();

        let inventory = &findings.inventory;
        let mut secrets = vec![0; inventory.stores.len()];
        for entry in self.entries.iter().filter(|entry| entry.leak.is_live_secret()) {
            let holders =
                findings.values[entry.value].tally.files().map(|file| inventory.files[file].store as usize);
            BTreeSet::from_iter(holders).into_iter().for_each(|store| secrets[store] += 1);
        }
        let stores = inventory.by_store().into_iter().map(|(store, files)| {
            let scanned = files.iter().map(|&index| &inventory.files[index]).filter(|file| file.is_scanned());
            StoreSummary {
                agent: store
                    .owner
                    .map(|(agent, _)| agent)
                    .or(inventory.files[files[0]].agent.filter(|_| files.len() == 1))
                    .map(|agent| agent.id.clone()),
                path: mask.text(&text_of(&store.path)),
                files: scanned.clone().count(),
                bytes: scanned.map(|file| file.size).sum(),
                secrets: secrets[inventory.files[files[0]].store as usize],
            }
        });
        let leaks = self.entries.into_iter().map(|Entry { value, leak, .. }| {
            let claim = &findings.values[value].claim;
            Leak {
                value: reveal.then(|| {
                    claim.armoured.as_ref().unwrap_or(&claim.needle.value).expose().to_str_lossy().into()
                }),
                ..leak
            }
        });
        Report {
            schema: 1,
            run,
            leaks: leaks.collect(),
            exposures,
            stores: stores.filter(|store| store.files > 0).collect(),
            unread,
            notes: self.notes.iter().map(masked).collect(),
            suppressed,
        }
    }
}
