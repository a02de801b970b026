//! Tells whether a file has changed since a scan read it, without reading it again.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use crate::model::Text;
use crate::scan::Scan;

/// The `.env` and credential files that had a secret in use, as they were during one scan.
pub struct SourceStamps(HashMap<Text, SourceStamp>);

#[derive(PartialEq, Eq)]
struct SourceStamp {
    size: u64,
    modified: SystemTime,
}

impl SourceStamp {
    fn of(file: &str) -> Option<Self> {
        let metadata = Path::new(file).metadata().ok()?;
        Some(Self { size: metadata.len(), modified: metadata.modified().ok()? })
    }
}

impl SourceStamps {
    /// A file that has changed since the scan `began` may have been read before that, and so gets no stamp.
    pub fn after(scan: &Scan, began: SystemTime) -> Self {
        let mut stamps = HashMap::new();
        for source in scan.values.iter().flat_map(|value| value.current_sources()) {
            if !stamps.contains_key(source.file())
                && let Some(stamp) = SourceStamp::of(source.file())
                && stamp.modified < began
            {
                stamps.insert(source.file().clone(), stamp);
            }
        }
        Self(stamps)
    }

    pub fn may_have_changed(&self, file: &str) -> bool {
        self.0.get(file).is_none_or(|stamp| SourceStamp::of(file).as_ref() != Some(stamp))
    }
}
