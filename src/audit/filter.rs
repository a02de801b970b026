//! Which leaks a report is to list and judge.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::result::Audit;
use crate::catalog::{is_among, named_folders};
use crate::config::Context;
use crate::model::{Filters, Leak, Limit, Severity};

#[derive(Default)]
pub struct Filter {
    pub rules: Vec<String>,
    pub projects: Vec<PathBuf>,
    pub min_severity: Option<Severity>,
    pub in_use: bool,
}

/// A filter whose projects have been looked up in one audit.
pub struct ResolvedFilter {
    /// As a report states it.
    pub stated: Filters,
    /// The projects that pass, as the leaks spell them.
    projects: BTreeSet<PathBuf>,
}

impl Filter {
    pub fn of_projects(projects: &[PathBuf]) -> Self {
        Self { projects: projects.to_vec(), ..Self::default() }
    }

    /// `None` if it lets everything pass.
    pub fn resolve(&self, context: &Context, audit: &Audit) -> Result<Option<ResolvedFilter>> {
        let mut logged = BTreeSet::new();
        if !self.projects.is_empty() {
            let of_leaks = audit.known_leaks().flat_map(|known| &known.leak.projects);
            logged.extend(
                of_leaks.map(|project| PathBuf::from(&**project)).chain(audit.scan.projects.iter().cloned()),
            );
        }
        let folders = named_folders(&context.host, &self.projects, &logged)?;
        logged.retain(|project| is_among(&context.host, project, &folders));
        let stated = Filters {
            rules: self.rules.clone(),
            projects: folders.iter().map(|folder| audit.scan.masker.path(folder)).collect(),
            min_severity: self.min_severity,
            in_use: self.in_use,
        };
        if stated == Filters::default() {
            return Ok(None);
        }
        // A project's path may hold a secret, and a leak then has it masked.
        let projects =
            logged.iter().map(|project| PathBuf::from(&*audit.scan.masker.path(project))).collect();
        Ok(Some(ResolvedFilter { stated, projects }))
    }
}

impl ResolvedFilter {
    pub fn passes(&self, leak: &Leak) -> bool {
        let Filters { rules, projects, min_severity, in_use } = &self.stated;
        let mut own_projects = leak.projects.iter().map(|project| Path::new(&**project));
        (rules.is_empty() || leak.is_of_any(rules))
            && (projects.is_empty() || own_projects.any(|project| self.projects.contains(project)))
            && min_severity.is_none_or(|least| leak.severity >= least)
            && (!in_use || leak.is_in_use())
    }

    pub fn as_limit(&self, context: &Context) -> Limit {
        let Filters { rules, projects, min_severity, in_use } = &self.stated;
        let mut options = Vec::new();
        options.extend(rules.iter().map(|id| format!("--rule {id}")));
        options.extend(projects.iter().map(|path| format!("--project {}", context.host.shorten(path))));
        options.extend(min_severity.map(|least| format!("--min-severity {least}")));
        if *in_use {
            options.push("--in-use".to_owned());
        }
        Limit::Filter(options.join(" "))
    }
}
