//! Owners, modes and extended attributes.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};

/// Like the umask, this holds for every file that the process makes, so no writer can forget it.
static HOME: OnceLock<PathBuf> = OnceLock::new();

/// Names the home that this process works in, for [`give_to_folder_owner`].
pub fn work_in_home(home: &Path) {
    HOME.get_or_init(|| home.to_owned());
}

/// Gives a file that root has just made in `folder` to the owner of that folder, who could not read it otherwise.
///
/// That is done within the home, and in other folders of the home's owner. A report that root saves in a third
/// person's folder stays root's.
#[cfg(unix)]
pub fn give_to_folder_owner(made: &File, folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let (Some(home), true) = (HOME.get(), is_root()) else { return Ok(()) };
    let folder = super::status::resolve(&Path::new(".").join(folder));
    let around = folder.metadata()?;
    let is_users = folder.starts_with(home) || home.metadata().is_ok_and(|home| home.uid() == around.uid());
    if is_users && made.metadata()?.uid() != around.uid() && around.uid() != 0 {
        fchown(made, Some(around.uid()), Some(around.gid()))?;
    }
    Ok(())
}

/// On Windows, a new file inherits its folder's access list.
#[cfg(not(unix))]
pub fn give_to_folder_owner(_made: &File, _folder: &Path) -> io::Result<()> {
    Ok(())
}

/// Makes the folder and any that are missing above it, so that only their owner can enter them.
pub fn create_private_folder(path: &Path) -> Result<()> {
    let is_missing = |step: &&Path| !step.as_os_str().is_empty() && !step.exists();
    let missing: Vec<&Path> = path.ancestors().take_while(is_missing).collect();
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot create {}", path.display()))?;
    if is_root() {
        for made in missing.into_iter().rev() {
            let folder = super::handles::open_file_or_folder(made)?;
            give_to_folder_owner(&folder, made.parent().unwrap_or(made))
                .with_context(|| format!("cannot give {} to the home's owner", made.display()))?;
        }
    }
    Ok(())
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
    return fs::read(super::status::with_suffix(path, &format!(":{name}"))).ok();
}

/// Sets what [`attribute`] reads.
pub fn set_attribute(path: &Path, name: &str, value: &[u8]) -> io::Result<()> {
    #[cfg(unix)]
    return xattr::set(
        path,
        format!("{}{name}", if cfg!(target_os = "macos") { "" } else { "user." }),
        value,
    );
    #[cfg(not(unix))]
    return fs::write(super::status::with_suffix(path, &format!(":{name}")), value);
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
        if !crate::host::macos::is_system_attribute(&name) {
            copied?;
        }
    }
    to.set_permissions(fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
pub fn copy_metadata(from: &File, to: &File) -> io::Result<()> {
    to.set_permissions(from.metadata()?.permissions())
}

/// Whether this process runs as Unix's administrator.
pub fn is_root() -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root();
    #[cfg(not(unix))]
    return false;
}

/// Whether it belongs to the account that this process runs as.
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
    for path in super::status::resolve(_path).ancestors().take(2) {
        use std::os::unix::fs::MetadataExt;
        let metadata = path.metadata()?;
        if metadata.uid() != 0 || metadata.mode() & 0o022 != 0 {
            return Ok(false);
        }
    }
    Ok(true)
}
