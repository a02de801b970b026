//! What a search of one text gives.

use std::ops::Range;

use smallvec::smallvec;

use super::dismissals::{Dismissal, PUBLIC};
use super::raw_match::Suspect;
use crate::detect::finders::{assignment, joined};
use crate::detect::heuristics::guess::Guess;
use crate::detect::rules::{CheckResult, Finder};
use crate::detect::spot::Pieces;
use crate::model::{Confidence, RuleId};

#[derive(Debug, Clone)]
pub struct Match {
    pub rule: RuleId,
    pub pieces: Pieces,
    /// How much of the value is the same in every secret of its kind.
    pub prefix: usize,
    pub confidence: Confidence,
    /// The variable that it is assigned to.
    pub name: Option<Range<usize>>,
    pub is_public: bool,
    /// It cannot be a variable that merely holds the secret.
    pub is_literal: bool,
}

#[derive(Default)]
pub struct Matches {
    pub found: Vec<Match>,
    /// What nearly matched, and why it does not count.
    pub dismissed: Vec<(RuleId, Range<usize>, &'static Dismissal)>,
}

impl Match {
    pub fn new(rule: RuleId, pieces: Pieces, confidence: Confidence) -> Self {
        Self { rule, pieces, prefix: 0, confidence, name: None, is_public: false, is_literal: true }
    }

    /// The match, or the first reason to drop it.
    pub fn judged(rule: RuleId, suspect: &Suspect<'_>) -> Result<Self, &'static Dismissal> {
        if let Some(dismissal) = Dismissal::of(suspect) {
            return Err(dismissal);
        }
        let Suspect { raw, guess, .. } = suspect;
        let by_check =
            if suspect.checked() == CheckResult::Doubted { Confidence::Medium } else { Confidence::High };
        let by_look = guess.as_ref().and_then(Guess::confidence).unwrap_or(Confidence::High);
        let name = match guess {
            Some(guess) => guess.name.clone(),
            None if suspect.rule.is_chosen_by_people() => None,
            None => assignment::name_before(raw.text, raw.secret.start),
        };
        // Any other rule's pattern says where its value ends.
        let may_go_on =
            suspect.rule.finder == Some(Finder::WebKey) || guess.as_ref().is_some_and(Guess::is_random);
        Ok(Self {
            rule,
            pieces: if may_go_on {
                joined::pieces(raw.text, raw.secret.clone())
            } else {
                smallvec![raw.secret.clone()]
            },
            prefix: raw.prefix,
            confidence: suspect.rule.confidence.min(by_check).min(by_look),
            name,
            is_public: PUBLIC.applies_to(suspect),
            is_literal: !guess.as_ref().is_some_and(Guess::may_be_variable),
        })
    }
}

impl Matches {
    pub fn add(&mut self, rule: RuleId, value: Range<usize>, verdict: Result<Match, &'static Dismissal>) {
        match verdict {
            Ok(found) => self.found.push(found),
            Err(_) if value.is_empty() => {}
            Err(why) => self.dismissed.push((rule, value, why)),
        }
    }
}
