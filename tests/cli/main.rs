//! Tests through the binary. Each runs in a scratch home, with an empty environment and made-up secrets.
#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod support;

mod agents;
mod agreement;
mod allow;
mod audit;
mod bad_input;
#[cfg(target_os = "linux")]
mod cache;
mod calls;
mod commits;
mod configuration;
mod containers;
mod detection;
mod explanations;
mod export;
mod export_promises;
mod exposure;
mod file_times;
mod filter;
mod fleet;
mod forms;
mod gaps;
mod harden;
mod hook_edits;
mod hook_install;
mod hooks;
mod html;
mod hunting;
mod literals;
mod live_writer;
mod names;
mod open_agents;
#[cfg(unix)] // Windows has no owners of this kind.
mod owners;
mod platforms;
mod precision;
mod properties;
mod recipes;
mod record;
mod redact;
mod redact_combinations;
mod redact_containers;
mod redact_databases;
mod redact_faults;
mod released;
mod released_record;
mod reports;
mod requested;
#[cfg(target_os = "linux")] // It needs `setsid`.
mod review;
mod scope;
mod screen;
mod secrecy;
#[cfg(target_os = "linux")] // The other systems' service managers are stood in for.
mod setup;
mod side_stores;
mod snapshots;
mod sources;
mod spellings;
mod stores;
mod triage;
mod unattended;
mod verify;
mod watch;
mod whole_passwords;
