//! `agentlogs rules`

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::config::Trust;
use super::session::{Globals, Session};
use super::stores::Listing;
use super::{Exit, console};
use crate::detect::{Rule, examples};
use crate::finding::counted;
use crate::report::terminal::{badge, inert};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Listing,
}

#[derive(Subcommand)]
enum Action {
    /// List every rule in force (the default)
    List,
    /// Print one rule as TOML
    Show { id: String },
    /// Check rules against their own examples and counter-examples [default: all of them]
    Test { ids: Vec<String> },
    /// Fill in a template such as 'ghp_{base62:36}', to make a fake secret for a test
    Expand { template: String },
}

pub fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let session = Session::new(globals, Trust::All, true)?;
    let rules = session.detector.rules();
    let find = |id: &String| {
        rules.iter().find(|rule| *rule.id == **id).with_context(|| format!("there is no rule `{id}`"))
    };
    match (&arguments.action, arguments.format) {
        (None | Some(Action::List), Listing::Json) => {
            console::print_json(&rules.iter().filter(|rule| !rule.public).map(summary).collect::<Vec<_>>())?
        }
        (None | Some(Action::List), Listing::Text) => {
            let line = |rule: &Rule| {
                format!("{:<36}  {}  {}\n", inert(&rule.id), badge(rule.severity()), inert(&rule.title))
            };
            console::print(&rules.iter().filter(|rule| !rule.public).map(line).collect::<String>())?;
        }
        (Some(Action::Show { id }), Listing::Json) => console::print_json(&stated(find(id)?)?)?,
        (Some(Action::Show { id }), Listing::Text) => {
            console::print(&format!("[[rule]]\n{}", toml::to_string(&stated(find(id)?)?)?))?
        }
        (Some(Action::Test { ids }), _) => {
            let tested: Vec<&Rule> = if ids.is_empty() {
                rules.iter().collect()
            } else {
                ids.iter().map(find).collect::<Result<_>>()?
            };
            let failures = tested.iter().flat_map(|rule| {
                examples::failures(&session.detector, rule, 0)
                    .into_iter()
                    .map(|failure| inert(&format!("{}: {failure}", rule.id)) + "\n")
            });
            let failures: Vec<String> = failures.collect();
            console::print(&format!(
                "{}{} tested, {}\n",
                failures.concat(),
                counted(tested.len(), "rule"),
                counted(failures.len(), "failure")
            ))?;
            return Ok(if failures.is_empty() { Exit::Clean } else { Exit::Found });
        }
        (Some(Action::Expand { template }), _) => {
            console::print(&(examples::expand(template, fastrand::u64(..)) + "\n"))?
        }
    }
    Ok(Exit::Clean)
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
