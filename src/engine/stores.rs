//! What is where: each agent's stores, and the conversations in them.

use anyhow::Result;
use jiff::Timestamp;

use super::{Engine, Purpose, Selection};
use crate::catalog::{Role, Store, StoreFile};
use crate::exposure::kept_days;
use crate::model::{ConversationListing, Remark, StoreListing, counted};
use crate::transcript::conversation::Index;

const SHOWN_TITLE: usize = 120;

pub struct Stores {
    pub listings: Vec<StoreListing>,
    pub unread: Vec<Remark>,
    pub has_transcripts: bool,
}

impl Engine {
    /// The latest comes first. The whole home is scanned, because a title may hold a password that another log reveals.
    pub fn conversations(
        &mut self,
        selection: &Selection,
    ) -> Result<(Vec<ConversationListing>, Vec<Remark>)> {
        let agents = self.scope(selection)?.agents;
        let scan = self.scan(&Selection::default(), Purpose::Usual, None)?;
        let index = Index::of(&scan.inventory);
        let wanted = index.conversations.iter().filter(|it| agents.is_empty() || agents.contains(&it.agent));
        let listings = wanted.map(|conversation| ConversationListing {
            id: self.masker.name(&conversation.id),
            agent: conversation.agent.clone(),
            project: conversation.project.as_ref().map(|path| self.masker.name(path)),
            first: conversation.span.map(|(first, _)| first),
            last: conversation.span.map(|(_, last)| last),
            title: conversation.title.as_ref().map(|title| {
                self.masker.excerpt(title.as_bytes(), 0..title.floor_char_boundary(SHOWN_TITLE))
            }),
            path: self.masker.path(&scan.inventory.files[conversation.files[0]].path),
        });
        Ok((listings.collect(), self.remarks(scan.diagnostics.iter().chain(&index.unread)).0))
    }

    pub fn stores(&self, selection: &Selection) -> Result<Stores> {
        let inventory = self.walk(&selection.paths, self.scope(selection)?)?.finish();
        let mut listings = Vec::new();
        for (store, files) in inventory.by_store() {
            let files = files.into_iter().map(|file| &inventory.files[file]);
            listings.extend(
                self.listing(store, &files.filter(|file| file.role != Role::Credential).collect::<Vec<_>>()),
            );
        }
        let (unread, _) = self.remarks(inventory.diagnostics.iter().chain(&self.config.unusable));
        Ok(Stores { listings, unread, has_transcripts: inventory.has_transcripts() })
    }

    fn listing(&self, store: &Store, files: &[&StoreFile]) -> Option<StoreListing> {
        let transcripts = files.iter().filter(|file| file.is_transcript());
        let times: Vec<Timestamp> =
            transcripts.filter_map(|file| Timestamp::from_second(file.modified).ok()).collect();
        let kept = if times.is_empty() { None } else { kept_days(store) };
        Some(StoreListing {
            agent: files.first()?.agent()?.id.clone(),
            path: self.masker.path(&store.path),
            found_as: self.masker.name(&store.found_as),
            files: files.len(),
            bytes: files.iter().map(|file| file.size).sum(),
            oldest: times.iter().min().copied(),
            newest: times.iter().max().copied(),
            retention: kept.map(|days| days.map_or("for ever".to_owned(), |days| counted(days, "day"))),
            encrypted: files.iter().any(|file| file.role == Role::Encrypted),
        })
    }
}
