//! Compressed streams, and zip and tar archives, nested in any order.

use std::io::{self, Read, Seek};

use anyhow::{Context, Result, bail, ensure};

use super::{Container, Place, Reader};
use crate::catalog::is_env_file;

const MAX_NESTING: usize = 6;
/// A zip file or a database inside another container can only be read from memory.
const MAX_IN_MEMORY: u64 = 48 << 20;

impl Reader<'_> {
    pub(super) fn cell(&mut self, mut bytes: &[u8], place: Place) -> Result<()> {
        match Container::of(bytes) {
            Container::Plain => self.text(bytes, place),
            _ => self.stream(&mut bytes, place, 0),
        }
    }

    pub(super) fn stream(&mut self, source: &mut dyn Read, place: Place, nesting: usize) -> Result<()> {
        ensure!(nesting <= MAX_NESTING, "archives nested more than {MAX_NESTING} deep");
        let mut head = Vec::new();
        source.take(512).read_to_end(&mut head)?;
        let container = Container::of(&head);
        let source = head.as_slice().chain(source);
        match container {
            Container::Plain => self.text(source, place),
            Container::Zstd | Container::Gzip => self.unpacked(container.unpack(source)?, place, nesting),
            Container::Tar => self.tar(source, &place, nesting),
            Container::Zip => self.zip(io::Cursor::new(in_memory(source)?), Some(&place), nesting),
            Container::Sqlite => self.database_image(in_memory(source)?),
            Container::Foreign(kind) => bail!("{kind} archives are not supported: unpack it first"),
        }
    }

    pub(super) fn unpacked(&mut self, source: impl Read, place: Place, nesting: usize) -> Result<()> {
        let allowance = self.allowance;
        let mut limited = source.take(allowance);
        let outcome = self.stream(&mut limited, place, nesting + 1);
        self.allowance = self.allowance.saturating_sub(allowance - limited.limit());
        ensure!(self.allowance > 0, "it unpacks to more than {} times its size", super::MAX_RATIO);
        outcome
    }

    fn tar(&mut self, source: impl Read, archive: &Place, nesting: usize) -> Result<()> {
        for entry in tar::Archive::new(source).entries()? {
            let entry = entry?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            self.member(entry, Some(archive), &name, nesting)?;
        }
        Ok(())
    }

    pub(super) fn zip(
        &mut self,
        source: impl Read + Seek,
        archive: Option<&Place>,
        nesting: usize,
    ) -> Result<()> {
        let mut zip = zip::ZipArchive::new(source)?;
        for index in 0..zip.len() {
            match zip.by_index(index) {
                Ok(entry) => {
                    let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
                    self.member(entry, archive, &name, nesting)?;
                }
                Err(error) => self.problems.push(anyhow::Error::from(error).context("a member")),
            }
        }
        Ok(())
    }

    /// One bad member does not hide the others.
    fn member(
        &mut self,
        source: impl Read,
        archive: Option<&Place>,
        name: &str,
        nesting: usize,
    ) -> Result<()> {
        let path = match archive {
            Some(Place::Stream(Some(outer))) => format!("{outer}/{name}"),
            _ => name.to_owned(),
        };
        if is_env_file(name.as_ref()) {
            return Ok(());
        }
        match self
            .unpacked(source, Place::Stream(Some(path.into())), nesting)
            .with_context(|| name.to_owned())
        {
            Err(error) if self.allowance > 0 => self.problems.push(error),
            outcome => outcome?,
        }
        Ok(())
    }
}

fn in_memory(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_IN_MEMORY + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_IN_MEMORY,
        "larger than {} MB inside an archive: unpack it first",
        MAX_IN_MEMORY >> 20
    );
    Ok(bytes)
}
