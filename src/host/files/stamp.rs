//! Tells whether a file has changed, without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::databases::side_files;
use super::status::{Identity, modified};

/// File systems round times, some by two seconds. So a write may leave the stamp of a younger file as it was.
const ROUNDING: Duration = Duration::from_secs(2);

/// A file and its other parts as the file system sees them: a database's logs, or a repository's folders of objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StampAsNumbers", into = "StampAsNumbers")]
pub struct Stamp {
    pub identity: Identity,
    /// Of all the parts.
    pub size: u64,
    /// The latest among the parts. A program can set this time to whatever it likes.
    pub modified: SystemTime,
    /// The same for the time of any change at all, which no program can set.
    changed: SystemTime,
    /// All the parts' times added up, so that a part which goes or changes shows even if another is younger.
    sum_of_changes: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        Self::with_objects(path, 1)
    }

    /// The same, but with each of a repository's objects too, of which there may be thousands.
    pub fn of_every_part(path: &Path) -> Option<Self> {
        Self::with_objects(path, 2)
    }

    fn with_objects(path: &Path, depth: usize) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let (identity, never) = (Identity::of(path, &metadata), SystemTime::UNIX_EPOCH);
        let mut stamp = Self { identity, size: 0, modified: never, changed: never, sum_of_changes: 0 };
        stamp.add(&metadata, changed(&metadata));
        if metadata.is_dir() {
            stamp.add_below(&path.join("objects"), depth);
        } else {
            let sides = side_files(path);
            for side in [sides.log, sides.journal].iter().filter_map(|path| path.metadata().ok()) {
                // Whenever root opens a database, SQLite sets the owner of these anew, and that counts as a change.
                stamp.add(&side, modified(&side));
            }
        }
        Some(stamp)
    }

    fn add_below(&mut self, folder: &Path, depth: usize) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            self.add(&metadata, changed(&metadata));
            if metadata.is_dir() && depth > 1 {
                self.add_below(&entry.path(), depth - 1);
            }
        }
    }

    fn add(&mut self, part: &Metadata, changed: SystemTime) {
        self.size += part.len();
        self.modified = self.modified.max(modified(part));
        self.changed = self.changed.max(changed);
        self.sum_of_changes = self.sum_of_changes.wrapping_add(as_number(changed));
    }

    /// Whether it is still the stamp of a file that has no other parts, going by what a walk has seen of that.
    pub fn is_of_single_file(&self, size: u64, last_change: u64) -> bool {
        (self.size, self.sum_of_changes) == (size, last_change)
    }

    /// Whether the file has surely been as it is now since `time`, and any later write will show in its stamp.
    pub fn is_older_than(&self, time: SystemTime) -> bool {
        time.duration_since(self.changed).is_ok_and(|age| age > ROUNDING)
    }
}

/// A stamp's fields in their order. Names would make up a third of the cache. So would the last two times, which are
/// usually the same as the first, and are given as their distance from it.
#[derive(Serialize, Deserialize)]
struct StampAsNumbers(Identity, u64, u64, u64, u64);

impl From<Stamp> for StampAsNumbers {
    fn from(Stamp { identity, size, modified, changed, sum_of_changes }: Stamp) -> Self {
        let (modified, changed) = (as_number(modified), as_number(changed));
        Self(identity, size, changed, changed.wrapping_sub(modified), sum_of_changes.wrapping_sub(changed))
    }
}

impl From<StampAsNumbers> for Stamp {
    fn from(StampAsNumbers(identity, size, changed, since_modified, other_changes): StampAsNumbers) -> Self {
        let as_time = |number| SystemTime::UNIX_EPOCH + Duration::from_nanos(number);
        let modified = as_time(changed.wrapping_sub(since_modified));
        Self {
            identity,
            size,
            modified,
            changed: as_time(changed),
            sum_of_changes: changed.wrapping_add(other_changes),
        }
    }
}

/// The time of a file's last change of any kind, as a number that is only to be compared.
pub fn last_change(metadata: &Metadata) -> u64 {
    as_number(changed(metadata))
}

fn as_number(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

#[cfg(unix)]
fn changed(metadata: &Metadata) -> SystemTime {
    use std::os::unix::fs::MetadataExt;
    let since_1970 = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH.checked_add(since_1970).unwrap_or_else(SystemTime::now)
}

/// Rust's library does not give Windows's time of the last change.
#[cfg(not(unix))]
fn changed(metadata: &Metadata) -> SystemTime {
    modified(metadata)
}

/// Whether `path` is on a file system of this machine that is known to stamp, and to announce, every change.
///
/// A network share may show old times, FAT keeps no time of the last change, and a FUSE program may do as it pleases.
#[cfg(target_os = "linux")]
pub fn has_reliable_stamps(path: &Path) -> bool {
    /// ext2 to ext4, Btrfs, XFS, ZFS, F2FS, bcachefs, tmpfs and overlayfs.
    const KNOWN: [u32; 8] =
        [0xEF53, 0x9123_683E, 0x5846_5342, 0x2FC1_2FC1, 0xF2F5_2010, 0xCA45_1A4E, 0x0102_1994, 0x794C_7630];
    rustix::fs::statfs(path).is_ok_and(|system| KNOWN.contains(&(system.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub fn has_reliable_stamps(path: &Path) -> bool {
    rustix::fs::statfs(path)
        .is_ok_and(|system| system.f_fstypename.map(|byte| byte as u8).starts_with(b"apfs\0"))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn has_reliable_stamps(_path: &Path) -> bool {
    false
}
