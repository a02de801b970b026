//! Saves files as an age-encrypted tar, which the standard `age` and `tar` open. No plaintext touches the disk.

use std::fs::Metadata;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};

use crate::catalog::StoreFile;
use crate::container::{Container, sqlite};
use crate::host::draft::Draft;
use crate::host::files;

/// A read transaction lets the log be started afresh only once, so the second attempt all but always holds.
const DATABASE_ATTEMPTS: usize = 4;

/// Who can open a backup.
pub enum Lock {
    Recipients(Vec<Box<dyn age::Recipient>>),
    Passphrase(String),
}

impl Lock {
    /// Each of `keys` is an age or SSH public key, or a file with one on each line.
    pub fn for_recipients(keys: &[String]) -> Result<Self> {
        const NEEDED: &str =
            "--backup-to needs an age public key (age1…), an SSH public key, or a file of them";
        let mut recipients = Vec::new();
        for key in keys {
            if !Path::new(key).is_file() {
                recipients.push(parse_recipient(key.trim()).context(NEEDED)?);
                continue;
            }
            let text = files::read_text(key.as_ref(), 1 << 20).with_context(|| key.clone())?;
            let known = recipients.len();
            for (number, line) in (1..).zip(text.lines().map(str::trim)) {
                if !line.is_empty() && !line.starts_with('#') {
                    recipients.push(
                        parse_recipient(line).with_context(|| format!("{key}: line {number}: {NEEDED}"))?,
                    );
                }
            }
            ensure!(recipients.len() > known, "{key}: {NEEDED}");
        }
        Ok(Self::Recipients(recipients))
    }

    fn encryptor(self) -> Result<age::Encryptor> {
        match self {
            Self::Recipients(keys) => Ok(age::Encryptor::with_recipients(keys.iter().map(AsRef::as_ref))?),
            Self::Passphrase(passphrase) => Ok(age::Encryptor::with_user_passphrase(passphrase.into())),
        }
    }
}

#[expect(deprecated, reason = "these are the keys that people have")]
fn parse_recipient(line: &str) -> Option<Box<dyn age::Recipient>> {
    fn parsed<R: age::Recipient + std::str::FromStr + 'static>(
        line: &str,
    ) -> Option<Box<dyn age::Recipient>> {
        Some(Box::new(line.parse::<R>().ok()?))
    }
    parsed::<age::pq::Recipient>(line)
        .or_else(|| parsed::<age::x25519::Recipient>(line))
        .or_else(|| parsed::<age::ssh::Recipient>(line))
}

/// Writes the backup to `destination`, where there is no file yet.
pub fn save<'f>(destination: &Path, lock: Lock, saved: impl Iterator<Item = &'f StoreFile>) -> Result<()> {
    let draft = Draft::in_new_folder(destination)?;
    let mut archive = tar::Builder::new(lock.encryptor()?.wrap_output(BufWriter::new(draft.file()))?);
    archive.follow_symlinks(false);
    for file in saved {
        append(&mut archive, file).with_context(|| file.path.display().to_string())?;
    }
    archive.into_inner()?.finish()?.flush()?;
    files::sync(draft.file())?;
    draft.create()
}

fn append(archive: &mut tar::Builder<impl Write>, file: &StoreFile) -> Result<()> {
    if file.is_repository {
        for entry in ignore::WalkBuilder::new(&file.path).standard_filters(false).build() {
            let path = entry?.into_path();
            if path.symlink_metadata()?.is_file() {
                append_file(archive, &path)?;
            } else {
                archive.append_path_with_name(&path, name_in_archive(&path))?;
            }
        }
        Ok(())
    } else if Container::of_file(&*files::open(&file.path)?)? == Some(Container::Database) {
        append_database(archive, &file.path)
    } else {
        append_file(archive, &file.path)
    }
}

/// Saves a database and its side files so that they belong together, although its agent may be writing.
///
/// An open read transaction keeps the agent from changing any page of the main file that is not also in the log. So the
/// two fit if the log was not started afresh meanwhile. If it was, both are saved again, and `tar` keeps the later.
fn append_database(archive: &mut tar::Builder<impl Write>, path: &Path) -> Result<()> {
    let side_files = files::side_files(path);
    // All stay open to the end, or a busy agent would start the log afresh between any two. Each attempt adds one,
    // because the reader of a database that nobody had open holds no lock.
    let mut readers = Vec::new();
    for _ in 0..DATABASE_ATTEMPTS {
        // A database that SQLite cannot read is saved as it is.
        readers.push(sqlite::connect(path).and_then(|reader| {
            reader.execute_batch("BEGIN")?;
            reader.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
            Ok(reader)
        }));
        let before = log_generation(path)?;
        append_file(archive, path)?;
        if side_files.journal.exists() {
            append_file(archive, &side_files.journal)?;
        }
        if side_files.log.exists() {
            append_file(archive, &side_files.log)?;
        } else {
            // An empty log is saved, because a later one must never be applied to the restored database.
            append_entry(archive, &side_files.log, &path.metadata()?, 0, io::empty())?;
        }
        if log_generation(path)? == before {
            return Ok(());
        }
    }
    bail!("it kept changing while it was being saved: close its agent, then run this again")
}

/// Differs once the log has been started afresh: the log's header has a random number for that. Without a log, it
/// differs after any write.
fn log_generation(database: &Path) -> Result<(Vec<u8>, Option<SystemTime>)> {
    let mut header = Vec::new();
    if let Ok(log) = files::open(&files::side_files(database).log) {
        log.take(sqlite::LOG_HEADER as u64).read_to_end(&mut header)?;
    }
    let modified = if header.is_empty() { Some(database.metadata()?.modified()?) } else { None };
    Ok((header, modified))
}

fn append_file(archive: &mut tar::Builder<impl Write>, path: &Path) -> Result<()> {
    let file = files::open(path)?;
    let metadata = file.metadata()?;
    append_entry(archive, path, &metadata, metadata.len(), file)
}

/// The file may grow or shrink meanwhile, and its entry must have the `size` that its header gives.
fn append_entry(
    archive: &mut tar::Builder<impl Write>,
    path: &Path,
    metadata: &Metadata,
    size: u64,
    source: impl Read,
) -> Result<()> {
    let mut header = tar::Header::new_gnu();
    // Windows has no owner or mode to keep, and there the library overflows on a time before 1970.
    let mode = if cfg!(windows) { tar::HeaderMode::Deterministic } else { tar::HeaderMode::Complete };
    header.set_metadata_in_mode(metadata, mode);
    header.set_mtime(files::modified_second(metadata).cast_unsigned());
    header.set_size(size);
    Ok(archive.append_data(&mut header, name_in_archive(path), source.chain(io::repeat(0)).take(size))?)
}

fn name_in_archive(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}
