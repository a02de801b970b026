//! Redacts homes that are drawn at random from containers, encodings and obstacles, and reads them back.

use std::fs;

use fastrand::Rng;
use rusqlite::Connection;

use crate::support::fake::{self, password, token};
use crate::support::nesting::Wrapping;
use crate::support::{APPLY, Home, chmod};

const HOMES: u64 = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Obstacle {
    None,
    ReadOnly,
    /// Only for a database.
    Busy,
    Snapshot,
}

/// One file, with one copy of each of two values between other text.
#[derive(Debug)]
struct Planted {
    path: String,
    /// From the inside out.
    wrappings: Vec<Wrapping>,
    obstacle: Obstacle,
    is_named: bool,
    is_base64: bool,
}

fn values() -> [String; 2] {
    [format!("{}é", password(1)), token(2)]
}

impl Planted {
    fn draw(random: &mut Rng, number: usize) -> Self {
        let mut wrappings = Vec::from_iter((random.u8(..4) == 0).then_some(Wrapping::Utf16));
        let depth = random.choice([0, 1, 1, 1, 2, 2, 3]).unwrap();
        wrappings.extend((0..depth).map(|_| random.choice(Wrapping::CONTAINERS).unwrap()));
        let obstacle = match random.u8(..9) {
            0 => Obstacle::ReadOnly,
            1 => Obstacle::Snapshot,
            2..=4 if wrappings.last() == Some(&Wrapping::Database) => Obstacle::Busy,
            _ => Obstacle::None,
        };
        let folder =
            if obstacle == Obstacle::Snapshot { ".claude/file-history/c1" } else { ".codex/sessions" };
        let is_named = number == 0 || random.u8(..4) == 0;
        Self {
            path: format!("{folder}/{number}.log"),
            wrappings,
            obstacle,
            is_named,
            is_base64: random.u8(..4) == 0,
        }
    }

    fn can_be_rewritten(&self) -> bool {
        use Wrapping::{Database, Gzip, Utf16, Zstd};
        let containers = self.wrappings.strip_prefix(&[Utf16]).unwrap_or(&self.wrappings);
        matches!(containers, [] | [Gzip | Zstd | Database] | [Gzip | Zstd, Database])
    }

    /// The text before, between and after the values.
    fn surroundings(&self) -> [&str; 3] {
        [
            if self.is_named { "the settings are\nDB_PASSWORD=" } else { "now we log in with " },
            "\nthen ",
            " and so on\n",
        ]
    }

    fn write(&self, home: &Home) {
        let ([before, between, after], [first, second]) = (self.surroundings(), values());
        let text = [before, &first, between, &second, after].concat();
        let text = if self.is_base64 { fake::base64(text) } else { text };
        let bytes = self.wrappings.iter().fold(text.into_bytes(), |bytes, wrapping| wrapping.pack(&bytes));
        chmod(
            &home.write(&self.path, bytes),
            if self.obstacle == Obstacle::ReadOnly { 0o400 } else { 0o600 },
        );
    }

    /// Whether each value is still there. Fails the test if anything else has changed.
    fn holds(&self, home: &Home) -> [bool; 2] {
        let stored = fs::read(home.path(&self.path)).unwrap();
        let text =
            String::from_utf8(self.wrappings.iter().rfold(stored.clone(), |bytes, it| it.unpack(&bytes)))
                .unwrap();
        let text = if self.is_base64 { fake::unbase64(&text) } else { text };
        let [before, between, after] = self.surroundings();
        let inside = text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)?.split_once(between));
        let (first, second) = inside.unwrap_or_else(|| panic!("{text:?} in {self:?}"));
        let [password, token] = values();
        [(first, password), (second, token)].map(|(now, value)| {
            let is_marker =
                now.starts_with("REDACTED_") && [value.len(), value.chars().count()].contains(&now.len());
            assert!(now == value || is_marker, "{now:?} in {self:?}");
            now == value || memchr::memmem::find(&stored, value.as_bytes()).is_some()
        })
    }
}

/// Redacts once, and checks all that is promised whatever stands in the way.
fn redact_and_check(home: &Home, files: &[Planted], options: &[&str]) -> i32 {
    let before = home.users_files();
    let output = home.run(&[&APPLY, options, &["--all"]].concat());
    let plan = output.stdout.split("\n\n").find(|section| section.starts_with("Files")).unwrap_or_default();
    let after = home.users_files();
    assert!(before.keys().eq(after.keys()));
    for (path, bytes) in &after {
        assert!(before[path] == *bytes || plan.contains(path.to_str().unwrap()), "{path:?} is not in {plan}");
    }

    let report = home.audit(&[]);
    for (index, value) in values().iter().enumerate() {
        let holders: Vec<&Planted> = files.iter().filter(|file| file.holds(home)[index]).collect();
        assert_eq!(
            report.values().contains(&&**value),
            !holders.is_empty(),
            "{holders:?}\n{}",
            output.stdout
        );
        for holder in holders {
            assert!(
                output.code == 1 && output.stdout.contains(&crate::support::native(&holder.path)),
                "{holder:?}\n{}",
                output.stdout
            );
        }
    }
    output.code
}

#[test]
fn only_planned_bytes_change_and_clean_means_that_nothing_is_left() {
    for seed in 0..HOMES {
        let (mut random, home) = (Rng::with_seed(seed), Home::new());
        let mut files = Vec::new();
        while files.len() < 3 {
            let file = Planted::draw(&mut random, files.len());
            // Left to chance, nearly every home would have a file that cannot be cleaned.
            if seed % 3 == 0 || file.can_be_rewritten() {
                files.push(file);
            }
        }
        let mut agents = Vec::new();
        for file in &files {
            file.write(&home);
            if file.obstacle == Obstacle::Busy {
                agents.push(Connection::open(home.path(&file.path)).unwrap());
            }
        }
        if !agents.is_empty() {
            // Reading the files would drop this process's locks, so this run is only checked through the next.
            agents.iter().for_each(|agent| agent.execute_batch("BEGIN IMMEDIATE").unwrap());
            home.redact(&[]).exits(1);
            agents.clear();
        }
        redact_and_check(&home, &files, &[]);
        files.iter().for_each(|file| chmod(&home.path(&file.path), 0o600));
        let code = redact_and_check(&home, &files, &["--snapshots"]);
        assert_eq!(code == 0, files.iter().all(Planted::can_be_rewritten), "{files:?}");
    }
}
