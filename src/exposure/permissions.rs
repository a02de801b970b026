//! Which other local accounts can really open a store's files, going by every folder on the way.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ExposedFiles, StoreFiles};
use crate::catalog::{Role, StoreFile};
use crate::host::accounts::{self, FileAccess, Principal};
use crate::host::files::side_files;
use crate::host::{Host, shell_word, within};
use crate::model::{Check, Diagnostic, Severity, counted};

const READ: u32 = 4;
const WRITE: u32 = 2;
const ENTER: u32 = 1;
const STICKY: u32 = 0o1000;
/// A database is a whole number of pages, which are this large or a multiple of it.
const MIN_DATABASE_PAGE: u64 = 512;

/// Who gets at one file.
#[derive(Clone, Default)]
struct OthersAccess {
    audience: BTreeSet<String>,
    reads: bool,
    writes: bool,
}

pub fn check(host: &Host, stores: &[StoreFiles<'_>], notes: &mut BTreeSet<Diagnostic>) -> Vec<ExposedFiles> {
    let mut exposures = Vec::new();
    for store_files in stores {
        if accounts::has_made_up_modes(&store_files.store.path) {
            notes.insert(Diagnostic::note(
                &store_files.store.path,
                "it is on a Windows drive, whose access lists were not checked",
            ));
        } else {
            exposures.extend(check_store(host, store_files));
        }
    }
    exposures
}

fn check_store(host: &Host, store_files: &StoreFiles<'_>) -> Option<ExposedFiles> {
    let root = &store_files.store.path;
    let me = FileAccess::of(if root.starts_with(&host.home) { &host.home } else { root })?.owner;
    let mut cache = AccessCache { me, ways: FxHashMap::default(), verdicts: FxHashMap::default() };
    let mut all = OthersAccess::default();
    let mut open_files = Vec::new();
    let mut credentials = None;
    for (_, file) in store_files.files.iter().filter(|(_, file)| file.role != Role::Other || file.named) {
        let may_be_database = file.size.is_multiple_of(MIN_DATABASE_PAGE);
        let log = may_be_database.then(|| side_files(&file.path).log);
        for access in
            [Some(&*file.path), log.as_deref()].into_iter().flatten().filter_map(|path| cache.access(path))
        {
            open_files.push(&*file.path);
            if access.reads && is_credential(store_files, file) {
                credentials = credentials.or(file.path.file_name());
            }
            if !access.audience.is_subset(&all.audience) {
                all.audience.extend(access.audience.iter().cloned());
            }
            (all.reads, all.writes) = (all.reads || access.reads, all.writes || access.writes);
        }
    }
    let open: FxHashSet<&OsStr> = open_files.iter().map(|path| path.as_os_str()).collect();
    let exposed = store_files.exposed(Check::Permissions, |file| open.contains(file.path.as_os_str()))?;
    let everyone = describe(&Principal::default(), None);
    let audience =
        if all.audience.contains(&everyone) { everyone } else { Vec::from_iter(all.audience).join(" and ") };
    let verb = match (all.reads, all.writes) {
        (true, true) => "read and change",
        (true, false) => "read",
        _ => "change",
    };
    let example = open_files.first()?;
    let mode = FileAccess::of(example)?.mode & 0o777;
    let among = credentials
        .map(|name| format!(", among them the credentials in {}", name.display()))
        .unwrap_or_default();
    let message = format!(
        "{audience} can {verb} {}{among} (mode {mode:o}, and no folder above keeps them out)",
        counted(exposed.files.len(), "file")
    );
    let fix = match FileAccess::of(example)?.owner {
        owner if owner != me && owner != 0 => {
            format!("chown -R {} {}", accounts::user_name(me), shell_word(root))
        }
        // `harden` follows no link out of a store.
        _ => match open_files.iter().find(|path| within(path, root).is_none()) {
            Some(outside) => format!("chmod go-rwx {}", shell_word(outside)),
            None => format!("{} --apply", store_files.harden_command(host)),
        },
    };
    let severity = if credentials.is_some() { Severity::High } else { Severity::Medium };
    Some(ExposedFiles { audience, severity, ..exposed }.saying(message, fix))
}

/// A configuration file counts only if there is a key in it.
fn is_credential(store_files: &StoreFiles<'_>, file: &StoreFile) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let by_name = ["auth", "cred", "secret", "token", "key", ".env"].iter().any(|word| name.contains(word));
    file.role == Role::Credential && (by_name || store_files.holds_credentials(file))
}

/// A folder's gate and those above it. Below a closed folder, only that one's and those above it.
type Way = Rc<[FileAccess]>;

struct AccessCache {
    me: u32,
    ways: FxHashMap<OsString, Way>,
    verdicts: FxHashMap<(Way, FileAccess), Option<Rc<OthersAccess>>>,
}

impl AccessCache {
    fn access(&mut self, path: &Path) -> Option<Rc<OthersAccess>> {
        let (way, me) = (self.way_to(path.parent()?), self.me);
        if self.is_closed(&way) {
            return None;
        }
        let gate = FileAccess::of(path)?;
        self.verdicts
            .entry((way, gate))
            .or_insert_with_key(|(way, gate)| verdict(me, way, gate).map(Rc::new))
            .clone()
    }

    /// Nothing below a closed folder needs a look.
    fn is_closed(&self, way: &[FileAccess]) -> bool {
        way.first().is_some_and(|gate| gate.keeps_out_all_but(self.me))
    }

    fn way_to(&mut self, folder: &Path) -> Way {
        if let Some(way) = self.ways.get(folder.as_os_str()) {
            return way.clone();
        }
        let above = folder.parent().map(|parent| self.way_to(parent)).unwrap_or_default();
        let way: Way = if self.is_closed(&above) {
            above
        } else {
            FileAccess::of(folder).into_iter().chain(above.iter().cloned()).collect()
        };
        self.ways.insert(folder.into(), way.clone());
        way
    }
}

fn verdict(me: u32, way: &[FileAccess], file: &FileAccess) -> Option<OthersAccess> {
    let mut candidates = vec![(Principal::default(), None)];
    for gate in way.iter().chain([file]) {
        let users = gate
            .users
            .iter()
            .map(|(user, _)| *user)
            .chain([gate.owner])
            .filter(|&user| user != me && user != 0);
        candidates.extend(users.map(|user| (accounts::account(user), None)));
        let groups =
            gate.groups.iter().filter(|(_, rights)| *rights != gate.mode & 7).map(|(group, _)| *group);
        candidates.extend(groups.flat_map(|group| {
            accounts::members(group, me).into_iter().map(move |member| (member, Some(group)))
        }));
    }
    let mut access = OthersAccess::default();
    for (who, group) in
        candidates.iter().filter(|(who, _)| way.iter().all(|gate| gate.rights(who) & ENTER != 0))
    {
        let replaces =
            way.first().is_some_and(|folder| folder.rights(who) & WRITE != 0 && folder.mode & STICKY == 0);
        let (reads, writes) = (file.rights(who) & READ != 0, file.rights(who) & WRITE != 0 || replaces);
        if reads || writes {
            access.audience.insert(describe(who, *group));
            (access.reads, access.writes) = (access.reads || reads, access.writes || writes);
        }
    }
    (!access.audience.is_empty()).then_some(access)
}

fn describe(who: &Principal, through_group: Option<u32>) -> String {
    match (through_group, who.user) {
        (Some(group), _) => format!("group {}", accounts::group_name(group)),
        (None, Some(user)) => format!("user {}", accounts::user_name(user)),
        (None, None) => "every local user".to_owned(),
    }
}
