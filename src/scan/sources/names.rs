//! Finds the values that are also the name of the user, of a project or of something in a project.
//!
//! Development passwords often are: `postgres://shop_api:shop_api@localhost/shop_api`.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;

use crate::detect::Claim;
use crate::detect::heuristics::usage;

/// The folders in which a project keeps its packages.
const PACKAGE_FOLDERS: [&str; 5] = [".", "src", "apps", "packages", "services"];

/// What the user and the folders of the user's projects are called.
pub struct OwnNames(BTreeSet<Vec<u8>>);

impl OwnNames {
    /// The name of `user`, and that of every folder on the way to one of `projects`.
    pub fn new<'p>(user: &str, projects: impl IntoIterator<Item = &'p Path>) -> Self {
        Self(projects.into_iter().flat_map(folders).chain([plain(user.as_bytes())]).collect())
    }

    /// Notes in `claim` if its value is one of these names.
    pub fn mark(&self, claim: &mut Claim) {
        claim.uses.is_own_name |= self.0.contains(&plain(claim.value()));
    }
}

/// The same name is written `shop-api` for a folder and `shop_api` for a module or a database.
fn plain(name: &[u8]) -> Vec<u8> {
    name.replace("-", "_")
}

fn folders(path: &Path) -> impl Iterator<Item = Vec<u8>> {
    path.iter().map(|folder| plain(folder.as_encoded_bytes()))
}

/// Whether the file at `path` also uses `value` as a name, or lies in or beside a folder of that name.
pub fn is_named_by_file(value: &[u8], path: &Path, text: &str) -> bool {
    let name = value.to_str_lossy();
    let places: Vec<usize> = text.as_bytes().find_iter(value).collect();
    folders(path).any(|folder| folder == plain(value))
        || PACKAGE_FOLDERS.iter().any(|folder| path.with_file_name(folder).join(&*name).is_dir())
        // One of the places is where it is set as a password.
        || places.len() > 1 && places.iter().any(|&at| usage::naming(text.as_bytes(), at..at + value.len()).is_some())
}
