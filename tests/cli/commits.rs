//! `audit --commits`, and the CI jobs that use it.

use serde_json::Value;

use crate::support::fake::{self, password, token};
use crate::support::logs::Turn;
use crate::support::{Home, Output};

const CHAT: &str = "shop/chats/one.jsonl";

/// A checkout in `shop`, whose first commit has the tag `base`.
fn checkout() -> Home {
    let home = Home::new();
    home.write("shop/README", "A shop.");
    home.git("shop", &["init", "--initial-branch", "main"]);
    commit(&home);
    home.git("shop", &["tag", "base"]);
    home
}

/// Commits all there is, and returns the hash.
fn commit(home: &Home) -> String {
    home.git("shop", &["add", "--all", "--force"]);
    home.git("shop", &["commit", "--message", "Work"]);
    Output::of(home.program("git").args(["-C", "shop", "rev-parse", "HEAD"]), b"").stdout.trim().to_owned()
}

/// Commits a key, redacts it, and commits again. Returns the commit with the key.
fn leak_and_redact(home: &Home) -> String {
    home.write(CHAT, Turn::reading(&token(1)).claude());
    let leaking = commit(home);
    home.redact(&["shop"]).exits(0);
    commit(home);
    leaking
}

fn gate(home: &Home, range: &str, options: &[&str]) -> Output {
    home.run(&[&["audit", "shop", "--transcripts-only", &format!("--commits={range}")], options].concat())
}

fn secrets(output: &Output) -> Vec<Value> {
    let leaks = output.json()["leaks"].as_array().unwrap().clone();
    leaks.into_iter().filter(|leak| leak["class"] == "secret").collect()
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn a_key_that_a_later_commit_redacts_fails_the_gate_and_names_its_commit() {
    let home = checkout();
    let leaking = leak_and_redact(&home);
    home.run(&["audit", "shop", "--transcripts-only"]).exits(0);
    gate(&home, "HEAD~1..HEAD", &[]).exits(0);
    gate(&home, "HEAD..HEAD", &[]).exits(0).says("is empty");

    let text =
        gate(&home, "base..HEAD", &[]).exits(1).says(&leaking[..12]).says("`redact` cannot change").both();
    assert!(!text.contains("redact --apply") && !text.contains(&token(1)), "{text}");
    for format in ["jsonl", "html"] {
        gate(&home, "base..HEAD", &["--format", format]).exits(1).says(&leaking[..12]);
    }
    let report = home.audit(&["shop", "--commits", "base..HEAD"]);
    let leak = secrets(&gate(&home, "base..HEAD", &["--format", "json"])).remove(0);
    assert_eq!([&leak["commit"], &leak["occurrences"][0]["commit"]], [&*leaking; 2]);

    let mut sarif = home.command(&["audit", ".", "--commits", "base..HEAD", "--format", "sarif"]);
    let sarif = Output::of(sarif.current_dir(home.path("shop")), b"").exits(1).json();
    let result = &sarif["runs"][0]["results"][0];
    assert!(result["message"]["text"].as_str().unwrap().contains(&leaking));
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "chats/one.jsonl");

    let id = report.id(&token(1));
    home.run(&["show", id, "shop", "--commits", "base..HEAD"]).exits(0).says(&leaking[..12]);
    home.run(&["allow", "--rotated", id, "shop", "--commits", "base..HEAD"]).exits(0);
    gate(&home, "base..HEAD", &[]).exits(0);
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn each_distinct_file_is_read_once_in_any_container_and_on_any_branch() {
    let home = checkout();
    home.write(CHAT, Turn::reading(&token(1)).claude());
    let first = commit(&home);
    home.git("shop", &["checkout", "-b", "side", "base"]);
    home.write("shop/old/é\n.jsonl.zst", fake::zstd(Turn::reading(&token(2)).codex()));
    Turn::reading(&token(3)).opencode(&home.prepare("shop/old/opencode.db"));
    home.write("shop/old/notes.txt", token(4));
    commit(&home);
    home.git("shop", &["mv", "old", "new"]);
    commit(&home);
    home.git("shop", &["rm", "-r", "new"]);
    commit(&home);
    home.git("shop", &["checkout", "main"]);
    home.git("shop", &["merge", "--no-edit", "side"]);

    let leaks = secrets(&gate(&home, "base..HEAD", &["--format", "json", "--reveal"]).exits(1));
    let mut found: Vec<_> =
        leaks.iter().map(|leak| (leak["value"].as_str().unwrap(), &leak["files"])).collect();
    found.sort_by_key(|&(value, _)| (1..).find(|&seed| token(seed) == value));
    let once = Value::from(1);
    assert_eq!(found, [(&*token(1), &once), (&token(2), &once), (&token(3), &once)]);
    // A file that is still in the work tree is read from there, and names its commit all the same.
    assert!(leaks.iter().any(|leak| leak["commit"] == *first));
    home.audit(&["shop", "--commits", "base..HEAD"]).id(&token(4));
    assert_eq!(
        secrets(&home.run(&["audit", "shop/chats", "--commits", "HEAD", "--format", "json"])).len(),
        1
    );
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn exclusions_and_baselines_hold_for_commits() {
    let home = checkout();
    home.write(CHAT, Turn::reading(&format!("DB_PASSWORD={}", password(1))).claude());
    commit(&home);
    gate(&home, "HEAD", &["--format", "json", "-o", "baseline.json", "--fail-on", "low"]).exits(1);
    home.git("shop", &["rm", "-r", "chats"]);
    commit(&home);
    gate(&home, "HEAD", &["--fail-on", "low"]).exits(1);
    gate(&home, "HEAD", &["--fail-on", "low", "--baseline", "baseline.json"]).exits(0);
    home.write(".config/agentlogs/config.toml", "exclude = [\"chats/\"]");
    gate(&home, "HEAD", &["--fail-on", "low"]).exits(0);
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn what_the_clone_lacks_is_never_called_clean() {
    let home = checkout();
    leak_and_redact(&home);
    home.git("shop", &["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", home.text("shop"));
    let audit = |clone, range| home.run(&["audit", clone, "--transcripts-only", "--commits", range]);

    home.git("", &["clone", "--depth", "1", &origin, "shallow"]);
    for range in ["base..HEAD", "HEAD"] {
        audit("shallow", range).exits(2).says("git fetch --unshallow");
    }
    home.git("shallow", &["fetch", "--unshallow", "--tags"]);
    audit("shallow", "base..HEAD").exits(1);

    home.git("", &["clone", "--filter=blob:none", &origin, "partial"]);
    assert!(matches!(audit("partial", "base..HEAD").code, 2 | 3));

    home.write("shop/.claude/projects/p/big.jsonl", "version https://git-lfs.github.com/spec/v1\n");
    commit(&home);
    home.git("shop", &["rm", "-r", ".claude"]);
    gate(&home, "HEAD~1..HEAD", &[]).exits(3).says("Git LFS");
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn a_range_is_never_an_option_or_a_path() {
    let home = checkout();
    for range in ["--output=made", "--all", "", "README", "nowhere..HEAD"] {
        gate(&home, range, &[]).exits(2).says("--commits");
    }
    assert!(!home.path("shop/made").exists());
    home.run(&["audit", "--commits", "HEAD"]).exits(2).says("checkout as PATH");
    home.redact(&["shop", "--commits", "HEAD"]).exits(2);
}

/// The lines of a recipe from `first` up to `end`, which are a shell script.
#[cfg(unix)]
fn script_in(recipe: &'static str, first: &str, end: &str) -> String {
    let lines =
        recipe.lines().skip_while(|line| !line.contains(first)).take_while(|line| !line.contains(end));
    lines.map(|line| line.trim_start().trim_start_matches("- ").to_owned() + "\n").collect()
}

#[test]
#[cfg(unix)] // The jobs are shell scripts.
fn the_ci_jobs_read_the_commits_of_any_push() {
    let home = checkout();
    home.git("shop", &["update-ref", "refs/remotes/origin/main", "base"]);
    let leaking = leak_and_redact(&home);
    let program = env!("CARGO_BIN_EXE_agentlogs");
    home.script("agentlogs", &format!("exec '{program}' \"$@\""));
    home.link("runner/agentlogs/bin/agentlogs", "bin/agentlogs");
    let action = script_in(include_str!("../../action.yml"), "set -- --no-config", "outputs:");
    let job = script_in(include_str!("../../recipes/gitlab-job.yml"), "has() {", "artifacts:");
    let job = job + "exit $(cat agentlogs.status)";

    let (new_branch, forced) = ("0".repeat(40), "1".repeat(40));
    let pushes = [
        ("base", "main", 1),
        (&leaking, "main", 0),
        (&new_branch, "work", 1),
        (&forced, "work", 1),
        (&forced, "main", 1),
    ];
    for (before, branch, code) in pushes {
        for script in [&action, &job] {
            let mut shell = home.program("bash");
            shell.args(["-eo", "pipefail", "-c", script]).current_dir(home.path("shop"));
            shell.envs([
                ("PATHS", "."),
                ("FAIL_ON", "high"),
                ("SARIF_FILE", "agentlogs.sarif"),
                ("COMMITS", "auto"),
            ]);
            shell.envs([
                ("BEFORE", before),
                ("DEFAULT_BRANCH", "main"),
                ("RUNNER_TEMP", &home.text("runner")),
            ]);
            shell.env("GITHUB_REF", format!("refs/heads/{branch}")).env("CI_COMMIT_BRANCH", branch);
            shell.envs([("CI_COMMIT_BEFORE_SHA", before), ("CI_DEFAULT_BRANCH", "main")]);
            Output::of(&mut shell, b"").exits(code);
        }
    }
}
