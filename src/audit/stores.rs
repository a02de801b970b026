//! What is where: each agent's stores, and the conversations in them.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use crate::catalog::{Role, Store, StoreFile, is_among, named_folders};
use crate::config::Context;
use crate::exposure::kept_days;
use crate::model::{ConversationListing, Coverage, StoreListing, counted};
use crate::scan::{self, ScanRequest, Selection};
use crate::transcript::conversation::ConversationIndex;

const SHOWN_TITLE: usize = 120;

pub struct Stores {
    pub listings: Vec<StoreListing>,
    pub coverage: Coverage,
    pub has_transcripts: bool,
}

/// The latest comes first. The whole home is scanned, because a title may hold a password that another log reveals.
pub fn conversations(
    context: &Context,
    selection: &Selection,
    projects: &[PathBuf],
) -> Result<(Vec<ConversationListing>, Coverage)> {
    let agents = selection.agent_ids(context)?;
    let scan = scan::scan(context, &ScanRequest::default())?;
    let masker = &scan.masker;
    let index = context
        .showing("Listing conversations", || ConversationIndex::of(&scan.inventory, context.threads()));
    let logged =
        index.conversations.iter().filter_map(|it| it.project.as_deref().map(PathBuf::from)).collect();
    let folders = named_folders(&context.host, projects, &logged)?;
    let wanted = index.conversations.iter().filter(|it| agents.is_empty() || agents.contains(&it.agent));
    let is_chosen = |project: &str| is_among(&context.host, project.as_ref(), &folders);
    let wanted = wanted.filter(|it| projects.is_empty() || it.project.as_deref().is_some_and(is_chosen));
    let listings = wanted.map(|conversation| ConversationListing {
        id: masker.name(&conversation.id),
        agent: conversation.agent.clone(),
        project: conversation.project.as_ref().map(|path| masker.name(path)),
        first: conversation.span.map(|(first, _)| first),
        last: conversation.span.map(|(_, last)| last),
        title: conversation
            .title
            .as_ref()
            .map(|title| masker.excerpt(title.as_bytes(), 0..title.floor_char_boundary(SHOWN_TITLE))),
        path: masker.path(&scan.inventory.files[conversation.files[0]].path),
    });
    Ok((listings.collect(), scan.coverage(&index.unread)))
}

pub fn stores(context: &Context, selection: &Selection) -> Result<Stores> {
    let inventory = selection.walk(context, selection.scope(context)?)?.finish();
    let mut listings = Vec::new();
    for (store, files) in inventory.by_store() {
        let files = files.into_iter().map(|file| &inventory.files[file]);
        let files: Vec<_> = files.filter(|file| file.role != Role::Credential).collect();
        listings.extend(listing(context, store, &files));
    }
    let diagnostics = inventory.diagnostics.iter().chain(&context.config.unusable);
    let unread = context.rule_masker.remarks(diagnostics.filter(|it| it.is_failure()));
    let coverage = Coverage { unread, limits: selection.limits(), ..Coverage::default() };
    Ok(Stores { listings, coverage, has_transcripts: inventory.has_transcripts() })
}

fn listing(context: &Context, store: &Store, files: &[&StoreFile]) -> Option<StoreListing> {
    let transcripts = files.iter().filter(|file| file.is_transcript());
    let times: Vec<Timestamp> =
        transcripts.filter_map(|file| Timestamp::from_second(file.modified).ok()).collect();
    let kept = if times.is_empty() { None } else { kept_days(store) };
    Some(StoreListing {
        agent: files.first()?.agent()?.id.clone(),
        path: context.rule_masker.path(&store.path),
        found_as: context.rule_masker.name(&store.found_as),
        files: files.len(),
        bytes: files.iter().map(|file| file.size).sum(),
        oldest: times.iter().min().copied(),
        newest: times.iter().max().copied(),
        retention: kept.map(|days| days.map_or("for ever".to_owned(), |days| counted(days, "day"))),
        encrypted: files.iter().any(|file| file.role == Role::Encrypted),
    })
}
