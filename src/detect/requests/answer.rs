//! Judges the lines of an answer as the values of the names that were asked for.

use std::ops::Range;

use bstr::ByteSlice;
use smallvec::smallvec;

use super::expectation::{Expectation, FurtherLines};
use super::output::{ShortOutput, could_be_value};
use super::table::REQUESTS;
use crate::decode::Layers;
use crate::detect::claim::Claim;
use crate::detect::detector::{Detector, Finding};
use crate::detect::heuristics::appearance;
use crate::detect::spot::Spot;
use crate::model::Class;

impl Detector {
    /// The secrets in an output, if it has the lines that were expected.
    pub fn in_answer(
        &self,
        expectation: &Expectation,
        layers: &Layers,
        output: &ShortOutput,
    ) -> Vec<Finding> {
        let (expected, printed) = (expectation.lines.len(), output.lines.len());
        let is_as_expected = match expectation.rest {
            FurtherLines::None => printed == expected,
            FurtherLines::Notes => printed >= expected,
            // With no more lines than that, an empty variable could have left them to the later command.
            FurtherLines::Unknown => printed > expected,
        };
        if !is_as_expected {
            return Vec::new();
        }
        let mut findings = Vec::new();
        for (name, line) in expectation.lines.iter().zip(&output.lines) {
            let value = &layers.text(output.depth)[line.clone()];
            if let Some(name) = name
                && expectation.admits(value)
                && let Some(claim) = self.as_assigned(name, value)
            {
                let spot = Spot::new(layers, output.depth, smallvec![line.clone()]);
                let claim = Claim { is_requested: true, is_literal: true, ..claim };
                findings.push(Finding { claim, spot, identifier_spot: None, named_at: None });
            }
        }
        findings
    }

    /// What the rules make of `NAME=value`. A value with signs that end a word there gets its quotes.
    fn as_assigned(&self, name: &str, value: &[u8]) -> Option<Claim> {
        ["", "'", "\""].into_iter().find_map(|quote| {
            let line = [name.as_bytes(), b"=", quote.as_bytes(), value, quote.as_bytes()].concat();
            let start = name.len() + 1 + quote.len();
            let whole: Range<usize> = start..start + value.len();
            let found = self.scan_text(&line).into_iter().find(|found| found.spot.span == whole)?;
            (self.rule_of(&found.claim).class == Class::Secret).then_some(found.claim)
        })
    }
}

impl Expectation {
    /// Whether a line can be the answer, rather than the word with which a program or a person says that there is none.
    fn admits(&self, line: &[u8]) -> bool {
        let word = line.trim_with(|it| it.is_ascii_punctuation());
        let is_path = line.starts_with(b"/") && !appearance::is_random(line);
        let is_refusal = REQUESTS.other_values.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
        let needs_more_than_a_word = self.is_question || self.rest == FurtherLines::Unknown;
        let is_word =
            !appearance::is_random(line) && word.chars().all(|it| it.is_alphabetic() || "-_'./".contains(it));
        could_be_value(line)
            && !(is_path
                || is_refusal
                || needs_more_than_a_word && is_word
                || self.command.as_bytes().contains_str(line))
    }
}

/// Adds `requested` to what the rules have found in the same block. Both stay in the order of the block.
pub fn add_requested(findings: &mut Vec<Finding>, requested: Vec<Finding>) {
    for new in requested {
        let first = findings.partition_point(|found| found.spot.span.end <= new.spot.span.start);
        let end = findings.partition_point(|found| found.spot.span.start < new.spot.span.end);
        match &mut findings[first..end] {
            // It may have a key format, and an identifier beside it.
            [found] if found.spot.span == new.spot.span && found.claim.prefix > 0 => {
                found.claim.is_requested = true
            }
            _ => drop(findings.splice(first..end, [new])),
        }
    }
}
