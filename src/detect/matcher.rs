//! Runs the rules over one layer of text.

use std::ops::Range;

use bstr::ByteSlice;
use regex_automata::{Anchored, Input};
use smallvec::smallvec;

use super::anchors::Anchors;
use super::checks::Verdict;
use super::names::{self, Holds, Setting};
use super::rule::{Finder, Judge, Rule, Trigger};
use super::triggers::Group;
use super::{Pieces, assignment, email, kubernetes, looks, private_key, seed_phrase, triggers};
use crate::decode::runs::widen;
use crate::decode::{EDGE, is_base64, line_around};
use crate::finding::{Class, Confidence};

/// How far from its anchor a pattern may start, and how far a secret may be from its identifier.
pub const REACH: usize = 200;
/// A prefix this long does not turn up by chance, even in a large image.
const STRONG_PREFIX: usize = 7;

#[derive(Debug, Clone)]
pub struct Match {
    pub rule: usize,
    pub pieces: Pieces,
    /// How much of the value is the same in every secret of its kind.
    pub prefix: usize,
    pub confidence: Confidence,
    pub name: Option<Range<usize>>,
    pub public: bool,
}

enum Anchor {
    Prefix { rule: usize, index: usize },
    Near { rule: usize, index: usize },
    Name,
}

pub struct Matcher {
    anchors: Anchors<Anchor>,
    /// The squashed names of the rules that go by name.
    names: Vec<(Vec<u8>, usize)>,
    triggered: [Group; 3],
    /// Imported rules with no keyword, which must look everywhere.
    unanchored: Vec<usize>,
    named_password: Option<usize>,
    named_secret: Option<usize>,
}

impl Matcher {
    pub fn new(rules: &[Rule]) -> Self {
        let numbered = || rules.iter().enumerate();
        let prefixes = numbered().flat_map(|(rule, it)| {
            it.prefixes.iter().enumerate().map(move |(index, word)| (&**word, Anchor::Prefix { rule, index }))
        });
        let near = numbered().flat_map(|(rule, it)| {
            it.anchors.iter().enumerate().map(move |(index, word)| (&**word, Anchor::Near { rule, index }))
        });
        let has_name_anchor =
            |name: &str| assignment::ANCHORS.iter().any(|anchor| name.to_lowercase().contains(anchor));
        let odd_names = rules
            .iter()
            .flat_map(|rule| &rule.names)
            .map(String::as_str)
            .filter(|name| !has_name_anchor(name));
        let names = assignment::ANCHORS.into_iter().chain(odd_names).map(|word| (word, Anchor::Name));
        let is_unanchored = |rule: &Rule| {
            rule.prefixes.len() + rule.anchors.len() + rule.names.len() == 0
                && rule.trigger.is_none()
                && rule.finder.is_none()
        };
        Self {
            anchors: Anchors::new(prefixes.chain(near).chain(names)),
            names: numbered()
                .flat_map(|(rule, it)| {
                    it.names.iter().map(move |name| (names::squash(name.as_bytes()), rule))
                })
                .collect(),
            triggered: Trigger::ALL.map(|trigger| Group::of(rules, trigger)),
            unanchored: numbered().filter(|(_, it)| is_unanchored(it)).map(|(rule, _)| rule).collect(),
            named_password: rules.iter().position(|rule| rule.finder == Some(Finder::NamedPassword)),
            named_secret: rules.iter().position(|rule| rule.finder == Some(Finder::NamedSecret)),
        }
    }

    pub fn find(&self, rules: &[Rule], text: &[u8]) -> Vec<Match> {
        let mut search =
            Search { matcher: self, rules, text, found: Vec::new(), regions: Vec::new(), key_end: 0 };
        let mut name_end = 0;
        self.anchors.find(text, |at, anchor| match *anchor {
            Anchor::Prefix { rule, index } => {
                search.after_prefix(rule, at, rules[rule].prefixes[index].as_bytes())
            }
            Anchor::Near { rule, index } => {
                let word = rules[rule].anchors[index].as_bytes();
                if text.get(at..at + word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word)) {
                    search.near_anchor(rule, at..at + word.len());
                }
            }
            Anchor::Name if at >= name_end => {
                let name = assignment::name_around(text, at);
                name_end = name.end;
                search.under_name(name);
            }
            Anchor::Name => {}
        });
        for (trigger, run) in triggers::find(text) {
            let group = &self.triggered[trigger as usize];
            if group.may_match(rules, trigger.input(text, &run)) {
                group.rules.iter().for_each(|&rule| search.on_run(rule, trigger, run.clone()));
            }
        }
        search.regions.extend(self.unanchored.iter().map(|&rule| (rule, 0..text.len())));
        search.in_regions();
        search.beside_identifiers();
        search.found
    }

    /// Judges a value whose name and bounds are known, as in a `.env` file.
    pub fn named(
        &self,
        rules: &[Rule],
        text: &[u8],
        name: Range<usize>,
        value: Range<usize>,
    ) -> Option<Match> {
        let mut search =
            Search { matcher: self, rules, text, found: Vec::new(), regions: Vec::new(), key_end: 0 };
        search.judge_named(name, value, Setting::Certain);
        search.found.pop()
    }
}

struct Search<'a> {
    matcher: &'a Matcher,
    rules: &'a [Rule],
    text: &'a [u8],
    found: Vec<Match>,
    /// Where each rule's pattern is still to be searched for.
    regions: Vec<(usize, Range<usize>)>,
    /// The end of the last private key, whose other anchors need no second look.
    key_end: usize,
}

impl Search<'_> {
    fn after_prefix(&mut self, rule: usize, at: usize, prefix: &[u8]) {
        let body = at + prefix.len();
        // No secret is this short, so the pattern need not even be compiled.
        let roomy = self
            .text
            .get(body..body + 6)
            .is_some_and(|next| next.iter().all(|&byte| byte > b' ' && byte != EDGE));
        if !roomy || !self.text[at..].starts_with(prefix) {
            return;
        }
        let must_be_proved =
            prefix.len() < STRONG_PREFIX && prefix[0].is_ascii_alphanumeric() && !self.starts_word(at);
        if must_be_proved && self.rules[rule].check.is_none() {
            return;
        }
        match self.run_pattern(rule, body..self.text.len(), Anchored::Yes) {
            Some((whole, None)) if !self.splits_word(whole.end) => {
                self.accept(rule, at..whole.end, at..whole.end, prefix.len(), must_be_proved)
            }
            Some((whole, Some(secret))) => self.accept(rule, at..whole.end, secret, 0, must_be_proved),
            _ => {}
        }
    }

    fn near_anchor(&mut self, rule: usize, anchor: Range<usize>) {
        let text = self.text;
        match self.rules[rule].finder {
            Some(Finder::PrivateKey) if anchor.start >= self.key_end => {
                if let Some(lines) = private_key::find(text, anchor.start) {
                    self.key_end = lines[lines.len() - 1].end + 40;
                    self.push(rule, lines, None);
                }
            }
            Some(Finder::KubernetesSecret) => {
                kubernetes::find(text, anchor.start)
                    .into_iter()
                    .for_each(|(name, value)| self.push(rule, smallvec![value], Some(name)));
            }
            Some(Finder::SeedPhrase) => seed_phrase::in_list(text, anchor.start)
                .into_iter()
                .for_each(|phrase| self.push(rule, smallvec![phrase], None)),
            Some(Finder::Email) => email::find(text, anchor.start)
                .into_iter()
                .for_each(|address| self.push(rule, smallvec![address], None)),
            Some(_) => {}
            None => self
                .regions
                .push((rule, anchor.start.saturating_sub(REACH)..text.len().min(anchor.end + 2 * REACH))),
        }
    }

    fn on_run(&mut self, rule: usize, trigger: Trigger, run: Range<usize>) {
        match trigger {
            Trigger::Words => seed_phrase::in_run(self.text, run)
                .into_iter()
                .for_each(|phrase| self.push(rule, smallvec![phrase], None)),
            Trigger::Digits => self.regions.push((rule, trigger.input(self.text, &run).get_range())),
            Trigger::LongWord if self.starts_word(run.start) => {
                if let Some((whole, _)) = self
                    .run_pattern(rule, run.start..self.text.len(), Anchored::Yes)
                    .filter(|(whole, _)| !self.splits_word(whole.end))
                {
                    self.accept(rule, whole.clone(), whole, 0, false);
                }
            }
            Trigger::LongWord => {}
        }
    }

    fn under_name(&mut self, name: Range<usize>) {
        if let Some(found) = assignment::read(self.text, name.clone()).filter(|found| found.value.len() >= 4)
        {
            self.judge_named(name, found.value, found.setting);
        }
    }

    fn judge_named(&mut self, name: Range<usize>, value: Range<usize>, setting: Setting) {
        let word = &self.text[name.clone()];
        if value.len() >= 16 && !names::is_harmless(word) {
            let squashed = names::squash(word);
            for &(_, rule) in self.matcher.names.iter().filter(|(ending, _)| squashed.ends_with(ending)) {
                let before = self.found.len();
                let whole = Input::new(&self.text[..value.end]).range(value.clone()).anchored(Anchored::Yes);
                if self.rules[rule].compiled().pattern.is_match(whole) {
                    self.accept(rule, value.clone(), value.clone(), 0, false);
                }
                if let Some(found) = self.found.get_mut(before) {
                    found.name = Some(name);
                    return;
                }
            }
        }
        let in_query = word == b"key" && matches!(self.text[..name.start], [.., b'?' | b'&']);
        let Some(holds) = names::classify(word).or(in_query.then_some(Holds::Perhaps)) else { return };
        let rule =
            if holds == Holds::Password { self.matcher.named_password } else { self.matcher.named_secret };
        if let (Some(rule), Some(confidence)) =
            (rule, names::judge(&self.text[value.clone()], holds, setting))
        {
            self.found.push(Match {
                rule,
                pieces: smallvec![value],
                prefix: 0,
                confidence,
                name: Some(name),
                public: false,
            });
        }
    }

    /// Searches each rule's regions, once where they overlap.
    fn in_regions(&mut self) {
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
                let whole = self.run_pattern(rule, found.start()..self.text.len(), Anchored::Yes);
                region.start = whole.as_ref().map_or(0, |(whole, _)| whole.end).max(found.start() + 1);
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
        for found in &self.found {
            let paired = self
                .rules
                .iter()
                .position(|rule| rule.identifiers.iter().any(|id| **id == *self.rules[found.rule].id));
            seen.extend(paired.map(|rule| (rule, found.pieces[0].clone())));
        }
        let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
        for (rule, id) in seen {
            let mut at = id.start.saturating_sub(REACH);
            while at < self.text.len().min(id.end + REACH) {
                let word = widen(self.text, at..at, REACH, is_digit);
                let bytes = &self.text[word.clone()];
                let mixed = word != id
                    && bytes.iter().any(u8::is_ascii_uppercase)
                    && bytes.iter().any(u8::is_ascii_lowercase);
                if mixed
                    && looks::is_random(bytes)
                    && self.rules[rule].compiled().pattern.is_match(Input::new(bytes).anchored(Anchored::Yes))
                {
                    self.accept(rule, word.clone(), word.clone(), 0, false);
                }
                at = word.end + 1;
            }
        }
    }

    /// The match of a rule's pattern within one string, and its secret group if it has one.
    fn run_pattern(
        &self,
        rule: usize,
        span: Range<usize>,
        anchored: Anchored,
    ) -> Option<(Range<usize>, Option<Range<usize>>)> {
        let (pattern, groups) = (&self.rules[rule].compiled().pattern, &self.rules[rule].groups);
        let span = span.start..span.end.min(span.start + 8192);
        let mut input = Input::new(self.text).range(span).anchored(anchored);
        let mut whole = pattern.search(&input)?.range();
        // Only a pattern that names the edge of a string may cross it.
        if let Some(edge) =
            self.text[whole.clone()].find_byte(EDGE).filter(|_| !self.rules[rule].pattern.contains(r"\xFF"))
        {
            input.set_end(whole.start + edge);
            whole = pattern.search(&input)?.range();
        }
        if pattern.captures_len() == 1 {
            return Some((whole, None));
        }
        let mut captures = pattern.create_captures();
        pattern.search_captures(&input, &mut captures);
        let groups = groups.clone().unwrap_or(1..usize::MAX);
        let secret =
            captures.iter().take(groups.end).skip(groups.start).flatten().find(|group| !group.is_empty());
        Some((whole, secret.map(|group| group.range())))
    }

    fn accept(
        &mut self,
        index: usize,
        whole: Range<usize>,
        secret: Range<usize>,
        prefix: usize,
        must_be_proved: bool,
    ) {
        let (rule, text) = (&self.rules[index], self.text);
        let (value, body) = (&text[secret.clone()], &text[secret.start + prefix..secret.end]);
        let is_near = |words: &[String], reach: usize| {
            let around = text[secret.start.saturating_sub(reach)..text.len().min(secret.end + reach)]
                .to_ascii_lowercase();
            words.iter().any(|word| around.contains_str(word.to_lowercase()))
        };
        if value.is_empty() || looks::is_marker(value) || !rule.near.is_empty() && !is_near(&rule.near, REACH)
        {
            return;
        }
        let verdict = rule.check.map_or(Verdict::Passed, |check| check.run(value, body, &text[secret.end..]));
        let proved = verdict == Verdict::Proved;
        let judged = match rule.judge.unwrap_or(Judge::Any) {
            Judge::Token => (!looks::is_placeholder(body) && (proved || !looks::is_wordy(body)))
                .then_some(Confidence::High),
            Judge::Random => {
                (looks::is_random(body) && !looks::is_placeholder(body)).then_some(Confidence::High)
            }
            Judge::Password => names::judge(value, Holds::Password, Setting::Certain),
            Judge::Loose => names::judge(value, Holds::Password, Setting::Loose),
            Judge::Any => Some(Confidence::High),
        };
        let compiled = rule.compiled();
        let ignored = !rule.ignore.is_empty() && compiled.ignore.is_match(value)
            || !rule.ignore_match.is_empty() && compiled.ignore_match.is_match(&text[whole])
            || !rule.ignore_line.is_empty()
                && compiled.ignore_line.is_match(&text[line_around(text, secret.start)])
            || rule.min_entropy.is_some_and(|least| looks::entropy(value) <= least);
        let by_chance = !proved && (must_be_proved || prefix < STRONG_PREFIX && self.is_in_blob(&secret));
        let in_number = rule.class == Class::Pii && self.is_in_number(&secret);
        let Some(judged) =
            judged.filter(|_| verdict != Verdict::Rejected && !ignored && !by_chance && !in_number)
        else {
            return;
        };

        let ceiling = if verdict == Verdict::Doubted { Confidence::Medium } else { Confidence::High };
        self.found.push(Match {
            rule: index,
            prefix,
            confidence: judged.min(ceiling).min(rule.confidence),
            name: assignment::name_before(text, secret.start)
                .filter(|_| rule.class == Class::Secret && !rule.is_guessable()),
            public: rule.public
                || verdict == Verdict::Public
                || !rule.public_near.is_empty() && is_near(&rule.public_near, REACH),
            pieces: smallvec![secret],
        });
    }

    fn push(&mut self, rule: usize, pieces: Pieces, name: Option<Range<usize>>) {
        self.found.push(Match {
            rule,
            pieces,
            prefix: 0,
            confidence: self.rules[rule].confidence,
            name,
            public: false,
        });
    }

    /// Escapes that no layer decoded, such as those of a Python `repr`, also end a word.
    fn starts_word(&self, at: usize) -> bool {
        match self.text[..at] {
            [.., b'\\', b'n' | b'r' | b't' | b'0'] | [.., b'%', _, _] => true,
            [.., b'[' | b';', b'0'..=b'9', b'm'] | [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
            [.., last] => !last.is_ascii_alphanumeric(),
            [] => true,
        }
    }

    fn splits_word(&self, end: usize) -> bool {
        self.text[end - 1].is_ascii_alphanumeric()
            && self.text.get(end).is_some_and(u8::is_ascii_alphanumeric)
    }

    fn is_in_blob(&self, range: &Range<usize>) -> bool {
        let blob = widen(self.text, range.clone(), 48, is_base64);
        let is_noise = |side: &[u8]| {
            side.len() >= 24 && side.iter().any(u8::is_ascii_uppercase) && looks::is_random(side)
        };
        is_noise(&self.text[blob.start..range.start]) || is_noise(&self.text[range.end..blob.end])
    }

    /// Part of a longer number, a fraction, a version or a UUID.
    fn is_in_number(&self, range: &Range<usize>) -> bool {
        let (before, value, after) =
            (&self.text[..range.start], &self.text[range.clone()], &self.text[range.end..]);
        let joins = |mark: u8, beyond: u8| match mark {
            b' ' => beyond.is_ascii_digit() && value.contains(&b' ') && value[0].is_ascii_digit(),
            _ => b"-._/".contains(&mark) && beyond.is_ascii_alphanumeric(),
        };
        !value.contains(&b'@')
            && (matches!(*before, [.., beyond, mark] if joins(mark, beyond))
                || matches!(*after, [mark, beyond, ..] if mark != b' ' && joins(mark, beyond)))
    }
}
