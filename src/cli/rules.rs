//! `agentlogs rules`

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::arguments::{Globals, ListFormat, RuleSet};
use super::console;
use super::exit::Exit;
use crate::config::Reach;
use crate::detect::{Detector, Rule, examples};
use crate::model::counted;
use crate::report::terminal::{badge, inert};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<RulesAction>,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: ListFormat,
}

#[derive(Subcommand)]
enum RulesAction {
    /// List every rule in force (the default)
    List,
    /// Print one rule as TOML
    Show { id: String },
    /// Check rules against their own examples and counter-examples [default: all of them]
    Test { ids: Vec<String> },
    /// Fill in a template such as 'ghp_{base62:36}', to make a fake secret for a test
    Expand { template: String },
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let context = &globals.context(Reach::ShowsRules, RuleSet::WithPii)?;
    let has_unusable = console::warn_of_unusable(context);
    let detector = &*context.detector;
    let listed = detector.rules().iter().filter(|rule| !rule.public);
    let mut has_failures = false;
    match (&arguments.action, arguments.format) {
        (None | Some(RulesAction::List), ListFormat::Json) => {
            console::print_json(&listed.map(summary).collect::<Vec<_>>())?
        }
        (None | Some(RulesAction::List), ListFormat::Text) => {
            console::print(&listed.map(line).collect::<String>())?
        }
        (Some(RulesAction::Show { id }), ListFormat::Json) => {
            console::print_json(&stated(find(detector, id)?)?)?
        }
        (Some(RulesAction::Show { id }), ListFormat::Text) => {
            console::print(&format!("[[rule]]\n{}", toml::to_string(&stated(find(detector, id)?)?)?))?
        }
        (Some(RulesAction::Test { ids }), _) => has_failures = test(detector, ids)? > 0,
        (Some(RulesAction::Expand { template }), _) => {
            console::print(&(examples::expand(template, fastrand::u64(..)) + "\n"))?
        }
    }
    Ok(Exit::found_if(has_failures).incomplete_if(has_unusable))
}

fn find<'d>(detector: &'d Detector, id: &str) -> Result<&'d Rule> {
    detector.rules().iter().find(|rule| *rule.id == *id).with_context(|| format!("there is no rule `{id}`"))
}

/// Prints each failure, and returns how many there were.
fn test(detector: &Detector, ids: &[String]) -> Result<usize> {
    let tested: Vec<&Rule> = match ids {
        [] => detector.rules().iter().collect(),
        ids => ids.iter().map(|id| find(detector, id)).collect::<Result<_>>()?,
    };
    let mut failures = Vec::new();
    for rule in &tested {
        failures.extend(
            examples::failures(detector, rule, 0)
                .iter()
                .map(|failure| inert(&format!("{}: {failure}", rule.id)) + "\n"),
        );
    }
    console::print(&format!(
        "{}{} tested, {}\n",
        failures.concat(),
        counted(tested.len(), "rule"),
        counted(failures.len(), "failure")
    ))?;
    Ok(failures.len())
}

fn line(rule: &Rule) -> String {
    format!("{:<36}  {}  {}\n", inert(&rule.id), badge(rule.severity()), inert(&rule.title))
}

fn summary(rule: &Rule) -> serde_json::Value {
    json!({
        "id": rule.id,
        "title": rule.title,
        "class": rule.class,
        "severity": rule.severity(),
        "confidence": rule.confidence,
        "revoke": rule.revoke,
    })
}

/// The rule without the fields that it leaves empty.
fn stated(rule: &Rule) -> Result<toml::Table> {
    let mut table = toml::Table::try_from(rule)?;
    table.insert("severity".to_owned(), rule.severity().to_string().into());
    table.retain(|_, value| {
        value.as_array().is_none_or(|list| !list.is_empty())
            && value.as_bool() != Some(false)
            && value.as_str() != Some("")
    });
    Ok(table)
}
