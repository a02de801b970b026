//! The file system, in the same terms on every platform.
//!
//! | Part | Job |
//! |---|---|
//! | `status` | What a file is: its identity, real path, time and kind |
//! | `stamp` | Whether a file has changed, without reading it |
//! | `databases` | SQLite's side files, and the rule that keeps this process from dropping SQLite's locks |
//! | `handles` | The only way to open a file, so that the rule always holds |
//! | `rights` | Owners, modes and attributes, also of what root makes for somebody else |

mod databases;
mod handles;
mod rights;
mod stamp;
mod status;

pub use databases::{DatabaseLease, database_of, side_files};
pub use handles::{
    OpenFile, OpenMode, open, open_file_or_folder, open_for, raise_limit_on_open_files, read, read_text, sync,
};
pub use rights::{
    attribute, copy_metadata, create_private_folder, give_to_folder_owner, is_own, is_root, mode,
    only_root_can_write, remove_folder, restrict, set_attribute, work_in_home,
};
pub use stamp::{Stamp, has_reliable_stamps, last_change};
pub use status::{
    Identity, ONLY_IN_CLOUD, denying_folder, hard_links, is_denial, is_denied_folder, is_placeholder,
    is_socket, metadata_in_folder, modified, modified_second, resolve,
};
