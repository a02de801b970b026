//! All that a command knows before it reads a log. It is set up once and never changed.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::id_key::IdKey;
use super::policy::Policy;
use super::settings::Config;
use super::trust::{Reach, Rights};
use crate::catalog::Catalog;
use crate::container::Window;
use crate::data::DataDetail;
use crate::detect::{Detector, Masker, rules};
use crate::host::Host;
use crate::model::{Class, Remark};

/// Each thread has its own blocks and automata, and this many keep a scan under 100 MB.
const MAX_DEFAULT_THREADS: usize = 8;

/// Whoever started a run, and wants to hear how its scans are going.
pub trait Observer: Send + Sync {
    /// A step begins, which will read this many bytes. With none, there is no telling how long it will take.
    fn begin(&self, _what: &'static str, _bytes: u64) {}
    /// This many more bytes have been read.
    fn advance(&self, _bytes: u64) {}
    /// The step is over.
    fn end(&self) {}
    /// A scan is over. An error that is printed later may name one of its values, and has to go through this masker.
    fn scanned(&self, _masker: &Arc<Masker>) {}
}

/// For a scan that nobody is waiting for.
pub struct Unobserved;

impl Observer for Unobserved {}

/// What the command line says about the [`Context`].
pub struct ContextOptions {
    /// A home other than this process's.
    pub home: Option<PathBuf>,
    /// Whether the user's configuration and the repository's are read.
    pub reads_usual_config: bool,
    pub reach: Reach,
    pub config_file: Option<PathBuf>,
    pub rule_files: Vec<PathBuf>,
    pub id_key: Option<PathBuf>,
    /// A policy to try out.
    pub policy: Option<PathBuf>,
    pub finds_pii: bool,
    pub uses_cache: bool,
    pub detail: DataDetail,
    pub threads: Option<usize>,
    pub block_size: Option<usize>,
    pub observer: Arc<dyn Observer>,
}

/// The machine, the agents, the rules and the settings. Every use case is a function of this and of its own options.
pub struct Context {
    pub host: Host,
    pub catalog: Catalog,
    pub detector: Arc<Detector>,
    pub config: Config,
    pub id_key: Option<IdKey>,
    /// It knows the rules, and no value. Whatever is said after a scan goes through that scan's own masker.
    pub rule_masker: Arc<Masker>,
    pub window: Window,
    /// A scan of the home may skip what has not changed since the last one.
    pub uses_cache: bool,
    pub observer: Arc<dyn Observer>,
    threads: Option<usize>,
}

impl Context {
    pub fn new(options: ContextOptions) -> Result<Self> {
        let host = Host::new(options.home.as_deref())?;
        let (policy, of_policy) = Policy::load(options.policy.as_deref())?;
        let mut config = Config::under(policy);
        if options.reads_usual_config {
            config.add_user_files(&host)?;
            if let Some(rights) = Rights::of_checkout(&host, &options.reach) {
                config.add_checkout_file(&host, rights)?;
            }
        }
        if let Some(path) = &options.config_file {
            config.add(&host, path, &host.working_folder, Rights::ALL)?;
        }
        for path in &options.rule_files {
            config.add_rule_file(path)?;
        }
        config.add_policy_rules(of_policy);
        let id_key = load_id_key(&mut config, options.id_key.as_deref())?;
        let built_in = match options.detail {
            DataDetail::Full => rules::built_in(),
            DataDetail::ForMasking => rules::built_in_for_masking(),
        };
        let mut rules =
            config.take_rules(built_in, matches!(options.reach, Reach::Reads { .. } | Reach::ShowsRules))?;
        rules.retain(|rule| options.finds_pii || rule.class != Class::Pii);
        let detector = Arc::new(Detector::new(rules));
        let usual_window = Window::default();
        Ok(Self {
            catalog: Catalog::new(options.detail, std::mem::take(&mut config.agents)),
            rule_masker: Arc::new(Masker::new(detector.clone())),
            window: Window { size: options.block_size.unwrap_or(usual_window.size), ..usual_window },
            // Windows has no time of the last change that a program cannot set back.
            uses_cache: options.uses_cache && !host.foreign && cfg!(unix),
            threads: options.threads,
            observer: options.observer,
            host,
            detector,
            config,
            id_key,
        })
    }

    /// Does a step that may take a while, and that reads no blocks, with a word to the observer.
    pub fn showing<T>(&self, what: &'static str, work: impl FnOnce() -> T) -> T {
        self.observer.begin(what, 0);
        let outcome = work();
        self.observer.end();
        outcome
    }

    /// The user's rules and agents that cannot work.
    pub fn unusable(&self) -> Vec<Remark> {
        self.rule_masker.remarks(&self.config.unusable)
    }

    /// This is asked only for a scan, because the system takes a while to say how many cores there are.
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(|| {
            std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_DEFAULT_THREADS)
        })
    }

    /// Refuses an id that is no rule's. A misspelt rule would otherwise give a clean report.
    pub fn check_rules(&self, ids: &[String]) -> Result<()> {
        for id in ids {
            let is_known = self.detector.rules().iter().any(|rule| rule.id.eq_ignore_ascii_case(id));
            ensure!(is_known, "there is no rule `{id}`: `agentlogs rules` lists them");
        }
        Ok(())
    }
}

/// A policy's key comes before one that is given for this run.
fn load_id_key(config: &mut Config, given: Option<&Path>) -> Result<Option<IdKey>> {
    let load = |path: &Path| IdKey::load(path).with_context(|| format!("the key {}", path.display()));
    let of_policy = config.policy.id_key.as_deref().map(load).transpose()?;
    let given = given.map(load).transpose()?;
    if of_policy.as_ref().zip(given.as_ref()).is_some_and(|(own, given)| own.id() != given.id()) {
        let warning = "--id-key is ignored, because this machine's policy sets another key";
        config.warnings.push(warning.to_owned());
    }
    let key = of_policy.or(given);
    if key.as_ref().is_some_and(|key| key.is_short) {
        let warning = "the key for fingerprints is short enough to guess: `openssl rand -hex 32` makes one";
        config.warnings.push(warning.to_owned());
    }
    Ok(key)
}
