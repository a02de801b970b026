//! One file in which secrets belong: its variables, and which of those are secrets.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::variable::Variable;
use super::{credentials, dotenv, names, shell};
use crate::catalog::HomeSource;
use crate::detect::rules::Finder;
use crate::detect::{Claim, Detector, is_name_of_resource};
use crate::host::files;
use crate::model::{Diagnostic, text_of};
use crate::scan::value::Source;

const MAX_SOURCE: u64 = 4 << 20;

/// Who keeps a file, which says how it is read.
#[derive(Clone, Copy)]
pub enum Keeper {
    /// A project, or the user with `--env-file`.
    Project,
    /// Another program in the home.
    Program(&'static HomeSource),
    /// The user, who has named it in `credential-files`.
    User,
    /// An agent, among its own credentials.
    Agent,
    /// An agent, which loads it into each shell of a conversation that is open.
    AgentsShell,
}

impl Keeper {
    /// Whether the file is an agent's, which the user did not write and cannot be asked to save differently.
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Agent | Self::AgentsShell)
    }
}

/// A file that has been read, and not yet judged.
pub struct SourceFile {
    path: PathBuf,
    keeper: Keeper,
    text: String,
    pub variables: Vec<Variable>,
}

impl SourceFile {
    /// Reads the variables of the file at `path`. That is cheap, and judging them is not.
    pub fn read(path: &Path, keeper: Keeper) -> Result<Self> {
        let text = files::read_text(path, MAX_SOURCE)?;
        ensure!(
            keeper.is_agent() || !text.contains('\0'),
            "it holds NUL bytes: save it as UTF-8, or as UTF-16 with a BOM"
        );
        log::info!("{}: read for values to search for: secrets belong there", path.display());
        let mut variables = match keeper {
            Keeper::Project if is_envrc(path) => shell::parse(&text),
            Keeper::Project => dotenv::parse(&text),
            Keeper::Program(source) => credentials::of_program(source, &text),
            Keeper::AgentsShell => vec![Variable::new("", &text)],
            Keeper::User => credentials::variables("secret", &text),
            Keeper::Agent => {
                credentials::variables(&path.file_stem().unwrap_or_default().to_string_lossy(), &text)
            }
        };
        let mut urls = if keeper.is_agent() { Vec::new() } else { credentials::urls(&text) };
        let in_variables: BTreeSet<&str> = variables.iter().map(|variable| &*variable.value).collect();
        urls.retain(|url| {
            let assigned = url.value.split_once('=').map_or("", |(_, value)| value);
            !in_variables.contains(&*url.value) && !in_variables.contains(assigned)
        });
        variables.extend(urls);
        Ok(Self { path: path.to_owned(), keeper, text, variables })
    }

    /// What in it may not have been read as it was meant.
    pub fn notes(&self) -> Vec<Diagnostic> {
        let mut notes = Vec::new();
        let is_garbled =
            self.variables.iter().any(|variable| variable.value.contains(char::REPLACEMENT_CHARACTER));
        if is_garbled && !self.keeper.is_agent() {
            let remark = "it is not UTF-8, so its values with accents may be missed: save it as UTF-8";
            notes.push(Diagnostic::note(&self.path, remark));
        }
        if matches!(self.keeper, Keeper::Project)
            && let [first, others @ ..] = &dotenv::unread_lines(&self.text)[..]
        {
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            let remark = format!(
                "line {first}{more} may hold a secret that is not searched for: write it as NAME=value"
            );
            notes.push(Diagnostic::note(&self.path, remark));
        }
        notes
    }

    /// The secrets among some of its `variables`.
    pub fn secrets_among(&self, detector: &Detector, variables: &[Variable]) -> Vec<(Claim, Source)> {
        let mut secrets = Vec::new();
        for variable in variables {
            let claims = self.claims_in(detector, variable);
            if claims.is_empty() {
                self.log_passed_over(variable);
            }
            secrets.extend(claims.into_iter().map(|claim| (claim, self.source_of(variable))));
        }
        self.join_pairs(detector, &mut secrets);
        for (claim, _) in &mut secrets {
            claim.uses.is_own_name =
                claim.could_be_name() && names::is_named_by_file(claim.value(), &self.path, &self.text);
        }
        secrets
    }

    fn claims_in(&self, detector: &Detector, variable: &Variable) -> Vec<Claim> {
        let (name, value) = (&variable.name, variable.value.as_bytes());
        if is_name_of_resource(name.as_bytes(), value, self.is_mostly_settings()) {
            Vec::new()
        } else if matches!(self.keeper, Keeper::AgentsShell) {
            credentials::in_shell_snapshot(detector, &variable.value)
        } else if matches!(self.keeper, Keeper::Agent) {
            credentials::of_agent(detector, variable)
        } else {
            let mut claims = detector.in_variable(name, value);
            // A start-up file is full of settings that only look random: `LSCOLORS=ExFxBxDxCxegedabagacad`.
            if matches!(self.keeper, Keeper::Program(source) if source.is_script) {
                claims.retain(|claim| detector.rule_of(claim).finder != Some(Finder::Supplied));
            }
            claims
        }
    }

    /// Such a file often says what a secret is called elsewhere, and seldom holds one that is made of words.
    fn is_mostly_settings(&self) -> bool {
        match self.keeper {
            Keeper::Project => is_envrc(&self.path) || self.path.extension().is_some_and(|it| it == "tfvars"),
            Keeper::Program(source) => source.is_script,
            Keeper::User | Keeper::Agent | Keeper::AgentsShell => false,
        }
    }

    fn source_of(&self, variable: &Variable) -> Source {
        let file = text_of(&self.path);
        match self.keeper {
            Keeper::Agent | Keeper::AgentsShell => Source::Credentials { file },
            _ => Source::Env { retired: variable.retired, file, name: variable.name.as_str().into() },
        }
    }

    /// Gives only the line's number. What was read as a name may be a value, such as the last line of a key in base64.
    fn log_passed_over(&self, variable: &Variable) {
        if log::log_enabled!(log::Level::Info)
            && let Some(offset) = variable.offset
        {
            let line = self.text[..offset].matches('\n').count() + 1;
            log::info!(
                "{}:{line}: not searched for: neither its name nor its value is like a secret's",
                self.path.display()
            );
        }
    }

    /// Only together do an identifier and its secret show that they are a pair.
    fn join_pairs(&self, detector: &Detector, secrets: &mut [(Claim, Source)]) {
        let has_identifier = secrets.iter().any(|(claim, _)| {
            detector.rules().iter().any(|rule| rule.is_identified_by(detector.rule_of(claim)))
        });
        if !has_identifier {
            return;
        }
        let found = detector.scan_text(self.text.as_bytes()).into_iter().map(|found| found.claim);
        for pair in found.filter(|claim| claim.identifier.is_some()) {
            for (claim, _) in secrets.iter_mut().filter(|(claim, _)| claim.value() == pair.value()) {
                *claim = Claim { evidence: claim.evidence.max(pair.evidence), ..pair.clone() };
            }
        }
    }
}

/// direnv's file, which is a shell script.
fn is_envrc(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".envrc"))
}
