//! What the file system knows about a file, in the same terms on every platform.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{macos, windows};

pub const ONLY_IN_CLOUD: &str = "it is only in the cloud, and reading it would download it";

/// The same for every name of one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity(u64, u64);

impl Identity {
    /// Of what is no file.
    pub const NONE: Self = Self(u64::MAX, u64::MAX);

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
    winapi_util::file::information(File::options().access_mode(0).custom_flags(flags).open(path)?)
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

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    OsString::from_iter([path.as_os_str(), suffix.as_ref()]).into()
}

/// Opens a regular file. A pipe that has taken its place cannot block us.
pub fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(options, rustix::fs::OFlags::NONBLOCK.bits() as i32);
    let file = options.open(path).map_err(macos::with_advice).map_err(windows::with_advice)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Reads a settings file of at most `limit` bytes, in whichever Unicode encoding its BOM names.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    ensure!(!path.metadata().is_ok_and(|metadata| is_placeholder(path, &metadata)), ONLY_IN_CLOUD);
    let file = open(path, File::options().read(true))?;
    ensure!(file.metadata()?.len() <= limit, "larger than the limit of {} MB", limit >> 20);
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot create {}", path.display()))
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

#[cfg(unix)]
pub fn hard_links(_path: &Path, metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::nlink(metadata)
}

#[cfg(windows)]
pub fn hard_links(path: &Path, metadata: &Metadata) -> u64 {
    information(path, metadata).map_or(1, |file| file.number_of_links())
}

/// Deletes a folder with all that is in it. Git makes its objects read-only, which on Windows also forbids deleting them.
pub fn remove_folder(path: &Path) -> io::Result<()> {
    #[cfg(windows)]
    for entry in ignore::WalkBuilder::new(path).standard_filters(false).build().flatten() {
        let mut permissions = entry.path().symlink_metadata()?.permissions();
        if permissions.readonly() && !entry.path_is_symlink() {
            #[expect(
                clippy::permissions_set_readonly_false,
                reason = "on Windows this gives nobody a right"
            )]
            permissions.set_readonly(false);
            fs::set_permissions(entry.path(), permissions)?;
        }
    }
    fs::remove_dir_all(path)
}

/// An extended attribute, by its name on macOS. Linux keeps the same under `user.`, and Windows in a stream.
pub fn attribute(path: &Path, name: &str) -> Option<Vec<u8>> {
    #[cfg(unix)]
    return [name.to_owned(), format!("user.{name}")].iter().find_map(|name| xattr::get(path, name).ok()?);
    #[cfg(not(unix))]
    return fs::read(with_suffix(path, &format!(":{name}"))).ok();
}

pub fn set_attribute(path: &Path, name: &str, value: &[u8]) -> io::Result<()> {
    #[cfg(unix)]
    return xattr::set(
        path,
        format!("{}{name}", if cfg!(target_os = "macos") { "" } else { "user." }),
        value,
    );
    #[cfg(not(unix))]
    return fs::write(with_suffix(path, &format!(":{name}")), value);
}

/// Gives `_to` the owner of what has the metadata `_from`.
pub fn copy_owner(_from: &Metadata, _to: &File) -> io::Result<()> {
    #[cfg(unix)]
    if !is_own(_from) {
        use std::os::unix::fs::MetadataExt;
        std::os::unix::fs::fchown(_to, Some(_from.uid()), Some(_from.gid()))?;
    }
    Ok(())
}

/// Programs leave these beside their files, and they hold nothing.
pub fn is_socket(path: &Path, _metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_socket(&_metadata.file_type()) {
        return true;
    }
    _metadata.is_symlink() && path.extension().is_some_and(|ending| ending == "sock" || ending == "socket")
}

/// Gives `to` the owner, mode and extended attributes of `from`.
#[cfg(unix)]
pub fn copy_metadata(from: &File, to: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    use xattr::FileExt;

    let metadata = from.metadata()?;
    fchown(to, Some(metadata.uid()), None)?;
    // A user may own a file whose group they are not in. The new file's group must then get no more than anybody.
    let mode = match fchown(to, None, Some(metadata.gid())) {
        Ok(()) => metadata.mode(),
        Err(_) => metadata.mode() & !0o070 | metadata.mode() & (metadata.mode() & 0o007) << 3,
    };
    for name in from.list_xattr().into_iter().flatten() {
        let copied = from.get_xattr(&name).and_then(|value| to.set_xattr(&name, &value.unwrap_or_default()));
        if !macos::is_system_attribute(&name) {
            copied?;
        }
    }
    to.set_permissions(fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
pub fn copy_metadata(from: &File, to: &File) -> io::Result<()> {
    to.set_permissions(from.metadata()?.permissions())
}

/// Waits until the file is on the disk. On a Mac that asks for a full flush, which a network share may refuse.
pub fn sync(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    return file.sync_all().or_else(|_| Ok(rustix::fs::fsync(file)?));
    #[cfg(not(target_os = "macos"))]
    return file.sync_all();
}

#[cfg(unix)]
pub fn is_own(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::uid(metadata) == rustix::process::geteuid().as_raw()
}

#[cfg(not(unix))]
pub fn is_own(_metadata: &Metadata) -> bool {
    true
}

/// Takes from a file of this `mode` all rights but its owner's.
pub fn restrict(_file: &File, _mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    _file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(_mode & !0o077))?;
    Ok(())
}

/// The permission bits, on a system that has them.
#[cfg(unix)]
pub fn mode(metadata: &Metadata) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777)
}

#[cfg(not(unix))]
pub fn mode(_metadata: &Metadata) -> Option<u32> {
    None
}

/// Whether that holds of the file and of its folder. On Windows, where access lists are not read, it is taken to.
pub fn only_root_can_write(_path: &Path) -> io::Result<bool> {
    #[cfg(unix)]
    for path in resolve(_path).ancestors().take(2) {
        use std::os::unix::fs::MetadataExt;
        let metadata = path.metadata()?;
        if metadata.uid() != 0 || metadata.mode() & 0o022 != 0 {
            return Ok(false);
        }
    }
    Ok(true)
}
