//! Lays the screen out. Every text passes [`inert`] on its way here, and the meaning never rests on colour.
//!
//! ```text
//! how much is left                    the grouping
//! the next step
//! > the list
//! ── what the cursor is on ───────────────────────
//! its details
//! what the last key has done
//! the keys
//! ```

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::app::{App, TextPage};
use super::list::{Grouping, ListRow};
use super::words;
use crate::model::{Severity, counted};
use crate::report::terminal::inert;
use crate::report::{facts, width};

const MIN_WIDTH: usize = 40;
const MIN_HEIGHT: usize = 12;
/// The two lines above the list, the rule under it, the notice, and the keys.
const FIXED_LINES: usize = 4 + NOTICE_LINES;
const NOTICE_LINES: usize = 2;
/// On a tall screen, the list gets what is over.
const MAX_DETAIL_LINES: usize = 14;
/// So that one long line does not push the others out.
const MAX_LINES_PER_DETAIL: usize = 2;
const LABEL_WIDTH: usize = 10;
const SEVERITY_WIDTH: usize = 9;

const KEYS: &str = "Enter open  r revoked  a test data  u undo  x redact  / search  ? help  q quit";
const FEW_KEYS: &str = "? help  q quit";

type Lines = Vec<Line<'static>>;

/// The size of the screen, and what it can show.
#[derive(Clone, Copy)]
struct Canvas {
    columns: usize,
    rows: usize,
    has_colour: bool,
}

pub fn draw(frame: &mut Frame<'_>, app: &mut App<'_>, has_colour: bool) {
    let area = frame.area();
    let canvas = Canvas { columns: area.width.into(), rows: area.height.into(), has_colour };
    let lines = if canvas.columns < MIN_WIDTH || canvas.rows < MIN_HEIGHT {
        vec![Line::from("The window is too small."), Line::from("Enlarge it, or press Ctrl-C.")]
    } else if let Some(page) = &mut app.page {
        canvas.page(page)
    } else {
        canvas.main(app)
    };
    for (line, y) in lines.into_iter().zip(area.top()..area.bottom()) {
        frame.render_widget(line, Rect { y, height: 1, ..area });
    }
}

impl Canvas {
    fn main(self, app: &mut App<'_>) -> Lines {
        let room = self.rows - FIXED_LINES;
        let detail_lines = (room / 2).min(MAX_DETAIL_LINES);
        let list_lines = room - detail_lines;
        let top = app.list.scroll(list_lines);
        let shown = top..(top + list_lines).min(app.list.rows.len());

        let mut lines = vec![self.heading(app), self.text(words::next_step(&app.session.secrets))];
        lines.extend(filled(shown.clone().map(|at| self.row(app, at)).collect(), list_lines));
        lines.push(self.rule(app, app.list.rows.len() - shown.end));
        lines.extend(filled(self.details(app), detail_lines));
        let notice = self.wrapped(&inert(&app.notice), 0).into_iter();
        lines.extend(filled(
            notice.map(|line| Line::styled(line, Style::new().bold())).collect(),
            NOTICE_LINES,
        ));
        lines.push(self.keys(app));
        lines
    }

    fn heading(self, app: &App<'_>) -> Line<'static> {
        let open = app.session.secrets.iter().filter(|secret| secret.is_open).count();
        let mut left = format!("{} to decide", counted(open, "secret"));
        if !app.list.query.is_empty() {
            let listed: usize = app.list.groups.iter().map(|group| group.members.len()).sum();
            left += &format!(", {listed} with \"{}\"", query(app));
        }
        if app.session.audit.scan.has_unread() {
            left += ", but not all logs could be read";
        }
        self.bar(&left, &format!("by {} (g)", app.list.grouping.name()))
    }

    fn row(self, app: &App<'_>, at: usize) -> Line<'static> {
        let row = app.list.rows[at];
        let group = &app.list.groups[row.group];
        let leaks = || app.list.members(row).iter().map(|&position| &app.session.secrets[position].leak);
        let severity = leaks().map(|leak| leak.severity).max().unwrap_or(Severity::Low);
        let (mark, (name, remark)) = match row.member {
            Some(_) => (' ', secret_columns(app, row)),
            None => (if group.is_unfolded { '▾' } else { '▸' }, group_columns(app, row)),
        };
        let is_current = at == app.list.cursor;
        let start = format!("{} {mark} ", if is_current { '>' } else { ' ' });
        let room = self.columns - width::of(&start) - SEVERITY_WIDTH;
        let remark = width::cut_at_end(&inert(&remark), room / 2);
        let room = room - width::of(&remark) - 2;
        let name = width::padded(&width::cut_in_middle(&inert(&name), room), room);
        let style = if is_current { Style::new().reversed() } else { self.style_of(severity) };
        let severity = Span::styled(width::padded(&severity.to_string(), SEVERITY_WIDTH), style);
        let line = Line::from(vec![Span::raw(start), severity, Span::raw(format!("{name} {remark} "))]);
        if is_current { line.style(style) } else { line }
    }

    /// It names what the details are about, and says how many rows are `below` the screen.
    fn rule(self, app: &App<'_>, below: usize) -> Line<'static> {
        let title = match (app.list.current(), app.list.chosen()) {
            (_, &[position]) => {
                let leak = &app.session.secrets[position].leak;
                format!(" {}, {} ", leak.title, leak.id)
            }
            (Some(row), chosen) => {
                format!(" {}: r or a decides all {} ", app.list.groups[row.group].name, chosen.len())
            }
            (None, _) => String::new(),
        };
        let end = if below > 0 { format!(" {below} more ↓ ──") } else { String::new() };
        let room = self.columns - width::of(&end) - 2;
        let title = width::cut_in_middle(&inert(&title), room);
        let rest = "─".repeat(room.saturating_sub(width::of(&title))) + &end;
        Line::from(vec![Span::raw("──"), Span::styled(title, Style::new().bold()), Span::raw(rest)])
    }

    fn details(self, app: &App<'_>) -> Lines {
        let details = match &app.secrets_at(app.list.chosen())[..] {
            [secret] => words::about_secret(secret, app.host()),
            secrets => words::about_group(secrets, app.host()),
        };
        let beside_label = Self { columns: self.columns - LABEL_WIDTH, ..self };
        let mut lines = Vec::new();
        for (mut label, text) in details {
            let mut parts = beside_label.wrapped(&inert(&text), 0);
            if parts.len() > MAX_LINES_PER_DETAIL {
                let rest = parts.split_off(MAX_LINES_PER_DETAIL - 1).join(" ");
                parts.push(width::cut_at_end(&rest, beside_label.columns));
            }
            for part in parts {
                let label = format!("{:>1$}  ", std::mem::take(&mut label), LABEL_WIDTH - 2);
                lines.push(Line::from(vec![Span::styled(label, Style::new().dim()), Span::raw(part)]));
            }
        }
        lines
    }

    fn keys(self, app: &App<'_>) -> Line<'static> {
        if app.is_searching {
            self.bar(&format!("/{}_", query(app)), "Enter keep  Esc clear")
        } else {
            self.bar(if width::of(KEYS) + 2 <= self.columns { KEYS } else { FEW_KEYS }, "")
        }
    }

    fn page(self, page: &mut TextPage) -> Lines {
        let mut body = Vec::new();
        for line in page.text.lines() {
            body.extend(self.wrapped(&inert(line), (line.len() - line.trim_start().len()).min(LABEL_WIDTH)));
        }
        let room = self.rows - 2;
        page.top = page.top.min(body.len().saturating_sub(room));
        let below = body.len().saturating_sub(page.top + room);
        let keys = match &page.planned {
            Some(planned) => format!("Change {}?  y yes  n no", counted(planned.summary.files.len(), "file")),
            None => "Enter back".to_owned(),
        };
        let more = if below > 0 { format!("{} ↓", counted(below, "more line")) } else { String::new() };
        let mut lines = vec![self.bar(page.title, "")];
        lines.extend(filled(body.into_iter().skip(page.top).take(room).map(Line::from).collect(), room));
        lines.push(self.bar(&keys, &more));
        lines
    }

    /// A line across the screen, with a text at each end. The second gives way.
    fn bar(self, left: &str, right: &str) -> Line<'static> {
        let room = self.columns - 2;
        let left = width::cut_at_end(left, room);
        let right = if width::of(&left) + width::of(right) < room { right } else { "" };
        let text = format!(" {}{right} ", width::padded(&left, room - width::of(right)));
        Line::styled(text, Style::new().reversed().bold())
    }

    fn text(self, text: &str) -> Line<'static> {
        Line::from(format!(" {}", width::cut_at_end(text, self.columns - 1)))
    }

    /// A word that is longer than a line loses its middle.
    fn wrapped(self, text: &str, hanging: usize) -> Vec<String> {
        let lines = width::wrapped(text, self.columns, hanging).into_iter();
        lines.map(|line| width::cut_in_middle(&line, self.columns)).collect()
    }

    fn style_of(self, severity: Severity) -> Style {
        match severity {
            _ if !self.has_colour => Style::new(),
            Severity::Critical => Style::new().fg(Color::LightRed).bold(),
            Severity::High => Style::new().fg(Color::Red),
            Severity::Medium => Style::new().fg(Color::Yellow),
            Severity::Low => Style::new().dim(),
        }
    }
}

/// A group's name, and its counts.
fn group_columns(app: &App<'_>, row: ListRow) -> (String, String) {
    let group = &app.list.groups[row.group];
    let in_use = group.members.iter().filter(|&&at| app.session.secrets[at].leak.is_in_use()).count();
    let in_use = if in_use > 0 { format!("{in_use} in use") } else { String::new() };
    (group.name.clone(), format!("{} {in_use:>11}", group.members.len()))
}

/// What tells a secret from the others in its group, and then its project and status.
fn secret_columns(app: &App<'_>, row: ListRow) -> (String, String) {
    let leak = &app.session.secrets[app.list.members(row)[0]].leak;
    let is_kind_known = app.list.grouping == Grouping::Issuer && !app.list.groups[row.group].is_test_data;
    let name = match facts::which(leak) {
        which if is_kind_known && !which.is_empty() => format!("  {which}"),
        which => format!("  {}  {which}", leak.title),
    };
    (name, format!("{} {:>11}", facts::project(leak), facts::status(leak)))
}

/// The user may have typed a secret to search for it.
fn query(app: &App<'_>) -> String {
    inert(&app.session.audit.scan.masker.name(&app.list.query))
}

/// `lines`, cut or lengthened to `height`.
fn filled(mut lines: Lines, height: usize) -> Lines {
    lines.resize(height, Line::default());
    lines
}
