//! Parses the arguments, calls a use case, prints, and picks the exit code. There is one file for each command.
//!
//! Only this module knows clap, the terminal and exit codes.

mod allow;
mod arguments;
mod audit;
mod console;
mod exit;
mod export;
mod filter;
mod find;
mod harden;
mod hook;
mod hook_run;
mod logging;
mod redact;
mod reporting;
mod review;
mod rules;
mod setup;
mod show;
mod stores;
#[cfg(feature = "verify")]
mod verify;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use arguments::Globals;
use exit::Exit;

const FIRST_STEPS: &str = "Start with `agentlogs audit`, then `agentlogs review`, then `agentlogs setup`.";

const EXAMPLES: &str = "\
Examples:
  agentlogs audit               Find what has leaked, and who else has it
  agentlogs review              Remove the copies, and go through what to revoke
  agentlogs setup               Stop the next leak
  agentlogs audit && backup     Back up only if nothing has leaked
  env | agentlogs filter        Mask secrets in a pipe

Exit codes:
  0  Everything was read, and nothing reaches --fail-on
  1  Something reaches --fail-on; after redact, copies remain
  2  Wrong usage or configuration
  3  Nothing reaches --fail-on, but something could not be read";

/// Find, trace and redact the secrets in coding agents' conversation logs
#[derive(Parser)]
#[command(version, after_help = FIRST_STEPS, after_long_help = EXAMPLES, max_term_width = 80)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Find leaked secrets and personal data, and who else has them
    Audit(audit::Arguments),
    /// Go through the leaks: redact them, and tick off what you revoke
    Review(review::Arguments),
    /// Remove every copy of a secret from the logs
    Redact(redact::Arguments),
    /// Stop the next leak: private logs, hooks, and watch at login
    Setup(setup::Arguments),
    /// Ask issuers which keys still work
    #[cfg(feature = "verify")]
    Verify(verify::Arguments),
    /// Say whether a value has ever reached an agent
    Find(find::Arguments),
    /// List where each agent keeps its logs
    Stores(stores::Arguments),
    /// Show where one secret has been, with masked context
    Show(show::Arguments),
    /// Accept a finding, or mark a key as revoked
    Allow(allow::Arguments),
    /// Keep the logs from other accounts, backups and sync
    Harden(harden::Arguments),
    /// List, show and test the detection rules
    Rules(rules::Arguments),
    /// Write clean copies of transcripts for sharing
    Export(export::Arguments),
    /// Mask secrets from standard input to standard output
    Filter(filter::Arguments),
    /// Stop leaks as they happen, with hooks in your agents
    Hook(hook::Arguments),
    /// Report each new leak as it is written
    Watch(watch::Arguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

/// Runs the command that this process's arguments name.
pub fn run() -> ExitCode {
    if let Some(exit) = hook_run::answer_usual_arguments() {
        return ExitCode::from(exit as u8);
    }
    let exit = match Cli::try_parse() {
        Ok(cli) => run_command(&cli),
        Err(help) if !help.use_stderr() => {
            finish(console::print(&help.render().ansi().to_string()).map(|()| Exit::Clean))
        }
        // To an agent, the usage code means "block".
        Err(error) => hook_run::answer_unknown_arguments().unwrap_or_else(|| {
            console::complain([error.render().to_string()]);
            Exit::Usage
        }),
    };
    ExitCode::from(exit as u8)
}

fn run_command(Cli { command, globals }: &Cli) -> Exit {
    logging::start(globals.verbose);
    let outcome = match command {
        Command::Audit(arguments) => audit::run(globals, arguments),
        Command::Review(arguments) => review::run(globals, arguments),
        Command::Redact(arguments) => redact::run(globals, arguments),
        Command::Setup(arguments) => setup::run(globals, arguments),
        #[cfg(feature = "verify")]
        Command::Verify(arguments) => verify::run(globals, arguments),
        Command::Find(arguments) => find::run(globals, arguments),
        Command::Stores(arguments) => stores::run(globals, arguments),
        Command::Show(arguments) => show::run(globals, arguments),
        Command::Allow(arguments) => allow::run(globals, arguments),
        Command::Harden(arguments) => harden::run(globals, arguments),
        Command::Rules(arguments) => rules::run(globals, arguments),
        Command::Export(arguments) => export::run(globals, arguments),
        Command::Filter(arguments) => filter::run(globals, arguments),
        Command::Hook(arguments) => hook::run(globals, arguments),
        Command::Watch(arguments) => watch::run(globals, arguments),
        Command::Completions { shell } => completions(*shell),
        Command::Man => manual(),
    };
    finish(outcome)
}

/// Prints what `-v` has gathered, and then any error.
fn finish(outcome: Result<Exit>) -> Exit {
    console::complain(logging::take());
    outcome.unwrap_or_else(|error| {
        console::complain([format!("error: {error:#}")]);
        Exit::Usage
    })
}

fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "agentlogs", &mut script);
    console::print_raw(&script).map(|_| Exit::Clean)
}

/// One page, with a section for each command's options.
fn manual() -> Result<Exit> {
    let mut page = Vec::new();
    clap_mangen::Man::new(Cli::command()).render(&mut page)?;
    for command in Cli::command().get_subcommands().filter(|command| command.get_arguments().next().is_some())
    {
        let mut options = Vec::new();
        clap_mangen::Man::new(command.clone()).render_options_section(&mut options)?;
        let title = format!(".SH \"AGENTLOGS {}\"", command.get_name().to_uppercase());
        page.extend(String::from_utf8(options)?.replacen(".SH OPTIONS", &title, 1).bytes());
    }
    console::print_raw(&page).map(|_| Exit::Clean)
}
