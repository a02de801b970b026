//! Local accounts and groups, and the access lists of files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use uzers::os::unix::{GroupExt, UserExt};

use super::{files, macos};

const MAC_STAFF: u32 = 20;
const MAX_SYSTEM_TABLE: u64 = 256 << 20;

/// Who may do what with one file or folder.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FileAccess {
    pub owner: u32,
    pub group: u32,
    pub mode: u32,
    /// From a POSIX access list, with its mask applied. The owning group is among the groups.
    pub users: Vec<(u32, u32)>,
    pub groups: Vec<(u32, u32)>,
}

/// Somebody, as the kernel sees them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Principal {
    pub user: Option<u32>,
    pub groups: Vec<u32>,
}

impl FileAccess {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let list = xattr::get(path, "system.posix_acl_access").ok().flatten().unwrap_or_default();
        Some(Self::new(metadata.uid(), metadata.gid(), metadata.mode(), &list))
    }

    fn new(owner: u32, group: u32, mode: u32, access_list: &[u8]) -> Self {
        let mask = mode >> 3 & 7;
        let mut gate = Self { owner, group, mode, users: Vec::new(), groups: vec![(group, mask)] };
        for &[tag, _, rights, _, a, b, c, d] in access_list.get(4..).unwrap_or_default().as_chunks().0 {
            let entry = (u32::from_le_bytes([a, b, c, d]), u32::from(rights) & mask);
            match tag {
                2 => gate.users.push(entry),
                4 => gate.groups[0].1 = entry.1,
                8 => gate.groups.push(entry),
                _ => {}
            }
        }
        gate
    }

    /// Whether it is a folder that nobody can enter but `me` and root. With an access list, the group's bits are its mask.
    pub fn keeps_out_all_but(&self, me: u32) -> bool {
        (self.owner == me || self.owner == 0) && self.mode & 0o011 == 0
    }

    /// Only the first class that matches counts. An owner can always change the mode, and so has every right.
    pub fn rights(&self, who: &Principal) -> u32 {
        if who.user == Some(self.owner) {
            return 7;
        }
        let named = self.users.iter().find(|(user, _)| who.user == Some(*user)).map(|(_, rights)| *rights);
        let through_groups =
            self.groups.iter().filter(|(group, _)| who.groups.contains(group)).map(|(_, rights)| *rights);
        named.or(through_groups.reduce(|a, b| a | b)).unwrap_or(self.mode & 7)
    }
}

/// By the user database, and not by `HOME`.
pub fn own_home() -> Option<PathBuf> {
    Some(uzers::get_user_by_uid(uzers::get_effective_uid())?.home_dir().to_owned())
}

pub fn own_full_name() -> Option<String> {
    let account = uzers::get_user_by_uid(uzers::get_effective_uid())?;
    account.gecos().to_string_lossy().split(',').next().map(str::to_owned)
}

pub fn account(user: u32) -> Principal {
    let groups = uzers::get_user_by_uid(user).and_then(|account| account.groups()).unwrap_or_default();
    // The library adds group 0 to every list.
    let primary = uzers::get_user_by_uid(user).map(|account| account.primary_group_id());
    Principal {
        user: Some(user),
        groups: groups
            .iter()
            .map(uzers::Group::gid)
            .filter(|&group| group != 0 || primary == Some(0))
            .collect(),
    }
}

/// Everyone in `group` but `me` and root.
pub fn members(group: u32, me: u32) -> Vec<Principal> {
    let known = uzers::get_group_by_gid(group);
    let is_staff = cfg!(target_os = "macos") && group == MAC_STAFF;
    let has_others_in_staff = is_staff
        && macos::people(Path::new("/Users")).is_none_or(|people| people.iter().any(|&user| user != me));
    // A group that this machine does not know is private if it has its user's number.
    if known.is_none() && group != me || has_others_in_staff {
        return vec![Principal { user: None, groups: vec![group] }];
    }
    let listed = known
        .iter()
        .flat_map(|known| known.members())
        .filter_map(uzers::get_user_by_name)
        .map(|account| account.uid());
    let accounts = system_table("/etc/passwd");
    let by_birth = accounts.lines().filter_map(|line| {
        let mut ids = line.split(':').skip(2).map(|id| id.parse::<u32>().ok());
        let (user, primary_group) = (ids.next()??, ids.next()??);
        (primary_group == group).then_some(user)
    });
    listed.chain(by_birth).filter(|&user| user != me && user != 0 && !is_staff).map(account).collect()
}

fn system_table(path: &str) -> String {
    files::read_text(Path::new(path), MAX_SYSTEM_TABLE).unwrap_or_default()
}

pub fn user_name(user: u32) -> String {
    uzers::get_user_by_uid(user).map_or(user.to_string(), |account| account.name().to_string_lossy().into())
}

pub fn group_name(group: u32) -> String {
    uzers::get_group_by_gid(group).map_or(group.to_string(), |known| known.name().to_string_lossy().into())
}

/// Under WSL, a Windows drive shows modes that mean nothing.
pub fn has_made_up_modes(path: &Path) -> bool {
    let mounts = system_table("/proc/mounts");
    let mut drives = mounts.lines().filter(|mount| mount.contains("drvfs") && !mount.contains("metadata"));
    drives.any(|mount| mount.split(' ').nth(1).is_some_and(|folder| path.starts_with(folder)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_list_names_a_reader_until_its_mask_is_cleared() {
        let list = hex::decode(
            "0200000001000600ffffffff02000400feff000004000000ffffffff10000400ffffffff20000000ffffffff",
        )
        .unwrap();
        let (nobody, colleague) =
            (Principal { user: Some(65534), groups: vec![] }, Principal { user: Some(7), groups: vec![50] });
        assert_eq!(FileAccess::new(1000, 50, 0o640, &list).rights(&nobody), 4);
        assert_eq!(FileAccess::new(1000, 50, 0o640, &list).rights(&colleague), 0);
        assert_eq!(FileAccess::new(1000, 50, 0o600, &list).rights(&nobody), 0);
    }
}
