//! The page's filters. They are radio buttons and CSS, so every count that they can lead to is in the page beforehand.

use maud::{Markup, html};

use crate::model::{Leak, Severity, Text};

const SEVERITIES: [Severity; 4] = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];

/// One radio button.
struct FilterChoice<'a> {
    /// It is also the class of the rows that it keeps.
    id: String,
    label: String,
    keeps: Kept<'a>,
}

enum Kept<'a> {
    All,
    InUse,
    MayWork,
    OfSeverity(Severity),
    OfAgent(&'a Text),
}

pub struct PageFilters<'a> {
    /// Each with its legend. Its first choice keeps all.
    groups: [(&'static str, Vec<FilterChoice<'a>>); 3],
}

impl<'a> FilterChoice<'a> {
    fn new(id: impl Into<String>, label: impl ToString, keeps: Kept<'a>) -> Self {
        Self { id: id.into(), label: label.to_string(), keeps }
    }

    fn narrows(&self) -> bool {
        !matches!(self.keeps, Kept::All)
    }

    fn keeps(&self, leak: &Leak) -> bool {
        match self.keeps {
            Kept::All => true,
            Kept::InUse => leak.is_live_secret() && leak.is_in_use(),
            Kept::MayWork => leak.is_live_secret(),
            Kept::OfSeverity(severity) => leak.severity == severity,
            Kept::OfAgent(agent) => leak.agents.contains(agent),
        }
    }
}

impl<'a> PageFilters<'a> {
    pub fn new(agents: &[&'a Text]) -> Self {
        let all = |id| vec![FilterChoice::new(id, "all", Kept::All)];
        let (mut by_status, mut by_severity, mut by_agent) =
            (all("any-status"), all("any-severity"), all("any-agent"));
        by_status.push(FilterChoice::new("in-use", "in use", Kept::InUse));
        by_status.push(FilterChoice::new("may-work", "may still work", Kept::MayWork));
        for severity in SEVERITIES {
            by_severity.push(FilterChoice::new(
                format!("is-{severity}"),
                severity,
                Kept::OfSeverity(severity),
            ));
        }
        for (index, agent) in agents.iter().enumerate() {
            by_agent.push(FilterChoice::new(format!("agent-{index}"), agent, Kept::OfAgent(agent)));
        }
        Self { groups: [("Status", by_status), ("Severity", by_severity), ("Agent", by_agent)] }
    }

    fn choices(&self) -> impl Iterator<Item = &FilterChoice<'a>> {
        self.groups.iter().flat_map(|(_, choices)| choices)
    }

    /// A choice hides the rows that it does not keep, and the counts that are for another of its group.
    pub fn style(&self) -> String {
        let mut style = String::new();
        for choice in self.choices() {
            let (id, chosen) = (&choice.id, format!("body:has(#{}:checked)", choice.id));
            style += &format!("{chosen} .count:not(.for-{id}) {{ display: none }}\n");
            if choice.narrows() {
                style += &format!("{chosen} .leak:not(.{id}) {{ display: none }}\n");
                style += &format!("{chosen} :is(.filtered, .by-{id}) {{ display: revert }}\n");
            }
        }
        style
    }

    pub fn classes_of(&self, leak: &Leak) -> String {
        let keeping = self.choices().filter(|choice| choice.narrows() && choice.keeps(leak));
        Vec::from_iter(keeping.map(|choice| &*choice.id)).join(" ")
    }

    pub fn buttons(&self) -> Markup {
        html! { @for (legend, choices) in &self.groups { fieldset {
            legend { (legend) }
            @for choice in choices {
                label { input type="radio" name=(legend) id=(choice.id) checked[!choice.narrows()]; (choice.label) }
            }
        } } }
    }

    /// Names the filters that are on, since paper has no buttons. It is hidden while there is none.
    pub fn notice(&self) -> Markup {
        html! { p.limit.filtered {
            "Rows are filtered: "
            @for choice in self.choices().filter(|choice| choice.narrows()) {
                b class={ "by by-" (choice.id) } { (choice.label) ". " }
            }
            "The figures, the chart and the table count them all."
        } }
    }

    /// How many of `leaks` are shown, for each way in which the buttons can be set.
    pub fn counts(&self, leaks: &[&Leak]) -> Markup {
        let [(_, statuses), (_, severities), (_, agents)] = &self.groups;
        html! { @for status in statuses { @for severity in severities { @for agent in agents {
            (count([status, severity, agent], leaks))
        } } } }
    }
}

fn count(choices: [&FilterChoice<'_>; 3], leaks: &[&Leak]) -> Markup {
    let shown = leaks.iter().filter(|leak| choices.iter().all(|choice| choice.keeps(leak))).count();
    let labels: Vec<&str> =
        choices.iter().filter(|choice| choice.narrows()).map(|choice| &*choice.label).collect();
    html! { span class={ "count" @for choice in choices { " for-" (choice.id) } } {
        @if labels.is_empty() { (shown) } @else { (shown) " of " (leaks.len()) ": " (labels.join(", ")) }
    } }
}
