//! Which leaks a report is to list and judge.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::result::Audit;
use crate::config::Context;
use crate::host::files;
use crate::model::{Filters, Leak, Limit, Masked, Severity};

#[derive(Default)]
pub struct Filter {
    pub rules: Vec<String>,
    pub projects: Vec<PathBuf>,
    pub min_severity: Option<Severity>,
    pub in_use: bool,
}

impl Filter {
    /// The filter as a report states it, which is also the form in which it is compared with masked paths.
    /// `None` if it lets everything pass.
    pub(super) fn resolve(&self, audit: &Audit) -> Result<Option<Filters>> {
        let filters = Filters {
            rules: self.rules.clone(),
            projects: self
                .projects
                .iter()
                .map(|path| audit.scan.masker.path(&files::resolve(path)))
                .collect(),
            min_severity: self.min_severity,
            in_use: self.in_use,
        };
        Ok((filters != Filters::default()).then_some(filters))
    }
}

pub fn passes(filters: &Filters, leak: &Leak) -> bool {
    (filters.rules.is_empty() || leak.is_of_any(&filters.rules))
        && (filters.projects.is_empty() || leak.projects.iter().any(|project| is_chosen(filters, project)))
        && filters.min_severity.is_none_or(|least| leak.severity >= least)
        && (!filters.in_use || leak.is_in_use())
}

fn is_chosen(filters: &Filters, project: &Masked) -> bool {
    let project = files::resolve(Path::new(&**project));
    filters.projects.iter().any(|folder| project.starts_with(&**folder))
}

pub fn as_limit(context: &Context, filters: &Filters) -> Limit {
    let mut options = Vec::new();
    options.extend(filters.rules.iter().map(|id| format!("--rule {id}")));
    options.extend(filters.projects.iter().map(|path| format!("--project {}", context.host.shorten(path))));
    options.extend(filters.min_severity.map(|least| format!("--min-severity {least}")));
    if filters.in_use {
        options.push("--in-use".to_owned());
    }
    Limit::Filter(options.join(" "))
}
