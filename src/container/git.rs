//! The objects of a git repository that an agent keeps for undo, loose and packed.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use gix_hash::Kind;

use crate::host::{files, matches_under};

/// A loose object lies in a folder that is named after the first two digits of its hash.
const LOOSE_FOLDER_LEN: usize = 2;

/// The contents of one version of a file.
pub enum GitBlob<'a> {
    /// It is unpacked as it is read, and may be of any size.
    Loose(&'a mut dyn Read),
    Packed(&'a [u8]),
}

type VisitBlob<'a> = &'a mut dyn FnMut(&str, GitBlob<'_>) -> Result<()>;

/// Shows `visit` each blob with its name, and returns what went wrong. One bad object does not hide the others.
pub fn each_blob(folder: &Path, visit: VisitBlob<'_>) -> Vec<anyhow::Error> {
    let mut problems = Vec::new();
    for path in matches_under(folder, "objects/*/*") {
        let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
        let outcome = match path.parent().and_then(Path::file_name).map(|parent| parent.len()) {
            Some(LOOSE_FOLDER_LEN) => loose_object(&path, &name, visit),
            _ if path.extension().is_some_and(|extension| extension == "idx") => {
                pack(&path, &name, visit, &mut problems)
            }
            // Only a folder that cannot be listed comes as itself.
            _ if path.is_dir() => path.read_dir().map(drop).map_err(Into::into),
            _ => Ok(()),
        };
        problems.extend(outcome.context(name).err());
    }
    problems
}

fn loose_object(path: &Path, name: &str, visit: VisitBlob<'_>) -> Result<()> {
    let mut object = BufReader::new(flate2::read::ZlibDecoder::new(files::open(path)?));
    let is_blob = object.fill_buf()?.starts_with(b"blob ");
    object.skip_until(0)?;
    if is_blob { visit(name, GitBlob::Loose(&mut object)) } else { Ok(()) }
}

fn pack(index: &Path, name: &str, visit: VisitBlob<'_>, problems: &mut Vec<anyhow::Error>) -> Result<()> {
    // A pack is named after its hash, whose length tells its kind.
    let digest = index.file_stem().unwrap_or_default().as_encoded_bytes().rsplit(|&byte| byte == b'-').next();
    let is_sha256 = digest.is_some_and(|digest| digest.len() == Kind::Sha256.len_in_hex());
    let pack = gix_pack::Bundle::at(index, if is_sha256 { Kind::Sha256 } else { Kind::Sha1 })
        .map_err(|error| anyhow!("{error}"))?;
    let (mut bytes, mut inflate) = (Vec::new(), gix_zlib::Inflate::default());
    for number in 0..pack.index.num_objects() {
        let found = pack.get_object_by_index(number, &mut bytes, &mut inflate, &mut gix_pack::cache::Never);
        let (object, _) = found.map_err(|error| anyhow!("{error}"))?;
        if object.kind.is_blob() {
            let member = format!("{name}/{}", pack.index.oid_at_index(number));
            problems.extend(visit(&member, GitBlob::Packed(object.data)).err());
        }
    }
    Ok(())
}
