//! What tests do differently on Unix and on Windows.

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::process::Command;

    /// An account that owns nothing.
    pub const NOBODY: u32 = 65534;

    pub fn set_environment(command: &mut Command, home: &Path, temporary: &Path) {
        let programs = format!("{}/bin:/usr/bin:/bin", home.display());
        command.env("HOME", home).env("TMPDIR", temporary).env("PATH", programs);
    }

    pub fn symlink(target: &Path, link: &Path) {
        std::os::unix::fs::symlink(target, link).unwrap();
    }

    pub fn chmod(path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    pub fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o7777
    }

    pub fn is_root() -> bool {
        rustix::process::geteuid().is_root()
    }
}

#[cfg(windows)]
mod windows {
    use std::path::Path;
    use std::process::Command;

    /// `PATH` is kept, because git has no fixed place here.
    pub fn set_environment(command: &mut Command, home: &Path, temporary: &Path) {
        command.env("USERPROFILE", home).env("HOME", home).env("TMP", temporary).env("TEMP", temporary);
        for name in ["SystemRoot", "PATH"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
    }

    pub fn symlink(target: &Path, link: &Path) {
        use std::os::windows::fs::{symlink_dir, symlink_file};
        if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }.unwrap();
    }

    /// Of a mode, Windows has only whether a file is read-only.
    pub fn chmod(path: &Path, mode: u32) {
        let mut permissions = path.metadata().unwrap().permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        std::fs::set_permissions(path, permissions).unwrap();
    }
}
