//! `setup` from end to end. A step that fails does not keep the others from being tried.

use std::path::Path;

use anyhow::Result;

use super::service::{Launch, Ownership, Service};
use super::step::{SetupStep, StepState};
use crate::config::Context;
use crate::exposure::harden::{HardenOptions, Hardened, harden};
use crate::hook::install::{Goal, Installation};
use crate::model::Intent;
use crate::scan::Selection;

const USERS_OWN: &str = "you wrote or changed this file, so it is left as it is";
const NOT_ASKED: &str = "this is not the home that you logged in to, so nothing is started or stopped now";

/// Whether protection is put in place or taken back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Install,
    Undo,
}

/// What was planned or done.
pub struct Setup {
    pub direction: Direction,
    pub intent: Intent,
    /// `None` for an undo, which opens the logs to nobody.
    pub permissions: Option<Hardened>,
    pub hooks: Vec<SetupStep>,
    pub watch: SetupStep,
}

impl Setup {
    /// How many changes are planned or made.
    pub fn changes(&self) -> usize {
        let of_permissions = self.permissions.iter().flat_map(|hardened| &hardened.steps);
        let is_change = |step: &&SetupStep| matches!(step.state, StepState::Planned | StepState::Changed);
        of_permissions.filter(|step| step.failed.is_none()).count() + self.steps().filter(is_change).count()
    }

    /// How many steps have failed, or wait for the user.
    pub fn unfinished(&self) -> usize {
        let of_permissions = self.permissions.iter().flat_map(|hardened| &hardened.steps);
        of_permissions.filter(|step| step.failed.is_some()).count()
            + self.steps().filter(|step| step.needs_user()).count()
    }

    fn steps(&self) -> impl Iterator<Item = &SetupStep> {
        self.hooks.iter().chain([&self.watch])
    }
}

/// Plans every step, and with [`Intent::Apply`] takes it. No log's contents are changed.
pub fn set_up(context: &Context, direction: Direction, intent: Intent) -> Result<Setup> {
    let permissions = match direction {
        Direction::Install => {
            Some(harden(context, &Selection::default(), &HardenOptions::default(), intent)?)
        }
        Direction::Undo => None,
    };
    let mut hooks = Vec::new();
    for installation in Installation::of_present_agents(context)? {
        hooks.push(take_step(
            context,
            &installation.agent.name,
            &installation.path,
            |step| match direction {
                Direction::Install => install_hooks(context, &installation, intent, step),
                Direction::Undo => change_hooks(&installation, Goal::Gone, intent, step),
            },
        ));
    }
    let service = Service::of(&context.host);
    let watch = take_step(context, service.kind(), &service.path, |step| match direction {
        Direction::Install => install_service(context, &service, intent, step),
        Direction::Undo => remove_service(context, &service, intent, step),
    });
    Ok(Setup { direction, intent, permissions, hooks, watch })
}

/// Lets `work` fill in a step, and keeps its error as the reason why the step failed.
fn take_step(
    context: &Context,
    name: &str,
    path: &Path,
    work: impl FnOnce(&mut SetupStep) -> Result<()>,
) -> SetupStep {
    let masker = &context.rule_masker;
    let (name, path) = (masker.name(name), masker.path(path));
    let mut step = SetupStep { name, path, state: StepState::AsWanted, obstacle: None, note: None };
    if let Err(error) = work(&mut step) {
        step.state = StepState::Failed(masker.name(&format!("{error:#}")));
    }
    step
}

fn install_hooks(
    context: &Context,
    installation: &Installation<'_>,
    intent: Intent,
    step: &mut SetupStep,
) -> Result<()> {
    let (host, masker) = (&context.host, &context.rule_masker);
    // Unattended redaction is the user's own choice, so it is turned neither on nor off.
    let redact_on_end = installation.status(host)?.redacts_on_end;
    change_hooks(installation, Goal::Installed { redact_on_end }, intent, step)?;
    if step.state == StepState::Planned {
        return Ok(());
    }
    let status = installation.status(host)?;
    step.obstacle = status.problem.map(|why| masker.name(&why));
    step.note = status.warning.map(|why| masker.name(&why));
    if step.state == StepState::Changed && step.obstacle.is_none() && step.note.is_none() {
        step.note = installation.hooks.after_install.as_ref().map(|note| masker.name(note));
    }
    Ok(())
}

fn change_hooks(
    installation: &Installation<'_>,
    goal: Goal,
    intent: Intent,
    step: &mut SetupStep,
) -> Result<()> {
    let plan = installation.plan(goal)?;
    if plan.is_empty() {
        return Ok(());
    }
    step.state = StepState::Planned;
    if intent == Intent::Apply {
        plan.apply()?;
        step.state = StepState::Changed;
    }
    Ok(())
}

fn install_service(
    context: &Context,
    service: &Service<'_>,
    intent: Intent,
    step: &mut SetupStep,
) -> Result<()> {
    let masker = &context.rule_masker;
    if service.ownership()? == Ownership::Users {
        step.note = Some(masker.name(USERS_OWN));
        if !service.starts_at_login() {
            step.obstacle = Some(masker.name("it is not set to start at login: enable it, or delete it"));
        }
        return Ok(());
    }
    let text = service.text_for(&Launch::of(context)?)?;
    if !service.can_ask_manager() {
        step.note = Some(masker.name(NOT_ASKED));
    }
    if service.is_installed_as(&text)? && (!service.can_ask_manager() || service.is_started()) {
        return Ok(());
    }
    step.state = StepState::Planned;
    if intent == Intent::Apply {
        service.install(&text)?;
        step.state = StepState::Changed;
        step.obstacle =
            service.start().err().map(|error| masker.name(&format!("it did not start: {error:#}")));
    }
    Ok(())
}

fn remove_service(
    context: &Context,
    service: &Service<'_>,
    intent: Intent,
    step: &mut SetupStep,
) -> Result<()> {
    let masker = &context.rule_masker;
    match service.ownership()? {
        Ownership::NoFile => return Ok(()),
        Ownership::Users => anyhow::bail!(USERS_OWN),
        Ownership::Ours => step.state = StepState::Planned,
    }
    if !service.can_ask_manager() {
        step.note = Some(masker.name(NOT_ASKED));
    }
    if intent == Intent::Apply {
        let stopped = service.stop();
        service.remove()?;
        step.state = StepState::Changed;
        step.obstacle =
            stopped.err().map(|error| masker.name(&format!("it may still be running: {error:#}")));
    }
    Ok(())
}
