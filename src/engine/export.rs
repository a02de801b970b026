//! An export from end to end: scan, write clean copies, and scan those.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Engine, Purpose, Selection};
use crate::catalog::Scope;
use crate::export::{Exporter, Opaque, OwnNames};
use crate::host::files;
use crate::model::{Diagnostic, FileId, Masked, Remark, ValueId};
use crate::redact::{Cause, Eraser};
use crate::scan::{Findings, ScanOptions};

pub struct ExportOptions {
    /// A new or empty folder.
    pub folder: PathBuf,
    /// Also replace users' names in paths, and this machine's name.
    pub hides_names: bool,
    pub opaque: Opaque,
}

pub struct Exported {
    pub folder: Masked,
    pub files: usize,
    pub values: usize,
    /// What cannot be exported.
    pub omitted: Vec<Remark>,
    pub unread: Vec<Remark>,
    /// The copies that still held a value, and were deleted.
    pub withdrawn: Vec<Remark>,
}

impl Engine {
    pub fn export(&mut self, selection: &Selection, options: &ExportOptions) -> Result<Exported> {
        let folder = files::resolve(&options.folder);
        let inputs: Vec<PathBuf> = selection.paths.iter().map(|path| files::resolve(path)).collect();
        ensure!(
            !inputs.iter().any(|input| folder.starts_with(input)),
            "-o {}: it is among the files to export",
            folder.display()
        );
        let is_empty =
            !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(is_empty, "-o {}: it is not an empty folder", folder.display());

        let findings = Arc::new(self.scan(selection, Purpose::Exporting, None)?);
        let chosen = self.values_to_replace(&findings);
        let mut eraser = Eraser::new(self.detector.clone(), findings.clone(), chosen.clone());
        eraser.reach_unlisted(&self.allow_list);
        let own_names =
            options.hides_names.then(|| OwnNames::new(&self.host.user(), &self.host.name())).transpose()?;
        let exporter = Exporter::new(eraser, own_names, options.opaque);
        let protected = self.protected_files(&findings)?;

        files::create_private_folder(&folder)?;
        let mut written = 0;
        let mut omitted = Vec::new();
        for (id, file) in
            findings.inventory.files.iter_enumerated().filter(|(id, _)| !findings.unread_files.contains(id))
        {
            let Some(name) = name_in_export(&inputs, &file.path) else { continue };
            if file.is_scanned() && protected.contains(&file.identity) {
                omitted.push(Diagnostic::note(&file.path, Cause::Protected));
                continue;
            }
            match exporter.export(id, self.window, &folder.join(exporter.clean_name(id, name))) {
                Ok(()) => written += 1,
                Err(error) => omitted.push(Diagnostic::note(&file.path, error)),
            }
        }
        let withdrawn = self.withdraw_unclean(&findings, &chosen, &folder)?;
        Ok(Exported {
            folder: self.masker.path(&folder),
            files: written - withdrawn.len(),
            values: chosen.len(),
            omitted: self.masker.remarks(&omitted),
            unread: self.remarks(&findings.diagnostics).0,
            withdrawn: self.masker.remarks(&withdrawn),
        })
    }

    /// In the order in which they first appear. A copy is for sharing, so low confidence is no reason to keep a value.
    fn values_to_replace(&self, findings: &Findings) -> Vec<ValueId> {
        let mut chosen: Vec<ValueId> = findings
            .leaked()
            .filter(|(_, value)| !self.allow_list.allows(value.bytes()))
            .map(|(id, _)| id)
            .collect();
        chosen.sort_by_key(|&id| {
            findings.values[id].tally.listed.iter().map(|copy| (copy.file, &copy.position)).min()
        });
        chosen
    }

    /// Scans what was written, and deletes any copy that still holds something.
    fn withdraw_unclean(
        &self,
        original: &Findings,
        chosen: &[ValueId],
        folder: &Path,
    ) -> Result<Vec<Diagnostic>> {
        let hunted = chosen.iter().map(|&id| &original.values[id]).filter(|value| value.is_hunted);
        let options = ScanOptions {
            asked: hunted.map(|value| value.claim.needle.clone()).collect(),
            ..ScanOptions::default()
        };
        let walker = self.walk(&[folder.to_owned()], Scope { is_silent: true, ..Scope::default() })?;
        let copies = self.scanner().scan(&self.host, walker, &options)?;
        let remaining = copies.leaked().filter(|(_, value)| self.allow_list.is_worth_masking(&value.claim));
        let mut withdrawn = Vec::new();
        for file in remaining.flat_map(|(_, value)| value.tally.files()).collect::<BTreeSet<FileId>>() {
            let path = &copies.inventory.files[file].path;
            std::fs::remove_file(path)?;
            withdrawn.push(Diagnostic::unread(path, "its copy still held a value, and was deleted"));
        }
        Ok(withdrawn)
    }
}

/// One folder's contents go straight into the output. Otherwise each PATH keeps its name.
fn name_in_export<'p>(inputs: &[PathBuf], path: &'p Path) -> Option<&'p Path> {
    inputs.iter().find(|input| path.starts_with(input))?;
    let shared = inputs[0]
        .ancestors()
        .find(|folder| folder.is_dir() && inputs.iter().all(|input| input.starts_with(folder)))?;
    path.strip_prefix(shared).ok()
}
