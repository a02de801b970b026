//! The members of zip and tar archives.

use std::io::{Read, Seek};

use anyhow::{Context, Result};

/// A file in an archive: its name, and its bytes.
pub type ArchiveMember<'a> = (String, &'a mut dyn Read);

/// Shows `visit` each member. A tar has no index, so nothing can be read after a damaged header.
pub fn each_in_tar(source: impl Read, mut visit: impl FnMut(ArchiveMember<'_>) -> Result<()>) -> Result<()> {
    for entry in tar::Archive::new(source).entries()? {
        let mut entry = entry?;
        visit((String::from_utf8_lossy(&entry.path_bytes()).into_owned(), &mut entry))?;
    }
    Ok(())
}

/// Shows `visit` each member, or the reason why it cannot be opened.
pub fn each_in_zip(
    source: impl Read + Seek,
    mut visit: impl FnMut(Result<ArchiveMember<'_>>) -> Result<()>,
) -> Result<()> {
    let mut zip = zip::ZipArchive::new(source)?;
    for index in 0..zip.len() {
        match zip.by_index(index).context("a member") {
            Ok(mut entry) => visit(Ok((String::from_utf8_lossy(entry.name_raw()).into_owned(), &mut entry)))?,
            Err(error) => visit(Err(error))?,
        }
    }
    Ok(())
}
