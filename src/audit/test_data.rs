//! Tells which secrets are probably test data, so that they can be decided together and last.
//!
//! A wrong "yes" invites the user to allow a real key. So one copy that came another way is enough for a "no", and so is
//! any of the user's own files that has the value.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::detect::{Detector, Evidence};
use crate::model::{Class, Label, Origin, Text};
use crate::scan::{Location, Scan, Value};

static SIGNS: LazyLock<TestSigns> = LazyLock::new(|| crate::data::built_in!("test_data"));

/// `rules/test_data.toml` explains each list.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TestSigns {
    folders: Vec<String>,
    dependencies: Vec<String>,
    words: Vec<String>,
    readers: Vec<String>,
    writers: Vec<String>,
}

/// Why a value is probably test data, if it is.
pub fn reason(detector: &Detector, scan: &Scan, value: &Value) -> Option<Text> {
    let (tally, claim) = (&value.tally, &value.claim);
    let is_secret = detector.rule_of(claim).class == Class::Secret;
    let are_all_copies_known = tally.listed.len() as u64 >= tally.copies();
    if !is_secret || !value.sources.is_empty() || claim.is_asked() || !are_all_copies_known {
        return None;
    }
    let entry = tally.entry.as_ref()?;
    // The model can only repeat what it has been shown, and a snapshot or a deleted row only repeats a file or a row.
    let mut ways_in = tally
        .listed
        .iter()
        .filter(|copy| matches!(copy.label.origin, Origin::User | Origin::ToolOutput | Origin::Other));
    if is_models(entry.label.origin) {
        // A key that looks real, in a command of the model's, may have come from somewhere that is not logged.
        let looks_real = claim.evidence >= Evidence::Shape || value.is_beyond_guessing(detector);
        let is_plausible = !looks_real || is_about_test_files(scan, entry, &SIGNS.writers);
        let was_typed = ways_in.any(|copy| copy.label.origin == Origin::User);
        return (is_plausible && !was_typed).then(|| "the model made it up".into());
    }
    let is_from_tests = |copy: &Location| {
        copy.label.origin != Origin::User && is_about_test_files(scan, copy, &SIGNS.readers)
    };
    (is_from_tests(entry) && ways_in.all(|copy| is_from_tests(copy)))
        .then(|| "it came only from test, example or dependency files".into())
}

fn is_models(origin: Origin) -> bool {
    matches!(origin, Origin::ToolInput | Origin::Assistant | Origin::Thinking)
}

/// Whether the copy is in a test file, or in a call that gave only such files to a tool or to one of `programs`.
fn is_about_test_files(scan: &Scan, copy: &Location, programs: &[String]) -> bool {
    let file = &scan.inventory.files[copy.file];
    let Some(command) = &copy.label.command else {
        return file.agent().is_none()
            && is_test_file(&scan.inventory.relative(file).to_string_lossy(), None);
    };
    let project =
        copy.label.project.as_ref().or(scan.headings.get(&copy.file).and_then(|it| it.project.as_ref()));
    let files = files_named(&copy.label, command, programs);
    !files.is_empty() && files.iter().all(|path| is_test_file(path, project.map(|it| &**it)))
}

/// The files that a call is about. There are none if it runs anything but `programs`.
fn files_named(label: &Label, command: &str, programs: &[String]) -> Vec<String> {
    if !label.runs_commands() {
        return vec![command.to_owned()];
    }
    // What follows `<<` is the text that is being written.
    let command = command.split("<<").next().unwrap_or_default();
    let mut files = Vec::new();
    for part in command.split(['|', ';', '&', '\n']).filter(|part| !part.trim().is_empty()) {
        let mut words = shlex::Shlex::new(part);
        if part.contains(['$', '`'])
            || !words.next().is_some_and(|program| programs.contains(&program.to_lowercase()))
        {
            return Vec::new();
        }
        files.extend(words.filter(|word| {
            word.contains(['/', '.']) && !word.starts_with('-') && !word.ends_with("/dev/null")
        }));
    }
    files
}

/// A project may itself be in a folder such as `~/examples`, so only the part of a path within it counts.
fn is_test_file(path: &str, project: Option<&str>) -> bool {
    let slashed = |path: &str| path.trim_start_matches('>').replace('\\', "/");
    let whole = slashed(path);
    let within = project.and_then(|project| whole.strip_prefix(&(slashed(project) + "/"))).unwrap_or(&whole);
    let (folder, name) = within.rsplit_once('/').unwrap_or(("", within));
    let is_outside = within.starts_with(['/', '~'])
        || within.contains("..")
        || Path::new(within).is_absolute()
        || within.contains(":/");
    let folder = format!("/{}/", folder.to_lowercase());
    let is_below = |names: &[String]| names.iter().any(|name| folder.contains(&format!("/{name}/")));
    let has_word = words_of(name).iter().any(|word| SIGNS.words.contains(word));
    // A test's own `.env` often holds the keys of a real account.
    let is_settings = name.starts_with(".env") && !name.ends_with("example") && !name.ends_with("sample");
    is_below(&SIGNS.dependencies) || !is_settings && (has_word || !is_outside && is_below(&SIGNS.folders))
}

/// In lower case: `auth`, `test` and `java` for `AuthTest.java`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
    }
    spaced.split([' ', '.', '_', '-']).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_part_of_a_path_within_its_project_counts() {
        let project = Some("/home/ann/examples/shop");
        for path in [
            "tests/keys.json",
            "./src/AuthTest.java",
            ".env.example",
            "/opt/node_modules/a/b.js",
            "/home/ann/examples/shop/spec/a.rb",
        ] {
            assert!(is_test_file(path, project), "{path}");
        }
        for path in [
            "/home/ann/examples/shop/config.yml",
            "src/latest.py",
            "contest/a.py",
            "tests/.env",
            ".env.test",
            "../tests/../a",
        ] {
            assert!(!is_test_file(path, project), "{path}");
        }
    }
}
