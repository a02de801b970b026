//! Which agents keep their logs for ever, or nearly.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{ExposedFiles, StoreFiles};
use crate::catalog::Store;
use crate::host::files;
use crate::model::{Check, counted};

/// Keeping logs longer than this is worth a mention.
const LONG: u64 = 90;

/// How long the store's agent keeps logs. The outer `None`: not known. The inner: for ever.
pub fn kept_days(store: &Store) -> Option<Option<u64>> {
    let retention = store.agent()?.retention.as_ref()?;
    let configured = retention.setting.as_ref().and_then(|(file, pointer)| {
        let text = files::read_text(&store.path.join(file), 4 << 20).ok()?;
        // The agent deletes nothing while it cannot parse its settings.
        serde_json::from_str::<serde_json::Value>(&text)
            .map_or(Some(None), |settings| settings.pointer(pointer)?.as_u64().map(Some))
    });
    Some(configured.unwrap_or(retention.days.map(u64::from)))
}

pub fn check(stores: &[StoreFiles<'_>]) -> Vec<ExposedFiles> {
    let mut mentioned = HashSet::new();
    let exposed = |store_files: &StoreFiles<'_>| {
        let (agent, days) = (store_files.agent()?, kept_days(store_files.store)?);
        let oldest = store_files
            .files
            .iter()
            .filter(|(_, file)| file.is_transcript())
            .map(|(_, file)| file.modified)
            .min()?;
        if days.is_some_and(|days| days <= LONG) || !mentioned.insert(agent.id.clone()) {
            return None;
        }
        let period = days.map_or("for ever".to_owned(), |days| format!("for {days} days"));
        let mut message = format!("{} keeps its logs {period}", agent.name);
        if let days @ 1.. = (Timestamp::now().as_second() - oldest) / 86_400 {
            message += &format!("; the oldest is {} old", counted(days, "day"));
        }
        Some(
            store_files
                .exposed(Check::Retention, |file| file.is_transcript())?
                .saying(message, &agent.retention.as_ref()?.advice)
                .unsure(),
        )
    };
    stores.iter().filter_map(exposed).collect()
}
