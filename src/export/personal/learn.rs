//! Gathers what texts have called a name, a host or an account, and works out who is who.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::directory::{Boundary, Directory};
use super::referent::{PERSON, Referent};
use super::signs::{SIGNS, Sighting, WordKind};
use super::tokens::{Tokens, key_of};
use super::words::{WORDS, is_common};

const MAX_NAME_WORDS: usize = 5;
/// A shorter word turns up in ids and identifiers by chance.
const MIN_DISTINCT: usize = 4;
/// Fewer letters than this say nothing of the name that they are left of.
const MIN_IN_FOLDER_NAME: usize = 3;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Note {
    kind: WordKind,
    text: String,
    /// Notes that name an owner come first, and so decide whose a handle is.
    owner: Reverse<Option<String>>,
    is_sure: bool,
}

/// The same texts give the same directory, in whatever order they are read.
#[derive(Default)]
pub struct Notes {
    notes: BTreeSet<Note>,
    identifiers: BTreeSet<String>,
}

impl Notes {
    pub fn read(&mut self, text: &[u8]) {
        let mut sightings = SIGNS.find(text);
        sightings.sort_by_key(|sighting| sighting.span.start);
        let text_of = |sighting: &Sighting| text[sighting.span.clone()].to_str_lossy().into_owned();
        for (place, sighting) in sightings.iter().enumerate() {
            let (mut found, mut is_sure) = (text_of(sighting), sighting.is_sure);
            match sighting.kind {
                WordKind::Known => continue,
                WordKind::Identifier => {
                    self.identifiers.insert(key_of(found));
                    continue;
                }
                WordKind::First => {
                    if let Some(last) = last_name_of(&sightings, place) {
                        (found, is_sure) = (format!("{found} {}", text_of(last)), is_sure || last.is_sure);
                    }
                }
                _ => {}
            }
            let kind = if matches!(sighting.kind, WordKind::First | WordKind::Last) {
                WordKind::Name
            } else {
                sighting.kind
            };
            let owner = Reverse(sighting.owner.clone().map(|name| key_of(&text[name])));
            self.notes.insert(Note { kind, text: found, owner, is_sure });
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.notes.extend(other.notes);
        self.identifiers.extend(other.identifiers);
    }

    /// Notes this machine and its user, who is whoever these notes have named so far.
    pub fn add_own(&mut self, logins: &[String], machine: String) {
        let name = self.notes.iter().find(|note| note.kind == WordKind::Name).map(|note| key_of(&note.text));
        for login in logins {
            self.notes.insert(Note {
                kind: WordKind::Handle,
                text: login.clone(),
                owner: Reverse(name.clone()),
                is_sure: true,
            });
        }
        self.notes.insert(Note { kind: WordKind::Host, text: machine, owner: Reverse(None), is_sure: true });
    }

    pub fn enter_into(&self, directory: &mut Directory) {
        let of_kind = |kind| self.notes.iter().filter(move |note| note.kind == kind);
        // Longer names come first, so that "Maria" and "Maria Okonkwo" are known as forms of "Maria Adaeze Okonkwo".
        let mut names: Vec<&Note> = of_kind(WordKind::Name).collect();
        names.sort_by_key(|note| Reverse(note.text.split_whitespace().count()));
        for note in names {
            self.enter_name(note, directory);
        }
        for note in of_kind(WordKind::Email) {
            let Some((local, domain)) = note.text.split_once('@') else { continue };
            let is_nobodys = WORDS.not_people.has(&key_of(local)) || domain.contains("example");
            if !is_nobodys {
                directory.add(&note.text, Referent::new("email", key_of(&note.text)), Boundary::Whole);
                self.enter_handle(local, note.owner.0.as_deref(), false, directory);
            }
        }
        // A name with an accent comes before what a folder's name has left of it, so that the two are one person.
        let mut handles: Vec<&Note> = of_kind(WordKind::Handle).collect();
        handles.sort_by_key(|note| note.text.is_ascii());
        for note in handles {
            self.enter_handle(&note.text, note.owner.0.as_deref(), note.is_sure, directory);
        }
        for note in of_kind(WordKind::Host) {
            self.enter_host(note, directory);
        }
        for note in of_kind(WordKind::Domain).filter(|note| self.is_own_domain(&note.text)) {
            directory.add(&note.text, Referent::new("host", key_of(&note.text)), Boundary::Whole);
        }
        for note in of_kind(WordKind::Network) {
            self.enter_network(&note.text, directory);
        }
        for (kind, name) in
            [(WordKind::Account, "cloud-account"), (WordKind::Installation, "installation-id")]
        {
            for note in
                of_kind(kind).filter(|note| !is_made_up(&key_of(&note.text)) && !self.is_plain(&note.text))
            {
                directory.add(&note.text, Referent::new(name, key_of(&note.text)), Boundary::Anywhere);
            }
        }
    }

    fn is_common(&self, key: &str) -> bool {
        is_common(key) || self.identifiers.contains(key)
    }

    /// Whether it is made of common words, and perhaps a short number.
    fn is_plain(&self, text: &str) -> bool {
        let tokens = Tokens::of(text.as_bytes());
        let is_slight = |word: &str| word.len() <= 2 && tokens.list.len() < MAX_NAME_WORDS;
        self.is_common(&tokens.folded) || tokens.words().all(|word| is_slight(word) || self.is_common(word))
    }

    fn boundary_of(&self, text: &str) -> Boundary {
        match key_of(text).len() {
            _ if self.is_plain(text) => Boundary::AsName,
            ..MIN_DISTINCT => Boundary::Alone,
            _ => Boundary::Anywhere,
        }
    }

    fn enter_name(&self, note: &Note, directory: &mut Directory) {
        let name = note.text.trim_matches(|edge: char| !edge.is_alphanumeric());
        let words: Vec<&str> = name.split([' ', ',', '\u{3000}']).filter(|word| !word.is_empty()).collect();
        if let [only] = words[..] {
            return self.enter_handle(only, None, note.is_sure, directory);
        }
        let is_somebody = (2..=MAX_NAME_WORDS).contains(&words.len())
            && !name.contains(|character: char| character.is_ascii_digit())
            && !is_nobody(name);
        if !is_somebody || !note.is_sure && self.is_plain(name) {
            return;
        }
        let (first, last) = (words[0], words[words.len() - 1]);
        let short = format!("{first} {last}");
        let known = directory.referent_of(&key_of(name)).or(directory.referent_of(&key_of(&short)));
        let person = known.cloned().unwrap_or_else(|| Referent::new(PERSON, key_of(name)));

        let mut forms = vec![name.to_owned(), short, format!("{last} {first}"), words[1..].join(" ")];
        forms.truncate(if words.len() > 2 { 4 } else { 3 });
        if self.boundary_of(last) == Boundary::Anywhere {
            forms.extend(first.chars().next().map(|initial| format!("{initial} {last}")));
        }
        for form in forms.iter().flat_map(|form| spellings(form)).chain(folder_spellings(name)) {
            directory.add(&form, person.clone(), self.boundary_of(&form));
        }
        let parts = words.iter().flat_map(|word| [*word].into_iter().chain(word.split('-')));
        for part in parts
            .flat_map(spellings)
            .filter(|part| key_of(part).len() > 1 && !WORDS.particles.has(&key_of(part)))
        {
            if !WORDS.programs.has(&key_of(&part)) {
                directory.add_part(&part, &person, self.boundary_of(&part));
            }
        }
    }

    fn enter_handle(&self, handle: &str, owner: Option<&str>, is_sure: bool, directory: &mut Directory) {
        let boundary = self.boundary_of(handle);
        if key_of(handle).len() < 2 || is_nobody(handle) || !is_sure && boundary != Boundary::Anywhere {
            return;
        }
        let known =
            directory.referent_of(&key_of(handle)).or(owner.and_then(|name| directory.referent_of(name)));
        let person = known.cloned().unwrap_or_else(|| Referent::new(PERSON, key_of(handle)));
        directory.add(handle, person.clone(), boundary);
        for spelling in folder_spellings(handle) {
            directory.add(&spelling, person.clone(), self.boundary_of(&spelling));
        }
        // `maria.okonkwo` is a name with a dot in it. What stands between dashes is as often a project or a team.
        for part in handle.split('.').filter(|part| self.boundary_of(part) == Boundary::Anywhere) {
            directory.add(part, person.clone(), Boundary::Anywhere);
        }
    }

    fn is_own_domain(&self, domain: &str) -> bool {
        !is_anybodys_host(domain) && (domain.contains('.') || !self.is_plain(domain))
    }

    /// A network called `Guest` is replaced where it is labelled, and the word stays elsewhere.
    fn enter_network(&self, name: &str, directory: &mut Directory) {
        let key = key_of(name);
        if key.len() >= 2 && !WORDS.no_network.has(&key) {
            directory.add(name, Referent::new("wifi-network", key), self.boundary_of(name));
        }
    }

    fn enter_host(&self, note: &Note, directory: &mut Directory) {
        let (host, key) = (&note.text, key_of(&note.text));
        let first = host.split('.').next().unwrap_or_default();
        let is_public = host.split_once('.').is_some_and(|(_, rest)| PUBLIC_ENDINGS.contains(&rest));
        if is_anybodys_host(host) || is_public || key.len() < 2 || !note.is_sure && self.is_plain(host) {
            return;
        }
        // A common word with a number, such as `ledger-04`, is one machine's name too.
        let is_numbered = first.contains(|digit: char| digit.is_ascii_digit()) && first.len() > MIN_DISTINCT;
        let boundary = if is_numbered { Boundary::Whole } else { self.boundary_of(first) };
        let is_distinct =
            (is_numbered || boundary == Boundary::Anywhere) && !WORDS.not_people.has(&key_of(first));
        let referent = Referent::new("host", if is_distinct { key_of(first) } else { key });
        directory.add(host, referent.clone(), if host == first { boundary } else { Boundary::Whole });
        if is_distinct {
            directory.add(first, referent, boundary);
        }
    }
}

/// The nearest one, if that is near enough to be in the same row or record.
fn last_name_of(sightings: &[Sighting], first: usize) -> Option<&Sighting> {
    const MAX_GAP: usize = 60;
    let own = &sightings[first].span;
    let gap = |other: &&Sighting| {
        other.span.start.saturating_sub(own.end).max(own.start.saturating_sub(other.span.end))
    };
    let around = &sightings[first.saturating_sub(4)..sightings.len().min(first + 5)];
    around.iter().filter(|other| other.kind == WordKind::Last && gap(other) <= MAX_GAP).min_by_key(gap)
}

/// A name of two labels with one of these endings, such as `github.com`, is no internal host.
const PUBLIC_ENDINGS: [&str; 5] = ["com", "org", "net", "io", "dev"];

fn is_anybodys_host(host: &str) -> bool {
    let key = key_of(host);
    WORDS.shared_hosts.has(&key) || WORDS.not_people.has(&key) || host.contains("example")
}

/// Manuals count up, or repeat a digit.
fn is_made_up(id: &str) -> bool {
    ["1234567", "00000000", "11112222"].iter().any(|digits| id.contains(digits))
}

/// Agents name a folder after a project's path, with a hyphen for each character that is not ASCII. So `müller` becomes
/// `m-ller`, or `mu-ller` where the system writes an accent after its letter.
fn folder_spellings(name: &str) -> Vec<String> {
    let (mut composed, mut decomposed) = (String::new(), String::new());
    for character in name.chars() {
        if character.is_ascii() {
            composed.push(character);
            decomposed.push(character);
        } else {
            composed.push('-');
            decomposed.extend([deunicode::deunicode_char(character).unwrap_or_default(), "-"]);
        }
    }
    let mut spellings = vec![composed, decomposed];
    spellings.retain(|spelling| spelling != name && key_of(spelling).len() >= MIN_IN_FOLDER_NAME);
    spellings
}

fn is_nobody(name: &str) -> bool {
    let tokens = Tokens::of(name.as_bytes());
    WORDS.not_people.has(&tokens.folded)
        || WORDS.programs.has(&tokens.folded)
        || tokens.words().any(|word| WORDS.not_people.has(word))
}

/// German and the Nordic languages write `Müller` as `Mueller` where there are no accents.
fn spellings(name: &str) -> [String; 2] {
    let pairs = [("ä", "ae"), ("ö", "oe"), ("ü", "ue"), ("ø", "oe"), ("å", "aa")];
    [
        name.to_owned(),
        pairs.iter().fold(name.to_lowercase(), |name, (letter, pair)| name.replace(letter, pair)),
    ]
}
