//! What each key does.

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::list::SecretList;
use super::listed::{ListedSecret, SecretSet};
use super::session::{ReviewChoice, Session};
use super::words;
use crate::host::Host;
use crate::model::counted;
use crate::redact::Planned;
use crate::report::plan::PlanPage;
use crate::report::story;
use crate::report::terminal::{Listing, inert};

/// How far `PgUp` and `PgDn` go. A screen of 24 lines shows more than this, in the list and on a page.
const PAGE_STEP: isize = 8;

pub struct App<'a> {
    pub session: Session<'a>,
    pub list: SecretList,
    /// It covers the list while it is open.
    pub page: Option<TextPage>,
    /// Keys go into the search.
    pub is_searching: bool,
    /// What the last key has done.
    pub notice: String,
}

/// A text that can be scrolled.
pub struct TextPage {
    pub title: &'static str,
    pub text: String,
    /// The first line on the screen.
    pub top: usize,
    /// The redaction that the page asks about.
    pub planned: Option<Box<Planned>>,
}

/// Work that takes longer than a key may. It is done on the ordinary screen, with progress, where Ctrl-C can stop it.
pub enum SlowTask {
    Plan,
    Apply(Box<Planned>),
    ScanAndRevoke(SecretSet),
    Undo,
}

/// Why the screen is given up.
pub enum Leaving {
    Quit,
    For(SlowTask),
}

impl TextPage {
    fn new(title: &'static str, styled: &str) -> Self {
        let text = anstream::adapter::strip_str(styled).to_string().trim_matches('\n').to_owned();
        Self { title, text, top: 0, planned: None }
    }
}

impl<'a> App<'a> {
    pub fn new(session: Session<'a>) -> Self {
        let list = SecretList::default();
        let mut app = Self { session, list, page: None, is_searching: false, notice: String::new() };
        app.fill_list();
        app
    }

    pub fn host(&self) -> &'a Host {
        &self.session.options.context.host
    }

    pub fn secrets_at(&self, positions: &[usize]) -> Vec<&ListedSecret> {
        positions.iter().map(|&at| &self.session.secrets[at]).collect()
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Leaving> {
        // Both together are AltGr, with which many keyboards type ordinary characters.
        let held = key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT);
        if held == KeyModifiers::CONTROL || held == KeyModifiers::ALT {
            return (held == KeyModifiers::CONTROL && key.code == KeyCode::Char('c'))
                .then_some(Leaving::Quit);
        }
        self.notice.clear();
        if self.page.is_some() {
            return self.press_on_page(key.code).map(Leaving::For);
        }
        if self.is_searching {
            self.press_in_search(key.code);
            return None;
        }
        self.press_in_list(key.code).unwrap_or_else(|error| {
            self.complain(&error);
            None
        })
    }

    pub fn perform(&mut self, task: SlowTask) {
        let outcome = match task {
            SlowTask::Plan => self.plan(),
            SlowTask::Apply(planned) => self.apply(*planned),
            SlowTask::ScanAndRevoke(chosen) => self.scan_and_revoke(&chosen),
            SlowTask::Undo => self.undo(),
        };
        if let Err(error) = outcome {
            self.complain(&error);
        }
    }

    fn press_in_list(&mut self, key: KeyCode) -> Result<Option<Leaving>> {
        match key {
            KeyCode::Char('q') => return Ok(Some(Leaving::Quit)),
            KeyCode::Char('x') => return Ok(Some(Leaving::For(SlowTask::Plan))),
            KeyCode::Char('r') if self.session.may_be_replaced(self.list.chosen()) => {
                return Ok(Some(Leaving::For(SlowTask::ScanAndRevoke(self.chosen()))));
            }
            KeyCode::Char('u') if self.session.is_undo_slow() => {
                return Ok(Some(Leaving::For(SlowTask::Undo)));
            }
            KeyCode::Char('r') => self.decide(&self.chosen(), ReviewChoice::Revoked)?,
            KeyCode::Char('a') => self.decide(&self.chosen(), ReviewChoice::TestData)?,
            KeyCode::Char('u') => self.undo()?,
            KeyCode::Char('g') => {
                self.list.grouping = self.list.grouping.next();
                self.list_from_top();
            }
            KeyCode::Char('/') => self.is_searching = true,
            KeyCode::Char('?') => self.page = Some(TextPage::new("Help", words::HELP)),
            KeyCode::Esc if !self.list.query.is_empty() => self.press_in_search(key),
            KeyCode::Enter => self.open(),
            KeyCode::Right => self.list.set_unfolded(true),
            KeyCode::Left | KeyCode::Esc => self.list.set_unfolded(false),
            _ => self.list.move_by(distance(key)),
        }
        Ok(None)
    }

    fn press_in_search(&mut self, key: KeyCode) {
        match key {
            KeyCode::Char(character) => self.list.query.push(character),
            KeyCode::Backspace => _ = self.list.query.pop(),
            KeyCode::Esc => (self.list.query, self.is_searching) = (String::new(), false),
            KeyCode::Enter => self.is_searching = false,
            _ => return,
        }
        self.list_from_top();
    }

    fn press_on_page(&mut self, key: KeyCode) -> Option<SlowTask> {
        let page = self.page.as_mut()?;
        let is_asking = page.planned.is_some();
        match key {
            KeyCode::Char('y') if is_asking => return self.page.take()?.planned.map(SlowTask::Apply),
            KeyCode::Char('n' | 'q') | KeyCode::Esc | KeyCode::Enter => {
                self.page = None;
                if is_asking {
                    self.notice = "Nothing was changed.".to_owned();
                }
            }
            _ => page.top = page.top.saturating_add_signed(distance(key)),
        }
        None
    }

    fn open(&mut self) {
        let Some(row) = self.list.current() else { return };
        if row.member.is_none() {
            return self.list.set_unfolded(!self.list.groups[row.group].is_unfolded);
        }
        let leak = &self.session.secrets[self.list.members(row)[0]].leak;
        self.page =
            Some(TextPage::new("Where it has been", &story::render(leak, self.host(), Listing::Short)));
    }

    fn chosen(&self) -> SecretSet {
        SecretSet::of(self.secrets_at(self.list.chosen()))
    }

    fn decide(&mut self, chosen: &SecretSet, choice: ReviewChoice) -> Result<()> {
        let was_on_secret = self.list.current().is_some_and(|row| row.member.is_some());
        let (taken, in_use) = self.session.decide(chosen, choice)?;
        self.notice = words::decided(choice, taken, &self.secrets_at(&in_use), self.host());
        self.fill_list();
        if let Some(&left) = in_use.first() {
            self.list.go_to(left, !was_on_secret);
        }
        Ok(())
    }

    /// Only the secrets that the user had before them are decided, whatever else the scan finds.
    fn scan_and_revoke(&mut self, chosen: &SecretSet) -> Result<()> {
        self.session.scan_again()?;
        self.fill_list();
        self.decide(chosen, ReviewChoice::Revoked)
    }

    fn undo(&mut self) -> Result<()> {
        let Some(undone) = self.session.undo()? else {
            self.notice = "There is no decision to undo.".to_owned();
            return Ok(());
        };
        let positions = self.session.positions(&undone);
        self.notice = format!("Undone: {} to decide again.", counted(positions.len(), "secret"));
        self.fill_list();
        if let Some(&first) = positions.first() {
            self.list.go_to(first, positions.len() > 1);
        }
        Ok(())
    }

    fn plan(&mut self) -> Result<()> {
        let planned = self.session.plan()?;
        let mut page = TextPage::new("Redact", &self.plan_page().plan(&planned.summary));
        if !planned.summary.leaks.is_empty() && !planned.summary.files.is_empty() {
            page.planned = Some(Box::new(planned));
        }
        self.page = Some(page);
        Ok(())
    }

    fn apply(&mut self, planned: Planned) -> Result<()> {
        let mut outcome = planned.apply(self.session.options.writing)?;
        // The advice to review what is still to revoke is of no use here.
        outcome.to_revoke = 0;
        self.page = Some(TextPage::new("Redacted", &self.plan_page().outcome(&outcome)));
        self.session.scan_again()?;
        self.list_from_top();
        Ok(())
    }

    fn plan_page(&self) -> PlanPage<'a> {
        PlanPage { host: self.host(), listing: Listing::Short, keeps_record: true }
    }

    fn fill_list(&mut self) {
        let host = self.host();
        self.list.fill(&self.session.secrets, host);
    }

    fn list_from_top(&mut self) {
        self.list.cursor = 0;
        self.fill_list();
    }

    /// An error may name a path that holds a secret. It is put before any page that is open, and so cannot be missed.
    fn complain(&mut self, error: &anyhow::Error) {
        let message = self.session.audit.scan.masker.name(&format!("{error:#}"));
        let earlier = self.page.take().map(|page| page.text).unwrap_or_default();
        let text = format!("{}\n\n{earlier}", inert(&message));
        self.page = Some(TextPage::new("Error", &text));
    }
}

/// How many lines down a key moves.
fn distance(key: KeyCode) -> isize {
    match key {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown | KeyCode::Char(' ') => PAGE_STEP,
        KeyCode::PageUp => -PAGE_STEP,
        KeyCode::End => isize::MAX,
        KeyCode::Home => isize::MIN,
        _ => 0,
    }
}
