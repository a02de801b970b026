//! What `setup` plans or has done, and the sentence in an audit that says what is set up.

use super::terminal::{Page, inert};
use crate::exposure::harden::Hardened;
use crate::host::Host;
use crate::model::{Intent, counted};
use crate::setup::{Direction, Protection, Setup, SetupStep, StepState};

/// More agents' names than this would not fit the two lines of the report.
const MAX_NAMED_AGENTS: usize = 2;
/// `harden` lists the rest.
const MAX_EXPOSURES: usize = 3;

/// Whether new leaks are stopped or noticed, and the command to run if not.
pub fn protection_sentence(protection: &Protection) -> String {
    let unhooked = &protection.unhooked_agents;
    let hooks = if !protection.has_hooks {
        "No working hooks".to_owned()
    } else if unhooked.len() > MAX_NAMED_AGENTS {
        format!("No working hooks in {} or {}", unhooked[0], counted(unhooked.len() - 1, "other agent"))
    } else if !unhooked.is_empty() {
        let names: Vec<String> = unhooked.iter().map(ToString::to_string).collect();
        format!("No working hooks in {}", names.join(" or "))
    } else if protection.has_doubtful_hooks {
        format!("Hooks in {} (some may not run)", counted(protection.hooked_agents, "agent"))
    } else {
        format!("Hooks in {}", counted(protection.hooked_agents, "agent"))
    };
    let are_hooks_fine = protection.has_hooks && unhooked.is_empty();
    let joint = if are_hooks_fine == protection.watch_starts_at_login { "and" } else { "but" };
    let watch =
        if protection.watch_starts_at_login { "watch is set to start at login" } else { "no watch at login" };
    let is_complete =
        unhooked.is_empty() && !protection.has_doubtful_hooks && protection.watch_starts_at_login;
    let advice = if is_complete { "" } else { ". Run `agentlogs setup`" };
    format!("{hooks}, {joint} {watch}{advice}")
}

/// Each step, under the heading of its kind.
pub fn steps(host: &Host, setup: &Setup) -> String {
    let mut page = Page::new(host);
    if let Some(hardened) = &setup.permissions {
        page.heading("Permissions, which keep other accounts out of the logs");
        permissions(&mut page, hardened, setup.intent);
    }
    page.heading("Hooks, which stop a secret before it reaches the model");
    if setup.hooks.is_empty() {
        page.line("  None of the agents that have hooks was found.");
    }
    for of_agent in &setup.hooks {
        step(&mut page, of_agent, setup.direction);
    }
    page.heading("Watch at login, which reports each new leak in any agent's logs");
    step(&mut page, &setup.watch, setup.direction);
    page.text
}

/// The last lines: how it went, and what to run next.
pub fn closing(host: &Host, setup: &Setup) -> String {
    let mut page = Page::new(host);
    let command = host.own_command("setup");
    let undo = if setup.direction == Direction::Undo { " --undo" } else { "" };
    let (changes, unfinished) = (setup.changes(), setup.unfinished());
    page.line("");
    if setup.intent == Intent::OnlyLook && changes > 0 {
        let advice = format!("Nothing was changed. To make {}", counted(changes, "change"));
        page.advice("", &advice, Some(&format!("{command}{undo} --apply")));
        return page.text;
    }
    match changes {
        0 => page.line("Nothing to change."),
        _ => page.line(format_args!("Made {}.", counted(changes, "change"))),
    }
    if unfinished > 0 {
        page.line(format_args!(
            "Not finished: {}, marked \"failed\" or \"to do\".",
            counted(unfinished, "step")
        ));
    }
    match setup.direction {
        Direction::Install if changes > 0 => {
            page.line("Restart any agent that is open, so that it loads its hooks.");
            page.advice(
                "",
                "No log was redacted. To see what has leaked already",
                Some(&host.own_command("audit")),
            );
        }
        Direction::Install => {}
        Direction::Undo => page.line("The logs' permissions stay as they are."),
    }
    page.text
}

fn permissions(page: &mut Page<'_>, hardened: &Hardened, intent: Intent) {
    if hardened.steps.is_empty() {
        page.line("  Nothing to change.");
    }
    for step in &hardened.steps {
        page.detail(
            if intent == Intent::Apply && step.failed.is_none() { "done" } else { "change" },
            &step.action,
        );
        match &step.failed {
            Some(why) => page.detail("failed", why),
            None if intent == Intent::Apply => page.detail("undo", &step.undo),
            None => {}
        }
    }
    for exposure in hardened.open.iter().take(MAX_EXPOSURES) {
        page.detail("left", &format!("{}: {}", page.host.shorten(&exposure.path), exposure.message));
    }
    if !hardened.open.is_empty() {
        let advice = format!("To fix {} that setup leaves", counted(hardened.open.len(), "exposure"));
        page.advice("  ", &advice, Some(&page.host.own_command("harden")));
    }
}

fn step(page: &mut Page<'_>, step: &SetupStep, direction: Direction) {
    let state = match (&step.state, direction) {
        (StepState::AsWanted, Direction::Install) => "already installed",
        (StepState::AsWanted, Direction::Undo) => "not installed",
        (StepState::Planned, Direction::Install) => "to install",
        (StepState::Planned, Direction::Undo) => "to uninstall",
        (StepState::Changed, Direction::Install) => "installed",
        (StepState::Changed, Direction::Undo) => "uninstalled",
        (StepState::Failed(_), _) => "not done",
    };
    page.line(format_args!("  {}: {state} ({})", inert(&step.name), page.path(&step.path)));
    if let StepState::Failed(why) = &step.state {
        page.detail("failed", why);
    }
    if let Some(obstacle) = &step.obstacle {
        page.detail("to do", obstacle);
    }
    if let Some(note) = &step.note {
        page.detail("note", note);
    }
}
