//! One leak's story: each conversation that holds it, in the order of time, with the masked text around it.

use owo_colors::OwoColorize;

use super::terminal::{Listing, Page, inert};
use super::text::describe;
use crate::host::Host;
use crate::model::{Leak, Occurrence, counted};

/// A whole `listing` gives every copy, and not only the first of each conversation.
pub fn render(leak: &Leak, host: &Host, listing: Listing) -> String {
    let mut page = Page::with_listing(host, listing);
    describe(&mut page, leak, true);
    let entries = if listing == Listing::Whole {
        leak.occurrences.iter().map(|copy| (copy, 1)).collect()
    } else {
        by_conversation(leak)
    };
    for &(copy, copies) in &entries {
        let time = copy
            .label
            .time
            .map_or("undated".to_owned(), |time| time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string());
        let agent = copy.agent.as_ref().map(|agent| format!("  {}", inert(agent))).unwrap_or_default();
        let count = if copies > 1 { format!("  ({})", counted(copies, "copy")) } else { String::new() };
        page.line(format_args!("\n{}{agent}{count}", time.bold()));
        page.line(format_args!("  {}", inert(&page.route(copy))));
        page.line(format_args!("  {}", page.place(copy).dimmed()));
        if let Some(context) = &copy.context {
            page.line(format_args!("  │ {}", inert(context)));
        }
    }
    if entries.len() < leak.occurrences.len() {
        let hint = if listing == Listing::ShortUnlessAsked { " --all gives each copy." } else { "" };
        page.line(format_args!("\nEach conversation is given once.{hint}"));
    }
    if let (more @ 1.., false) =
        (leak.copies.saturating_sub(leak.occurrences.len() as u64), entries.is_empty())
    {
        let reach = if leak.commit.is_some() { "" } else { " Redacting reaches them all." };
        page.line(format_args!("\n{more} more copies are not listed.{reach}"));
    }
    page.text
}

/// For each conversation, in the order of time: the copy that best tells how the value got into it, and its count.
pub fn by_conversation(leak: &Leak) -> Vec<(&Occurrence, usize)> {
    let conversation = |copy: &Occurrence| {
        (copy.agent.clone(), copy.label.conversation.clone().unwrap_or(copy.path.clone()))
    };
    let mut copies: Vec<&Occurrence> = leak.occurrences.iter().collect();
    copies.sort_by_cached_key(|copy| (conversation(copy), copy.is_identifier, copy.label.lateness()));
    let groups = copies.chunk_by(|one, other| conversation(one) == conversation(other));
    let mut entries: Vec<_> = groups.map(|group| (group[0], group.len())).collect();
    entries.sort_by_key(|(copy, _)| (copy.label.time.is_none(), copy.label.time));
    entries
}
