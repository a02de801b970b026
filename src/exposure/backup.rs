//! Whether a store is backed up, or is itself part of a backup.

use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::deja_dup::DejaDup;
use super::{ExposedFiles, StoreFiles};
use crate::host::{Host, files};
use crate::model::Check;

pub const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55";
/// A tag is one line and a few comments.
const MAX_TAG: u64 = 1 << 20;
const KEPT: &str = "Backups already made keep every secret, so rotate.";

/// Names in a path that show that it leads into a backup.
const INSIDE: [(&str, &str, &str); 8] = [
    ("Backups.backupdb", "time-machine", "Time Machine"),
    (".timemachine", "time-machine", "Time Machine"),
    ("com.apple.TimeMachine.localsnapshots", "time-machine", "Time Machine"),
    (".snapshots", "snapshot", "file system snapshots"),
    (".zfs", "snapshot", "file system snapshots"),
    ("timeshift", "timeshift", "Timeshift"),
    ("backintime", "back-in-time", "Back In Time"),
    ("FileHistory", "file-history", "File History"),
];

/// Tools whose paths are given on a command line, so that only their use shows.
const IN_USE: [(&str, &str); 6] = [
    ("restic", "{cache}/restic"),
    ("restic", "~/Library/Caches/restic"),
    ("restic", "{local}/restic"),
    ("borg", "{config}/borg"),
    ("borg", "{cache}/borg"),
    ("file-history", "{local}/Microsoft/Windows/FileHistory/Configuration"),
];

pub fn check(host: &Host, stores: &[StoreFiles<'_>]) -> Vec<ExposedFiles> {
    let stores: Vec<_> = stores.iter().filter(|store_files| store_files.has_transcripts()).collect();
    let mut exposures = Vec::new();
    if stores.is_empty() {
        return exposures;
    }
    let mut tools: Vec<&str> =
        IN_USE.iter().filter(|(_, sign)| !host.find(sign).is_empty()).map(|(tool, _)| *tool).collect();
    tools.dedup();
    let harden = host.own_command("harden");
    let (time_machine, deja_dup) = (time_machine(host, &stores), DejaDup::of(host));
    for (store_files, included) in stores.into_iter().zip(time_machine) {
        let (path, whole) = (&store_files.store.path, || store_files.exposed(Check::Backup, |_| true));
        if let Some((_, id, name)) =
            INSIDE.iter().find(|(marker, ..)| path.iter().any(|step| step == *marker))
        {
            let fix = format!("Delete that backup with its own tool. {KEPT}");
            exposures.extend(whole().map(|exposed| {
                exposed.through(id, name).saying(format!("this is a copy kept by {name}"), fix)
            }));
            continue;
        }
        let fix = |id: &str| format!("Redact before each backup, or run `{harden} --exclude {id}`. {KEPT}");
        let in_time_machine = whole().map(|exposed| exposed.through("time-machine", "Time Machine"));
        exposures.extend(match included {
            Ok(false) => None,
            Ok(true) => in_time_machine.map(|exposed| {
                exposed.saying("Time Machine has a destination, and does not exclude it", fix("time-machine"))
            }),
            Err(why) => in_time_machine.map(|exposed| {
                exposed
                    .saying(
                        format!("could not tell whether Time Machine backs it up: {why}"),
                        "Run `tmutil isexcluded` on it in a terminal with Full Disk Access.",
                    )
                    .unsure()
            }),
        });
        if deja_dup.as_ref().is_some_and(|settings| settings.includes(path)) && !is_tagged(path) {
            exposures.extend(whole().map(|exposed| {
                exposed
                    .through("deja-dup", "Déjà Dup")
                    .saying("Déjà Dup's folders include it", fix("CACHEDIR.TAG"))
            }));
        }
        if !path.starts_with(&host.home) {
            continue;
        }
        for tool in &tools {
            let tagged =
                if is_tagged(path) { "; its CACHEDIR.TAG counts only with --exclude-caches" } else { "" };
            let message =
                format!("{tool} is used here, and we could not tell whether it backs this up{tagged}");
            exposures
                .extend(whole().map(|exposed| {
                    exposed.through(tool, tool).saying(message, fix("CACHEDIR.TAG")).unsure()
                }));
        }
    }
    exposures
}

/// Whether a `CACHEDIR.TAG` in it, or above it, asks backup tools to leave it out.
pub fn is_tagged(path: &Path) -> bool {
    path.ancestors().any(|folder| {
        files::read_text(&folder.join("CACHEDIR.TAG"), MAX_TAG).is_ok_and(|tag| tag.starts_with(CACHE_TAG))
    })
}

/// For each store, whether Time Machine includes it, or why that is not known.
fn time_machine(host: &Host, stores: &[&StoreFiles<'_>]) -> Vec<Result<bool, String>> {
    ask_time_machine(host, stores).unwrap_or_else(|why| vec![Err(why.to_string()); stores.len()])
}

/// The same, but it fails as a whole if `tmutil` does.
fn ask_time_machine(host: &Host, stores: &[&StoreFiles<'_>]) -> Result<Vec<Result<bool, String>>> {
    if host.foreign || host.program("tmutil").is_none() && !cfg!(target_os = "macos") {
        return Ok(vec![Ok(false); stores.len()]);
    }
    let destinations = host.ask(host.command("tmutil")?.arg("destinationinfo"))?.text;
    if destinations.contains_str("No destinations configured") {
        return Ok(vec![Ok(false); stores.len()]);
    }
    ensure!(
        destinations.lines().any(|line| line.starts_with(b"ID") || line.starts_with(b"Kind")),
        "tmutil listed no destinations"
    );
    Ok(included(host, stores.iter().map(|store_files| &*store_files.store.path))?
        .into_iter()
        .map(|known| known.ok_or("tmutil gave no answer for it".to_owned()))
        .collect())
}

/// Time Machine keeps these on the Mac's own disk for a day, even of what is excluded from its backups.
pub fn has_local_snapshots(host: &Host) -> bool {
    let listing = || host.ask(host.command("tmutil")?.args(["listlocalsnapshots", "/"]));
    !host.foreign && listing().is_ok_and(|answer| answer.text.contains_str("com.apple.TimeMachine."))
}

/// Answers are matched by position, because tmutil rewrites paths and stops at the first protected one.
pub fn included<'p>(host: &Host, paths: impl Iterator<Item = &'p Path> + Clone) -> Result<Vec<Option<bool>>> {
    let text = host.ask(host.command("tmutil")?.arg("isexcluded").args(paths.clone()))?.text;
    let mut answers = text.lines().filter(|line| line.starts_with(b"[")).map(|line| match line.get(..10) {
        Some(b"[Included]") => Some(true),
        Some(b"[Excluded]") => Some(false),
        _ => None,
    });
    Ok(paths.map(|_| answers.next().flatten()).collect())
}
