//! What is the same for every file of an export.

use std::cell::RefCell;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::editor::CopyEditor;
use super::numbers::Numbers;
use super::pages::{self, Heading, Layout};
use super::personal::Personal;
use crate::catalog::Role;
use crate::container::{self, Block, Place, Refusal, Rewriter, Window};
use crate::decode::Syntax;
use crate::host::draft::Draft;
use crate::model::{FileId, Text};
use crate::redact::Eraser;
use crate::transcript::conversation::{Conversation, Turn};
use crate::triage::AllowedValues;

/// What becomes of signatures, encrypted reasoning and images, which cannot be scanned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opaque {
    Emptied,
    Kept,
}

/// Why a file is not exported, where that is on purpose and no failure.
#[derive(Debug)]
pub struct LeftOut(pub &'static str);

impl std::fmt::Display for LeftOut {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

pub fn is_on_purpose(error: &anyhow::Error) -> bool {
    error.is::<LeftOut>() || error.is::<Refusal>()
}

pub struct Exporter {
    pub(super) eraser: Eraser,
    pub(super) personal: Option<Personal>,
    /// What this allows stays in the copy.
    pub(super) kept: AllowedValues,
    pub(super) opaque: Opaque,
    pub(super) numbers: RefCell<Numbers>,
}

impl Exporter {
    pub fn new(eraser: Eraser, personal: Option<Personal>, kept: AllowedValues, opaque: Opaque) -> Self {
        Self { eraser, personal, kept, opaque, numbers: RefCell::default() }
    }

    /// How many different values of each kind have been replaced.
    pub fn counts(&self) -> Vec<(Text, u64)> {
        self.numbers.borrow().counts.clone().into_iter().collect()
    }

    pub fn clean_name(&self, file: FileId, name: &Path) -> Result<PathBuf> {
        let clean = self.clean(file, &Block::of_name(name))?;
        Ok(if clean == name.as_os_str().as_encoded_bytes() {
            name.to_owned()
        } else {
            clean.to_path_lossy().into_owned()
        })
    }

    fn clean_text(&self, file: FileId, text: &str) -> Result<String> {
        let block = Block::whole(text.as_bytes(), Syntax::of(text.as_bytes()), Place::Stream(None));
        Ok(self.clean(file, &block)?.to_str_lossy().into_owned())
    }

    fn clean(&self, file: FileId, block: &Block<'_>) -> Result<Vec<u8>> {
        let mut clean = Vec::new();
        container::apply(&CopyEditor::new(self, file).edits(block, None), block.bytes, &mut clean)?;
        Ok(clean)
    }

    /// Writes a copy in the file's own format. Given `conversations`, a database keeps only their rows.
    pub fn copy(
        &self,
        id: FileId,
        window: Window,
        conversations: Option<&[Text]>,
        destination: &Path,
    ) -> Result<()> {
        let file = &self.eraser.scan.inventory.files[id];
        ensure!(
            file.is_scanned() && file.role != Role::Settings,
            LeftOut("it is where an agent keeps credentials, or is encrypted")
        );
        ensure!(!destination.exists(), "its copy would have the same name as another's");
        Rewriter::new(file, window, &mut CopyEditor::new(self, id)).export(conversations, destination)
    }

    /// Writes a file under `folder`. Returns how many records were left out because they do not parse.
    pub fn page(&self, conversation: &Conversation, layout: Layout, folder: &Path) -> Result<usize> {
        ensure!(
            conversation.turns > 0,
            LeftOut("the turns of this agent cannot be read (--format native copies it)")
        );
        let main = conversation.files[0];
        let id = self.clean_text(main, &conversation.id)?;
        let project = conversation.project.as_ref().map(|path| self.clean_text(main, path)).transpose()?;
        let started = conversation.span.map(|(first, _)| first);
        let heading = Heading { agent: &conversation.agent, id: &id, project: project.as_deref(), started };

        let name =
            format!("{}/{}.{}", pages::as_word(heading.agent), pages::as_word(&id), layout.extension());
        ensure!(!folder.join(&name).exists(), "its page would have the same name as another's");
        let draft = Draft::in_new_folder(&folder.join(name))?;
        let mut page = BufWriter::new(draft.file());
        layout.begin(&mut page, &heading)?;
        let torn = conversation.read(&self.eraser.scan.inventory, |file, turn| {
            let tool = turn.tool.as_ref().map(|tool| self.clean_text(file, tool)).transpose()?;
            Ok(layout.add(
                &mut page,
                &heading,
                &Turn { tool, text: self.clean_text(file, &turn.text)?, ..turn },
            )?)
        })?;
        page.flush()?;
        drop(page);
        draft.create().map(|()| torn)
    }
}
