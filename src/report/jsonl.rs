//! One flat object a line, for a log shipper or a query engine. Each line says by itself where and when it is from.

use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::facts::Overview;

/// What every line of one run starts with.
pub struct LineStart<'a> {
    pub host: &'a str,
    pub user: &'a str,
    pub time: Timestamp,
}

impl LineStart<'_> {
    /// The fields of `item`, less its occurrences. A list becomes one text, with `; ` between its items.
    pub fn line(&self, kind: &str, item: &impl Serialize) -> String {
        let mut line = json!({"type": kind, "host": self.host, "user": self.user, "time": self.time});
        let Value::Object(fields) = json!(item) else { return format!("{line}\n") };
        for (name, value) in fields.into_iter().filter(|(name, _)| name != "occurrences") {
            line[name] = match value {
                Value::Array(items) => {
                    Vec::from_iter(items.iter().filter_map(Value::as_str)).join("; ").into()
                }
                scalar => scalar,
            };
        }
        format!("{line}\n")
    }
}

/// The summary comes last and counts the lines, so that a reader can tell a whole run from one that was cut short.
pub fn write(sink: &mut dyn Write, overview: &Overview<'_>) -> io::Result<()> {
    let (report, run) = (overview.report, &overview.report.run);
    let origin = LineStart { host: &run.host, user: &run.user, time: run.time };
    let leaks = report.leaks.iter().map(|leak| origin.line("leak", leak));
    let removed = report.removed.iter().flatten().map(|leak| origin.line("removed", leak));
    let exposures = report.exposures.iter().map(|exposure| origin.line("exposure", exposure));
    let unread = report.coverage.unread.iter().map(|remark| origin.line("unread", remark));
    let mut lines = 1;
    for line in leaks.chain(removed).chain(exposures).chain(unread) {
        sink.write_all(line.as_bytes())?;
        lines += 1;
    }
    let is_partial = report.coverage.is_narrowed() || run.options.filters.is_some();
    let summary = json!({
        "schema": report.schema,
        "version": run.version,
        "result": report.conclusion(),
        "lines": lines,
        "secrets": overview.secrets.len(),
        "to_revoke": overview.to_revoke.len(),
        "leaks": report.leaks.len(),
        "exposures": report.exposures.len(),
        "unread": report.coverage.unread.len(),
        "suppressed": report.suppressed,
        "files": overview.files_read(),
        "partial": is_partial,
        "narrowed": !run.narrowed_by.is_empty(),
        "policy": run.policy,
        "key_id": run.key_id,
    });
    sink.write_all(origin.line("summary", &summary).as_bytes())
}
