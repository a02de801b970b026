//! One line for each secret.

use owo_colors::OwoColorize;

use super::facts::{self, Overview};
use super::terminal::{Page, badge, clipped, day, inert};
use super::width;
use crate::model::{Class, Leak, counted};

/// The id and the severity, which every row starts with.
const START_WIDTH: usize = 12 + GAP.len() + 8;
const GAP: &str = "  ";

struct TableColumn {
    heading: &'static str,
    text: fn(&Leak) -> String,
    /// How narrow it may be made. `None` if its text is of no use once it is cut.
    least: Option<usize>,
    /// On a narrow screen, the column with the highest number is the first to go.
    spare: u8,
}

const COLUMNS: [TableColumn; 7] = [
    TableColumn { heading: "STATUS", text: facts::status, least: None, spare: 2 },
    TableColumn { heading: "KIND", text: |leak| clipped(&leak.title, 28), least: Some(15), spare: 0 },
    TableColumn { heading: "WHICH", text: |leak| clipped(facts::which(leak), 34), least: Some(14), spare: 1 },
    TableColumn { heading: "PROJECT", text: facts::project, least: Some(9), spare: 3 },
    TableColumn {
        heading: "LAST SEEN",
        text: |leak| leak.last_seen.map(day).unwrap_or_default(),
        least: None,
        spare: 5,
    },
    TableColumn { heading: "COPIES", text: copies, least: None, spare: 4 },
    TableColumn { heading: "RULE", text: |leak| leak.rule.to_string(), least: None, spare: 6 },
];

/// A column with its heading and its cells, and the width that it has been given.
struct Filled {
    column: &'static TableColumn,
    cells: Vec<String>,
    width: usize,
}

pub fn render(overview: &Overview<'_>) -> String {
    let report = overview.report;
    let mut page = Page::new(overview.host);
    let in_logs = report.leaks.iter().filter(|leak| leak.class == Class::Secret);
    let mut secrets: Vec<&Leak> = in_logs.chain(overview.to_revoke.iter().copied()).collect();
    secrets.sort_by_cached_key(|leak| leak.rank());
    if secrets.is_empty() {
        page.line(overview.headline());
    }
    rows(&mut page, &secrets, "");
    for limit in overview.limits() {
        page.line(inert(&limit));
    }
    if !report.coverage.unread.is_empty() {
        let unread = counted(report.coverage.unread.len(), "item");
        page.line(format_args!("{unread} could not be read: the text report lists them."));
    }
    page.text
}

/// The rows under their headings, in as many columns as the page has room for.
pub fn rows(page: &mut Page<'_>, leaks: &[&Leak], indent: &str) {
    if leaks.is_empty() {
        return;
    }
    let mut columns: Vec<Filled> = COLUMNS.iter().map(|column| Filled::of(column, leaks)).collect();
    if let Some(width) = page.width {
        fit(&mut columns, width.saturating_sub(indent.len() + START_WIDTH));
    }
    let row = |number: usize| {
        let cells =
            columns.iter().map(|it| width::padded(&width::cut_at_end(&it.cells[number], it.width), it.width));
        Vec::from_iter(cells).join(GAP).trim_end().to_owned()
    };
    page.line(format_args!("{indent}{}", format!("{:12}{GAP}SEVERITY{GAP}{}", "ID", row(0)).dimmed()));
    for (number, leak) in (1..).zip(leaks) {
        page.line(format_args!(
            "{indent}{}{GAP}{}{GAP}{}",
            inert(&leak.id),
            badge(leak.severity),
            row(number)
        ));
    }
}

/// Leaves out the columns for which there is no `room`, and then narrows the widest of the others.
fn fit(columns: &mut Vec<Filled>, room: usize) {
    let total = |columns: &[Filled], width: fn(&Filled) -> usize| {
        columns.iter().map(|it| width(it) + GAP.len()).sum::<usize>()
    };
    while total(columns, Filled::least) > room
        && let Some(spare) = columns.iter().map(|it| it.column.spare).max()
    {
        columns.retain(|it| it.column.spare < spare);
    }
    while total(columns, |it| it.width) > room
        && let Some(widest) = columns.iter_mut().filter(|it| it.width > it.least()).max_by_key(|it| it.width)
    {
        widest.width -= 1;
    }
}

impl Filled {
    fn of(column: &'static TableColumn, leaks: &[&Leak]) -> Self {
        let texts = leaks.iter().map(|leak| (column.text)(leak));
        let mut cells = vec![column.heading.to_owned()];
        cells.extend(texts.map(|text| if text.is_empty() { "-".to_owned() } else { inert(&text) }));
        Self { column, width: cells.iter().map(|cell| width::of(cell)).max().unwrap_or(0), cells }
    }

    fn least(&self) -> usize {
        self.column.least.map_or(self.width, |least| least.min(self.width))
    }
}

fn copies(leak: &Leak) -> String {
    if leak.is_gone() { "removed".to_owned() } else { leak.copies.to_string() }
}
