//! What can be known about a file without reading it.

use std::ffi::OsString;
use std::fs::{DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::host::windows;

/// Why a file for which [`is_placeholder`] holds is not read.
pub const ONLY_IN_CLOUD: &str = "it is only in the cloud, and reading it would download it";
/// The start of the year 9000. Dates end with 9999, which leaves room to add any lifetime to a file's time.
const LATEST: Duration = Duration::from_secs(221_845_392_000);

/// The same for every name of one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity(u64, u64);

impl Identity {
    /// Of what is no file.
    pub const NONE: Self = Self(u64::MAX, u64::MAX);

    /// The same for every file of one file system.
    pub fn device(self) -> u64 {
        self.0
    }

    /// Of the file at `path`, or of the one that it links to.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::of(path, &metadata))
    }

    #[cfg(unix)]
    pub fn of(_path: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(metadata.dev(), metadata.ino())
    }

    /// A file that Windows will not tell about is known by its path.
    #[cfg(windows)]
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        use std::hash::BuildHasher;
        match information(path, metadata) {
            Ok(file) if file.file_index() != 0 => Self(file.volume_serial_number(), file.file_index()),
            _ => Self(0, rustc_hash::FxBuildHasher.hash_one(resolve(path))),
        }
    }
}

/// Asks for no right to the file, so another program's hold is no obstacle, and nothing is downloaded from a cloud.
#[cfg(windows)]
fn information(path: &Path, metadata: &Metadata) -> io::Result<winapi_util::file::Information> {
    use std::os::windows::fs::OpenOptionsExt;
    const ALSO_FOLDERS: u32 = 0x0200_0000;
    const LINK_ITSELF: u32 = 0x0020_0000;
    let flags = if metadata.is_symlink() { ALSO_FOLDERS | LINK_ITSELF } else { ALSO_FOLDERS };
    winapi_util::file::information(std::fs::File::options().access_mode(0).custom_flags(flags).open(path)?)
}

/// What an entry is, if asking its folder is quicker than going by its path. On Windows, a folder has old figures for a
/// file that is open.
pub fn metadata_in_folder(entry: &DirEntry) -> Option<Metadata> {
    if cfg!(unix) { entry.metadata().ok() } else { None }
}

/// The real path, as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    dunce::canonicalize(path).map(windows::without_verbatim).unwrap_or_else(|_| {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => resolve(&Path::new(".").join(parent)).join(name),
            _ => path.to_owned(),
        }
    })
}

/// When it was last written. A file system can store any 64 bits as a time, so this is kept between 1970 and 9000.
pub fn modified(metadata: &Metadata) -> SystemTime {
    metadata.modified().unwrap_or(UNIX_EPOCH).clamp(UNIX_EPOCH, UNIX_EPOCH + LATEST)
}

/// The same in seconds since 1970.
pub fn modified_second(metadata: &Metadata) -> i64 {
    modified(metadata).duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed()
}

/// Whether we lack the right to do what failed.
pub fn is_denial(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
}

/// Whether it is a folder that we may not list.
pub fn is_denied_folder(path: &Path) -> bool {
    path.read_dir().is_err_and(|error| is_denial(&error))
}

/// `path` itself if it can be seen, and otherwise the folder above it that keeps us out.
pub fn denying_folder(path: &Path) -> &Path {
    path.ancestors().find(|step| step.symlink_metadata().is_ok()).unwrap_or(path)
}

/// `path` with `suffix` added to its last name.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    OsString::from_iter([path.as_os_str(), suffix.as_ref()]).into()
}

/// Its contents are only in a cloud, and reading it would download them.
pub fn is_placeholder(path: &Path, _metadata: &Metadata) -> bool {
    #[cfg(target_os = "macos")]
    const SF_DATALESS: u32 = 0x4000_0000;
    #[cfg(target_os = "macos")]
    if std::os::macos::fs::MetadataExt::st_flags(_metadata) & SF_DATALESS != 0 {
        return true;
    }
    #[cfg(windows)]
    const OFFLINE_OR_RECALLED: u32 = 0x1000 | 0x4_0000 | 0x40_0000;
    #[cfg(windows)]
    if std::os::windows::fs::MetadataExt::file_attributes(_metadata) & OFFLINE_OR_RECALLED != 0 {
        return true;
    }
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") && name.ends_with(b".icloud")
}

/// Programs leave these beside their files, and they hold nothing.
pub fn is_socket(path: &Path, _metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_socket(&_metadata.file_type()) {
        return true;
    }
    _metadata.is_symlink() && path.extension().is_some_and(|ending| ending == "sock" || ending == "socket")
}

/// How many names the file has.
#[cfg(unix)]
pub fn hard_links(_path: &Path, metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::nlink(metadata)
}

#[cfg(windows)]
pub fn hard_links(path: &Path, metadata: &Metadata) -> u64 {
    information(path, metadata).map_or(1, |file| file.number_of_links())
}
