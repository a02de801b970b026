//! The arguments that several commands share, and the options that they stand for.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{ArgAction, Args, ValueEnum};
use jiff::{Span, Timestamp, tz::TimeZone};

use super::console::{self, ScanObserver};
use crate::config::{self, ContextOptions, Reach};
use crate::data::DataDetail;
use crate::host::{Host, shell_word};
use crate::model::{Intent, Secret};
use crate::scan::Selection;

#[derive(Args, Default)]
#[command(next_help_heading = "Options for every command")]
pub struct Globals {
    /// Use this home, such as a mounted backup, and none of this process's variables
    #[arg(long, global = true, value_name = "DIR", hide_short_help = true)]
    home: Option<PathBuf>,
    /// Read this configuration file as well
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    config: Option<PathBuf>,
    /// Ignore the user's configuration and the repository's .agentlogs.toml
    #[arg(long, global = true, hide_short_help = true)]
    no_config: bool,
    /// Read every file again, and write no cache
    #[arg(long, global = true, hide_short_help = true)]
    no_cache: bool,
    /// Load more rules, in our format or from a gitleaks.toml
    #[arg(long = "rules", global = true, value_name = "FILE", hide_short_help = true)]
    rule_files: Vec<PathBuf>,
    /// Give each leak a fingerprint under this key, which a team shares
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    id_key: Option<PathBuf>,
    /// Try out a machine-wide policy, on a machine that has none
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    policy: Option<PathBuf>,
    /// Use this many threads [default: one for each core, up to 8]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256), hide_short_help = true)]
    threads: Option<u16>,
    /// Say what was read or skipped, and why a match was dropped. Twice: routine matches too
    #[arg(short, long, global = true, action = ArgAction::Count, hide_short_help = true)]
    pub verbose: u8,
    /// Read in blocks of this size. Findings do not depend on it, and the tests show that.
    #[arg(long, global = true, hide = true, value_parser = clap::value_parser!(u32).range(64..=(64 << 20)))]
    block_size: Option<u32>,
}

/// Which files to look at, and which values to look for besides those that the rules find.
#[derive(Args)]
pub struct Targets {
    /// Look only at these files and folders [default: every agent's stores]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub narrowing: Narrowing,
}

#[derive(Args)]
pub struct Narrowing {
    /// Look only at this agent's logs (repeatable)
    #[arg(long = "agent", value_name = "ID")]
    pub agents: Vec<String>,
    /// Also search for the values in this .env file (repeatable)
    #[arg(long = "env-file", value_name = "FILE")]
    pub env_files: Vec<PathBuf>,
    /// Search for a value, from a hidden prompt or standard input
    #[arg(long)]
    pub ask_value: bool,
    /// Under a folder PATH, read only files recognised as an agent's
    #[arg(long, hide_short_help = true)]
    pub transcripts_only: bool,
    /// Look only at files changed since a date (2026-06-01) or within a span (12h, 7d, 2w)
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    pub since: Option<Timestamp>,
}

/// For the commands that only read, since a commit cannot be edited.
#[derive(Args)]
pub struct CommitRange {
    /// With a checkout as PATH, also read the files as each commit in this git range had them (main..HEAD)
    #[arg(long, value_name = "RANGE")]
    commits: Option<String>,
}

impl CommitRange {
    pub fn add_to(&self, selection: Selection) -> Selection {
        Selection { commits: self.commits.clone(), ..selection }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum ListFormat {
    #[default]
    Text,
    Json,
}

/// Which rules a command needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RuleSet {
    Secrets,
    WithPii,
    /// The secrets' rules, with only what it takes to mask a text.
    ForMasking,
}

impl RuleSet {
    pub fn with_pii_if(is_wanted: bool) -> Self {
        if is_wanted { Self::WithPii } else { Self::Secrets }
    }
}

impl Globals {
    /// The arguments that give another command the same home and the same rules, each after a space.
    pub fn same_setup(&self, host: &Host) -> String {
        let mut words = Vec::new();
        if host.foreign {
            words.push(format!(" --home {}", shell_word(&host.home)));
        }
        if self.no_config {
            words.push(" --no-config".to_owned());
        }
        words.extend(self.config.iter().map(|path| format!(" --config {}", shell_word(path))));
        words.extend(self.rule_files.iter().map(|path| format!(" --rules {}", shell_word(path))));
        words.extend(self.id_key.iter().map(|path| format!(" --id-key {}", shell_word(path))));
        words.extend(self.policy.iter().map(|path| format!(" --policy {}", shell_word(path))));
        words.concat()
    }

    /// Sets a command up, and prints what its configuration has to warn of.
    pub fn context(&self, reach: Reach, rules: RuleSet) -> Result<config::Context> {
        self.observed_context(reach, rules, Arc::new(ScanObserver::new()))
    }

    pub fn observed_context(
        &self,
        reach: Reach,
        rules: RuleSet,
        observer: Arc<ScanObserver>,
    ) -> Result<config::Context> {
        let context = config::Context::new(ContextOptions {
            home: self.home.clone(),
            reads_usual_config: !self.no_config,
            reach,
            config_file: self.config.clone(),
            rule_files: self.rule_files.clone(),
            id_key: self.id_key.clone(),
            policy: self.policy.clone(),
            finds_pii: rules == RuleSet::WithPii,
            uses_cache: !self.no_cache,
            detail: if rules == RuleSet::ForMasking { DataDetail::ForMasking } else { DataDetail::Full },
            threads: self.threads.map(usize::from),
            block_size: self.block_size.map(|size| size as usize),
            observer,
        })?;
        context.observer.scanned(&context.rule_masker);
        console::complain(context.config.warnings.iter().map(|warning| format!("warning: {warning}")));
        Ok(context)
    }
}

impl Targets {
    pub fn read(&self) -> Result<Selection> {
        self.narrowing.read(self.paths.clone())
    }
}

impl Narrowing {
    pub fn reach(&self, paths: &[PathBuf]) -> Reach {
        Reach::Reads { paths: paths.to_vec(), has_asked_values: self.ask_value }
    }

    /// For a command that only reads, to which the PATH `-` is standard input.
    pub fn read_with_piped(&self, paths: &[PathBuf]) -> Result<Selection> {
        let is_piped = paths.iter().any(|path| path.as_os_str() == "-");
        ensure!(!is_piped || !self.ask_value, "`-` and --ask-value cannot both read standard input");
        let piped = is_piped.then(console::read_piped).transpose()?.map(Arc::new);
        Ok(Selection { piped, ..self.read(paths.to_vec())? })
    }

    /// Asks for the values to search for, if that is wanted.
    pub fn read(&self, paths: Vec<PathBuf>) -> Result<Selection> {
        let asked = if self.ask_value { console::read_values()? } else { Vec::new() };
        Ok(Selection {
            paths,
            piped: None,
            agents: self.agents.clone(),
            env_files: self.env_files.clone(),
            asked: asked.iter().map(|value| Secret::new(value.trim().as_bytes())).collect(),
            transcripts_only: self.transcripts_only,
            since: self.since,
            commits: None,
        })
    }
}

pub fn intent(has_apply: bool) -> Intent {
    if has_apply { Intent::Apply } else { Intent::OnlyLook }
}

fn parse_since(text: &str) -> Result<Timestamp> {
    let parsed =
        text.parse().or_else(|_| TimeZone::system().to_timestamp(text.parse()?)).or_else(|_| ago(text));
    parsed.ok().context("give a date such as 2026-06-01, or a span such as 7d")
}

fn ago(span: &str) -> Result<Timestamp, jiff::Error> {
    Ok(Timestamp::now()
        .to_zoned_datetime(TimeZone::UTC)
        .checked_sub(span.parse::<Span>()?.abs())?
        .timestamp())
}
