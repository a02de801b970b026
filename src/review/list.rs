//! What is still to decide, in groups, and where the cursor is. A secret is known here by its position in the session.

use std::collections::{HashMap, HashSet};

use super::listed::ListedSecret;
use crate::host::Host;
use crate::model::Leak;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Issuer,
    Project,
    SourceFile,
}

impl Grouping {
    pub fn next(self) -> Self {
        match self {
            Self::Issuer => Self::Project,
            Self::Project => Self::SourceFile,
            Self::SourceFile => Self::Issuer,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Issuer => "issuer",
            Self::Project => "project",
            Self::SourceFile => "source file",
        }
    }

    /// `None` for test data, which is a group of its own in every grouping.
    fn key_of(self, leak: &Leak) -> Option<&str> {
        if leak.test_data.is_some() {
            return None;
        }
        Some(match self {
            Self::Issuer => &*leak.title,
            Self::Project => leak.projects.first().map_or("No project", |project| &**project),
            Self::SourceFile => source_file(leak).unwrap_or("No known file"),
        })
    }
}

/// The file that has the secret or had it, or else the one from which the agent read it.
fn source_file(leak: &Leak) -> Option<&str> {
    let removed = leak.removed.as_ref();
    let file = leak
        .sources
        .first()
        .or(leak.env_file.as_ref())
        .or(removed.and_then(|removed| removed.replaced_in.first()))
        .or(leak.remedy.foreign_files.first())
        .or(removed.and_then(|removed| removed.source.file.as_ref()));
    let read = leak.entry().filter(|copy| !copy.label.runs_commands());
    file.or(read.and_then(|copy| copy.label.command.as_ref())).map(|file| &**file)
}

pub struct SecretGroup {
    pub name: String,
    pub is_test_data: bool,
    /// Worst first.
    pub members: Vec<usize>,
    pub is_unfolded: bool,
}

/// One line of the list: a group, or the member at this place in it.
#[derive(Clone, Copy)]
pub struct ListRow {
    pub group: usize,
    pub member: Option<usize>,
}

#[derive(Default)]
pub struct SecretList {
    pub grouping: Grouping,
    /// Only the secrets that have each of its words are listed.
    pub query: String,
    /// In the order of their worst members, with test data last.
    pub groups: Vec<SecretGroup>,
    pub rows: Vec<ListRow>,
    pub cursor: usize,
    /// The first row on the screen.
    top: usize,
}

impl SecretList {
    /// Lists the open ones of `secrets` afresh. The cursor stays on its line, and so comes to the next thing to decide.
    pub fn fill(&mut self, secrets: &[ListedSecret], host: &Host) {
        let earlier = std::mem::take(&mut self.groups).into_iter();
        let unfolded: HashSet<String> = earlier.filter(|it| it.is_unfolded).map(|it| it.name).collect();
        let query = self.query.to_lowercase();
        let mut places: HashMap<Option<&str>, usize> = HashMap::new();
        for (position, secret) in secrets.iter().enumerate() {
            if !secret.is_open || !matches(&secret.leak, &query, host) {
                continue;
            }
            let key = self.grouping.key_of(&secret.leak);
            let place = *places.entry(key).or_insert(self.groups.len());
            if place == self.groups.len() {
                let name = key.map_or("Probably test data".to_owned(), |key| host.shorten(key));
                let is_unfolded = unfolded.contains(&name);
                self.groups.push(SecretGroup {
                    name,
                    is_test_data: key.is_none(),
                    members: Vec::new(),
                    is_unfolded,
                });
            }
            self.groups[place].members.push(position);
        }
        self.groups.sort_by_key(|group| group.is_test_data);
        self.lay_out();
    }

    fn lay_out(&mut self) {
        self.rows.clear();
        for (place, group) in self.groups.iter().enumerate() {
            self.rows.push(ListRow { group: place, member: None });
            if group.is_unfolded {
                self.rows
                    .extend((0..group.members.len()).map(|at| ListRow { group: place, member: Some(at) }));
            }
        }
        self.move_by(0);
    }

    pub fn current(&self) -> Option<ListRow> {
        self.rows.get(self.cursor).copied()
    }

    /// The secrets that a row stands for.
    pub fn members(&self, row: ListRow) -> &[usize] {
        let members = &self.groups[row.group].members;
        row.member.map_or(&members[..], |at| &members[at..=at])
    }

    /// Those that a key decides.
    pub fn chosen(&self) -> &[usize] {
        self.current().map_or(&[][..], |row| self.members(row))
    }

    pub fn move_by(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.rows.len().saturating_sub(1));
    }

    /// Opens or closes the group that the cursor is in, and puts the cursor on it.
    pub fn set_unfolded(&mut self, is_unfolded: bool) {
        let Some(row) = self.current() else { return };
        self.cursor -= row.member.map_or(0, |at| at + 1);
        self.groups[row.group].is_unfolded = is_unfolded;
        self.lay_out();
    }

    /// Puts the cursor on this secret, or on its group if `on_group` or if that is closed.
    pub fn go_to(&mut self, position: usize, on_group: bool) {
        let mut rows = (0..self.rows.len()).filter(|&at| self.members(self.rows[at]).contains(&position));
        let row = if on_group { rows.next() } else { rows.next_back() };
        self.cursor = row.unwrap_or(self.cursor);
    }

    /// Scrolls as little as it takes to have the cursor among `height` rows, and returns the first of them.
    pub fn scroll(&mut self, height: usize) -> usize {
        let highest = (self.cursor + 1).saturating_sub(height.max(1));
        self.top = self.top.min(self.rows.len().saturating_sub(height)).clamp(highest, self.cursor);
        self.top
    }
}

/// `query` is in lower case. The home's own path is not searched, since it would match everything.
fn matches(leak: &Leak, query: &str, host: &Host) -> bool {
    if query.is_empty() {
        return true;
    }
    let mut text = format!("{} {} {} {} {}", leak.title, leak.rule, leak.id, leak.severity, leak.preview);
    let paths = leak.projects.iter().chain(&leak.sources);
    for part in leak.name.iter().chain(&leak.identity).chain(paths) {
        text.extend([" ", &host.shorten(part)]);
    }
    let text = text.to_lowercase();
    query.split_whitespace().all(|word| text.contains(word))
}
