//! One search of one text: follows each anchor and trigger to the value that it may stand for.

use std::ops::Range;

use bstr::ByteSlice;
use regex_automata::{Anchored, Input};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::found::{Match, Matches};
use super::index::RuleIndex;
use super::raw_match::{
    MAX_ANCHOR_DISTANCE, RawMatch, STRONG_PREFIX, Suspect, server_prefix_start, splits_word, starts_word,
};
use crate::decode::EDGE;
use crate::decode::runs::widen;
use crate::detect::finders::command::PasswordOptions;
use crate::detect::finders::{cookie, email, kubernetes, labelled, private_key, seed_phrase, url};
use crate::detect::heuristics::appearance;
use crate::detect::pattern::MAX_MATCH;
use crate::detect::rules::{Finder, Rules, Trigger};
use crate::detect::spot::Pieces;
use crate::model::RuleId;

/// The parts of a 4096-bit RSA key take 3,200 bytes.
const MAX_WEB_KEY: usize = 4000;

pub struct Search<'a> {
    pub index: &'a RuleIndex,
    pub rules: &'a Rules,
    pub text: &'a [u8],
    pub matches: Matches,
    /// Where each rule's pattern is still to be searched for.
    regions: Vec<(RuleId, Range<usize>)>,
    /// The end of the last private key, whose other anchors need no second look.
    key_end: usize,
    /// The same for the string, the cookies or the key that each rule last searched as a whole.
    searched_to: FxHashMap<RuleId, usize>,
}

impl<'a> Search<'a> {
    pub fn new(index: &'a RuleIndex, rules: &'a Rules, text: &'a [u8]) -> Self {
        Self {
            index,
            rules,
            text,
            matches: Matches::default(),
            regions: Vec::new(),
            key_end: 0,
            searched_to: FxHashMap::default(),
        }
    }

    /// Does what had to wait until every anchor was seen.
    pub fn finish(&mut self) {
        self.regions.extend(self.index.unanchored.iter().map(|&rule| (rule, 0..self.text.len())));
        self.in_regions();
        self.beside_identifiers();
    }

    /// Tries a rule after one of its prefixes.
    pub fn after_prefix(&mut self, rule: RuleId, prefix: Range<usize>) {
        let Range { start: at, end: body } = prefix;
        let must_be_proved = prefix.len() < STRONG_PREFIX
            && self.text[at].is_ascii_alphanumeric()
            && !starts_word(self.text, at);
        if must_be_proved && self.rules[rule].check.is_none() {
            return;
        }
        if self.rules[rule].finder == Some(Finder::UrlPassword) {
            if let Some(password) = url::password(self.text, body) {
                self.accept(rule, at..password.end + 1, password, 0, must_be_proved);
            }
            return;
        }
        if !self.rules[rule].may_match_start_of(&self.text[body..]) {
            return;
        }
        match self.run_pattern(rule, body..self.text.len(), Anchored::Yes) {
            Some((whole, None)) if !splits_word(self.text, whole.end) => {
                let start =
                    if self.rules[rule].server_prefix { server_prefix_start(self.text, at) } else { at };
                self.accept(rule, start..whole.end, start..whole.end, body - start, must_be_proved)
            }
            Some((whole, Some(secret))) => self.accept(rule, at..whole.end, secret, 0, must_be_proved),
            _ => {}
        }
    }

    pub fn near_anchor(&mut self, rule: RuleId, anchor: Range<usize>) {
        let text = self.text;
        match self.rules[rule].finder {
            Some(Finder::PrivateKey) if anchor.start >= self.key_end => {
                if let Some(lines) = private_key::find(text, anchor.start) {
                    self.key_end = lines[lines.len() - 1].end + 40;
                    self.push(rule, lines, None);
                }
            }
            Some(Finder::KubernetesSecret) => {
                for (name, value) in kubernetes::find(text, anchor.start) {
                    self.push(rule, smallvec![value], Some(name));
                }
            }
            Some(Finder::SeedPhrase) => self.push_each(rule, seed_phrase::in_list(text, anchor.start)),
            Some(Finder::Cookie | Finder::WebKey) if self.has_searched(rule, &anchor) => {}
            Some(Finder::Cookie) => self.in_cookies(rule, cookie::stretch_of(text, anchor)),
            Some(Finder::WebKey) => {
                let key = widen(text, anchor, MAX_WEB_KEY, |byte| byte != b'{' && byte != b'}');
                self.searched_to.insert(rule, key.end);
                self.regions.push((rule, key.start.saturating_sub(1)..key.end));
            }
            Some(Finder::Email) => self.push_each(rule, email::find(text, anchor.start)),
            Some(Finder::Labelled) => {
                let compiled = self.rules[rule].compiled();
                let Some(labels) = &compiled.labels else { return };
                for given in labelled::find(text, anchor, labels, &compiled.pattern.regex) {
                    self.accept(rule, given.value.clone(), given.value, 0, false);
                }
            }
            // This anchor is within a key that was already found.
            Some(Finder::PrivateKey) => {}
            // These start from a name, a program or a prefix, and the last never searches.
            Some(Finder::NamedPassword | Finder::NamedSecret | Finder::Command | Finder::UrlPassword) => {}
            Some(Finder::Supplied) => {}
            None if self.rules[rule].is_imported => self.in_string_of(rule, anchor),
            None => self.search_around(rule, anchor),
        }
    }

    fn has_searched(&self, rule: RuleId, anchor: &Range<usize>) -> bool {
        self.searched_to.get(&rule).is_some_and(|&end| anchor.start < end)
    }

    fn in_cookies(&mut self, rule: RuleId, stretch: Range<usize>) {
        self.searched_to.insert(rule, stretch.end);
        for value in cookie::values_in(self.text, stretch) {
            if self.rules[rule].matches_whole(&self.text[value.clone()]) {
                self.accept(rule, value.clone(), value, 0, false);
            }
        }
    }

    fn search_around(&mut self, rule: RuleId, stretch: Range<usize>) {
        let end = self.text.len().min(stretch.end + 2 * MAX_ANCHOR_DISTANCE);
        self.regions.push((rule, stretch.start.saturating_sub(MAX_ANCHOR_DISTANCE)..end));
    }

    /// To gitleaks, a keyword only says that a text is worth searching. The match may be anywhere in it.
    fn in_string_of(&mut self, rule: RuleId, keyword: Range<usize>) {
        if !self.has_searched(rule, &keyword) {
            let start = self.text[..keyword.start].rfind_byte(EDGE).unwrap_or(0);
            let end = self.text[keyword.end..].find_byte(EDGE).map_or(self.text.len(), |at| keyword.end + at);
            self.searched_to.insert(rule, end);
            self.search_around(rule, start..end);
        }
    }

    /// `program` is the name of one of the command's programs.
    pub fn in_command(&mut self, rule: RuleId, command: &PasswordOptions, program: Range<usize>) {
        if starts_word(self.text, program.start) && !self.text[..program.start].ends_with(b"-") {
            for password in command.passwords(self.text, program.clone()) {
                self.accept(rule, program.start..password.end, password, 0, false);
            }
        }
    }

    pub fn on_run(&mut self, trigger: Trigger, run: Range<usize>) {
        let triggered = &self.index.triggered[trigger as usize];
        for rule in triggered.rules_for(self.rules, trigger.input(self.text, &run)) {
            self.try_on_run(rule, trigger, run.clone());
        }
    }

    fn try_on_run(&mut self, rule: RuleId, trigger: Trigger, run: Range<usize>) {
        match trigger {
            Trigger::Words if self.rules[rule].finder == Some(Finder::SeedPhrase) => {
                self.push_each(rule, seed_phrase::in_run(self.text, run));
            }
            Trigger::Digits => self.regions.push((rule, trigger.input(self.text, &run).get_range())),
            Trigger::LongWord if starts_word(self.text, run.start) => {
                if let Some((whole, _)) = self
                    .run_pattern(rule, run.start..self.text.len(), Anchored::Yes)
                    .filter(|(whole, _)| !splits_word(self.text, whole.end))
                {
                    self.accept(rule, whole.clone(), whole, 0, false);
                }
            }
            Trigger::LongWord | Trigger::Words => {}
        }
    }

    /// Searches each rule's regions, once where they overlap.
    pub fn in_regions(&mut self) {
        let mut regions = std::mem::take(&mut self.regions);
        regions.sort_unstable_by_key(|(rule, region)| (*rule, region.start));
        regions.dedup_by(|(rule, region), (kept_rule, kept)| {
            let overlaps = rule == kept_rule && region.start <= kept.end;
            kept.end = if overlaps { kept.end.max(region.end) } else { kept.end };
            overlaps
        });
        for (rule, mut region) in regions {
            while let Some(found) =
                self.rules[rule].compiled().pattern.search(&Input::new(self.text).range(region.clone()))
            {
                // Matched again without the region's end, which may have cut the value short.
                let whole = self.run_pattern(rule, found.start..self.text.len(), Anchored::Yes);
                region.start = whole.as_ref().map_or(0, |(whole, _)| whole.end).max(found.start + 1);
                if let Some((whole, secret)) = whole {
                    self.accept(rule, whole.clone(), secret.unwrap_or(whole), 0, false);
                }
                if region.is_empty() {
                    break;
                }
            }
        }
    }

    /// A secret with no name and no shape of its own is still known by the identifier next to it.
    fn beside_identifiers(&mut self) {
        let mut seen = Vec::new();
        for found in &self.matches.found {
            let paired = self.rules.position(|rule| rule.is_identified_by(&self.rules[found.rule]));
            seen.extend(paired.map(|rule| (rule, found.pieces[0].clone())));
        }
        let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
        for (rule, id) in seen {
            let mut at = id.start.saturating_sub(MAX_ANCHOR_DISTANCE);
            while at < self.text.len().min(id.end + MAX_ANCHOR_DISTANCE) {
                let word = widen(self.text, at..at, MAX_ANCHOR_DISTANCE, is_digit);
                let bytes = &self.text[word.clone()];
                let mixed = word != id
                    && bytes.iter().any(u8::is_ascii_uppercase)
                    && bytes.iter().any(u8::is_ascii_lowercase);
                if mixed && appearance::is_random(bytes) && self.rules[rule].matches_whole(bytes) {
                    self.accept(rule, word.clone(), word.clone(), 0, false);
                }
                at = word.end + 1;
            }
        }
    }

    /// The match of a rule's pattern within one string, and its secret group if it has one.
    fn run_pattern(
        &self,
        rule: RuleId,
        span: Range<usize>,
        anchored: Anchored,
    ) -> Option<(Range<usize>, Option<Range<usize>>)> {
        let (pattern, groups) = (&self.rules[rule].compiled().pattern, &self.rules[rule].groups);
        let span = span.start..span.end.min(span.start + MAX_MATCH);
        let mut input = Input::new(self.text).range(span).anchored(anchored);
        let mut whole = pattern.search(&input)?;
        // Only a pattern that names the edge of a string may cross it.
        if let Some(edge) =
            self.text[whole.clone()].find_byte(EDGE).filter(|_| !self.rules[rule].pattern.contains(r"\xFF"))
        {
            input.set_end(whole.start + edge);
            whole = pattern.search(&input)?;
        }
        if pattern.regex.captures_len() == 1 {
            return Some((whole, None));
        }
        let captures = pattern.groups(&input);
        let groups = groups.clone().unwrap_or(1..usize::MAX);
        let secret =
            captures.iter().take(groups.end).skip(groups.start).flatten().find(|group| !group.is_empty());
        Some((whole, secret.map(|group| group.range())))
    }

    pub fn accept(
        &mut self,
        rule: RuleId,
        whole: Range<usize>,
        secret: Range<usize>,
        prefix: usize,
        must_be_proved: bool,
    ) {
        let raw = RawMatch { text: self.text, whole, secret: secret.clone(), prefix, must_be_proved };
        self.matches.add(rule, secret, Match::judged(rule, &Suspect::matched(raw, &self.rules[rule])));
    }

    /// Adds what a finder has found.
    fn push(&mut self, rule: RuleId, pieces: Pieces, name: Option<Range<usize>>) {
        self.matches.found.push(Match { name, ..Match::new(rule, pieces, self.rules[rule].confidence) });
    }

    fn push_each(&mut self, rule: RuleId, values: impl IntoIterator<Item = Range<usize>>) {
        for value in values {
            self.push(rule, smallvec![value], None);
        }
    }
}
