//! The page's rows: one for each leak, which opens to show the rest.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::filters::PageFilters;
use crate::model::{Leak, Severity, counted};
use crate::report::facts::{self, Overview};
use crate::report::story::by_conversation;
use crate::report::terminal::{day, inert, route, within_file};

/// A browser grows slow with more rows than this.
const MAX_LEAKS: usize = 2000;
/// Unless everything is to be listed.
const MAX_CONVERSATIONS: usize = 8;

pub struct LeakRows<'a> {
    pub overview: &'a Overview<'a>,
    pub filters: &'a PageFilters<'a>,
}

impl LeakRows<'_> {
    pub fn section(&self, title: &str, leaks: &[&Leak]) -> Markup {
        html! {
            @if !leaks.is_empty() { h2 { (title) " (" (self.filters.counts(leaks)) ")" } }
            @for leak in leaks.iter().take(MAX_LEAKS) { (self.row(leak)) }
            @if leaks.len() > MAX_LEAKS { p.quiet { (leaks.len() - MAX_LEAKS) " more are in the JSON report." } }
        }
    }

    fn row(&self, leak: &Leak) -> Markup {
        // A browser's search finds a row by any of these.
        let preview = Some(&*leak.preview).filter(|preview| *preview != "…");
        let marks = [leak.name.as_deref(), leak.identity.as_deref(), preview];
        let about = [Some(facts::project(leak)), facts::dates(leak), Some(counted(leak.copies, "copy"))];
        html! {
            details class={ "leak " (self.filters.classes_of(leak)) } {
                summary {
                    (badge(leak.severity)) " " span.status { (facts::status(leak)) } " " b { (leak.title) }
                    @for mark in marks.into_iter().flatten() { " " code.mark { (inert(mark)) } }
                    span.about.quiet {
                        @for part in about.iter().flatten().filter(|part| !part.is_empty()) { (inert(part)) " · " }
                        code { (leak.id) }
                    }
                }
                dl { @for (label, text) in facts::details(leak, self.overview.host, true) {
                    dt { (label) } dd { (link(&inert(&text))) }
                } }
                (self.conversations(leak))
                @if !self.overview.layout.is_piped {
                    p.quiet { "All about it: " code { "agentlogs show " (leak.id) (self.overview.layout.commits) (self.overview.layout.scope) } }
                }
            }
        }
    }

    fn conversations(&self, leak: &Leak) -> Markup {
        let mut entries = by_conversation(leak);
        entries.sort_by_key(|(copy, _)| Reverse(copy.label.time));
        let is_cut = !self.overview.layout.all && entries.len() > MAX_CONVERSATIONS;
        if is_cut {
            entries.truncate(MAX_CONVERSATIONS);
        }
        let unlisted = leak.copies.saturating_sub(entries.iter().map(|&(_, copies)| copies as u64).sum());
        html! {
            @if !entries.is_empty() { ul {
                @for (copy, copies) in &entries { li {
                    @if let Some(time) = copy.label.time { (day(time)) " · " }
                    (inert(&route(copy))) " · " (counted(copies, "copy")) br;
                    (path(self.overview, &format!("{}{}", copy.path, within_file(copy))))
                } }
                @if unlisted > 0 { li.quiet { "and " (counted(unlisted, "more copy")) ", not listed here" @if is_cut { ": " code { "--all" } " lists more" } } }
            } }
        }
    }
}

pub fn badge(severity: Severity) -> Markup {
    html! { span class={ "badge " (severity) } { (severity) } }
}

pub fn path(overview: &Overview<'_>, path: &str) -> Markup {
    html! { code { (inert(&overview.host.shorten(path))) } }
}

fn link(text: &str) -> Markup {
    let (target, rest) = text.split_at(text.find([',', ' ']).unwrap_or(text.len()));
    html! { @if target.starts_with("https://") { a href=(target) rel="noreferrer" { (target) } (rest) } @else { (text) } }
}
