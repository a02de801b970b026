//! Keeps this process from dropping the locks that SQLite holds for it.
//!
//! On Unix, closing *any* handle on a file drops every POSIX lock that the process has on it, in all threads and
//! without an error. An agent would then write into the middle of our transaction, and the database would be corrupt
//! (<https://sqlite.org/howtocorrupt.html>, section 2.2).
//!
//! So every connection comes with a [`DatabaseLease`], and every handle is closed by [`close`]. A handle on a leased
//! database stays open until the last lease ends, which is what SQLite does with its own handles. Opening, reading and
//! closing therefore never wait, and any thread may do them at any time, under any of the file's names.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;

use super::status::{Identity, resolve, with_suffix};

const SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The files that SQLite keeps beside a database. Any of them may be missing.
pub struct SideFiles {
    /// The write-ahead log, which has the newest rows.
    pub log: PathBuf,
    /// The index of that log. It holds no text, and most of the locks.
    pub index: PathBuf,
    /// The old pages of an unfinished write, in a database that has no log.
    pub journal: PathBuf,
}

/// Where the side files of `database` are.
pub fn side_files(database: &Path) -> SideFiles {
    let [log, index, journal] = SUFFIXES.map(|suffix| with_suffix(database, suffix));
    SideFiles { log, index, journal }
}

/// The database that `path` would be a side file of, going by its name.
pub fn database_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_string_lossy();
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).map(|database| path.with_file_name(database))
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { users: Vec::new(), unclosed: Vec::new() });
static LEASE_ENDED: Condvar = Condvar::new();

struct Registry {
    /// One for each lease.
    users: Vec<DatabaseUser>,
    /// Handles that their owners have dropped, and that cannot be closed yet.
    unclosed: Vec<File>,
}

#[derive(Clone, PartialEq)]
struct DatabaseUser {
    database: Identity,
    /// Known by its path, because SQLite may create it after the lease has begun.
    index: PathBuf,
    thread: ThreadId,
    writes: bool,
}

/// Must outlive a connection to a database file.
pub struct DatabaseLease(DatabaseUser);

impl DatabaseLease {
    /// Waits while another thread rewrites the database.
    ///
    /// Connections of one process share a single map of the index, which is read-only if a reader made it. And a reader
    /// of a database that nobody has open takes no lock at all. So SQLite alone would not keep the two apart.
    pub fn for_reading(path: &Path) -> io::Result<Self> {
        let user = DatabaseUser::of(path, false)?;
        let waited = LEASE_ENDED.wait_while(registry(), |registry| registry.is_in_the_way_of(&user));
        waited.unwrap_or_else(PoisonError::into_inner).users.push(user.clone());
        Ok(Self(user))
    }

    /// Keeps new readers out, and waits for the others. `None` if they outlast `patience`, so it cannot deadlock.
    pub fn for_writing(path: &Path, patience: Duration) -> io::Result<Option<Self>> {
        let lease = Self(DatabaseUser::of(path, true)?);
        let mut registry = registry();
        registry.users.push(lease.0.clone());
        let waited = LEASE_ENDED.wait_timeout_while(registry, patience, |it| it.is_in_the_way_of(&lease.0));
        let timed_out = waited.unwrap_or_else(PoisonError::into_inner).1.timed_out();
        Ok(if timed_out { None } else { Some(lease) })
    }
}

impl Drop for DatabaseLease {
    fn drop(&mut self) {
        let Registry { users, unclosed } = &mut *registry();
        if let Some(position) = users.iter().position(|user| *user == self.0) {
            users.swap_remove(position);
        }
        unclosed.retain(|file| may_have_locks(users, file));
        LEASE_ENDED.notify_all();
    }
}

impl DatabaseUser {
    fn of(path: &Path, writes: bool) -> io::Result<Self> {
        Ok(Self {
            database: Identity::of(path, &path.metadata()?),
            index: side_files(&resolve(path)).index,
            thread: std::thread::current().id(),
            writes,
        })
    }
}

impl Registry {
    fn is_in_the_way_of(&self, user: &DatabaseUser) -> bool {
        let mut others = self.users.iter().filter(|other| other.thread != user.thread);
        others.any(|other| other.database == user.database && (other.writes || user.writes))
    }
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Closes `file`, now or when that can no longer drop a lock.
pub(super) fn close(file: File) {
    let mut registry = registry();
    if may_have_locks(&registry.users, &file) {
        registry.unclosed.push(file);
    } else {
        // The registry is still held, so no connection can begin before the file is closed.
        drop(file);
    }
}

/// SQLite locks only a database and its index. On Windows, a lock belongs to the handle that took it.
fn may_have_locks(users: &[DatabaseUser], file: &File) -> bool {
    if cfg!(windows) || users.is_empty() {
        return false;
    }
    let Ok(metadata) = file.metadata() else { return true };
    let identity = Identity::of(Path::new(""), &metadata);
    users.iter().any(|user| user.database == identity || Identity::at(&user.index) == Some(identity))
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    fn is_locked(path: &Path) -> bool {
        let inode = format!(":{} ", path.metadata().unwrap().ino());
        let own = format!(" {} ", std::process::id());
        let locks = std::fs::read_to_string("/proc/locks").unwrap();
        locks.lines().any(|lock| lock.contains(&inode) && lock.contains(&own))
    }

    #[test]
    fn a_handle_under_any_name_is_closed_only_after_the_connection() {
        let folder = tempfile::tempdir().unwrap();
        let (path, other_name) = (folder.path().join("live.db"), folder.path().join("other"));
        let earlier = File::create(&path).unwrap();
        std::fs::hard_link(&path, &other_name).unwrap();
        let lease = DatabaseLease::for_writing(&path, Duration::ZERO).unwrap().unwrap();
        let connection = rusqlite::Connection::open(&path).unwrap();
        connection.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (a); BEGIN IMMEDIATE").unwrap();

        let index = side_files(&path).index;
        for handle in [earlier, File::open(&other_name).unwrap(), File::open(&index).unwrap()] {
            std::thread::spawn(move || close(handle)).join().unwrap();
        }
        assert!(is_locked(&path) && is_locked(&index));

        drop((connection, lease));
        let mut handles = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        assert!(
            !handles.any(|it| it.path().read_link().is_ok_and(|target| target.starts_with(folder.path())))
        );
    }

    #[test]
    fn a_writer_gives_way_to_another_threads_reader() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let can_write = || {
            let attempt =
                || DatabaseLease::for_writing(file.path(), Duration::from_millis(1)).unwrap().is_some();
            std::thread::scope(|scope| scope.spawn(attempt).join().unwrap())
        };
        let reader = DatabaseLease::for_reading(file.path()).unwrap();
        assert!(!can_write());
        drop(reader);
        assert!(can_write());
    }
}
