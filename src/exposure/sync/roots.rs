//! Finds synced folders from each provider's own configuration and marker files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::container::sqlite;
use crate::exposure::StoreFiles;
use crate::host::{Host, files, matches_under};
use crate::model::Diagnostic;

const MAX_CONFIG: u64 = 4 << 20;
const FILE_PROVIDER: &str = "com.apple.file-provider-domain-id";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Provider {
    pub id: &'static str,
    pub name: &'static str,
    pub can_exclude: bool,
}

impl Provider {
    pub const DROPBOX: Self = Self { id: "dropbox", name: "Dropbox", can_exclude: true };
    pub const NEXTCLOUD: Self = Self { id: "nextcloud", name: "Nextcloud", can_exclude: true };
    pub const SYNCTHING: Self = Self { id: "syncthing", name: "Syncthing", can_exclude: true };
    pub const ICLOUD: Self = Self { id: "icloud", name: "iCloud Drive", can_exclude: false };
    const ONEDRIVE: Self = Self { id: "onedrive", name: "OneDrive", can_exclude: false };
    const GOOGLE: Self = Self { id: "google-drive", name: "Google Drive", can_exclude: false };
    const BOX: Self = Self { id: "box", name: "Box", can_exclude: false };
    const OTHER: Self = Self { id: "file-provider", name: "A cloud drive", can_exclude: false };

    /// From the name of a macOS File Provider folder or domain.
    fn named(name: &str) -> Self {
        let known = [
            ("Dropbox", Self::DROPBOX),
            ("dropbox", Self::DROPBOX),
            ("OneDrive", Self::ONEDRIVE),
            ("Google", Self::GOOGLE),
            ("google", Self::GOOGLE),
            ("Box", Self::BOX),
            ("Nextcloud", Self::NEXTCLOUD),
            ("CloudDocs", Self::ICLOUD),
        ];
        known.into_iter().find(|(word, _)| name.contains(word)).map_or(Self::OTHER, |(_, provider)| provider)
    }
}

/// Folders that only a provider's client makes.
const FIXED: [(&str, Provider); 11] = [
    ("~/Library/Mobile Documents", Provider::ICLOUD),
    ("~/iCloudDrive", Provider::ICLOUD),
    ("$OneDrive", Provider::ONEDRIVE),
    ("$OneDriveConsumer", Provider::ONEDRIVE),
    ("$OneDriveCommercial", Provider::ONEDRIVE),
    ("~/OneDrive", Provider::ONEDRIVE),
    ("~/OneDrive - *", Provider::ONEDRIVE),
    ("~/My Drive", Provider::GOOGLE),
    ("~/Google Drive", Provider::GOOGLE),
    ("~/Box", Provider::BOX),
    ("~/Box Sync", Provider::BOX),
];

type ConfigReader = fn(&Path) -> Result<Vec<Folder>>;

const CONFIGS: [(&str, Provider, ConfigReader); 13] = [
    ("~/.dropbox/info.json", Provider::DROPBOX, dropbox),
    ("{roaming}/Dropbox/info.json", Provider::DROPBOX, dropbox),
    ("{local}/Dropbox/info.json", Provider::DROPBOX, dropbox),
    ("{local}/Google/DriveFS/root_preference_sqlite.db", Provider::GOOGLE, google),
    ("{support}/Google/DriveFS/root_preference_sqlite.db", Provider::GOOGLE, google),
    ("{app}/Nextcloud/nextcloud.cfg", Provider::NEXTCLOUD, nextcloud),
    ("~/Library/Preferences/Nextcloud/nextcloud.cfg", Provider::NEXTCLOUD, nextcloud),
    (
        "~/Library/Containers/com.nextcloud.desktopclient/Data/Library/Preferences/Nextcloud/nextcloud.cfg",
        Provider::NEXTCLOUD,
        nextcloud,
    ),
    ("{state}/syncthing/config.xml", Provider::SYNCTHING, syncthing),
    ("{config}/syncthing/config.xml", Provider::SYNCTHING, syncthing),
    ("{support}/Syncthing/config.xml", Provider::SYNCTHING, syncthing),
    ("{local}/Syncthing/config.xml", Provider::SYNCTHING, syncthing),
    ("~/Library/Preferences/com.apple.finder.plist", Provider::ICLOUD, finder),
];

/// A folder as a client's configuration gives it.
#[derive(Default)]
struct Folder {
    path: String,
    skips_hidden: bool,
    unshared: bool,
}

pub struct SyncRoot {
    pub provider: Provider,
    pub path: PathBuf,
    pub evidence: String,
    pub skips_hidden: bool,
    unshared: bool,
}

impl SyncRoot {
    fn new(provider: Provider, path: &Path, evidence: impl Into<String>) -> Self {
        Self {
            provider,
            path: files::resolve(path),
            evidence: evidence.into(),
            skips_hidden: false,
            unshared: false,
        }
    }

    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(&self.path)
    }
}

pub fn roots(host: &Host, stores: &[StoreFiles<'_>], notes: &mut BTreeSet<Diagnostic>) -> Vec<SyncRoot> {
    let mut roots = Vec::new();
    for (path, provider, read) in CONFIGS.iter().flat_map(|&(template, provider, read)| {
        host.find(template).into_iter().map(move |path| (path, provider, read))
    }) {
        let evidence = format!("listed in {}", host.shorten(&path.to_string_lossy()));
        match read(&path) {
            Ok(folders) => {
                roots.extend(folders.into_iter().map(|Folder { path, skips_hidden, unshared }| SyncRoot {
                    skips_hidden,
                    unshared,
                    ..SyncRoot::new(provider, &in_this_home(host, &path), &evidence)
                }))
            }
            // The parser's own words could quote the API key that some of these files hold.
            Err(_) => drop(notes.insert(Diagnostic::note(
                &path,
                format!("could not tell what {} syncs: this file cannot be read", provider.name),
            ))),
        }
    }
    for (template, provider) in FIXED {
        roots.extend(
            host.find(template)
                .iter()
                .map(|path| SyncRoot::new(provider, path, "it is in the client's own folder")),
        );
    }
    let folders: BTreeSet<&Path> =
        stores.iter().flat_map(StoreFiles::places).flat_map(Path::ancestors).collect();
    roots.extend(folders.into_iter().filter_map(|folder| marked(host, folder)));

    // The outermost folder of each provider stands for those in it, and a configuration for a marker.
    roots.sort_by_key(|root| root.path.components().count());
    let mut distinct: Vec<SyncRoot> = Vec::new();
    for root in roots {
        if !distinct.iter().any(|known| {
            known.provider == root.provider
                && known.contains(&root.path)
                && (!known.unshared || known.path == root.path)
        }) {
            distinct.push(root);
        }
    }
    distinct.retain(|root| !root.unshared);
    distinct
}

fn marked(host: &Host, folder: &Path) -> Option<SyncRoot> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_desktop = ["Desktop", "Documents"].iter().any(|name| folder == host.home.join(name));
    let in_drive = || {
        files::resolve(&host.home.join("Library/Mobile Documents/com~apple~CloudDocs").join(&*name)) == folder
    };
    let (provider, evidence) = if folder
        .parent()
        .is_some_and(|parent| parent.ends_with("Library/CloudStorage"))
    {
        (Provider::named(&name), "it is in Library/CloudStorage")
    } else if is_desktop
        && (["com.apple.icloud.desktop", FILE_PROVIDER]
            .iter()
            .any(|mark| files::attribute(&host.home.join("Desktop"), mark).is_some())
            || in_drive())
    {
        (Provider::ICLOUD, "Desktop & Documents sync is on")
    } else if let Some(domain) = files::attribute(folder, FILE_PROVIDER) {
        (Provider::named(&String::from_utf8_lossy(&domain)), "a folder above it belongs to a File Provider")
    } else if folder.join(".dropbox").is_file() || folder.join(".dropbox.cache").is_dir() {
        (Provider::DROPBOX, "a folder above it holds Dropbox's marker")
    } else if folder.join(".stfolder").exists() {
        (Provider::SYNCTHING, "a folder above it holds .stfolder")
    } else if !matches_under(folder, ".sync_*.db").is_empty() {
        (Provider::NEXTCLOUD, "a folder above it holds the client's database")
    } else {
        return None;
    };
    Some(SyncRoot::new(provider, folder, evidence))
}

/// A configuration in a mounted backup names the home where it used to be.
fn in_this_home(host: &Host, path: &str) -> PathBuf {
    let names: Vec<&str> = path.split(['/', '\\']).collect();
    match names.as_slice() {
        ["~", rest @ ..] => host.home.join(rest.join("/")),
        [_, "Users" | "home", _, rest @ ..] if host.foreign && !Path::new(path).starts_with(&host.home) => {
            host.home.join(rest.join("/"))
        }
        _ => host.home.join(path),
    }
}

fn folder(path: &str) -> Folder {
    Folder { path: path.to_owned(), ..Folder::default() }
}

fn dropbox(path: &Path) -> Result<Vec<Folder>> {
    let accounts: serde_json::Map<_, _> = serde_json::from_str(&files::read_text(path, MAX_CONFIG)?)?;
    Ok(accounts
        .values()
        .flat_map(|account| [&account["path"], &account["root_path"]])
        .filter_map(|path| path.as_str().map(folder))
        .collect())
}

fn google(path: &Path) -> Result<Vec<Folder>> {
    let connection = sqlite::connect(path)?;
    let mut paths = connection
        .prepare("SELECT last_seen_absolute_path FROM roots WHERE last_seen_absolute_path <> ''")?;
    Ok(paths.query_map([], |row| Ok(folder(&row.get::<_, String>(0)?)))?.collect::<Result<_, _>>()?)
}

fn nextcloud(path: &Path) -> Result<Vec<Folder>> {
    let text = files::read_text(path, MAX_CONFIG)?;
    let folders =
        text.lines().filter_map(|line| line.split_once("\\localPath=")).map(|(prefix, path)| Folder {
            skips_hidden: text
                .lines()
                .any(|line| line.strip_prefix(prefix) == Some("\\ignoreHiddenFiles=true")),
            ..folder(path.trim().trim_matches('"'))
        });
    Ok(folders.collect())
}

/// Only the root's own children count: the template for new folders has the path `~`.
fn syncthing(path: &Path) -> Result<Vec<Folder>> {
    let text = files::read_text(path, MAX_CONFIG)?;
    let document = roxmltree::Document::parse(&text)?;
    let folders =
        document.root_element().children().filter(|node| node.has_tag_name("folder")).filter_map(|node| {
            let devices = node.children().filter(|child| child.has_tag_name("device")).count();
            Some(Folder { unshared: devices == 1, ..folder(node.attribute("path")?) })
        });
    Ok(folders.collect())
}

fn finder(path: &Path) -> Result<Vec<Folder>> {
    let settings = plist::Value::from_reader(files::open(path)?)?;
    let setting = settings.as_dictionary().and_then(|settings| settings.get("FXICloudDriveDesktop"));
    let is_on = setting.is_some_and(|on| on.as_boolean() == Some(true) || on.as_signed_integer() == Some(1));
    Ok(if is_on { vec![folder("~/Desktop"), folder("~/Documents")] } else { Vec::new() })
}
