//! An export from end to end: `learn` from the whole home, `choose` what is wanted, `write` it clean, and check that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Result, ensure};

use super::choose::{self, WantedConversations};
use super::cleaner::{Cleaner, Opaque};
use super::exporter::Exporter;
use super::learn;
use super::pages::PageFormat;
use super::personal::TITLES;
use super::proof::CopyProof;
use super::write::ExportWriter;
use crate::config::Context;
use crate::host::files;
use crate::model::{Coverage, Masked, Remark, Text, ValueId, locked};
use crate::redact::Eraser;
use crate::scan::Selection;
use crate::triage::AllowedValues;

pub struct ExportOptions {
    /// A new or empty folder.
    pub folder: PathBuf,
    /// `None`: each file in its own format.
    pub layout: Option<PageFormat>,
    pub wanted: WantedConversations,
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
    pub coverage: Coverage,
    pub unwritten: Vec<Remark>,
    /// The copies that still held something, and were deleted.
    pub withdrawn: Vec<Remark>,
    /// What could not be read elsewhere in the home, and so taught no values.
    pub unlearnt: Vec<Remark>,
    /// The user's words that were found nowhere in what was exported.
    pub unmatched: Vec<Masked>,
}

/// Writes the clean copies, and says what became of each file.
pub fn export(context: &Context, selection: Selection, options: &ExportOptions) -> Result<Exported> {
    let folder = files::resolve(&options.folder);
    let inputs: Vec<PathBuf> = selection.paths.iter().map(|path| files::resolve(path)).collect();
    ensure!(
        !inputs.iter().any(|input| folder.starts_with(input)),
        "-o {}: it is among the files to export",
        folder.display()
    );
    let is_empty = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_empty, "-o {}: it is not an empty folder", folder.display());

    let learnt = learn::learn(context, selection)?;
    let scan = &learnt.selected;
    let choice =
        choose::choose(context, &scan.inventory, &inputs, &options.wanted, options.layout.is_some())?;
    let kept = if options.keeps_allowed { learnt.allowed.clone() } else { AllowedValues::default() };
    // A copy is for sharing, so low confidence is no reason to keep a value.
    let chosen: Vec<ValueId> = scan
        .leaked()
        .filter(|(_, value)| !kept.contains(&value.claim.needle.value))
        .map(|(id, _)| id)
        .collect();
    let mut eraser = Eraser::new(context.detector.clone(), scan.clone(), chosen);
    eraser.reach_unlisted(&kept);
    let personal = learn::personal(context, &learnt, &options.words, options.hides_people)?;
    let detector = context.detector.clone();
    let mut cleaner =
        Cleaner { detector, eraser, personal, kept, opaque: options.opaque, numbers: Mutex::default() };

    files::create_private_folder(&folder)?;
    let mut writer = ExportWriter::new(Exporter { cleaner: &cleaner }, scan, &folder);
    match options.layout {
        Some(layout) => writer.pages(&choice, layout)?,
        None => writer.copies(&choice, &inputs, &scan.protected_files(context)?, context.window),
    }
    let ExportWriter { written, omitted, unwritten, .. } = writer;
    let unmatched = cleaner.personal.iter().flat_map(|personal| personal.unmatched(&options.words));
    let unmatched = unmatched.map(|word| scan.masker.name(word)).collect();

    if options.hides_people
        && let Some(personal) = &mut cleaner.personal
    {
        learn::catch_up(context, personal, &scan.inventory, &choice.files);
    }
    let agents = choice.conversations.iter().map(|conversation| conversation.agent.clone());
    let agents_of_pages = options.layout.map(|_| Vec::from_iter(BTreeSet::from_iter(agents)));
    let withdrawn = CopyProof { context, cleaner: &cleaner, agents_of_pages }.withdraw_unclean(&folder)?;
    let counts = std::mem::take(&mut locked(&cleaner.numbers).counts);

    // A file that cannot be read may hold more of a conversation, so with no PATH each of them counts.
    let coverage = scan.coverage(&choice.unread);
    let unlearnt = learnt.home.diagnostics.difference(&scan.diagnostics).filter(|it| it.is_failure());
    let unlearnt = learnt.home.masker.remarks(unlearnt);
    Ok(Exported {
        folder: scan.masker.path(&folder),
        files: written - withdrawn.len(),
        counts: titled(context, counts),
        omitted: scan.masker.remarks(&omitted),
        unwritten: scan.masker.remarks(&unwritten),
        withdrawn: scan.masker.remarks(&withdrawn),
        coverage,
        unlearnt,
        unmatched,
    })
}

/// Several rules may have one title.
fn titled(context: &Context, counts: BTreeMap<Text, u64>) -> Vec<(Text, u64)> {
    let mut by_title = BTreeMap::<Text, u64>::new();
    for (kind, count) in counts {
        let of_rule =
            context.detector.rules().iter().find(|rule| rule.id == kind).map(|rule| rule.title.clone());
        let own = TITLES.iter().find(|(own, _)| **own == *kind).map(|&(_, title)| title.into());
        *by_title.entry(of_rule.or(own).unwrap_or(kind)).or_default() += count;
    }
    let mut counts = Vec::from_iter(by_title);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts
}
