//! Writes one clean copy of a file, or one clean page of a conversation.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::cleaner::{Cleaner, LeftOut};
use super::editor::CopyEditor;
use super::pages::{self, PageFormat, PageHeading};
use crate::catalog::Role;
use crate::container::{self, Block, Place, Refusal, Rewriter, Window};
use crate::decode::Syntax;
use crate::host::draft::Draft;
use crate::model::{FileId, Text};
use crate::transcript::conversation::{Conversation, SharedRecords, Turn};

pub fn is_on_purpose(error: &anyhow::Error) -> bool {
    error.is::<LeftOut>() || error.is::<Refusal>()
}

pub struct Exporter<'a> {
    pub cleaner: &'a Cleaner,
}

impl Exporter<'_> {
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
        container::apply(&CopyEditor::new(self.cleaner, file).edits(block, None), block.bytes, &mut clean)?;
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
        let file = &self.cleaner.eraser.scan.inventory.files[id];
        ensure!(
            file.is_scanned() && file.role != Role::Settings,
            LeftOut("it is where an agent keeps credentials, or is encrypted")
        );
        ensure!(!destination.exists(), "its copy would have the same name as another's");
        Rewriter::new(file, window, &mut CopyEditor::new(self.cleaner, id)).export(conversations, destination)
    }

    /// Writes a file under `folder`. Returns how many records were left out because they do not parse.
    pub fn page(
        &self,
        conversation: &Conversation,
        shared: &SharedRecords,
        layout: PageFormat,
        folder: &Path,
    ) -> Result<usize> {
        ensure!(
            conversation.turns > 0,
            LeftOut("the turns of this agent cannot be read (--format native copies it)")
        );
        let main = conversation.files[0];
        let id = self.clean_text(main, &conversation.id)?;
        let project = conversation.project.as_ref().map(|path| self.clean_text(main, path)).transpose()?;
        let started = conversation.span.map(|(first, _)| first);
        let heading =
            PageHeading { agent: &conversation.agent, id: &id, project: project.as_deref(), started };

        let name =
            format!("{}/{}.{}", pages::as_word(heading.agent), pages::as_word(&id), layout.extension());
        ensure!(!folder.join(&name).exists(), "its page would have the same name as another's");
        let draft = Draft::in_new_folder(&folder.join(name))?;
        let mut page = BufWriter::new(draft.file());
        layout.begin(&mut page, &heading)?;
        let torn = conversation.read(&self.cleaner.eraser.scan.inventory, shared, |file, turn| {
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
