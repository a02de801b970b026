//! Where a project is now, given the path that a log has for it.
//!
//! The logs in a copy of a home at `/mnt/ann` still say `/Users/ann/code/shop`. That project is at `/mnt/ann/code/shop`.

use std::path::{Path, PathBuf};

use crate::host::{Host, checkout_of, files};

/// The folders that hold people's homes, by their names from the top. A drive's letter is not among those.
const FOLDERS_OF_HOMES: [&[&str]; 3] = [&["home"], &["Users"], &["var", "home"]];
/// An old home in any other place has at least this many names, as `/data/ann` does. So `/srv/shop` is not `~/shop`.
const MIN_DEPTH_OF_HOME: usize = 2;

/// The folder, with links resolved, that a log of this home means by `logged`. `None` if it is out of reach.
///
/// For a home that was named with `--home`, that is always inside it: the rest of this machine is not that user's.
pub fn project_now(host: &Host, logged: &Path) -> Option<PathBuf> {
    let is_in_reach = |path: &PathBuf| !host.foreign || path.starts_with(&host.home);
    // Most projects in old logs are gone, and resolving a path that is not there takes many calls.
    let reach = |path: &Path| is_there(path).then(|| files::resolve(path)).filter(is_in_reach);
    if logged.is_absolute() {
        let real = reach(logged);
        if real.is_some() || logged.starts_with(&host.home) {
            return real;
        }
    }
    let names = names_of(logged.to_str()?)?;
    let under_home = |depth: usize| host.home.join(names[depth..].iter().collect::<PathBuf>());
    let usual = depth_of_usual_home(&names).and_then(|depth| reach(&under_home(depth)));
    if usual.is_some() || !host.foreign {
        return usual;
    }
    // The old home may have been anywhere, so the longest end of the path that the copy has is taken.
    (MIN_DEPTH_OF_HOME..names.len())
        .map(under_home)
        .filter(|path| may_be_folder(path))
        .find_map(|path| reach(&path))
}

/// A folder that has been deleted from a checkout still leads to that checkout's `.env` files.
fn is_there(path: &Path) -> bool {
    if may_be_folder(path) {
        return true;
    }
    // A path from another machine ends at its first step.
    let from_top = Vec::from_iter(path.ancestors()).into_iter().rev();
    from_top.take_while(|step| step.exists()).last().and_then(checkout_of).is_some()
}

/// A folder that is denied counts, so that reading it fails aloud.
fn may_be_folder(path: &Path) -> bool {
    path.metadata().map_or_else(|error| files::is_denial(&error), |metadata| metadata.is_dir())
}

/// The names in an absolute path of any system, without its drive. `None` if it is relative, or climbs.
fn names_of(path: &str) -> Option<Vec<&str>> {
    let mut names: Vec<&str> = match path.as_bytes() {
        [b'/', ..] => path.split('/').collect(),
        [_, b':', b'\\' | b'/', ..] => path.split(['\\', '/']).skip(1).collect(),
        _ => return None,
    };
    names.retain(|name| !name.is_empty());
    (!names.contains(&"..")).then_some(names)
}

/// How many of the first `names` are the old home, if that is where homes usually are.
fn depth_of_usual_home(names: &[&str]) -> Option<usize> {
    if names.first() == Some(&"root") {
        return Some(1);
    }
    let folder =
        FOLDERS_OF_HOMES.iter().find(|folder| names.len() > folder.len() && names.starts_with(folder))?;
    Some(folder.len() + 1)
}
