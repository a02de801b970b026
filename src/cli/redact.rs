//! `agentlogs redact`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::arguments::{Globals, ListFormat, RuleSet, Targets, intent};
use super::console;
use super::exit::Exit;
use crate::config::Reach;
use crate::model::counted;
use crate::redact::backup::Lock;
use crate::redact::{self, RedactOptions};
use crate::report::plan::PlanPage;
use crate::report::terminal::Listing;
use crate::triage::IdQuery;

#[derive(Args)]
#[command(after_long_help = "\
Examples:
  # See the plan
  agentlogs redact
  # Carry it out, after asking
  agentlogs redact --apply
  # Only the values in your .env files
  agentlogs redact --only-env --apply
  agentlogs redact --apply --backup-to ~/.ssh/id_ed25519.pub")]
pub struct Arguments {
    #[command(flatten)]
    targets: Targets,
    /// Write the changes. Without this, only the plan is shown
    #[arg(long)]
    apply: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Only this leak, even if its confidence is low or it is unusually common (repeatable)
    #[arg(long = "leak", value_name = "ID")]
    leaks: Vec<IdQuery>,
    /// Only what this rule finds (repeatable)
    #[arg(long = "rule", value_name = "ID")]
    rules: Vec<String>,
    /// Only what has leaked in this project, by its folder or its name (repeatable)
    #[arg(long = "project", value_name = "DIR")]
    projects: Vec<PathBuf>,
    /// Only the values from .env files
    #[arg(long)]
    only_env: bool,
    /// Personal data too
    #[arg(long)]
    pii: bool,
    /// Low-confidence matches too
    #[arg(long, hide_short_help = true)]
    low_confidence: bool,
    /// Undo snapshots too. One that is a git repository is deleted
    #[arg(long)]
    snapshots: bool,
    /// Remove the last copy by which a value is recognised, even if others must stay
    #[arg(long, hide_short_help = true)]
    force: bool,
    /// First save what will change, encrypted to this age or SSH public key (repeatable)
    #[arg(long, value_name = "RECIPIENT", group = "lock")]
    backup_to: Vec<String>,
    /// First save what will change, encrypted with a passphrase from a prompt or standard input
    #[arg(long, group = "lock", hide_short_help = true)]
    backup_passphrase: bool,
    /// Where to save it [default: a new file in ~/.local/state/agentlogs]
    #[arg(long, value_name = "FILE", requires = "lock", hide_short_help = true)]
    backup_file: Option<PathBuf>,
    /// List every leak and file in the plan
    #[arg(long)]
    all: bool,
    /// Do not note what is removed, so that no later audit lists it as still to revoke
    #[arg(long, hide_short_help = true)]
    no_record: bool,
    /// With json, one document is printed at the end, and --apply needs --yes
    #[arg(long, value_enum, default_value_t, hide_short_help = true)]
    format: ListFormat,
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    ensure!(
        !arguments.apply || arguments.yes || console::is_interactive(),
        "there is no terminal to ask at: add --yes to go on without asking"
    );
    ensure!(
        !arguments.apply || arguments.yes || arguments.format == ListFormat::Text,
        "with --format json nothing is asked: add --yes"
    );
    let may_choose_pii = arguments.pii || !arguments.leaks.is_empty() || !arguments.rules.is_empty();
    let context = &globals.context(Reach::Writes, RuleSet::with_pii_if(may_choose_pii))?;
    let lock = arguments.backup_lock()?;
    let planned =
        redact::plan(context, &arguments.targets.read()?, &arguments.options(), intent(arguments.apply))?;
    let is_text = arguments.format == ListFormat::Text;
    let say = |text: &str| if is_text { console::print(text) } else { Ok(()) };
    let page = PlanPage {
        host: &context.host,
        listing: Listing::by_flag(arguments.all),
        keeps_record: !arguments.no_record,
    };
    let plan = &planned.summary;
    say(&page.plan(plan))?;
    let mut document = if is_text { json!({}) } else { json!({"schema": 1, "applied": false, "plan": plan}) };
    let mut conclusion = plan.conclusion();

    let has_work = !plan.leaks.is_empty() && !plan.files.is_empty();
    let question = format!("Change {}?", counted(plan.files.len(), "file"));
    if has_work && !arguments.apply {
        say("\nNothing was changed. Add --apply to carry this out.\n")?;
    } else if has_work && (arguments.yes || console::confirm(&question)?) {
        if let Some(lock) = lock {
            let backup = planned.back_up(context, lock, arguments.backup_file.as_deref())?;
            say(&page.backup(&backup))?;
            document["backup"] = json!(planned.audit.scan.masker.path(&backup));
        }
        let outcome = planned.apply(context)?;
        say(&page.outcome(&outcome))?;
        conclusion = outcome.conclusion();
        (document["applied"], document["outcome"]) = (json!(true), json!(outcome));
    }
    if !is_text {
        console::print_json(&document)?;
    }
    Ok(conclusion.into())
}

impl Arguments {
    fn options(&self) -> RedactOptions {
        let Self { only_env, pii, low_confidence, snapshots, force, no_record, .. } = *self;
        RedactOptions {
            leaks: self.leaks.clone(),
            rules: self.rules.clone(),
            projects: self.projects.clone(),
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
