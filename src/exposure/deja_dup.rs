//! Which folders Déjà Dup backs up.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::host::{Host, files};

const KEYFILES: [&str; 2] =
    ["~/.var/app/org.gnome.DejaDup/config/glib-2.0/settings/keyfile", "{config}/glib-2.0/settings/keyfile"];
/// All of a desktop's settings are far smaller than this.
const MAX_KEYFILE: u64 = 1 << 20;

/// Its lists of folders.
pub struct DejaDup {
    included: Vec<PathBuf>,
    excluded: Vec<PathBuf>,
}

impl DejaDup {
    /// Its settings, if it has been used.
    pub fn of(host: &Host) -> Option<Self> {
        let text = settings_in_keyfile(host).or_else(|| ask_gsettings(host))?;
        let has_run = setting(&text, "last-backup").is_some_and(|time| !time.trim_matches('\'').is_empty());
        if !has_run && setting(&text, "periodic") != Some("true") {
            return None;
        }
        Some(Self {
            included: folders(host, setting(&text, "include-list").unwrap_or("'$HOME'")),
            excluded: folders(host, setting(&text, "exclude-list").unwrap_or_default()),
        })
    }

    /// The nearest listed folder decides, unless a marker file keeps the path out.
    pub fn includes(&self, path: &Path) -> bool {
        let is_marked = path.ancestors().any(|folder| folder.join(".deja-dup-ignore").exists());
        depth_of_nearest(&self.included, path) > depth_of_nearest(&self.excluded, path) && !is_marked
    }
}

fn settings_in_keyfile(host: &Host) -> Option<String> {
    KEYFILES.iter().flat_map(|template| host.find(template)).find_map(|path| {
        let text = files::read_text(&path, MAX_KEYFILE).ok()?;
        let is_its_own = |section: &&str| section.to_lowercase().replace('-', "").contains("gnome/dejadup]");
        text.split("\n[").find(is_its_own).map(str::to_owned)
    })
}

fn ask_gsettings(host: &Host) -> Option<String> {
    // Starting it takes longer than all the other checks, and it knows nothing where no desktop has kept settings.
    if host.foreign || host.find("{config}/dconf").is_empty() {
        return None;
    }
    let mut gsettings = host.command("gsettings").ok()?;
    // Without a runtime folder, dconf would create one in the home.
    gsettings.env("XDG_RUNTIME_DIR", host.variable("XDG_RUNTIME_DIR").unwrap_or("/dev/null".into()));
    let answer = host.ask(gsettings.args(["list-recursively", "org.gnome.DejaDup"])).ok()?;
    Some(answer.text.to_str_lossy().into_owned())
}

/// A keyfile has `name=value`, and gsettings prints `org.gnome.DejaDup name value`.
fn setting<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let mut lines = text.lines().map(|line| line.trim_start_matches("org.gnome.DejaDup "));
    lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(['=', ' '])).map(str::trim)
}

/// The folders in a list such as `['$HOME', '~/code']`.
fn folders(host: &Host, list: &str) -> Vec<PathBuf> {
    let names = list.split('\'').skip(1).step_by(2);
    names
        .map(|name| files::resolve(&host.home.join(name.replacen("$HOME", ".", 1).replacen('~', ".", 1))))
        .collect()
}

fn depth_of_nearest(folders: &[PathBuf], path: &Path) -> Option<usize> {
    folders.iter().filter(|folder| path.starts_with(folder)).map(|folder| folder.components().count()).max()
}
