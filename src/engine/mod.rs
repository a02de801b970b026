//! The use cases, each a short function over the modules above.
//!
//! An [`Engine`] is set up once from the host and the configuration. Its methods take plain options and return owned,
//! masked results. They print nothing and ask nothing, so a command, a hook or a watcher can call them alike.
//!
//! | Part | Use cases |
//! |---|---|
//! | `audit`, `leaks`, `filter`, `suppress`, `report` | Scan, check who else has the files, and put the result in a report |
//! | `find` | Say whether one value has reached an agent |
//! | `redact` | Choose values, plan, back up, and apply |
//! | `record` | Note what is removed, and list what is still to revoke |
//! | `verify`, `verdicts` | Ask issuers about keys, and show what they have said |
//! | `export` | Write clean copies, and prove them clean |
//! | `live`, `conversation` | Masking for `filter` and the hooks, and what else the hooks need |
//! | `watch` | Keep looking, at only what is new |
//! | `allow`, `harden`, `stores` | The smaller commands |

mod allow;
mod audit;
mod conversation;
mod export;
mod filter;
mod find;
mod harden;
mod leaks;
mod live;
mod record;
mod redact;
mod report;
mod stores;
mod suppress;
mod verdicts;
#[cfg(feature = "verify")]
mod verify;
mod watch;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rustc_hash::FxHashSet;

pub use allow::{AllowOptions, Allowed};
pub use audit::Found;
pub use conversation::{Ending, Passed};
pub use export::{ExportOptions, Exported, Wanted};
pub use filter::Filter;
pub use find::{Answer, Answers, Question};
pub use harden::HardenOptions;
pub use redact::{Intent, Planned, RedactOptions};
pub use report::ReportOptions;
#[cfg(feature = "verify")]
pub use verify::VerifyOptions;
pub use watch::{Update, WatchOptions};

use crate::catalog::{Catalog, Scope, SourceSettings, Walker};
use crate::config::{Config, Reach, Trust};
use crate::container::{self, Window};
use crate::detect::{Detector, Masker, Needle};
use crate::host::files::Identity;
use crate::host::{Host, files};
use crate::model::{Class, Diagnostic, Remark, Secret};
use crate::scan::{KnownValue, Progress, Scan, ScanOptions, Scanner};
use crate::triage::record::Record;
use crate::triage::{AllowList, IdKey};

const MIN_ASKED: usize = 4;
/// Each thread has its own blocks and automata, and this many keep a scan under 100 MB.
const MAX_DEFAULT_THREADS: usize = 8;

/// How an engine is set up.
pub struct Setup {
    /// A home other than this process's.
    pub home: Option<PathBuf>,
    /// Whether the user's configuration and the repository's are read.
    pub reads_usual_config: bool,
    pub trust: Trust,
    /// If given, this decides how far the repository's configuration is trusted.
    pub reach: Option<Reach>,
    pub config_file: Option<PathBuf>,
    pub rule_files: Vec<PathBuf>,
    pub id_key: Option<PathBuf>,
    /// A policy to try out.
    pub policy: Option<PathBuf>,
    pub finds_pii: bool,
    pub threads: Option<usize>,
    pub block_size: Option<usize>,
    pub progress: Box<dyn Progress>,
}

/// Which files to look at, and which values to look for besides those that the rules find.
#[derive(Default)]
pub struct Selection {
    /// Empty: every agent's stores.
    pub paths: Vec<PathBuf>,
    /// What the PATH `-` stands for.
    pub piped: Option<Arc<Vec<u8>>>,
    /// Each is an id, or several with commas between them.
    pub agents: Vec<String>,
    pub env_files: Vec<PathBuf>,
    pub asked: Vec<Secret>,
    /// What an earlier scan has found.
    pub known: Vec<KnownValue>,
    pub transcripts_only: bool,
    pub since: Option<Timestamp>,
}

/// What a scan is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Projects are followed only if no PATH is given.
    Usual,
    /// The text around each copy is kept too.
    Showing,
    /// Projects are followed under a PATH too.
    Exporting,
    /// The same, and the PATHs are an agent's, which is no consent to edit what is not history.
    EndingConversation,
}

pub struct Engine {
    pub host: Host,
    pub catalog: Catalog,
    pub detector: Arc<Detector>,
    pub config: Config,
    /// Knows every value that a scan has found so far.
    pub masker: Masker,
    allow_list: AllowList,
    id_key: Option<IdKey>,
    threads: Option<usize>,
    window: Window,
    progress: Box<dyn Progress>,
}

impl Selection {
    pub fn of(paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::default() }
    }

    fn is_narrowed(&self) -> bool {
        !self.paths.is_empty() || !self.agents.is_empty() || self.since.is_some()
    }
}

impl Engine {
    pub fn new(setup: Setup) -> Result<Self> {
        let host = Host::new(setup.home.as_deref())?;
        let mut config = Config::default();
        if setup.reads_usual_config {
            config.add_user_files(&host)?;
            config.add_repository_file(&host, setup.reach.map_or(setup.trust, |reach| reach.trust(&host)))?;
        }
        if let Some(path) = &setup.config_file {
            config.add(&host, path, &host.working_folder, Trust::All)?;
        }
        for path in &setup.rule_files {
            config.add_rules(path)?;
        }
        config.apply_policy(setup.policy.as_deref())?;
        let id_key = load_id_key(&mut config, setup.id_key)?;
        let mut rules = config.take_rules(setup.trust)?;
        rules.retain(|rule| setup.finds_pii || rule.class != Class::Pii);
        let detector = Arc::new(Detector::new(rules));
        let mut engine = Self {
            catalog: Catalog::new(std::mem::take(&mut config.agents)),
            masker: Masker::new(detector.clone()),
            detector,
            allow_list: AllowList::configured(&[], None),
            id_key,
            threads: setup.threads,
            window: setup
                .block_size
                .map_or_else(Window::default, |size| Window { size, ..Window::default() }),
            progress: setup.progress,
            host,
            config,
        };
        engine.allow_list = engine.load_allow_list()?;
        Ok(engine)
    }

    /// The user's rules and agents that cannot work.
    pub fn unusable(&self) -> Vec<Remark> {
        self.masker.remarks(&self.config.unusable)
    }

    /// Asked only for a scan, because the system takes a while to say how many cores there are.
    fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        self.threads.unwrap_or_else(|| cores().min(MAX_DEFAULT_THREADS))
    }

    fn scanner(&self) -> Scanner<'_> {
        Scanner {
            detector: &self.detector,
            threads: self.threads(),
            window: self.window,
            progress: &*self.progress,
        }
    }

    fn scope(&self, selection: &Selection) -> Result<Scope> {
        let ids = selection.agents.iter().flat_map(|ids| ids.split(','));
        Ok(Scope {
            agents: ids.map(|id| Ok(self.catalog.agent(id)?.id.clone())).collect::<Result<_>>()?,
            excluded: self.config.excluded.clone(),
            sources: self.config.sources.clone(),
            piped: selection.piped.clone(),
            since: selection.since.map(Timestamp::as_second),
            transcripts_only: selection.transcripts_only,
            env_files: selection.env_files.iter().map(|path| files::resolve(path)).collect(),
            ..Scope::default()
        })
    }

    fn walk(&self, paths: &[PathBuf], scope: Scope) -> Result<Walker<'_>> {
        let mut walker = Walker::new(&self.host, &self.catalog, scope);
        match paths {
            [] => walker.add_home(),
            paths => walker.add_paths(paths)?,
        }
        Ok(walker)
    }

    /// Scans, and teaches the masker what was found. A `record` names more projects for a scan of the home.
    fn scan(&mut self, selection: &Selection, purpose: Purpose, record: Option<&Record>) -> Result<Scan> {
        ensure!(
            selection.asked.iter().all(|value| value.expose().len() >= MIN_ASKED),
            "a value for --ask-value or `find` needs at least {MIN_ASKED} characters"
        );
        let paths_are_consent = purpose != Purpose::EndingConversation;
        let scope = Scope { paths_are_consent, read_head: Some(container::head), ..self.scope(selection)? };
        let options = ScanOptions {
            env_files: selection.env_files.clone(),
            asked: selection
                .asked
                .iter()
                .map(|value| Needle { value: value.clone(), fixed: 0, is_asked: true })
                .collect(),
            follows_projects: selection.paths.is_empty()
                || matches!(purpose, Purpose::Exporting | Purpose::EndingConversation),
            projects: match record {
                Some(record) if selection.paths.is_empty() => self.recorded_projects(record),
                _ => BTreeSet::new(),
            },
            known: selection.known.clone(),
            keeps_context: purpose == Purpose::Showing,
        };
        let mut scan = self.scanner().scan(&self.host, self.walk(&selection.paths, scope)?, &options)?;

        scan.diagnostics.extend(self.config.unusable.iter().cloned());
        if scan.values.iter().any(|value| value.claim.is_asked() && !value.is_leaked()) {
            let remark = "no match: a value that you gave was not found in anything that was read";
            scan.diagnostics.insert(Diagnostic::note("--ask-value".as_ref(), remark));
        }
        self.teach_masker(&scan);
        Ok(scan)
    }

    fn teach_masker(&mut self, scan: &Scan) {
        // Masking a project's name wherever it stands would only tell that it is a password too.
        for value in scan.values.iter().filter(|value| value.is_leaked() || !value.claim.is_name) {
            self.masker.learn(&value.claim, &value.aliases);
        }
    }

    fn load_allow_list(&self) -> Result<AllowList> {
        let list = AllowList::configured(&self.config.allow, self.id_key.clone());
        if self.config.policy.ignores_allow_lists {
            Ok(list)
        } else {
            list.with_stored(&self.host.config_folder())
        }
    }

    /// The `.env` and credential files that a scan met, and the others of this home and of the scan's projects.
    /// A log may be another name for one of them.
    fn protected_files(&self, scan: &Scan) -> Result<FxHashSet<Identity>> {
        // A file whose values are not hunted is still not to be written.
        let sources = SourceSettings { skips_built_in: false, ..self.config.sources.clone() };
        let mut walker =
            self.walk(&[], Scope { is_silent: true, sources: sources.clone(), ..Scope::default() })?;
        walker.add_home_sources();
        let mut protected = walker.finish().protected;
        protected.extend(&scan.inventory.protected);
        for project in
            scan.projects.iter().chain([&self.host.working_folder]).filter(|path| path.is_absolute())
        {
            protected.extend(sources.files_of_project(project).iter().filter_map(|path| Identity::at(path)));
        }
        Ok(protected)
    }

    /// What kept a scan from being complete, and then its other remarks.
    fn remarks<'d>(
        &self,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    ) -> (Vec<Remark>, Vec<Remark>) {
        let (failures, notes): (Vec<_>, Vec<_>) =
            diagnostics.into_iter().partition(|diagnostic| diagnostic.is_failure());
        (self.masker.remarks(failures), self.masker.remarks(notes))
    }
}

/// A policy's key comes before one that is given for this run.
fn load_id_key(config: &mut Config, given: Option<PathBuf>) -> Result<Option<IdKey>> {
    let load = |path: &PathBuf| IdKey::load(path).with_context(|| format!("the key {}", path.display()));
    let (own, given) =
        (config.policy.id_key.as_ref().map(load).transpose()?, given.as_ref().map(load).transpose()?);
    if own.as_ref().zip(given.as_ref()).is_some_and(|(own, given)| own.id() != given.id()) {
        config
            .warnings
            .push("--id-key is ignored, because this machine's policy sets another key".to_owned());
    }
    let key = own.or(given);
    if key.as_ref().is_some_and(|key| key.is_short) {
        config.warnings.push(
            "the key for fingerprints is short enough to guess: `openssl rand -hex 32` makes one".to_owned(),
        );
    }
    Ok(key)
}

/// To the second, as reports and the record give it.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}
