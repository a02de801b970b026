//! Which other local accounts can really open a store's files, going by every folder on the way.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::{Holding, Reach, shell_word};
use crate::catalog::{Role, StoreFile};
use crate::finding::{Check, Severity, Unread, counted};
use crate::host::Host;
use crate::host::accounts::{self, Gate, Principal};
use crate::host::files::with_suffix;

const READ: u32 = 4;
const WRITE: u32 = 2;
const ENTER: u32 = 1;
const STICKY: u32 = 0o1000;

/// Who gets at one file.
#[derive(Clone, Default)]
struct Access {
    audience: BTreeSet<String>,
    reads: bool,
    writes: bool,
}

pub fn check(host: &Host, holdings: &[Holding<'_>], notes: &mut BTreeSet<Unread>) -> Vec<Reach> {
    let mut reaches = Vec::new();
    for holding in holdings {
        if accounts::has_made_up_modes(&holding.store.path) {
            notes.insert(Unread::new(
                &holding.store.path,
                "it is on a Windows drive, whose access lists were not checked",
            ));
        } else {
            reaches.extend(check_store(host, holding));
        }
    }
    reaches
}

fn check_store(host: &Host, holding: &Holding<'_>) -> Option<Reach> {
    let root = &holding.store.path;
    let me = Gate::of(if root.starts_with(&host.home) { &host.home } else { root })?.owner;
    let mut judge = Judge { me, ways: HashMap::new(), verdicts: HashMap::new() };
    let (mut all, mut exposed, mut credentials) = (Access::default(), BTreeSet::new(), None);
    for (_, file) in holding.files.iter().filter(|(_, file)| file.role != Role::Other || file.named) {
        let log = file
            .path
            .extension()
            .is_some_and(|ending| ending != "jsonl")
            .then(|| with_suffix(&file.path, "-wal"));
        for access in
            [Some(&*file.path), log.as_deref()].into_iter().flatten().filter_map(|path| judge.access(path))
        {
            exposed.insert(&*file.path);
            credentials =
                credentials.or(file.path.file_name().filter(|_| access.reads && is_credential(file)));
            all = Access {
                audience: &all.audience | &access.audience,
                reads: all.reads || access.reads,
                writes: all.writes || access.writes,
            };
        }
    }
    let reach = holding.reach(Check::Permissions, |file| exposed.contains(&*file.path))?;
    let everyone = describe(&Principal::default(), None);
    let audience =
        if all.audience.contains(&everyone) { everyone } else { Vec::from_iter(all.audience).join(" and ") };
    let verb = match (all.reads, all.writes) {
        (true, true) => "read and change",
        (true, false) => "read",
        _ => "change",
    };
    let example = exposed.first()?;
    let mode = Gate::of(example)?.mode & 0o777;
    let among = credentials
        .map(|name| format!(", among them the credentials in {}", name.display()))
        .unwrap_or_default();
    let message = format!(
        "{audience} can {verb} {}{among} (mode {mode:o}, and no folder above keeps them out)",
        counted(reach.files.len(), "file")
    );
    let fix = match Gate::of(example)?.owner {
        owner if owner != me && owner != 0 => {
            format!("chown -R {} {}", accounts::user_name(me), shell_word(root))
        }
        _ => "agentlogs harden --apply".to_owned(),
    };
    let severity = if credentials.is_some() { Severity::High } else { Severity::Medium };
    Some(Reach { audience, severity, ..reach }.saying(message, fix))
}

/// A configuration file counts only if there is a key in it.
fn is_credential(file: &StoreFile<'_>) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let by_name = ["auth", "cred", "secret", "token", "key", ".env"].iter().any(|word| name.contains(word));
    file.role == Role::Credential && (by_name || file.holds_credentials)
}

struct Judge {
    me: u32,
    /// For each folder, its gate and those above it.
    ways: HashMap<Box<Path>, Vec<Gate>>,
    verdicts: HashMap<(Vec<Gate>, Gate), Option<Access>>,
}

impl Judge {
    fn access(&mut self, path: &Path) -> Option<Access> {
        let (folder, gate, me) = (path.parent()?, Gate::of(path)?, self.me);
        let way = self
            .ways
            .entry(folder.into())
            .or_insert_with(|| folder.ancestors().filter_map(Gate::of).collect());
        self.verdicts
            .entry((way.clone(), gate))
            .or_insert_with_key(|(way, gate)| verdict(me, way, gate))
            .clone()
    }
}

fn verdict(me: u32, way: &[Gate], file: &Gate) -> Option<Access> {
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
    let mut access = Access::default();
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
