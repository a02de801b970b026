//! Every reason for which a match is not reported, in the order in which they are tried.
//!
//! The first that applies is the one that `-v` names. Cheap ones, and those that most code meets, come first. A new kind
//! of false alarm is a new row, and a test runs both of its examples.

use std::fmt;

use super::raw_match::Suspect;
use crate::detect::heuristics::guess::Guess;
use crate::detect::heuristics::notation::Notation;
use crate::detect::heuristics::{appearance, identifiers, place, role};
use crate::detect::rules::CheckResult;
use Applies::{Any, Guessed, Written};

/// One reason for which a match is not reported.
pub struct Dismissal {
    pub name: &'static str,
    reason: &'static str,
    /// Any source file is full of such matches.
    is_routine: bool,
    applies: Applies,
    /// A template, as for a rule, in which it drops a match.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the test reads it"))]
    example: &'static str,
    /// A like one, in which a secret is found.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the test reads it"))]
    counterexample: &'static str,
}

/// To which matches a dismissal applies.
enum Applies {
    Any(fn(&Suspect<'_>) -> bool),
    /// Only to a value with no format of its own.
    Guessed(fn(&Guess<'_>) -> bool),
    /// To such a value, if it is written in this way.
    Written(Notation),
}

static DISMISSALS: &[Dismissal] = &[
    Dismissal {
        name: "marker",
        reason: "it is a marker that redaction left",
        is_routine: false,
        applies: Any(|it| it.value().is_empty() || appearance::is_marker(it.value())),
        example: "DB_PASSWORD=REDACTED_GENERIC_PASS",
        counterexample: "DB_PASSWORD=RED2031xq",
    },
    Dismissal {
        name: "not-near",
        reason: "none of the words that the rule needs is near it",
        is_routine: true,
        applies: Any(|it| !it.rule.near.is_empty() && !it.is_near(&it.rule.near)),
        example: "?sig={base62:43}%3D",
        counterexample: "?sv=2025-01-05&sig={base62:43}%3D",
    },
    Dismissal {
        name: "length",
        reason: "it is too short or too long",
        is_routine: false,
        applies: Guessed(|it| it.has_wrong_length()),
        example: r#"token = "q7z""#,
        counterexample: r#"token = "4k7qz2mx9w""#,
    },
    Dismissal {
        name: "substitution",
        reason: "a shell or a program puts a value in its place",
        is_routine: false,
        applies: Written(Notation::Substitution),
        example: "DB_PASSWORD=`sed -n 3p vault.txt`",
        counterexample: "DB_PASSWORD=Har$bour2031",
    },
    Dismissal {
        name: "template",
        reason: "it is part of a template",
        is_routine: false,
        applies: Written(Notation::Template),
        example: r#"password: "<%= vault_pw2 %>""#,
        counterexample: r#"password: "Har%bour2031>""#,
    },
    Dismissal {
        name: "slot",
        reason: "it is a gap to be filled in",
        is_routine: false,
        applies: Written(Notation::Slot),
        example: "DB_PASSWORD=<Replica Owner Password>",
        counterexample: "DB_PASSWORD=<3Harbour2031",
    },
    Dismissal {
        name: "splice",
        reason: "it is the code between two strings",
        is_routine: true,
        applies: Written(Notation::Splice),
        example: "run('--password='.$settings['db'])",
        counterexample: "run('--password=.Harbour2031')",
    },
    Dismissal {
        name: "pattern",
        reason: "it is a regular expression",
        is_routine: true,
        applies: Written(Notation::Pattern),
        example: "PASSWORD='[a-z0-9]+'",
        counterexample: "PASSWORD='Har[bour2031+'",
    },
    Dismissal {
        name: "expression",
        reason: "it is code, and not a literal",
        is_routine: true,
        applies: Written(Notation::Expression),
        example: "password = vault.read(path2)",
        counterexample: r#"password = "Harbour(2031)""#,
    },
    Dismissal {
        name: "text",
        reason: "it is a sentence, a label or binary data",
        is_routine: false,
        applies: Guessed(|it| it.is_text()),
        example: r#"password: "must have 8 letters""#,
        counterexample: r#"password: "Blue Harbour 42!""#,
    },
    Dismissal {
        name: "variable",
        reason: "it is a variable or a type",
        is_routine: true,
        applies: Guessed(role::is_variable),
        example: "let token: OAuth2PkceS256Token = exchange()",
        counterexample: "password: Harbour2031",
    },
    Dismissal {
        name: "operand",
        reason: "the name before it is used, and not assigned to",
        is_routine: true,
        applies: Guessed(role::is_operand),
        example: "{{ db_password | b64decode }}",
        counterexample: "db_password | Harbour2031",
    },
    Dismissal {
        name: "argument",
        reason: "it is the next argument of a call, such as a salt",
        is_routine: true,
        applies: Guessed(role::is_next_argument),
        example: r#"derive("password", "{base62:20}")"#,
        counterexample: r#"put("password", "{base62:20}")"#,
    },
    Dismissal {
        name: "query",
        reason: "it is a list of fields, which are judged one by one",
        is_routine: true,
        applies: Guessed(role::is_query),
        example: r#"REPLY_TOKEN="page_token={base62:20}&size=20""#,
        counterexample: r#"REPLY_TOKEN="q7={base62:20}&z""#,
    },
    Dismissal {
        name: "placeholder",
        reason: "it is a placeholder or a published example",
        is_routine: false,
        applies: Any(|it| it.is_placeholder()),
        example: "DB_PASSWORD=changeme2031",
        counterexample: "DB_PASSWORD=Harbour2031",
    },
    Dismissal {
        name: "plain-words",
        reason: "it is too much like ordinary words",
        is_routine: false,
        applies: Any(|it| it.is_plain()),
        example: "password: 'Kennwort'",
        counterexample: "password: 'Kennwort2031'",
    },
    Dismissal {
        name: "technical-term",
        reason: "it names an algorithm, an encoding or a type",
        is_routine: true,
        applies: Guessed(|it| appearance::is_technical_term(it.value)),
        example: "password: SCRAM-SHA-256",
        counterexample: "password: SCRAM-Harbour-256",
    },
    Dismissal {
        name: "label",
        reason: "it only repeats or translates its name",
        is_routine: true,
        applies: Guessed(role::is_label),
        example: "X_EC2_METADATA_TOKEN='x-ec2-metadata-token'",
        counterexample: "X_EC2_METADATA_TOKEN='{base62:20}'",
    },
    Dismissal {
        name: "instruction",
        reason: "it tells the reader what to fill in",
        is_routine: false,
        applies: Guessed(role::is_instruction),
        example: "CLIENT_SECRET=TheValueShownByAuth0AfterSignup",
        counterexample: "DB_PASSWORD=TheHarbourAtDawn2031",
    },
    Dismissal {
        name: "reference",
        reason: "it says where a secret is kept",
        is_routine: false,
        applies: Guessed(|it| identifiers::points_elsewhere(it.value)),
        example: "DB_PASSWORD=op://shop/db2/password",
        counterexample: "DB_PASSWORD=op:Harbour2031",
    },
    Dismissal {
        name: "sealed",
        reason: "it is a hash, ciphertext or a public key",
        is_routine: false,
        applies: Any(|it| it.is_sealed()),
        example: "DB_PASSWORD={cipher}{hex:64}",
        counterexample: "DB_PASSWORD={hex:64}",
    },
    Dismissal {
        name: "locator",
        reason: "it names a file, a host or a resource",
        is_routine: false,
        applies: Guessed(|it| it.locates_something()),
        example: r#"s3_key: "uploads/{base62:12}/{base62:12}.mov""#,
        counterexample: r#"s3_key: "{base62:12}/{base62:24}""#,
    },
    Dismissal {
        name: "cursor",
        reason: "it marks a page or a request, and opens nothing",
        is_routine: false,
        applies: Guessed(place::is_cursor),
        example: "skip_token: {base62:40}",
        counterexample: "slack_token: {base62:40}",
    },
    Dismissal {
        name: "image-url",
        reason: "it signs the address of one image",
        is_routine: false,
        applies: Guessed(place::signs_an_image),
        example: "https://cdn.internal/a.jpg?auth={hex:64}",
        counterexample: "https://cdn.internal/a.json?auth={hex:64}",
    },
    Dismissal {
        name: "file-url",
        reason: "it signs the address of one static file, for a time",
        is_routine: false,
        applies: Guessed(place::signs_a_download),
        example: "https://cdn.internal/{hex:24}?e=1767139200&token={base62:40}",
        counterexample: "https://api.internal/{hex:24}?e=1767139200&token={base62:40}",
    },
    Dismissal {
        name: "salted-hash",
        reason: "it is a password's hash, with its salt and its cost beside it",
        is_routine: false,
        applies: Guessed(place::is_salted_hash),
        example: "password: {hex:64}\nsalt: {hex:16}\niterations: 101",
        counterexample: "password: {hex:64}\nsalt: {hex:16}",
    },
    Dismissal {
        name: "lookup-key",
        reason: "nothing says that this key is a secret one",
        is_routine: true,
        applies: Guessed(place::is_lookup_key),
        example: r#"{ key: "{base62:24}", row: 1 }"#,
        counterexample: r#"{ key: "{base62:24}", cipher: 1 }"#,
    },
    Dismissal {
        name: "client-id",
        reason: "it is the id that goes with the secret after it",
        is_routine: false,
        applies: Guessed(place::is_client_id),
        example: "client.setKey(\"{base62:24}\");\nclient.setSecret(secret);",
        counterexample: "cipher.setKey(\"{base62:24}\");\ncipher.setMode(mode);",
    },
    Dismissal {
        name: "sealed-block",
        reason: "it stands in a block of ciphertext",
        is_routine: false,
        applies: Guessed(place::is_in_sealed_block),
        example: "encryptedData:\n  password: {base62:80}",
        counterexample: "database:\n  password: {base62:80}",
    },
    Dismissal {
        name: "failed-check",
        reason: "it fails the rule's check",
        is_routine: false,
        applies: Any(|it| it.checked() == CheckResult::Rejected),
        example: "postgres://app:harbour@localhost/shop",
        counterexample: "postgres://app:harbour@db.internal/shop",
    },
    Dismissal {
        name: "ignored",
        reason: "the rule's own exceptions cover it",
        is_routine: false,
        applies: Any(|it| it.is_ignored()),
        example: "docker login -p 15432:5432",
        counterexample: "docker login -p Harbour2031",
    },
    Dismissal {
        name: "by-chance",
        reason: "it is part of a longer word, number or blob",
        is_routine: true,
        applies: Any(|it| it.is_by_chance()),
        example: "dock{}ghp_{base62:36}",
        counterexample: "dock ghp_{base62:36}",
    },
];

/// It comes last. Such a match is kept for a while, because it keeps vaguer rules off its value.
pub static PUBLIC: Dismissal = Dismissal {
    name: "public",
    reason: "it is meant to be published",
    is_routine: false,
    applies: Any(|it| {
        it.rule.public || it.checked() == CheckResult::Public || it.is_near(&it.rule.public_near)
    }),
    example: "API_KEY=pk_live_{base62:40}",
    counterexample: "API_KEY=pq_live_{base62:40}",
};

impl Dismissal {
    /// The first reason not to report the match, other than [`PUBLIC`].
    pub(super) fn of(suspect: &Suspect<'_>) -> Option<&'static Self> {
        DISMISSALS.iter().find(|dismissal| dismissal.applies_to(suspect))
    }

    pub(super) fn applies_to(&self, suspect: &Suspect<'_>) -> bool {
        match self.applies {
            Any(test) => test(suspect),
            Guessed(test) => suspect.guess.as_ref().is_some_and(test),
            Written(notation) => suspect.guess.as_ref().is_some_and(|guess| guess.notation() == notation),
        }
    }

    /// Whether any source file is full of such matches.
    pub fn is_routine(&self) -> bool {
        self.is_routine
    }
}

impl fmt::Display for Dismissal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} [{}]", self.reason, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::{Layers, Syntax};
    use crate::detect::examples::expand;
    use crate::detect::{Detector, rules};

    #[test]
    fn each_dismissal_drops_its_example_and_not_its_counterexample() {
        let detector = Detector::new(rules::built_in());
        let (mut layers, mut problems) = (Layers::default(), Vec::new());
        for dismissal in DISMISSALS.iter().chain([&PUBLIC]) {
            layers.peel(expand(dismissal.example, 1).as_bytes(), Syntax::Text);
            let names: Vec<&str> = detector.explain(&layers).iter().map(|(.., why)| why.name).collect();
            if !names.contains(&dismissal.name) || !detector.scan(&layers).is_empty() {
                problems.push(format!("{}: its example is dropped by {names:?}", dismissal.name));
            }
            if detector.scan_text(expand(dismissal.counterexample, 1).as_bytes()).is_empty() {
                problems.push(format!("{}: its counter-example is not found", dismissal.name));
            }
        }
        assert!(problems.is_empty(), "{problems:#?}");
    }
}
