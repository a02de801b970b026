//! Standard input, output and error.

use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use crate::config::{Context, Observer};
use crate::detect::{Detector, Masker, rules};
use crate::host::{text, windows};
use crate::model::{Remark, locked};
use crate::report::terminal::inert;

/// Whether anyone is still reading. A closed pipe is no failure, and does not change the verdict.
fn delivered(outcome: io::Result<()>) -> Result<bool> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe || windows::is_closed_pipe(&error) => {
            Ok(false)
        }
        outcome => outcome.map(|()| true).context("cannot write to standard output"),
    }
}

/// Keeps colours only at a terminal, and not under `NO_COLOR`.
pub fn print(text: &str) -> Result<()> {
    print_styled(text).map(drop)
}

/// The same, and says whether anyone is still reading.
pub fn print_styled(text: &str) -> Result<bool> {
    let mut stdout = anstream::stdout().lock();
    delivered(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// The same on standard error.
pub fn print_aside(text: &str) -> Result<()> {
    delivered(anstream::stderr().write_all(text.as_bytes())).map(drop)
}

pub fn print_raw(bytes: &[u8]) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    delivered(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

pub fn print_with(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    delivered(render(&mut io::stdout().lock())).map(drop)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_with(|sink| write_json(sink, value))
}

pub fn write_json(sink: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    let mut sink = io::BufWriter::new(sink);
    serde_json::to_writer_pretty(&mut sink, value)?;
    writeln!(sink).and_then(|()| sink.flush())
}

/// The masker of the last scan, which knows the values that were found.
static LAST_MASKER: Mutex<Option<Arc<Masker>>> = Mutex::new(None);

/// Even an error may name a path or an argument that holds a secret. So a message goes through the last scan's masker,
/// and then through one with the built-in rules, of which a repository's configuration may have disabled some.
pub fn masked(messages: impl IntoIterator<Item = String>) -> Vec<String> {
    let known = locked(&LAST_MASKER).clone();
    let mut built_in = None;
    let mut masked = Vec::new();
    for message in messages {
        let message = known.as_ref().map_or(message.clone(), |masker| masker.name(&message).to_string());
        let masker = built_in.get_or_insert_with(|| Masker::new(Arc::new(Detector::new(rules::built_in()))));
        masked.push(masker.name(&message).trim_end().lines().map(inert).collect::<Vec<_>>().join("\n"));
    }
    masked
}

pub fn complain(messages: impl IntoIterator<Item = String>) {
    for message in masked(messages) {
        // There is nowhere left to report a failure to report.
        let _ = writeln!(io::stderr(), "{message}");
    }
}

/// For a command that has no report in which to list the rules and agents that cannot work. Says if there are any.
pub fn warn_of_unusable(context: &Context) -> bool {
    let unusable = context.unusable();
    warn(&unusable);
    !unusable.is_empty()
}

pub fn warn(remarks: &[Remark]) {
    complain(remarks.iter().map(|Remark { path, reason }| format!("warning: {path}: {reason}")));
}

/// All of standard input. A scan reads everything twice and writes nothing, so it has to fit in memory.
pub fn read_piped() -> Result<Vec<u8>> {
    const MAX_PIPED: u64 = 1 << 30;
    let mut bytes = Vec::new();
    io::stdin().take(MAX_PIPED + 1).read_to_end(&mut bytes).context("standard input")?;
    ensure!(
        bytes.len() as u64 <= MAX_PIPED,
        "standard input is larger than the limit of 1 GB: save it to a file"
    );
    Ok(bytes)
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "\n{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&&*answer.trim().to_lowercase()))
}

/// The values to look for. A lone carriage return ends a line too, or such a list would be one value that no log holds.
pub fn read_values() -> Result<Vec<String>> {
    let lines = read_secrets("Value to look for", usize::MAX)?;
    let values = lines.iter().flat_map(|line| line.split('\r')).filter(|value| !value.trim().is_empty());
    Ok(values.map(str::to_owned).collect())
}

/// From a hidden prompt at a terminal, and otherwise up to `most` lines of standard input.
pub fn read_secrets(prompt: &str, most: usize) -> Result<Vec<String>> {
    let lines = if is_interactive() {
        vec![rpassword::prompt_password(format!("{prompt}: "))?]
    } else {
        read_lines(most).context("standard input")?
    };
    let secrets: Vec<String> = lines
        .iter()
        // Files that were joined with `cat` each bring their own BOM.
        .map(|line| text::decode(line.as_bytes()).into_owned())
        .filter(|line| !line.trim().is_empty())
        .collect();
    ensure!(!secrets.is_empty(), "nothing was given for: {prompt}");
    Ok(secrets)
}

fn read_lines(most: usize) -> Result<Vec<String>> {
    const MAX_VALUES: u64 = 4 << 20;
    let mut input = io::stdin().lock().take(MAX_VALUES);
    let lines =
        io::BufReader::new(text::transcoder().build(&mut input)).lines().take(most).collect::<Result<_, _>>();
    ensure!(input.limit() > 0, "it is larger than the limit of {} MB", MAX_VALUES >> 20);
    Ok(lines?)
}

/// A bar that counts up to `total` things. It is drawn only if standard error is a terminal.
pub fn counter(total: usize, things: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos} of {len} {msg}").expect("the template is valid");
    ProgressBar::new(total as u64).with_style(style).with_message(things)
}

/// Follows a command's scans: it shows their progress if standard error is a terminal, and keeps the last masker.
pub struct ScanObserver {
    bar: Mutex<Option<ProgressBar>>,
    is_drawing: AtomicBool,
}

impl ScanObserver {
    pub fn new() -> Self {
        Self { is_drawing: AtomicBool::new(io::stderr().is_terminal()), bar: Mutex::new(None) }
    }

    /// For later scans, which nobody is waiting for.
    pub fn stop_drawing(&self) {
        self.is_drawing.store(false, Ordering::Relaxed);
    }
}

impl Observer for ScanObserver {
    fn begin(&self, what: &'static str, bytes: u64) {
        if !self.is_drawing.load(Ordering::Relaxed) {
            return;
        }
        let template = match bytes {
            0 => "{spinner} {msg}, {elapsed}",
            _ => "{spinner} {msg} {bar:30} {decimal_bytes} of {decimal_total_bytes}",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::new(bytes).with_style(style).with_message(what);
        bar.enable_steady_tick(Duration::from_millis(120));
        *locked(&self.bar) = Some(bar);
    }

    fn advance(&self, bytes: u64) {
        if self.is_drawing.load(Ordering::Relaxed)
            && let Some(bar) = &*locked(&self.bar)
        {
            bar.inc(bytes);
        }
    }

    fn end(&self) {
        if let Some(bar) = locked(&self.bar).take() {
            bar.finish_and_clear();
        }
    }

    fn scanned(&self, masker: &Arc<Masker>) {
        *locked(&LAST_MASKER) = Some(masker.clone());
    }
}
