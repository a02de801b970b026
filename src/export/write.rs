//! Writes what was chosen, and keeps account of each file that is not written.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::choose::Choice;
use super::exporter::{Exporter, is_on_purpose};
use super::pages::PageFormat;
use crate::container::Window;
use crate::host::files::Identity;
use crate::model::{Diagnostic, FileId, counted};
use crate::redact::Cause;
use crate::scan::Scan;
use crate::transcript::conversation::{dialogue_of, keep_lines, read_shared};

pub struct ExportWriter<'a> {
    exporter: Exporter<'a>,
    scan: &'a Scan,
    folder: &'a Path,
    pub written: usize,
    pub omitted: Vec<Diagnostic>,
    pub unwritten: Vec<Diagnostic>,
}

impl<'a> ExportWriter<'a> {
    pub fn new(exporter: Exporter<'a>, scan: &'a Scan, folder: &'a Path) -> Self {
        Self { exporter, scan, folder, written: 0, omitted: Vec::new(), unwritten: Vec::new() }
    }

    pub fn copies(
        &mut self,
        choice: &Choice,
        inputs: &[PathBuf],
        protected: &FxHashSet<Identity>,
        window: Window,
    ) {
        let files = &self.scan.inventory.files;
        let named: Vec<&Path> = match inputs {
            [] => choice.files.iter().map(|&file| &*files[file].path).collect(),
            _ => inputs.iter().map(PathBuf::as_path).collect(),
        };
        let base = shared_folder(&named);
        for &id in choice.files.difference(&self.scan.unread_files) {
            let file = &files[id];
            if file.is_scanned() && protected.contains(&file.identity) {
                self.omitted.push(Diagnostic::note(&file.path, Cause::Protected));
                continue;
            }
            // Two drives have no folder in common.
            let name = base.and_then(|base| file.path.strip_prefix(base).ok());
            let outcome = self.copy(choice, id, name.unwrap_or(self.scan.inventory.relative(file)), window);
            self.count(&file.path, outcome);
        }
    }

    fn copy(&self, choice: &Choice, id: FileId, name: &Path, window: Window) -> Result<()> {
        let destination = self.folder.join(self.exporter.clean_name(id, name)?);
        self.exporter.copy(id, window, choice.only.as_deref(), &destination)?;
        let dialogue = dialogue_of(&self.scan.inventory.files[id]);
        let Some(only) = &choice.only else { return Ok(()) };
        if !choice.shared.contains(&id) || dialogue.query.is_some() {
            return Ok(());
        }
        let outcome = keep_lines(&destination, dialogue, only);
        if outcome.is_err() {
            std::fs::remove_file(&destination)?;
        }
        outcome
    }

    pub fn pages(&mut self, choice: &Choice, layout: PageFormat) -> Result<()> {
        let shared = read_shared(&self.scan.inventory, &choice.shared, &choice.conversations)?;
        let files = &self.scan.inventory.files;
        let mut others = choice.files.clone();
        for conversation in &choice.conversations {
            for file in &conversation.files {
                others.remove(file);
            }
            if conversation.files.iter().any(|file| self.scan.unread_files.contains(file)) {
                continue;
            }
            let path = &files[conversation.files[0]].path;
            let outcome = self.exporter.page(conversation, &shared, layout, self.folder);
            if let Ok(torn @ 1..) = outcome {
                self.omitted.push(Diagnostic::note(
                    path,
                    format!("{} of it cannot be parsed", counted(torn, "record")),
                ));
            }
            self.count(path, outcome.map(drop));
        }
        if let Some(&first) = others.first() {
            let more = if others.len() > 1 {
                format!(", nor have {}", counted(others.len() - 1, "other file"))
            } else {
                String::new()
            };
            self.omitted.push(Diagnostic::note(
                &files[first].path,
                format!("it has no turns to lay out{more} (--format native copies them)"),
            ));
        }
        Ok(())
    }

    fn count(&mut self, path: &Path, outcome: Result<()>) {
        match outcome {
            Ok(()) => self.written += 1,
            Err(error) if is_on_purpose(&error) => self.omitted.push(Diagnostic::note(path, error)),
            Err(error) => self.unwritten.push(Diagnostic::unread(path, format!("{error:#}"))),
        }
    }
}

/// One folder's contents go straight into the output. Otherwise each PATH keeps its name.
fn shared_folder<'p>(paths: &[&'p Path]) -> Option<&'p Path> {
    paths
        .first()?
        .ancestors()
        .find(|folder| folder.is_dir() && paths.iter().all(|path| path.starts_with(folder)))
}
