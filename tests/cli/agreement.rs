//! Every command gives the same answer about a value, whatever has been decided about it and in whichever order.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, RECORD, Turn};
use crate::support::{Home, Output, Report};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Decision {
    #[default]
    None,
    Allowed,
    Rotated,
}

/// What ought to be true of one value.
#[derive(Debug, Default)]
struct Expected {
    name: String,
    value: String,
    is_in_logs: bool,
    was_removed: bool,
    decision: Decision,
    /// The id under which an audit last listed it.
    id: Option<String>,
}

struct World {
    home: Home,
    values: Vec<Expected>,
    steps: usize,
}

impl Expected {
    fn line(&self) -> String {
        format!("{}={}\n", self.name, self.value)
    }
}

impl World {
    fn new() -> Self {
        let named = [
            ("A_KEY", token(1)),
            ("B_KEY", token(2)),
            ("C_PASSWORD", password(3)),
            ("D_PASSWORD", password(4)),
        ];
        let values = named.map(|(name, value)| Expected { name: name.into(), value, ..Expected::default() });
        Self { home: Home::with_output("hello"), values: values.into(), steps: 0 }
    }

    fn leak(&mut self, which: usize) {
        let time = format!("2026-06-01T12:{:02}:{which:02}Z", self.steps);
        let log = Turn::reading(&self.values[which].line()).claude().replace("2026-06-01T12:00:00Z", &time);
        self.home.write(&format!(".claude/projects/p/{}-{which}.jsonl", self.steps), log);
        self.values[which].is_in_logs = true;
    }

    fn take_step(&mut self, random: &mut Rng) {
        self.steps += 1;
        let which = random.usize(..self.values.len());
        let Expected { id, decision, .. } = &mut self.values[which];
        // The start of an id must do as well as all of it.
        let id = id.as_ref().map(|id| id[..random.usize(7..=12)].to_owned());
        match (random.u8(..6), id) {
            (0, Some(id)) if *decision != Decision::None => {
                self.home.run(&["allow", "--remove", &id]).exits(0);
                *decision = Decision::None;
            }
            (0 | 1, Some(id)) => {
                self.home.run(&["allow", &id]).exits(0);
                *decision = Decision::Allowed;
            }
            (2, Some(id)) => {
                self.home.run(&["allow", "--rotated", &id]).exits(0);
                *decision = Decision::Rotated;
            }
            (3, _) => self.redact(),
            _ => self.leak(which),
        }
    }

    fn redact(&mut self) {
        self.home.redact(&[]).exits(0);
        for value in self.values.iter_mut().filter(|it| it.is_in_logs && it.decision != Decision::Allowed) {
            (value.is_in_logs, value.was_removed) = (false, true);
        }
    }

    fn names(&self, holds: impl Fn(&Expected) -> bool) -> BTreeSet<&str> {
        self.values.iter().filter(|it| holds(it)).map(|it| &*it.name).collect()
    }

    /// The names of the values that `text` still holds.
    fn kept_in(&self, text: &str) -> BTreeSet<&str> {
        self.names(|it| text.contains(&it.value))
    }

    fn check_audit(&mut self) {
        let report = self.home.audit(&[]);
        let reported = self.names(|it| it.is_in_logs && it.decision != Decision::Allowed);
        assert_eq!(names_in(report.list("leaks")), reported);
        assert_eq!(
            names_in(report.list("removed")),
            self.names(|it| it.was_removed && it.decision == Decision::None)
        );
        let open = self.names(|it| it.is_in_logs && it.decision == Decision::None).len();
        assert_eq!(report.code, i32::from(open > 0));
        assert_eq!(self.secrets_that_watch_counts(), open);
        assert_eq!(
            names_in(
                self.home.run(&["redact", "--format", "json"]).json()["plan"]["leaks"].as_array().unwrap()
            ),
            reported
        );
        self.learn_ids(&report);
    }

    fn learn_ids(&mut self, report: &Report) {
        for value in &mut self.values {
            let listed = report
                .list("leaks")
                .iter()
                .chain(report.list("removed"))
                .find(|it| it["name"] == *value.name);
            let Some(listed) = listed else { continue };
            assert_eq!(listed["rotated"] == true, value.decision == Decision::Rotated);
            let id = listed["id"].as_str().unwrap();
            if value.id.as_deref() != Some(id) {
                let shown = self.home.run(&["show", id, "--format", "json"]).exits(0).json();
                for field in ["id", "name", "rotated", "copies", "sent", "removed_at"] {
                    assert_eq!(shown[field], listed[field], "{field}");
                }
            }
            value.id = Some(id.to_owned());
        }
    }

    fn secrets_that_watch_counts(&self) -> usize {
        let mut watch = self.home.command(&["watch", "--no-notify"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut greeting = String::new();
        BufReader::new(watch.stderr.take().unwrap()).read_line(&mut greeting).unwrap();
        watch.kill().unwrap();
        watch.wait().unwrap();
        greeting
            .split_once("already hold ")
            .map_or(0, |(_, rest)| rest.split(' ').next().unwrap().parse().unwrap())
    }

    fn check_the_others(&self) {
        let allowed = self.names(|it| it.decision == Decision::Allowed);
        let text: String = self.values.iter().map(Expected::line).collect();
        assert_eq!(self.kept_in(&self.home.feed(&["filter"], &text).stdout), allowed);
        let event = json!({"hook_event_name": "PostToolUse", "tool_response": {"stdout": format!("{text}{}", token(99))}});
        assert_eq!(self.kept_in(&hook(&self.home, &event).stdout), allowed);

        let folder = format!("export-{}", self.steps);
        self.home.run(&["export", ".claude", "--keep-allowed", "-o", &folder]).exits(0);
        let is_exported =
            |it: &Expected| self.home.holders(&it.value).iter().any(|path| path.starts_with(&folder));
        assert_eq!(
            self.names(is_exported),
            self.names(|it| it.is_in_logs && it.decision == Decision::Allowed)
        );

        let values: String = self.values.iter().map(|it| format!("{}\n", it.value)).collect();
        let answers = self.home.feed(&["find", "--format", "json"], values).json();
        for (expected, answer) in self.values.iter().zip(answers["answers"].as_array().unwrap()) {
            assert_eq!(answer["found"], expected.is_in_logs || expected.was_removed, "{expected:?}");
        }
        let is_list_empty = self.home.run(&["allow", "--list"]).stdout.contains("Nothing is allowed");
        assert_eq!(is_list_empty, self.names(|it| it.decision != Decision::None).is_empty());
    }
}

fn names_in(leaks: &[Value]) -> BTreeSet<&str> {
    leaks.iter().map(|leak| leak["name"].as_str().unwrap()).collect()
}

fn hook(home: &Home, event: &Value) -> Output {
    home.feed(&["hook", "run", "--agent", "claude-code"], event.to_string()).exits(0)
}

#[test]
fn all_commands_agree_after_any_sequence_of_decisions_redactions_and_leaks() {
    for seed in 0..2 {
        let (mut world, mut random) = (World::new(), Rng::with_seed(seed));
        for which in 0..4 {
            world.leak(which);
        }
        world.check_audit();
        // Half of the homes start with everything in the record, where the decisions are kept in another way.
        if seed % 2 == 1 {
            world.redact();
        }
        for _ in 0..10 {
            world.take_step(&mut random);
            world.check_audit();
            world.check_the_others();
        }
    }
}

#[test]
fn a_password_that_the_configuration_allows_by_its_id_is_kept_by_export() {
    let home = Home::with_output(&format!("DB_PASSWORD={}\n{}", password(1), token(1)));
    home.write(".config/agentlogs/config.toml", format!("allow = ['{}']", home.audit(&[]).id(&password(1))));
    home.run(&["export", CLAUDE, "--keep-allowed", "-o", "out"]).exits(0);
    assert!(
        home.read("out/c1.jsonl").contains(&password(1)) && !home.read("out/c1.jsonl").contains(&token(1))
    );
}

#[test]
fn each_id_that_a_hook_prints_can_be_shown_and_allowed_before_and_after_the_output_is_logged() {
    let home = Home::with_output("hello");
    let told = |seed: u64| {
        let event = json!({"hook_event_name": "PostToolUseFailure", "error": format!("DB_PASSWORD={}", password(seed))});
        let answer = hook(&home, &event).stdout;
        regex::Regex::new(r"\b[0-9a-f]{12}\b").unwrap().find(&answer).map(|id| id.as_str().to_owned())
    };
    // Both stand at the same place of their outputs.
    let [first, second] = [1, 2].map(|seed| told(seed).unwrap());
    assert_ne!(first, second);
    home.write(CLAUDE, Turn::reading(&format!("DB_PASSWORD={}", password(2))).claude());
    for (seed, id) in [(1, first), (2, second)] {
        home.run(&["show", &id]).exits(0).says("DB_PASSWORD");
        home.run(&["allow", &id]).exits(0);
        assert_eq!(told(seed), None);
    }
    home.run(&["audit"]).exits(0);
}

#[test]
fn redact_and_verify_take_the_start_of_an_id_and_allow_takes_a_fingerprint() {
    let home = Home::with_output(&format!("{} {} {}", token(1), token(2), token(3)));
    home.write("team.key", fake::random(1, 40));
    let report = home.audit(&["--id-key", "team.key"]);
    let start = &report.id(&token(1))[..6];
    if cfg!(feature = "verify") {
        let plan = home.run(&["verify", "--leak", start, "--format", "json"]).exits(0).json();
        let keys = ["checks", "not_tried"].iter().flat_map(|list| plan[list].as_array().unwrap());
        assert_eq!(Vec::from_iter(keys.map(|key| &key["id"])), [report.id(&token(1))]);
    }
    home.redact(&["--leak", start]).exits(0);
    home.run(&["allow", "--id-key", "team.key", report.leak(&token(2))["fingerprint"].as_str().unwrap()])
        .exits(0);
    assert_eq!(home.audit(&[]).values(), [token(3)]);
}

#[test]
fn the_record_says_how_a_secret_got_in_and_knows_each_of_its_spellings() {
    let (id, secret) = fake::aws_pair(1);
    let output = format!("aws_access_key_id = {id}\naws_secret_access_key = {secret}\n");
    let home = Home::new();
    home.write(
        CLAUDE,
        Turn { command: "PROFILE=dev grep -A2 marmalade creds", ..Turn::reading(&output) }.claude(),
    );
    home.write(".claude/file-history/c1/a@v1", &output);
    let leak = home.audit(&[]).id(&secret).to_owned();
    home.redact(&[]).exits(1);

    // Only the snapshot still has it, and no model reads that.
    assert_eq!(home.audit(&[]).leak(&secret)["sent"], true);
    home.redact(&["--snapshots"]).exits(0);
    home.run(&["show", &leak]).exits(0).says("tool output (Bash `grep`)").says("conversation c1");
    assert!(!home.read(RECORD).contains("marmalade") && !home.read(RECORD).contains(&id));
    home.feed(&["find"], id).exits(1);
    home.feed(&["find"], fake::aws_pair(2).0).exits(0);
}

#[test]
fn an_exposure_has_one_id_from_every_working_folder() {
    let home = Home::new();
    home.write(".codex/history.jsonl", "{}\n");
    home.write("shop/.git/HEAD", "");
    let ids = ["", ".codex", "shop", ".."].map(|folder| {
        let mut audit = home.command(&["audit", "--format", "json"]);
        Output::of(audit.current_dir(home.root.join(folder)), b"").json()["exposures"][0]["id"].clone()
    });
    assert!(ids[0].is_string() && ids.iter().all(|id| *id == ids[0]), "{ids:?}");
}
