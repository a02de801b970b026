//! One self-contained page. It has no script: its filters are CSS, and its policy forbids any request.

mod filters;
mod leaks;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::facts::Overview;
use super::next::Step;
use super::terminal::{day, inert};
use crate::model::{Check, Class, Exposure, Leak, Remark, Report, Text, counted};
use filters::PageFilters;
use leaks::{LeakRows, badge, path};

const MAX_BARS: i64 = 48;
const SECONDS_A_DAY: i64 = 86_400;
const CHECKS: [Check; 6] =
    [Check::Permissions, Check::Sync, Check::Backup, Check::Git, Check::CloudCopy, Check::Retention];

/// The page can load nothing and run nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

struct HtmlPage<'a> {
    report: &'a Report,
    overview: &'a Overview<'a>,
    agents: &'a [&'a Text],
    filters: PageFilters<'a>,
}

pub fn render(overview: &Overview<'_>) -> String {
    let report = overview.report;
    let read = report.stores.iter().filter_map(|store| store.agent.as_ref());
    let exposed = report.exposures.iter().filter_map(|exposure| exposure.agent.as_ref());
    let leaking = report.leaks.iter().chain(overview.to_revoke.iter().copied()).flat_map(|leak| &leak.agents);
    let agents: BTreeSet<&Text> = read.chain(exposed).chain(leaking).collect();
    let agents = &Vec::from_iter(agents);
    HtmlPage { report, overview, agents, filters: PageFilters::new(agents) }.whole().into_string()
}

/// Where something was not read, a count is only the least that there is, and zero says nothing.
fn figure(count: Option<usize>, is_complete: bool) -> Option<String> {
    match count? {
        count if is_complete => Some(count.to_string()),
        0 => None,
        count => Some(format!("{count}+")),
    }
}

fn tile(count: Option<usize>, caption: &str, is_complete: bool) -> Markup {
    html! { li { @match figure(count, is_complete) {
        Some(figure) => { b { (figure) } (caption) }
        None => { b { "?" } (caption) ": not known" }
    } } }
}

fn step(step: &Step) -> Markup {
    html! { (inert(&step.advice)) @if let Some(command) = &step.command { ": " code { (inert(command)) } } }
}

impl HtmlPage<'_> {
    fn whole(&self) -> Markup {
        let report = self.report;
        let rows = LeakRows { overview: self.overview, filters: &self.filters };
        let has_rows = !report.leaks.is_empty() || !self.overview.to_revoke.is_empty();
        let others: Vec<&Leak> = report.leaks.iter().filter(|leak| !leak.is_live_secret()).collect();
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    link rel="icon" href="data:,";
                    title { "agentlogs report" }
                    style {
                        (PreEscaped(include_str!("report.css")))
                        (PreEscaped(self.filters.style()))
                    }
                }
                body {
                    (self.summary())
                    (self.links())
                    @if has_rows { (self.filters.notice()) }
                    (self.next_steps())
                    @if has_rows { div #leaks { (self.filters.buttons()) } }
                    (rows.section("In the logs, and to revoke, worst first", &self.overview.secrets))
                    (rows.section("Removed from the logs, and still to revoke", &self.overview.to_revoke))
                    (rows.section("Dead, expired, rotated, doubtful or personal", &others))
                    (self.timeline())
                    @if !self.agents.is_empty() { (self.map()) }
                    @if !report.exposures.is_empty() { (self.exposures()) }
                    (self.paths("unread", "Not read, so not known to be clean", &report.coverage.unread))
                    (self.paths("narrowed", "Limited by", &report.run.narrowed_by))
                    (self.paths("notes", "Notes", &report.coverage.notes))
                }
            }
        }
    }

    /// What follows the rows may be hundreds of them away.
    fn links(&self) -> Markup {
        let report = self.report;
        let sections = [
            ("unread", "Not read", report.coverage.unread.len()),
            ("exposures", "Exposures", report.exposures.len()),
            ("leaks", "Leaks", report.leaks.len() + self.overview.to_revoke.len()),
            ("agents", "Agents", self.agents.len()),
            ("narrowed", "Limited by", report.run.narrowed_by.len()),
            ("notes", "Notes", report.coverage.notes.len()),
        ];
        html! { nav { @for (id, title, count) in sections {
            @if count > 0 { a href={ "#" (id) } { (title) " (" (count) ")" } " " }
        } } }
    }

    fn summary(&self) -> Markup {
        let (report, overview) = (self.report, self.overview);
        let (run, options) = (&report.run, &report.run.options);
        let personal = report.leaks.iter().filter(|leak| leak.class == Class::Pii).count();
        let coverage = &report.coverage;
        // A count is known only for what was looked for, in something that was read.
        let if_read = |count: usize| (overview.files_read() > 0).then_some(count);
        let figures = [
            (if_read(overview.secrets.len()), "leaked secrets"),
            (report.removed.as_ref().map(|_| overview.to_revoke.len()), "removed, and to revoke"),
            (overview.in_use(), "still in use"),
            (if_read(overview.expired()), "expired"),
            (if options.pii { if_read(personal) } else { None }, "personal data"),
        ];
        let read: BTreeSet<&str> = report.stores.iter().filter_map(|store| store.agent.as_deref()).collect();
        let places =
            if options.paths.is_empty() { std::slice::from_ref(&options.home) } else { &options.paths };
        html! {
            header {
                h1 { "Secrets in the logs of " (inert(&run.user)) }
                p.headline { (inert(&overview.headline().replace('\n', " "))) }
                p.quiet {
                    "Looked in " @for place in places { code { (inert(place)) } " " }
                    "as " (inert(&run.user)) " on " (inert(&run.host))
                    @if !read.is_empty() { " · read " (Vec::from_iter(read).join(", ")) }
                    " · agentlogs " (run.version) " · " (run.time.strftime("%Y-%m-%d %H:%M UTC"))
                }
                @for limit in overview.limits() { p.limit { (inert(&limit)) } }
                ul.figures {
                    @for (count, caption) in figures { (tile(count, caption, coverage.is_complete())) }
                    (tile(Some(coverage.unread.len()), "not read", true))
                }
                @if overview.files_read() > 0 { p.quiet { "These figures are of " (inert(&coverage.extent())) "." } }
            }
        }
    }

    fn next_steps(&self) -> Markup {
        let (steps, hints) = (self.overview.steps(), self.overview.hints());
        html! {
            @if steps.len() + hints.len() > 0 { h2 { "Next" } }
            @if !steps.is_empty() { ol.steps { @for one in &steps { li { (step(one)) } } } }
            @for hint in &hints { p.quiet { (step(hint)) } }
        }
    }

    fn worst_exposure(&self, agent: &Text, check: Check) -> Option<&Exposure> {
        let exposures = self.report.exposures.iter();
        let own =
            exposures.filter(|exposure| exposure.check == check && exposure.agent.as_ref() == Some(agent));
        own.max_by_key(|exposure| exposure.severity)
    }

    /// How many secrets an agent's logs hold, as far as they were read.
    fn secrets_of(&self, agent: &Text) -> Option<String> {
        let stores =
            Vec::from_iter(self.report.stores.iter().filter(|store| store.agent.as_ref() == Some(agent)));
        let is_its_own =
            |remark: &Remark| stores.iter().any(|store| Path::new(&*remark.path).starts_with(&*store.path));
        let is_complete =
            stores.iter().any(|store| store.files > 0) && !self.report.coverage.unread.iter().any(is_its_own);
        figure(
            Some(self.overview.secrets.iter().filter(|leak| leak.agents.contains(agent)).count()),
            is_complete,
        )
    }

    fn map(&self) -> Markup {
        html! {
            h2 #agents { "Who else has each agent's logs" }
            div { table {
                thead { tr { th { "Agent" } th { "Secrets" } @for check in CHECKS { th { span { (check) } } } } }
                tbody { @for agent in self.agents { tr {
                    th scope="row" { (agent) }
                    td { (self.secrets_of(agent).as_deref().unwrap_or("?")) }
                    @for check in CHECKS { td { @match self.worst_exposure(agent, check) {
                        Some(exposure) => a href={ "#e-" (exposure.id) } { (badge(exposure.severity)) },
                        None => span.quiet { "–" },
                    } } }
                } } }
            } }
        }
    }

    fn timeline(&self) -> Markup {
        let days: Vec<i64> = self
            .overview
            .secrets
            .iter()
            .filter_map(|leak| Some(leak.first_seen?.as_second() / SECONDS_A_DAY))
            .collect();
        let (Some(&first), Some(&last)) = (days.iter().min(), days.iter().max()) else { return html! {} };
        let width = (last - first) / MAX_BARS + 1;
        let mut bars: BTreeMap<i64, usize> = (0..=(last - first) / width).map(|bar| (bar, 0)).collect();
        for day in &days {
            *bars.entry((day - first) / width).or_default() += 1;
        }
        let tallest = bars.values().copied().max().unwrap_or(1);
        let date = |days: i64| day(jiff::Timestamp::from_second(days * SECONDS_A_DAY).unwrap_or_default());
        html! {
            h2 { "When secrets first leaked" }
            div.bars role="img" aria-label="New secrets over time" { @for (bar, count) in bars {
                @let title = format!("{}: {count}", date(first + bar * width));
                div title=(title) style={ "height:" (100 * count / tallest) "%" } {
                    @if count > 0 { span { (count) } }
                }
            } }
            p.axis.quiet { span { (date(first)) } span { (counted(width, "day")) " to a bar" } span { (date(last)) } }
        }
    }

    fn exposures(&self) -> Markup {
        html! {
            h2 #exposures { "Exposures" }
            @for exposure in &self.report.exposures { div.card id={ "e-" (exposure.id) } {
                (badge(exposure.severity)) " " (path(self.overview, &exposure.path))
                span.quiet { " " (counted(exposure.secrets, "secret")) }
                p { (inert(&exposure.message)) br; span.quiet { "Fix: " (inert(&exposure.fix)) } }
            } }
        }
    }

    fn paths(&self, id: &str, title: &str, items: &[Remark]) -> Markup {
        html! {
            @if !items.is_empty() {
                h2 id=(id) { (title) }
                ul { @for item in items { li { (path(self.overview, &item.path)) ": " (inert(&item.reason)) } } }
            }
        }
    }
}
