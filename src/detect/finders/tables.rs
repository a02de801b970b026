//! Reads the values of a table: the column under a name, or the rest of the row that starts with one.
//!
//! psql, mysql, CSV, Markdown and box-drawn tables differ only in what stands between two cells, and in the lines
//! that they draw between rows.

use std::ops::Range;

use bstr::ByteSlice;

use super::bounds::{is_name_byte, unquote};
use super::expression::Assignment;
use super::lines::Line;
use crate::decode::EDGE;
use crate::decode::runs::{run_start, skip_while, word_at_start};
use crate::detect::heuristics::names::{self, is_upper};
use crate::detect::heuristics::{Setting, appearance, identifiers};

/// A column is followed no further, because a block is sure to hold only this much of what comes after it.
const MAX_COLUMN_BYTES: usize = 16_000;
/// How far into its line a heading may stand.
const MAX_OFFSET: usize = 600;
const MAX_HEADING: usize = 60;
const BARS: [&str; 4] = ["|", "│", "┃", "║"];

/// What stands between two cells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    /// Any of the bars, because a header may be drawn with heavier ones than its rows.
    Bar,
    /// A comma, a semicolon or a tab.
    Mark(u8),
    /// Two or more.
    Spaces,
}

struct TableRow<'t> {
    text: &'t [u8],
    cells: Vec<Range<usize>>,
}

/// The values that go with the name at `name`, if that is a cell of a table.
pub fn read(text: &[u8], name: Range<usize>) -> Vec<Assignment> {
    let values = Separator::beside(text, &name).and_then(|separator| {
        let line =
            Line::around(text, name.start).filter(|line| name.start - line.whole.start <= MAX_OFFSET)?;
        let row = TableRow::of(text, &line, line.has_gutter(), separator);
        let column = row.cells.iter().position(|cell| cell.contains(&name.start) && cell.end == name.end)?;
        let below =
            if row.is_header(&line, separator) { row.below(&line, column, separator) } else { Vec::new() };
        Some([row.further_along(column, separator), below].concat())
    });
    values.into_iter().flatten().map(|value| Assignment::apart(value, Setting::Loose)).collect()
}

impl Separator {
    const ALL: [Self; 5] = [Self::Bar, Self::Mark(b','), Self::Mark(b';'), Self::Mark(b'\t'), Self::Spaces];

    /// Its length, if `text` starts with it.
    fn starting(self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Bar => word_at_start(&BARS, text).map(str::len),
            Self::Mark(mark) => text.starts_with(&[mark]).then_some(1),
            Self::Spaces => text.starts_with(b"  ").then_some(2),
        }
    }

    fn find(self, text: &[u8], within: Range<usize>) -> Option<Range<usize>> {
        within.clone().find_map(|at| Some(at..at + self.starting(&text[at..within.end])?))
    }

    /// What ends the name's cell, or else what starts it if it is the last of its line.
    fn beside(text: &[u8], name: &Range<usize>) -> Option<Self> {
        let is_dress = |byte: u8| b"\"`*".contains(&byte);
        let closed = skip_while(text, name.end, is_dress);
        let next = skip_while(text, closed, |byte| byte == b' ');
        match text[next..] {
            // Code has a space after its commas, and a CSV file has none.
            [b',' | b';', b' ' | b'\n' | b'\r', ..] => None,
            [] | [b'\n' | b'\r', ..] => {
                let is_in_cell = |byte: u8| is_name_byte(byte) || is_dress(byte) || byte == b' ';
                let cell = run_start(text, name.start, MAX_HEADING, is_in_cell);
                let lead = cell.saturating_sub(3)..name.start;
                let is_code = text[lead.clone()].contains_str(", ");
                Self::ALL
                    .into_iter()
                    .find(|separator| !is_code && separator.find(text, lead.clone()).is_some())
            }
            _ => {
                let marked =
                    Self::ALL.into_iter().find(|separator| separator.starting(&text[next..]).is_some());
                marked.or((next - closed >= 2).then_some(Self::Spaces))
            }
        }
    }
}

impl<'t> TableRow<'t> {
    /// Only a table whose first line has a gutter is taken to have one, because a row may well start with a number.
    fn of(text: &'t [u8], line: &Line, has_gutter: bool, separator: Separator) -> Self {
        let first = if has_gutter { line.start } else { line.whole.start };
        let end = first + text[first..line.whole.end].find_byte(EDGE).unwrap_or(line.whole.end - first);
        let mut cells = Vec::new();
        let mut start = first;
        loop {
            let quoted = match text[start..end] {
                [b'"', ref rest @ ..] => rest.find_byte(b'"').map_or(0, |close| close + 2),
                _ => 0,
            };
            let gap = separator.find(text, start + quoted..end);
            cells.push(undressed(text, start..gap.as_ref().map_or(end, |gap| gap.start)));
            let Some(gap) = gap else { break };
            start = gap.end;
        }
        cells.retain(|cell| separator != Separator::Spaces || !cell.is_empty());
        Self { text, cells }
    }

    fn contents(&self) -> impl Iterator<Item = &'t [u8]> {
        self.cells.iter().map(|cell| &self.text[cell.clone()]).filter(|cell| !cell.is_empty())
    }

    /// A line that is only drawn, such as `---+---` or `├──┼──┤`.
    fn is_rule(&self) -> bool {
        let is_drawn = |character: char| "-+=:| ".contains(character) || ('─'..='╿').contains(&character);
        self.contents().next().is_some() && self.contents().all(|cell| cell.chars().all(is_drawn))
    }

    fn is_header(&self, line: &Line, separator: Separator) -> bool {
        let is_heading = |cell: &[u8]| {
            cell.len() <= MAX_HEADING
                && cell.find_byteset(b"=;{}<>'\"$").is_none()
                && !appearance::is_random(cell)
        };
        // Words line up by chance too, so it takes capitals or a rule to show that they are headings.
        let stands_out = || {
            self.contents().all(is_upper)
                || line
                    .next(self.text)
                    .is_some_and(|next| TableRow::of(self.text, &next, true, Separator::Spaces).is_rule())
        };
        let is_wrapped_list = self.cells.last().is_some_and(Range::is_empty) && separator != Separator::Bar;
        self.cells.len() > 1
            && self.contents().all(is_heading)
            && !is_wrapped_list
            && (separator != Separator::Spaces || stands_out())
    }

    /// The cells of one column, as far down as the rows have this row's shape.
    fn below(&self, line: &Line, column: usize, separator: Separator) -> Vec<Range<usize>> {
        let lines =
            line.following(self.text).take_while(|next| next.whole.end - line.start <= MAX_COLUMN_BYTES);
        let rows = lines.map(|next| TableRow::of(self.text, &next, line.has_gutter(), separator));
        let rows = rows.filter(|row| !row.is_rule()).take_while(|row| row.cells.len() == self.cells.len());
        // A cell that is itself such a name is read as the next header.
        let cells = rows.map(|row| row.cells[column].clone());
        cells.take_while(|cell| !is_heading_of_secrets(&self.text[cell.clone()])).collect()
    }

    /// The next cell, and any later one that is plainly random. Those between may hold a type or a date.
    fn further_along(&self, column: usize, separator: Separator) -> Vec<Range<usize>> {
        let is_drawn = separator == Separator::Bar;
        // A bar with none at the start of the line may be a shell's pipe, or a template's.
        let is_row = if is_drawn { self.cells[0].is_empty() } else { column == 0 };
        if !is_row {
            return Vec::new();
        }
        let is_secret = |cell: &[u8]| appearance::is_random(cell) && !identifiers::is_hex_or_uuid(cell);
        let mut later = self.cells[column + 1..].iter().cloned();
        let mut next = later.next();
        // The registry's tools print a value's type before it.
        if next.clone().is_some_and(|cell| self.text[cell].starts_with(b"REG_")) {
            next = later.next();
        } else if !is_drawn && self.cells.len() > 2 {
            next = next.filter(|cell| is_secret(&self.text[cell.clone()]));
        }
        next.into_iter().chain(later.filter(|cell| is_drawn && is_secret(&self.text[cell.clone()]))).collect()
    }
}

fn is_heading_of_secrets(cell: &[u8]) -> bool {
    cell.iter().all(|&byte| is_name_byte(byte))
        && !cell.last().is_some_and(u8::is_ascii_digit)
        && names::classify(cell).is_some()
}

/// A cell without its padding, and without the quotes or the Markdown around all of it.
fn undressed(text: &[u8], cell: Range<usize>) -> Range<usize> {
    let start = cell.end - text[cell.clone()].trim_ascii_start().len();
    let cell = start..start + text[start..cell.end].trim_ascii_end().len();
    match text[cell.clone()] {
        [b'*', b'*', _, .., b'*', b'*'] => cell.start + 2..cell.end - 2,
        _ => unquote(text, cell),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values_in(text: &str) -> Vec<&str> {
        let at = text.to_lowercase().find("password").unwrap();
        let values =
            read(text.as_bytes(), at..at + "password".len()).into_iter().map(|found| &text[found.value]);
        values.filter(|value| !value.is_empty()).collect()
    }

    #[test]
    fn a_column_is_read_as_far_as_its_table_goes() {
        for text in [
            " id | password\n----+---------\n  1 | one\n  2 | two\n(2 rows)\nx | y",
            "| user | **Password** |\n|:--|---|\n| a | `one` |\n| b | two |",
            "  1→note,password\r\n  2→\"a,b\",one\r\n  3→c,\"two\"\r\n",
            "id\tpassword\n1\tone\n2\ttwo",
            "USER    PASSWORD\nann b   one\nc       two\n$ ",
            "│ a │ password │\n├───┼───┤\n│ 1 │ one │\n│ 2 │ two │\n└───┴───┘",
        ] {
            assert_eq!(values_in(text), ["one", "two"], "{text}");
        }
    }

    #[test]
    fn code_is_no_table() {
        for text in [
            "user, password\none, two",
            "user,password,\none,two,",
            "a = b|password\none|two",
            "1\tpassword\n2\tone",
            "echo $password | base64url",
        ] {
            assert_eq!(values_in(text), [""; 0], "{text}");
        }
    }
}
