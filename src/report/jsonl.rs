//! One flat object a line, for a log shipper or a query engine. Each line says by itself where and when it is from.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

/// What every line of one run starts with.
pub struct Origin<'a> {
    pub host: &'a str,
    pub user: &'a str,
    pub time: Timestamp,
}

impl Origin<'_> {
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
