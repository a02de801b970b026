//! What a container is, by its first bytes, and which nestings of containers can be rewritten.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};

use anyhow::{Result, ensure};

/// How many bytes it takes to tell every container from text.
pub const MAGIC_LEN: u64 = 512;
const MAX_NESTING: usize = 6;

/// A format that has other texts inside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Compressed(Compression),
    Database,
    /// A database's `-wal` or `-journal`, met without its database.
    DatabaseLog,
    Zip,
    Tar,
    /// A folder of git objects.
    Repository,
    // These are recognised, and cannot be read.
    Xz,
    Bzip2,
    SevenZip,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Zstd,
    Gzip,
}

impl Container {
    /// The container that starts with `head`, or `None` for text.
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
                Self::Compressed(Compression::Zstd)
            }
            [0x1F, 0x8B, 8, ..] => Self::Compressed(Compression::Gzip),
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x37, 0x7F, 0x06, 0x82 | 0x83, ..] | [0xD9, 0xD5, 0x05, 0xF9, ..] => Self::DatabaseLog,
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Self::Bzip2,
            [b'7', b'z', 0xBC, 0xAF, ..] => Self::SevenZip,
            _ if head.starts_with(crate::catalog::DATABASE_MAGIC) => Self::Database,
            _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[99] == 0 => Self::Tar,
            _ => return None,
        })
    }

    /// The same for a file, which is left at its start.
    pub fn of_file(file: &File) -> io::Result<Option<Self>> {
        Ok(Self::of(&first_bytes(file)?))
    }
}

/// As much of a file as tells its container. The file is left at its start.
pub fn first_bytes(mut file: &File) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(MAGIC_LEN as usize);
    file.take(MAGIC_LEN).read_to_end(&mut head)?;
    file.rewind()?;
    Ok(head)
}

/// The containers around a text, from the outermost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Route([Option<Container>; MAX_NESTING]);

/// Why a text cannot be rewritten where it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    Archive,
    Repository,
    PackedDatabase,
    DatabaseLog,
    PackedTwice,
}

impl Route {
    fn containers(&self) -> impl DoubleEndedIterator<Item = Container> {
        self.0.into_iter().flatten()
    }

    /// The route to what is inside `container`.
    pub fn through(mut self, container: Container) -> Result<Self> {
        let depth = self.containers().count();
        ensure!(depth < MAX_NESTING, "archives nested more than {MAX_NESTING} deep");
        self.0[depth] = Some(container);
        Ok(self)
    }

    pub fn is_in_database(&self) -> bool {
        self.containers().any(|container| container == Container::Database)
    }

    /// The compression right around the text.
    pub fn compression(&self) -> Option<Compression> {
        match self.containers().next_back() {
            Some(Container::Compressed(compression)) => Some(compression),
            _ => None,
        }
    }

    /// A text can be rewritten if it is a file or a cell of a database file, and is compressed at most once.
    pub fn refusal(&self) -> Option<Refusal> {
        let mut outer = None;
        for container in self.containers() {
            match (outer, container) {
                (
                    _,
                    Container::Zip | Container::Tar | Container::Xz | Container::Bzip2 | Container::SevenZip,
                ) => {
                    return Some(Refusal::Archive);
                }
                (_, Container::Repository) => return Some(Refusal::Repository),
                (_, Container::DatabaseLog) => return Some(Refusal::DatabaseLog),
                (Some(_), Container::Database) => return Some(Refusal::PackedDatabase),
                (Some(Container::Compressed(_)), Container::Compressed(_)) => {
                    return Some(Refusal::PackedTwice);
                }
                // These are named, so that a new container does not pass for one that can be rewritten.
                (_, Container::Database | Container::Compressed(_)) => outer = Some(container),
            }
        }
        None
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Archive => "archives are never edited: unpack it first",
            Self::Repository => "git objects cannot be edited",
            Self::PackedDatabase => "a database inside another file cannot be edited: unpack it first",
            Self::DatabaseLog => "a database's log can only be cleaned through its database",
            Self::PackedTwice => "it is compressed twice, and cannot be edited: unpack it first",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Container::{Database, Tar};
    use super::*;

    const GZIP: Container = Container::Compressed(Compression::Gzip);

    fn route(containers: &[Container]) -> Result<Route> {
        containers.iter().try_fold(Route::default(), |route, &container| route.through(container))
    }

    #[test]
    fn only_files_and_cells_that_are_compressed_at_most_once_can_be_rewritten() {
        let expected = [
            (&[][..], None),
            (&[GZIP], None),
            (&[Database, GZIP], None),
            (&[GZIP, GZIP], Some(Refusal::PackedTwice)),
            (&[GZIP, Database], Some(Refusal::PackedDatabase)),
            (&[Database, Database], Some(Refusal::PackedDatabase)),
            (&[GZIP, Tar, Database], Some(Refusal::Archive)),
            (&[Database, Tar], Some(Refusal::Archive)),
        ];
        for (containers, refusal) in expected {
            assert_eq!(route(containers).unwrap().refusal(), refusal, "{containers:?}");
        }
    }

    #[test]
    fn nesting_has_a_limit() {
        assert!(route(&[GZIP; MAX_NESTING]).is_ok() && route(&[GZIP; MAX_NESTING + 1]).is_err());
    }
}
