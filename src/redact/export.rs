//! Writes clean copies of files. Unlike redaction, it may change lengths, ids and names.

use std::fs::File;
use std::io::{BufWriter, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use regex::bytes::Regex;
use rusqlite::Connection;
use rustc_hash::FxHashMap;

use super::edit::{self, Edit};
use super::live::{Replacement, replacements};
use super::{Eraser, Marker, database};
use crate::catalog::{Role, StoreFile};
use crate::decode::{Layers, Syntax};
use crate::finding::Origin;
use crate::format::{self, Block, Container, Place, sqlite};
use crate::host::files;
use crate::label::{self, Labeller};

const MEDIA: [&[u8]; 5] = [b"\x89PNG", b"\xFF\xD8\xFF", b"GIF8", b"RIFF", b"%PDF"];

/// A user's name in a home's path, also as agents flatten it into a folder's name.
static USER_IN_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?:[/\\]+(?:home|Users)[/\\]+([\w.-]+)|(?:^|[^\w]|[A-Z]-)-(?:home|Users)-([\w.]+))")
        .expect("the pattern is valid")
});
static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"(?:data:image/|[A-Za-z0-9+/_\\-]{40})"#).expect("the pattern is valid")
});

pub struct Exporter<'a> {
    eraser: Eraser<'a>,
    /// The same value has the same number in every file.
    numbers: FxHashMap<usize, u64>,
    /// With `--pii`: finds this user's and this machine's names.
    own_names: Option<Regex>,
    keep_opaque: bool,
}

impl<'a> Exporter<'a> {
    pub fn new(
        eraser: Eraser<'a>,
        chosen: &[usize],
        user_and_host: Option<(&str, &str)>,
        keep_opaque: bool,
    ) -> Result<Self> {
        let own_names = user_and_host.map(|(user, host)| {
            let [user, short, host] = [user, host.split('.').next().unwrap_or(host), host].map(regex::escape);
            // A short host name is also a word, so it counts only after a user's name.
            let alone = if short.len() >= 4 && short != "localhost" {
                format!(r"|\b({host}|{short})\b")
            } else {
                String::new()
            };
            Regex::new(&format!(
                r"(?-u)(?:[/\\-](?:home|Users)[/\\-]+({user})\b|\b({user}@(?:{host}|{short}))\b{alone})"
            ))
        });
        Ok(Self {
            eraser,
            numbers: chosen.iter().copied().zip(1..).collect(),
            own_names: own_names.transpose()?,
            keep_opaque,
        })
    }

    pub fn clean_name(&self, index: usize, file: &StoreFile<'_>, name: &Path) -> PathBuf {
        let block = Block::of_name(name);
        let mut clean = Vec::new();
        match edit::copy(block.bytes, &self.edits(index, file, &block, &mut Layers::default()), &mut clean) {
            Ok(()) if block.bytes != clean => clean.to_path_lossy().into_owned(),
            _ => name.to_owned(),
        }
    }

    pub fn export(&self, index: usize, file: &StoreFile<'_>, destination: &Path) -> Result<()> {
        ensure!(!file.is_repository, "git objects cannot be edited");
        ensure!(
            file.is_scanned() && file.role != Role::Settings,
            "it is where an agent keeps credentials, or is encrypted"
        );
        let mut layers = Layers::default();
        let mut editor = |block: &Block<'_>, _| self.edits(index, file, block, &mut layers);
        let mut source = format::open(&file.path)?;
        let container = Container::of_file(&mut source)?;
        let create = || {
            files::create_private_folder(destination.parent().context("it has no folder")?)?;
            anyhow::Ok(tempfile::NamedTempFile::new_in(destination.parent().context("it has no folder")?)?)
        };
        let copy = match container {
            Container::Sqlite => {
                drop(source);
                let mut memory = Connection::open_in_memory()?;
                rusqlite::backup::Backup::new(&sqlite::connect(&file.path)?, &mut memory)?.step(-1)?;
                database::edit_cells(&mut memory, file, &mut editor)?;
                let copy = create()?;
                memory
                    .execute("VACUUM INTO ?", [copy.path().to_str().context("its path is not Unicode")?])?;
                copy
            }
            Container::Plain | Container::Zstd | Container::Gzip => {
                let mut head = Vec::new();
                text(&source, container)?.take(512).read_to_end(&mut head)?;
                ensure!(
                    Container::of(&head) == Container::Plain,
                    "archives cannot be edited: unpack it first"
                );
                ensure!(
                    self.keep_opaque || !MEDIA.iter().any(|magic| head.starts_with(magic)),
                    "an image or document could show a secret (--keep-opaque keeps it)"
                );
                let edits =
                    edit::collect(text(&source, container)?, &Place::Stream(None), &mut editor, None)?;
                let copy = create()?;
                container.pack(BufWriter::new(copy.as_file()), |sink| {
                    edit::copy(text(&source, container)?, &edits, sink)
                })?;
                copy
            }
            _ => bail!("archives cannot be edited: unpack it first"),
        };
        copy.persist_noclobber(destination).map(drop).map_err(|error| error.error.into())
    }

    fn edits(&self, index: usize, file: &StoreFile<'_>, block: &Block<'_>, layers: &mut Layers) -> Vec<Edit> {
        if let (Place::Cell(row, column), Role::Credential) =
            (&block.place, label::role_of(file, &block.place))
        {
            let column = &row.table.columns[*column];
            let is_label = column.is_primary || &*column.name == "key";
            return Vec::from_iter((!is_label).then(|| {
                Edit::new(
                    block,
                    block.owned.clone(),
                    format!("REDACTED_{}", row.rowid.unwrap_or(0)).as_bytes(),
                )
            }));
        }
        layers.peel(block.bytes, block.syntax);
        let marker = |value: Option<usize>, rule: usize| {
            Marker::new(
                &self.eraser.detector.rules()[rule].id,
                value.and_then(|value| self.numbers.get(&value).copied()),
            )
        };
        let marked: Vec<_> = self
            .eraser
            .targets(index, layers)
            .into_iter()
            .map(|target| (marker(target.value, target.rule), target.spot))
            .collect();
        let may_resize = block.syntax != Syntax::Protobuf;
        let mut changes = replacements(layers, block.bytes, &marked, may_resize);
        let mut others = self.names(block, may_resize);
        others.retain(|(name, _)| {
            !changes.iter().any(|(span, _)| span.start < name.end && name.start < span.end)
        });
        changes.extend(others.into_iter().chain(self.opaque(file, block)));
        changes.retain(|(span, _)| block.owned.contains(&span.start));
        changes.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        let is_cut = |span: &std::ops::Range<usize>| {
            span.end == block.bytes.len() && block.owned.end < block.bytes.len()
        };
        changes
            .into_iter()
            .map(|(span, new)| Edit {
                to_quote: new.is_empty() && is_cut(&span),
                ..Edit::new(block, span, &new)
            })
            .collect()
    }

    fn names(&self, block: &Block<'_>, may_resize: bool) -> Vec<Replacement> {
        let Some(own_names) = &self.own_names else { return Vec::new() };
        let others = USER_IN_PATH
            .captures_iter(block.bytes)
            .filter_map(|groups| Some((groups.get(1).or(groups.get(2))?, "user")));
        let own = own_names.captures_iter(block.bytes).filter_map(|groups| {
            (1..)
                .zip(["user", "user@host", "host"])
                .find_map(|(group, word)| Some((groups.get(group)?, word)))
        });
        let fitted = |word: &str, len: usize| {
            word.bytes()
                .chain(std::iter::repeat(b'_'))
                .take(if may_resize { word.len() } else { len })
                .collect()
        };
        others.chain(own).map(|(name, word)| (name.range(), fitted(word, name.len()))).collect()
    }

    /// Empties signatures, encrypted reasoning and images.
    fn opaque(&self, file: &StoreFile<'_>, block: &Block<'_>) -> Vec<Replacement> {
        let mut labeller = Labeller::new(file, block);
        let starts = ENCODED
            .find_iter(block.bytes)
            .map(|found| found.start() + 1)
            .filter(|_| !self.keep_opaque && block.syntax == Syntax::Json);
        let emptied = |at: usize| {
            let in_tool = matches!(labeller.label(at).1.origin, Origin::ToolInput | Origin::ToolOutput);
            labeller
                .node(at)
                .filter(|node| label::is_opaque(*node, in_tool))
                .map(|node| (node.range(), Vec::new()))
        };
        starts.filter_map(emptied).collect()
    }
}

fn text(mut file: &File, container: Container) -> std::io::Result<impl Read> {
    file.rewind()?;
    Ok(format::transcoded(container.unpack(file)?))
}
