//! Runs every check.

use std::collections::BTreeSet;

use super::{ExposedFiles, StoreFiles, backup, cloud, git, retention, sync};
use crate::host::Host;
use crate::model::Diagnostic;
use crate::scan::Scan;

/// The exposures of the scan's stores. What could not be checked goes to `notes`.
pub fn check_all(host: &Host, scan: &Scan, notes: &mut BTreeSet<Diagnostic>) -> Vec<ExposedFiles> {
    let stores = StoreFiles::all(scan);
    let mut exposures = Vec::new();
    if stores.is_empty() {
        return exposures;
    }
    #[cfg(unix)]
    exposures.extend(super::permissions::check(host, &stores, notes));
    #[cfg(not(unix))]
    notes.insert(Diagnostic::note(
        &host.home,
        "Windows access lists were not checked: `icacls` shows who can read a store",
    ));
    exposures.extend(sync::check(host, &stores, notes));
    exposures.extend(backup::check(host, &stores));
    exposures.extend(git::check(host, &stores));
    exposures.extend(cloud::check(&scan.inventory, &stores));
    exposures.extend(retention::check(&stores));
    exposures
}
