//! Whether another process has a file open. One that does would go on writing to it after it has been replaced.

use std::io;
use std::path::Path;

/// Sees the processes that this user may look into, which include this user's agents.
#[cfg(target_os = "linux")]
pub fn is_open_elsewhere(path: &Path) -> io::Result<bool> {
    use super::files::Identity;

    let identity = Identity::of(path, &path.metadata()?);
    let is_other_process = |name: &str| name.parse().is_ok_and(|pid: u32| pid != std::process::id());
    for process in std::fs::read_dir("/proc")?.flatten() {
        if !process.file_name().to_str().is_some_and(is_other_process) {
            continue;
        }
        for descriptor in process.path().join("fd").read_dir().into_iter().flatten().flatten() {
            let link = descriptor.path();
            // The name is compared first, because asking about a file on a dead network mount would hang.
            if link.read_link().is_ok_and(|target| target.file_name() == path.file_name())
                && link.metadata().is_ok_and(|metadata| Identity::of(&link, &metadata) == identity)
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

#[cfg(all(unix, not(target_os = "linux")))]
pub fn is_open_elsewhere(path: &Path) -> io::Result<bool> {
    let listing =
        std::process::Command::new("/usr/sbin/lsof").env_clear().args(["-t", "--"]).arg(path).output()?;
    let own = std::process::id().to_string();
    Ok(String::from_utf8_lossy(&listing.stdout).split_whitespace().any(|pid| pid != own))
}

/// Windows lets nobody have a file to themselves while it is open. This process must have closed it too.
#[cfg(windows)]
pub fn is_open_elsewhere(path: &Path) -> io::Result<bool> {
    use std::os::windows::fs::OpenOptionsExt;
    match super::files::OpenFile::with(path, std::fs::File::options().read(true).share_mode(0)) {
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => Ok(true),
        opened => opened.map(|_| false),
    }
}
