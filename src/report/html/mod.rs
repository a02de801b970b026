//! One self-contained page. It has no script: its filters are CSS, and its policy forbids any request.

mod leaks;

use std::collections::{BTreeMap, BTreeSet};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::facts::Overview;
use super::next::Step;
use super::terminal::{day, inert};
use crate::model::{Check, Class, Leak, Remark, Report, Severity, Text, counted};

const MAX_BARS: i64 = 48;
const SEVERITIES: [Severity; 4] = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];
const CHECKS: [Check; 6] =
    [Check::Permissions, Check::Sync, Check::Backup, Check::Git, Check::CloudCopy, Check::Retention];

/// The page can load nothing and run nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

struct HtmlPage<'a> {
    report: &'a Report,
    overview: &'a Overview<'a>,
    agents: Vec<&'a Text>,
}

pub fn render(overview: &Overview<'_>) -> String {
    let report = overview.report;
    let read = report.stores.iter().filter_map(|store| store.agent.as_ref());
    let exposed = report.exposures.iter().filter_map(|exposure| exposure.agent.as_ref());
    let leaking = report.leaks.iter().chain(overview.to_revoke.iter().copied()).flat_map(|leak| &leak.agents);
    let agents: BTreeSet<&Text> = read.chain(exposed).chain(leaking).collect();
    HtmlPage { report, overview, agents: agents.into_iter().collect() }.whole().into_string()
}

fn badge(severity: Severity) -> Markup {
    html! { span class={ "badge " (severity) } { (severity) } }
}

fn step(step: &Step) -> Markup {
    html! { (inert(&step.advice)) @if let Some(command) = &step.command { ": " code { (inert(command)) } } }
}

impl HtmlPage<'_> {
    fn whole(&self) -> Markup {
        let report = self.report;
        let hidden =
            |filter: &str| format!("body:has(#{filter}:checked) .leak:not(.{filter}) {{ display: none }}\n");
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
                        @for filter in self.filters() { (PreEscaped(hidden(&filter))) }
                    }
                }
                body {
                    (self.summary())
                    (self.next_steps())
                    @if !report.leaks.is_empty() || !self.overview.to_revoke.is_empty() { (self.choices()) }
                    (self.rows("In the logs, and to revoke, worst first", &self.overview.secrets))
                    (self.rows("Removed from the logs, and still to revoke", &self.overview.to_revoke))
                    (self.rows("Dead, expired, rotated, doubtful or personal", &others))
                    (self.timeline())
                    @if !self.agents.is_empty() { (self.map()) }
                    @if !report.exposures.is_empty() { (self.exposures()) }
                    (self.paths("Not read, so not known to be clean", &report.coverage.unread))
                    (self.paths("Narrowed by", &report.run.narrowed_by))
                    (self.paths("Notes", &report.coverage.notes))
                }
            }
        }
    }

    fn path(&self, path: &str) -> Markup {
        html! { code { (inert(&self.overview.host.shorten(path))) } }
    }

    fn summary(&self) -> Markup {
        let (report, overview) = (self.report, self.overview);
        let (run, options) = (&report.run, &report.run.options);
        let personal = report.leaks.iter().filter(|leak| leak.class == Class::Pii).count();
        // A zero is shown only for what was looked for, in something that was read.
        let if_read = |count: usize| (overview.files_read() > 0).then_some(count);
        let figures = [
            (if_read(overview.secrets.len()), "leaked secrets"),
            (report.removed.as_ref().map(|_| overview.to_revoke.len()), "removed, and to revoke"),
            (overview.in_use(), "still in use"),
            (if_read(overview.expired()), "expired"),
            (if_read(personal).filter(|_| options.pii), "personal data"),
            (Some(report.coverage.unread.len()), "not read"),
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
                ul.figures { @for (figure, caption) in figures { li { @match figure {
                    Some(figure) => { b { (figure) } (caption) }
                    None => { b { "?" } (caption) ": not known" }
                } } } }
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

    fn map(&self) -> Markup {
        let worst = |agent: &Text, check: Check| {
            let exposures = self
                .report
                .exposures
                .iter()
                .filter(|exposure| exposure.check == check && exposure.agent.as_ref() == Some(agent));
            exposures.max_by_key(|exposure| exposure.severity)
        };
        html! {
            h2 { "Who else has each agent's logs" }
            div { table {
                thead { tr { th { "Agent" } th { "Secrets" } @for check in CHECKS { th { span { (check) } } } } }
                tbody { @for agent in &self.agents { tr {
                    th scope="row" { (agent) }
                    td { (self.overview.secrets.iter().filter(|leak| leak.agents.contains(agent)).count()) }
                    @for check in CHECKS { td { @match worst(agent, check) {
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
            .filter_map(|leak| Some(leak.first_seen?.as_second() / 86_400))
            .collect();
        let (Some(&first), Some(&last)) = (days.iter().min(), days.iter().max()) else { return html! {} };
        let width = (last - first) / MAX_BARS + 1;
        let mut bars: BTreeMap<i64, usize> = (0..=(last - first) / width).map(|bar| (bar, 0)).collect();
        for day in &days {
            *bars.entry((day - first) / width).or_default() += 1;
        }
        let tallest = bars.values().copied().max().unwrap_or(1);
        let date = |days: i64| day(jiff::Timestamp::from_second(days * 86_400).unwrap_or_default());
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
            h2 { "Exposures" }
            @for exposure in &self.report.exposures { div.card id={ "e-" (exposure.id) } {
                (badge(exposure.severity)) " " (self.path(&exposure.path))
                span.quiet { " " (counted(exposure.secrets, "secret")) }
                p { (inert(&exposure.message)) br; span.quiet { "Fix: " (inert(&exposure.fix)) } }
            } }
        }
    }

    fn paths(&self, title: &str, items: &[Remark]) -> Markup {
        html! {
            @if !items.is_empty() {
                h2 { (title) }
                ul { @for item in items { li { (self.path(&item.path)) ": " (inert(&item.reason)) } } }
            }
        }
    }
}
