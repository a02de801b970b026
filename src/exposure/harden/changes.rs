//! Plans and makes the changes that close an exposure. None of them loosens anything.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::catalog::{Agent, Inventory, Role, Store};
use crate::exposure::backup::{self, CACHE_TAG};
use crate::exposure::sync::{self, SyncRoot};
use crate::exposure::{ExposedFiles, StoreFiles, git};
use crate::host::{Host, draft, files, settings, shell_word};
use crate::model::Check;
use crate::scan::Scan;

/// An ignore list or a settings file is far smaller than this.
const MAX_SETTINGS: u64 = 1 << 20;
const DROPBOX_MARK: &str = "com.dropbox.ignored";
const FILE_PROVIDER_MARK: &str = "com.apple.fileprovider.ignore#P";

/// What a store can be kept out of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exclusion {
    TimeMachine,
    Git,
    Dropbox,
    Nextcloud,
    Syncthing,
    CacheTag,
}

impl Exclusion {
    /// Whose exposures it closes, if it is made only where there is one.
    fn provider(self) -> Option<&'static str> {
        match self {
            Self::Git => Some("git"),
            Self::Dropbox => Some("dropbox"),
            Self::Nextcloud => Some("nextcloud"),
            Self::Syncthing => Some("syncthing"),
            Self::TimeMachine | Self::CacheTag => None,
        }
    }

    fn change_for(self, path: &Path, sync_roots: &[SyncRoot]) -> Option<Hardening> {
        let synced =
            sync_roots.iter().find(|root| self.provider() == Some(root.provider.id) && root.contains(path));
        let (top, list) = match self {
            Self::Git => {
                let tree = git::enclosing(path)?.tree;
                let list = if tree.join(".git").is_dir() { ".git/info/exclude" } else { ".gitignore" };
                (tree, list)
            }
            Self::Syncthing => (synced?.path.clone(), ".stignore"),
            Self::Nextcloud => (synced?.path.clone(), ".sync-exclude.lst"),
            Self::Dropbox => {
                let is_file_provider = path.iter().any(|name| name == "CloudStorage");
                let attribute = if is_file_provider { FILE_PROVIDER_MARK } else { DROPBOX_MARK };
                return Some(Hardening::Mark { path: path.to_owned(), attribute });
            }
            Self::TimeMachine | Self::CacheTag => return None,
        };
        Some(Hardening::AddLine {
            file: top.join(list),
            line: pattern(path, &top)?,
            first: self == Self::Syncthing,
        })
    }

    pub fn warning(self) -> &'static str {
        match self {
            Self::TimeMachine | Self::CacheTag => {
                "Excluded history is no longer backed up. Backups already made keep their copies."
            }
            Self::Git => "Ignoring a file does not untrack it, and old commits keep their copies.",
            Self::Dropbox => {
                "Dropbox's ignore mark deletes the cloud copy, and the copies on your other devices. This history is no longer backed up there."
            }
            Self::Nextcloud | Self::Syncthing => {
                "Excluded history is no longer synced or backed up there. Other devices keep their copies."
            }
        }
    }
}

/// One change that closes an exposure.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hardening {
    /// Takes away the rights of the group and of others.
    Tighten {
        path: PathBuf,
        mode: u32,
    },
    /// `first`: in a list where the first match wins.
    AddLine {
        file: PathBuf,
        line: String,
        first: bool,
    },
    Mark {
        path: PathBuf,
        attribute: &'static str,
    },
    TimeMachine {
        path: PathBuf,
    },
    /// Adds rules to `permissions.deny` in an agent's settings.
    Deny {
        file: PathBuf,
        rules: Vec<String>,
    },
}

/// Has each of these agents that can be told so refuse to read `.env` files.
pub fn deny_env<'a>(host: &Host, agents: impl Iterator<Item = &'a Agent>) -> impl Iterator<Item = Hardening> {
    let changes = agents.filter_map(|agent| {
        let hooks = agent.hooks.as_ref()?;
        let (folder, deny) = (hooks.folder(host).filter(|folder| folder.is_dir())?, hooks.deny_env.as_ref()?);
        Some(Hardening::Deny { file: files::resolve(&folder.join(&deny.file)), rules: deny.rules.clone() })
    });
    changes.filter(|change| !change.is_made())
}

fn with_denials(text: &str, rules: &[String]) -> Result<String> {
    settings::edit(text, |settings| {
        let permissions =
            settings.object_value_or_create("permissions").context("`permissions` is not an object")?;
        let denied = permissions.array_value_or_create("deny").context("`permissions.deny` is not a list")?;
        let known: Vec<String> = denied.elements().iter().filter_map(settings::text_of).collect();
        for rule in rules.iter().filter(|rule| !known.contains(rule)) {
            denied.append(rule.as_str().into());
        }
        Ok(())
    })
}

pub fn plan(
    host: &Host,
    scan: &Scan,
    exposures: &[ExposedFiles],
    exclusions: &[Exclusion],
) -> Result<BTreeSet<Hardening>> {
    let stores = StoreFiles::all(scan);
    let sync_roots = sync::roots(host, &stores, &mut BTreeSet::new());
    let mut changes = BTreeSet::new();
    for exposed in exposures {
        let places = places(host, &scan.inventory, exposed);
        if exposed.check == Check::Permissions {
            changes.extend(tightenings(&scan.inventory, exposed, &places));
        }
        for exclusion in exclusions
            .iter()
            .filter(|it| it.provider().is_some_and(|id| exposed.provider.as_deref() == Some(id)))
        {
            changes.extend(places.iter().filter_map(|path| exclusion.change_for(path, &sync_roots)));
        }
    }
    let own = stores.iter().filter(|files| files.has_transcripts() && is_agents_own(host, files.store));
    let own: Vec<&Path> = own.map(|files| &*files.store.path).collect();
    if exclusions.contains(&Exclusion::CacheTag) {
        for path in own.iter().filter(|path| path.is_dir() && !backup::is_tagged(path)) {
            changes.insert(Hardening::AddLine {
                file: path.join("CACHEDIR.TAG"),
                line: CACHE_TAG.to_owned(),
                first: true,
            });
        }
    }
    if exclusions.contains(&Exclusion::TimeMachine) && !own.is_empty() {
        let included = backup::included(host, own.iter().copied()).context("--exclude time-machine")?;
        for (path, _) in own.iter().zip(included).filter(|(_, included)| *included != Some(false)) {
            changes.insert(Hardening::TimeMachine { path: path.to_path_buf() });
        }
    }
    changes.retain(|change| !change.is_made());
    Ok(changes)
}

/// Closes the exposed places, the logs of their databases, and the credential files among them.
fn tightenings(inventory: &Inventory, exposed: &ExposedFiles, places: &[&Path]) -> Vec<Hardening> {
    let files = exposed.files.iter().map(|&file| &inventory.files[file]);
    let credentials =
        files.filter(|file| file.role == Role::Credential && file.path.starts_with(&exposed.path));
    let logs = places.iter().filter(|path| path.is_file()).map(|path| files::side_files(path).log);
    let paths = places.iter().copied().chain(credentials.map(|file| &*file.path));
    paths.map(Path::to_owned).chain(logs).filter_map(tighten).collect()
}

/// Not a folder that holds much else, such as the temporary folder or the user's own.
fn is_agents_own(host: &Host, store: &Store) -> bool {
    store.owner.is_some() && store.found_as != "{tmp}" && !host.home.starts_with(&store.path)
}

/// The store's root where that may be changed, so that new files are covered too. Otherwise each file.
/// Nothing that a link leads to outside the store is touched.
fn places<'a>(host: &Host, inventory: &'a Inventory, exposed: &'a ExposedFiles) -> Vec<&'a Path> {
    let files = exposed
        .files
        .iter()
        .map(|&index| &inventory.files[index])
        .filter(|file| file.path.starts_with(&exposed.path));
    let mut places: Vec<&Path> = files
        .map(|file| if is_agents_own(host, inventory.store_of(file)) { &exposed.path } else { &*file.path })
        .collect();
    places.dedup();
    places
}

fn tighten(path: PathBuf) -> Option<Hardening> {
    let mode = files::mode(&path.symlink_metadata().ok().filter(|metadata| !metadata.is_symlink())?)?;
    (mode & 0o077 != 0).then_some(Hardening::Tighten { path, mode })
}

/// An ignore pattern for exactly `path`.
fn pattern(path: &Path, top: &Path) -> Option<String> {
    let inside = path
        .strip_prefix(top)
        .ok()?
        .to_str()
        .filter(|inside| !inside.is_empty() && !inside.contains(char::is_control))?;
    let escaped = |character: char| match character {
        _ if std::path::is_separator(character) => "/".to_owned(),
        '*' | '?' | '[' | '{' | '\\' => format!("\\{character}"),
        _ => character.to_string(),
    };
    Some(format!("/{}", inside.chars().map(escaped).collect::<String>()))
}

/// The bytes of a list with one more line. A BOM stays in front.
fn with_line(list: &[u8], line: &str, is_first: bool) -> Result<Vec<u8>> {
    ensure!(!list.contains(&0), "it holds NUL bytes: save it as UTF-8");
    let lines = list.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(list);
    let (before, after) = list.split_at(if is_first { list.len() - lines.len() } else { list.len() });
    let is_line_open = !is_first && !lines.is_empty() && !lines.ends_with(b"\n");
    Ok([before, if is_line_open { b"\n" } else { b"" }, line.as_bytes(), b"\n", after].concat())
}

impl Hardening {
    fn is_made(&self) -> bool {
        match self {
            Self::AddLine { file, line, .. } => {
                files::read_text(file, MAX_SETTINGS).is_ok_and(|text| text.lines().any(|known| known == line))
            }
            Self::Deny { file, rules } => files::read_text(file, MAX_SETTINGS)
                .is_ok_and(|text| with_denials(&text, rules).is_ok_and(|denying| denying == text)),
            _ => false,
        }
    }

    /// What it does, and how to undo it.
    pub fn describe(&self) -> (String, String) {
        match self {
            Self::Tighten { path, mode } => (
                format!("chmod {:o} {}", mode & !0o077, shell_word(path)),
                format!("chmod {mode:o} {}", shell_word(path)),
            ),
            Self::AddLine { file, line, .. } => {
                (format!("add the line `{line}` to {}", file.display()), "remove that line".to_owned())
            }
            Self::Deny { file, rules } => (
                format!("add {} to `permissions.deny` in {}", rules.join(", "), file.display()),
                "remove them from that list".to_owned(),
            ),
            Self::Mark { path, attribute } if cfg!(target_os = "linux") => (
                format!("mark {} as ignored by Dropbox", path.display()),
                format!("setfattr -x 'user.{attribute}' {}", shell_word(path)),
            ),
            Self::Mark { path, attribute } if cfg!(windows) => (
                format!("mark {} as ignored by Dropbox", path.display()),
                format!("Remove-Item -LiteralPath {} -Stream {attribute}", shell_word(path)),
            ),
            Self::Mark { path, attribute } => (
                format!("mark {} as ignored by Dropbox", path.display()),
                format!("xattr -d '{attribute}' {}", shell_word(path)),
            ),
            Self::TimeMachine { path } => (
                format!("tmutil addexclusion {}", shell_word(path)),
                format!("tmutil removeexclusion {}", shell_word(path)),
            ),
        }
    }

    pub fn apply(&self, host: &Host) -> Result<()> {
        match self {
            Self::Tighten { path, mode } => {
                ensure!(files::resolve(path) == *path, "it has become a link");
                files::restrict(&*files::open_file_or_folder(path)?, *mode)?;
            }
            Self::AddLine { file, line, first } => {
                ensure!(!file.is_symlink(), "it is a link");
                let old = if file.exists() { files::read(file, u64::MAX)? } else { Vec::new() };
                draft::replace_settings(file, &with_line(&old, line, *first)?)?;
            }
            Self::Deny { file, rules } => {
                let old =
                    if file.exists() { std::io::read_to_string(files::open(file)?)? } else { String::new() };
                draft::replace_settings(file, with_denials(&old, rules)?.as_bytes())?;
            }
            Self::Mark { path, attribute } => files::set_attribute(path, attribute, b"1")?,
            Self::TimeMachine { path } => {
                let answer = host.ask_within(
                    host.command("tmutil")?.arg("addexclusion").arg(path),
                    Duration::from_secs(60),
                )?;
                ensure!(answer.succeeded, "tmutil refused");
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_added_after_a_bom_and_on_a_line_of_its_own() {
        assert_eq!(with_line("\u{FEFF}old".as_bytes(), "new", true).unwrap(), "\u{FEFF}new\nold".as_bytes());
        assert_eq!(with_line(b"ol\xE9", "new", false).unwrap(), b"ol\xE9\nnew\n");
    }
}
