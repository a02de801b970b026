//! An export from end to end: `learn` from the whole home, `choose` what is wanted, `write` it clean, and scan that.

mod choose;
mod learn;
mod write;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use choose::Wanted;

use super::{Engine, Selection};
use crate::catalog::Scope;
use crate::export::{Exporter, Layout, Opaque, TITLES};
use crate::host::files;
use crate::model::{Diagnostic, FileId, Masked, Remark, Text, ValueId};
use crate::redact::Eraser;
use crate::scan::{Scan, ScanOptions};
use crate::triage::AllowList;
use write::Writer;

pub struct ExportOptions {
    /// A new or empty folder.
    pub folder: PathBuf,
    /// `None`: each file in its own format.
    pub layout: Option<Layout>,
    pub wanted: Wanted,
    /// Also replace people, machines and accounts.
    pub hides_people: bool,
    /// More words to replace.
    pub words: Vec<String>,
    pub keeps_allowed: bool,
    pub opaque: Opaque,
}

pub struct Exported {
    pub folder: Masked,
    pub files: usize,
    /// The title of each kind, and how many different values of it were replaced. The most come first.
    pub counts: Vec<(Text, u64)>,
    /// What is not exported, on purpose.
    pub omitted: Vec<Remark>,
    pub unread: Vec<Remark>,
    pub unwritten: Vec<Remark>,
    /// The copies that still held a value, and were deleted.
    pub withdrawn: Vec<Remark>,
    /// What could not be read elsewhere in the home, and so taught no values.
    pub unlearnt: Vec<Remark>,
}

impl Engine {
    pub fn export(&mut self, selection: Selection, options: &ExportOptions) -> Result<Exported> {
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

        let learnt = self.learn(selection)?;
        let scan = &learnt.selected;
        let choice = choose::choose(&scan.inventory, &inputs, &options.wanted, options.layout.is_some())?;
        let kept =
            if options.keeps_allowed { self.allow_list.clone() } else { AllowList::configured(&[], None) };
        // A copy is for sharing, so low confidence is no reason to keep a value.
        let chosen: Vec<ValueId> =
            scan.leaked().filter(|(_, value)| !kept.allows(value.bytes())).map(|(id, _)| id).collect();
        let mut eraser = Eraser::new(self.detector.clone(), scan.clone(), chosen.clone());
        eraser.reach_unlisted(&kept);
        let exporter = Exporter::new(eraser, self.personal(&learnt, options)?, kept.clone(), options.opaque);

        files::create_private_folder(&folder)?;
        let mut writer = Writer::new(&exporter, scan, &folder);
        match options.layout {
            Some(layout) => writer.pages(&choice, layout),
            None => writer.copies(&choice, &inputs, &self.protected_files(scan)?, self.window),
        }
        let withdrawn = self.withdraw_unclean(scan, &chosen, &kept, &folder)?;

        // A file that cannot be read may hold more of a conversation, so with no PATH each of them counts.
        let unread = self.remarks(scan.diagnostics.iter().chain(&choice.unread)).0;
        let unlearnt = self.remarks(learnt.home.diagnostics.difference(&scan.diagnostics)).0;
        Ok(Exported {
            folder: self.masker.path(&folder),
            files: writer.written - withdrawn.len(),
            counts: self.titled(exporter.counts()),
            omitted: self.masker.remarks(&writer.omitted),
            unwritten: self.masker.remarks(&writer.unwritten),
            withdrawn: self.masker.remarks(&withdrawn),
            unread,
            unlearnt,
        })
    }

    /// Several rules may have one title.
    fn titled(&self, counts: Vec<(Text, u64)>) -> Vec<(Text, u64)> {
        let mut by_title = std::collections::BTreeMap::<Text, u64>::new();
        for (kind, count) in counts {
            let of_rule =
                self.detector.rules().iter().find(|rule| rule.id == kind).map(|rule| rule.title.clone());
            let own = TITLES.iter().find(|(own, _)| **own == *kind).map(|&(_, title)| title.into());
            *by_title.entry(of_rule.or(own).unwrap_or(kind)).or_default() += count;
        }
        let mut counts = Vec::from_iter(by_title);
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        counts
    }

    /// Scans what was written, and deletes any copy that still holds something.
    fn withdraw_unclean(
        &self,
        original: &Scan,
        chosen: &[ValueId],
        kept: &AllowList,
        folder: &Path,
    ) -> Result<Vec<Diagnostic>> {
        let hunted = chosen.iter().map(|&id| &original.values[id]).filter(|value| value.is_hunted);
        let options = ScanOptions {
            asked: hunted.map(|value| value.claim.needle.clone()).collect(),
            ..ScanOptions::default()
        };
        let walker = self.walk(&[folder.to_owned()], Scope { is_silent: true, ..Scope::default() })?;
        let copies = self.scanner().scan(&self.host, walker, &options)?;
        let remaining = copies.leaked().filter(|(_, value)| kept.is_worth_masking(&value.claim));
        let mut withdrawn = Vec::new();
        for file in remaining.flat_map(|(_, value)| value.tally.files()).collect::<BTreeSet<FileId>>() {
            let path = &copies.inventory.files[file].path;
            std::fs::remove_file(path)?;
            withdrawn.push(Diagnostic::unread(path, "its copy still held a value, and was deleted"));
        }
        Ok(withdrawn)
    }
}
