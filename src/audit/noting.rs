//! Notes secrets in the record, with all that it takes to triage them once their copies are gone.

use std::path::Path;

use anyhow::Result;

use super::leaks::LoggedLeak;
use super::result::Audit;
use crate::config::Context;
use crate::detect::heuristics::appearance;
use crate::model::{Disposition, Label, Leak, Masked, Secret, Text, WayIn, now};
use crate::scan::Value;
use crate::triage::record::{Digest, Entry, Hashes, KeptIn, Record, Settled};

/// One run spends about ten seconds of CPU on slow digests at most. The least dangerous passwords are noted without one.
pub const MAX_SLOW_DIGESTS: usize = 100;
/// An agent may give a hook only three seconds.
pub const MAX_SLOW_DIGESTS_IN_HOOK: usize = 10;

/// A longer first word is hardly a program's name.
const MAX_PROGRAM: usize = 40;

/// Notes `leaks`, which come worst first. `amend` may add what the audit could not know. Returns each entry's id.
pub fn note(
    context: &Context,
    audit: &Audit,
    leaks: &[&LoggedLeak],
    max_slow_digests: usize,
    amend: impl Fn(Entry) -> Entry,
) -> Result<Vec<String>> {
    if leaks.is_empty() {
        return Ok(Vec::new());
    }
    let values = leaks.iter().map(|it| &audit.scan.values[it.value_id]);
    let spellings: Vec<Vec<Spelling>> = values.map(|value| spellings_of(context, value)).collect();
    // Each value's own spelling comes before any value's other ones.
    let own = spellings.iter().map(|of_value| &of_value[0]);
    let all = own.chain(spellings.iter().flat_map(|of_value| &of_value[1..]));
    let slow: Vec<&[u8]> =
        all.filter(|it| it.is_guessable).map(|it| it.value.expose()).take(max_slow_digests).collect();

    Record::update(&context.host, |record| {
        let digests = context.showing("Noting what to revoke", || {
            audit.decisions.hasher.all(record.salt(), &slow, context.threads())
        });
        let mut entries = Vec::new();
        for (logged, spellings) in leaks.iter().zip(&spellings) {
            let hashes = spellings.iter().map(|it| it.hashes(context, &slow, &digests)).collect();
            entries.push(amend(entry(context, audit, logged, hashes)));
        }
        record.add(entries)
    })
}

/// One way in which `find` may be asked about a value.
struct Spelling {
    value: Secret,
    is_guessable: bool,
}

impl Spelling {
    /// `digests` are the slow ones of `slow`.
    fn hashes(&self, context: &Context, slow: &[&[u8]], digests: &[Digest]) -> Hashes {
        let own = self.value.expose();
        Hashes {
            hash: if self.is_guessable {
                slow.iter().position(|&bytes| bytes == own).map(|place| digests[place])
            } else {
                Some(Digest::quick(own))
            },
            fingerprints: context.id_key.iter().map(|key| (key.id(), key.fingerprint(own))).collect(),
        }
    }
}

/// The value's own comes first. An AWS key's id is public, and a private key with its armour is no easier to guess.
fn spellings_of(context: &Context, value: &Value) -> Vec<Spelling> {
    let claim = &value.claim;
    let is_password = !value.is_beyond_guessing(&context.detector);
    let mut spellings = Vec::new();
    for spelling in value.spellings() {
        let bytes = spelling.expose();
        let is_identifier = claim.identifier.as_ref().is_some_and(|it| it.value.expose() == bytes);
        let is_short_piece = bytes.len() < value.bytes().len()
            && !appearance::is_beyond_guessing(bytes, claim.prefix.min(bytes.len()));
        spellings.push(Spelling {
            value: spelling,
            is_guessable: !is_identifier && (is_password || is_short_piece),
        });
    }
    spellings
}

fn entry(context: &Context, audit: &Audit, logged: &LoggedLeak, mut hashes: Vec<Hashes>) -> Entry {
    let (leak, masker) = (&logged.leak, &audit.scan.masker);
    let mut kept_in = Vec::new();
    for source in audit.scan.values[logged.value_id].current_sources() {
        let name = source.name().map(|name| text(&masker.name(name)));
        kept_in.push(KeptIn::new(&context.host, Path::new(&*masker.name(source.file())), name));
    }
    Entry {
        id: leak.id.clone(),
        hashes: hashes.remove(0),
        other_spellings: Some(hashes),
        rule: leak.rule.clone(),
        title: leak.title.clone(),
        severity: leak.severity,
        confidence: leak.confidence,
        name: leak.name.as_ref().map(text),
        identity: leak.identity.as_ref().map(text),
        is_local: leak.is_local,
        test_data: leak.test_data.clone(),
        expiry: leak.standing.as_ref().and_then(|standing| standing.expiry.clone()),
        first_seen: leak.first_seen,
        last_seen: leak.last_seen,
        removed_at: now(),
        copies: leak.copies,
        files: leak.files,
        agents: leak.agents.clone(),
        projects: leak.projects.iter().map(text).collect(),
        source: source_of(leak),
        sent: leak.sent,
        reached: leak.reached.clone(),
        spread: leak.spread,
        kept_in,
        has_only_passed: false,
        settled: (leak.disposition == Disposition::Rotated).then_some(Settled::Rotated),
    }
}

fn text(masked: &Masked) -> Text {
    Text::from(&**masked)
}

/// A command's arguments are text from a conversation, and may hold a secret that no rule knows. So they are not kept.
fn source_of(leak: &Leak) -> Option<WayIn> {
    let label = &leak.entry()?.label;
    let Label { origin, tool, command, conversation, .. } = label;
    let (program, file) = match command {
        Some(command) if label.runs_commands() => (program_of(command), None),
        Some(path) if !path.contains('\n') => (None, Some(text(path))),
        _ => (None, None),
    };
    let (tool, conversation) = (tool.as_ref().map(text), conversation.as_ref().map(text));
    Some(WayIn { origin: Some(*origin), tool, program, file, conversation })
}

/// The `psql` of `cd db && PGUSER=ann /usr/bin/psql shop`.
fn program_of(command: &str) -> Option<Text> {
    let after_cd = command.strip_prefix("cd ").and_then(|rest| rest.split_once("&&"));
    let command = after_cd.map_or(command, |(_, rest)| rest);
    let word = shlex::Shlex::new(command).find(|word| !word.contains('='))?;
    let name = word.rsplit('/').next()?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte));
    (is_plain && (1..=MAX_PROGRAM).contains(&name.len())).then(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_programs_name_is_kept_of_a_command() {
        for command in
            ["psql shop", "cd db && PGUSER=ann /usr/bin/psql shop", "PW='two words' psql -c 'unclosed"]
        {
            assert_eq!(program_of(command).as_deref(), Some("psql"), "{command}");
        }
        assert_eq!(["A=b", "$(cat x) y", ""].map(program_of), [None, None, None]);
    }
}
