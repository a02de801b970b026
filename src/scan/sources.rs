//! Values to hunt, from the places where secrets belong: `.env` files, and agents' and other programs' credential files.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use super::candidates::Candidates;
use super::value::Source;
use super::{credentials, names};
use crate::catalog::{HomeSource, Inventory, Role, is_env_file, is_env_template};
use crate::detect::finders::dotenv::{self, Variable};
use crate::detect::{Claim, Detector};
use crate::host::files::{self, Identity};
use crate::model::{Diagnostic, text_of};

const MAX_SOURCE: u64 = 4 << 20;

/// The secrets of one `.env` file, or of another file of the user's own.
pub struct EnvFile {
    pub claims: Vec<(Claim, Source)>,
    /// What in it may not have been read as it was meant.
    pub notes: Vec<Diagnostic>,
}

impl EnvFile {
    pub(super) fn add_to(
        self,
        detector: &Detector,
        candidates: &mut Candidates,
        diagnostics: &mut BTreeSet<Diagnostic>,
    ) {
        diagnostics.extend(self.notes);
        for (claim, source) in self.claims {
            candidates.add(detector, claim, Some(source), None);
        }
    }
}

/// Adds the values of the inventory's `.env` and credential files. Returns the credential files that held any.
pub(super) fn add_all(
    detector: &Detector,
    inventory: &Inventory,
    candidates: &mut Candidates,
    diagnostics: &mut BTreeSet<Diagnostic>,
) -> FxHashSet<Identity> {
    for path in &inventory.env_files {
        if is_env_template(path) {
            log::info!("{}: skipped: its name says that it is a template", path.display());
            continue;
        }
        match read_env_file(detector, path) {
            Ok(env_file) => env_file.add_to(detector, candidates, diagnostics),
            Err(error) => diagnostics.extend([Diagnostic::unread(path, error)]),
        }
    }
    for (path, source) in &inventory.credential_files {
        match read_credential_file(detector, path, *source) {
            Ok(file) => file.add_to(detector, candidates, diagnostics),
            Err(error) if source.is_none() => diagnostics.extend([Diagnostic::unread(path, error)]),
            Err(error) => {
                diagnostics.extend([Diagnostic::note(path, error.context("its values were not hunted"))])
            }
        }
    }
    let mut with_credentials = FxHashSet::default();
    for file in
        inventory.files.iter().filter(|file| file.role == Role::Credential && !is_env_file(&file.path))
    {
        let text = match files::read_text(&file.path, MAX_SOURCE) {
            Ok(text) => text,
            Err(error) => {
                diagnostics.insert(Diagnostic::note(&file.path, error.context("its values were not hunted")));
                continue;
            }
        };
        log::info!("{}: read for values to hunt: secrets belong there", file.path.display());
        let claims = if file.is_loaded {
            credentials::in_shell_snapshot(detector, &text)
        } else {
            credentials::of_agent(
                detector,
                &file.path.file_stem().unwrap_or_default().to_string_lossy(),
                &text,
            )
        };
        for claim in claims {
            with_credentials.insert(file.identity);
            candidates.add(detector, claim, Some(Source::Credentials { file: text_of(&file.path) }), None);
        }
    }
    with_credentials
}

pub fn read_env_file(detector: &Detector, path: &Path) -> Result<EnvFile> {
    let text = read(path)?;
    let mut file = judge(detector, path, &text, dotenv::parse(&text));
    if let [first, others @ ..] = &dotenv::unread_lines(&text)[..] {
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let remark =
            format!("line {first}{more} may hold a secret that is not hunted: write it as NAME=value");
        file.notes.push(Diagnostic::note(path, remark));
    }
    Ok(file)
}

fn read_credential_file(detector: &Detector, path: &Path, source: Option<&HomeSource>) -> Result<EnvFile> {
    let text = read(path)?;
    let variables = match source {
        Some(source) => credentials::of_program(source, &text),
        None => credentials::variables("secret", &text),
    };
    Ok(judge(detector, path, &text, variables))
}

fn read(path: &Path) -> Result<String> {
    let text = files::read_text(path, MAX_SOURCE)?;
    ensure!(!text.contains('\0'), "it holds NUL bytes: save it as UTF-8, or as UTF-16 with a BOM");
    log::info!("{}: read for values to hunt: secrets belong there", path.display());
    Ok(text)
}

/// Picks the secrets among the `variables` of the file at `path`.
fn judge(detector: &Detector, path: &Path, text: &str, variables: Vec<Variable>) -> EnvFile {
    let mut claims = Vec::new();
    let mut notes = Vec::new();
    if variables.iter().any(|variable| variable.value.contains(char::REPLACEMENT_CHARACTER)) {
        notes.push(Diagnostic::note(
            path,
            "it is not UTF-8, so its values with accents may be missed: save it as UTF-8",
        ));
    }
    for variable in variables {
        let found = detector.in_variable(&variable.name, variable.value.as_bytes());
        if found.is_empty() {
            log::info!(
                "{}: {} is not hunted: neither its name nor its value is like a secret's",
                path.display(),
                variable.name
            );
        }
        let source =
            Source::Env { retired: variable.retired, file: text_of(path), name: variable.name.into() };
        claims.extend(found.into_iter().map(|claim| (claim, source.clone())));
    }
    // Only together do an identifier and its secret show that they are a pair.
    for pair in
        detector.scan_text(text.as_bytes()).into_iter().filter(|found| found.claim.identifier.is_some())
    {
        for (claim, _) in claims.iter_mut().filter(|(claim, _)| claim.value() == pair.claim.value()) {
            *claim = Claim { evidence: claim.evidence.max(pair.claim.evidence), ..pair.claim.clone() };
        }
    }
    for (claim, _) in &mut claims {
        claim.is_name = claim.could_be_name() && names::is_named_by_env_file(claim, path, text);
    }
    EnvFile { claims, notes }
}
