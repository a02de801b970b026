//! `agentlogs redact`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::arguments::{ListFormat, Looking, Targets, intent};
use super::{Exit, Starter, console};
use crate::config::Trust;
use crate::engine::{Engine, Planned, RedactOptions};
use crate::model::counted;
use crate::redact::backup::Lock;
use crate::report::plan::PlanPage;

#[derive(Args)]
#[command(after_help = "\
Examples:
  agentlogs redact                                      See the plan
  agentlogs redact --apply                              Carry it out, after asking
  agentlogs redact --only-env --apply                   Only the values in your .env files
  agentlogs redact --apply --backup-to ~/.ssh/id_ed25519.pub")]
pub struct Arguments {
    #[command(flatten)]
    targets: Targets,
    /// Write the changes
    #[arg(long)]
    apply: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Only this leak, even if its confidence is low or it is unusually common (repeatable)
    #[arg(long = "leak", value_name = "ID")]
    leaks: Vec<String>,
    /// Only what this rule finds (repeatable)
    #[arg(long = "rule", value_name = "ID")]
    rules: Vec<String>,
    /// Only the values from .env files
    #[arg(long)]
    only_env: bool,
    /// Personal data too
    #[arg(long)]
    pii: bool,
    /// Low-confidence matches too
    #[arg(long)]
    low_confidence: bool,
    /// Undo snapshots too. One that is a git repository is deleted
    #[arg(long)]
    snapshots: bool,
    /// Remove the last copy by which a value is recognised, even if others must stay
    #[arg(long)]
    force: bool,
    /// First save what will change, encrypted to this age or SSH public key (repeatable)
    #[arg(long, value_name = "RECIPIENT", group = "lock")]
    backup_to: Vec<String>,
    /// First save what will change, encrypted with a passphrase from a prompt or standard input
    #[arg(long, group = "lock")]
    backup_passphrase: bool,
    /// Where to save it [default: a new file in ~/.local/state/agentlogs]
    #[arg(long, value_name = "FILE", requires = "lock")]
    backup_file: Option<PathBuf>,
    /// List every leak and file in the plan
    #[arg(long)]
    all: bool,
    /// Do not note what is removed, so that no later audit lists it as still to revoke
    #[arg(long)]
    no_record: bool,
    /// With json, one document is printed at the end, and --apply needs --yes
    #[arg(long, value_enum, default_value_t)]
    format: ListFormat,
}

pub(super) fn run(starter: &mut Starter<'_>, arguments: &Arguments) -> Result<Exit> {
    ensure!(
        !arguments.apply || arguments.yes || console::is_interactive(),
        "there is no terminal to ask at: add --yes to go on without asking"
    );
    ensure!(
        !arguments.apply || arguments.yes || arguments.format == ListFormat::Text,
        "with --format json nothing is asked: add --yes"
    );
    let may_choose_pii = arguments.pii || !arguments.leaks.is_empty() || !arguments.rules.is_empty();
    let engine = starter.start(Trust::Narrowing, Looking::for_pii_if(may_choose_pii))?;
    let lock = arguments.backup_lock()?;
    let planned = engine.plan(&arguments.targets.read()?, &arguments.options(), intent(arguments.apply))?;
    if arguments.format == ListFormat::Json {
        return run_for_json(engine, planned, lock, arguments);
    }
    let page = PlanPage { host: &engine.host, all: arguments.all, keeps_record: !arguments.no_record };
    let plan = &planned.summary;
    console::print(&page.plan(plan))?;

    if plan.leaks.is_empty() || plan.files.is_empty() {
        return Ok(Exit::of(!plan.leaks.is_empty(), plan.unread.is_empty()));
    }
    if !arguments.apply {
        console::print("\nNothing was changed. Add --apply to carry this out.\n")?;
        return Ok(Exit::Found);
    }
    if !arguments.yes && !console::confirm(&format!("Change {}?", counted(plan.files.len(), "file")))? {
        return Ok(Exit::Found);
    }
    if let Some(lock) = lock {
        console::print(&page.backup(&engine.back_up(&planned, lock, arguments.backup_file.as_deref())?))?;
    }
    let outcome = engine.apply(planned)?;
    console::print(&page.outcome(&outcome))?;
    Ok(Exit::of(!outcome.left.is_empty(), outcome.is_complete))
}

fn run_for_json(
    engine: &Engine,
    planned: Planned,
    lock: Option<Lock>,
    arguments: &Arguments,
) -> Result<Exit> {
    let plan = &planned.summary;
    let mut document = json!({"schema": 1, "applied": false, "plan": plan});
    let mut exit = Exit::of(!plan.leaks.is_empty(), plan.unread.is_empty());
    if arguments.apply && !plan.leaks.is_empty() && !plan.files.is_empty() {
        if let Some(lock) = lock {
            let backup = engine.back_up(&planned, lock, arguments.backup_file.as_deref())?;
            document["backup"] = json!(engine.masker.path(&backup));
        }
        let outcome = engine.apply(planned)?;
        exit = Exit::of(!outcome.left.is_empty(), outcome.is_complete);
        document["applied"] = json!(true);
        document["outcome"] = json!(outcome);
    }
    console::print_json(&document).map(|()| exit)
}

impl Arguments {
    fn options(&self) -> RedactOptions {
        let Self { only_env, pii, low_confidence, snapshots, force, no_record, .. } = *self;
        RedactOptions {
            leaks: self.leaks.clone(),
            rules: self.rules.clone(),
            only_env,
            pii,
            low_confidence,
            snapshots,
            force,
            no_record,
            ..RedactOptions::default()
        }
    }

    fn backup_lock(&self) -> Result<Option<Lock>> {
        if !self.backup_passphrase || !self.apply {
            return (!self.backup_to.is_empty()).then(|| Lock::for_recipients(&self.backup_to)).transpose();
        }
        let passphrase = console::read_secrets("Passphrase for the backup", 1)?.remove(0);
        ensure!(
            !console::is_interactive() || console::read_secrets("The same again", 1)?[0] == passphrase,
            "the passphrases differ"
        );
        Ok(Some(Lock::Passphrase(passphrase)))
    }
}
