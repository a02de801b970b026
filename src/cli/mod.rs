//! Arguments, configuration, and one file for each command. Only this module prints or picks an exit code.

mod allow;
mod audit;
mod config;
mod console;
mod export;
mod filter;
mod harden;
mod hook;
mod redact;
mod rules;
mod session;
mod show;
mod stores;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use session::Globals;

const EXAMPLES: &str = "\
Examples:
  agentlogs audit                       Find what has leaked, and who else has it
  agentlogs audit && backup             Back up only if nothing has
  agentlogs show 3fa9c2d1e0b4           See every copy of one secret
  agentlogs redact                      See what would be removed
  agentlogs redact --apply              Remove it
  env | agentlogs filter                Mask secrets in a pipe

Exit codes:
  0  Everything was read, and nothing reaches --fail-on
  1  Something reaches --fail-on; after redact, copies remain
  2  Wrong usage or configuration
  3  Nothing reaches --fail-on, but something could not be read";

/// Find, trace and redact the secrets in coding agents' conversation logs
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Find leaked secrets and personal data, and who else can read them
    Audit(audit::Arguments),
    /// Plan the removal of every copy, and with --apply carry it out
    Redact(redact::Arguments),
    /// List where each agent keeps its logs
    Stores(stores::Arguments),
    /// Tell one leak's story: every copy, with masked context
    Show(show::Arguments),
    /// Never report or redact a value, or mark it as rotated
    Allow(allow::Arguments),
    /// Plan tighter permissions and exclusions, and with --apply make them
    Harden(harden::Arguments),
    /// List, show and test the detection rules
    Rules(rules::Arguments),
    /// Write clean copies of transcripts for sharing
    Export(export::Arguments),
    /// Mask secrets from standard input to standard output
    Filter(filter::Arguments),
    /// Stop leaks as they happen, with hooks in your agents
    Hook(hook::Arguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Clean = 0,
    Found = 1,
    Usage = 2,
    Incomplete = 3,
}

/// Runs the command that this process's arguments name.
pub fn run() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => dispatch(cli),
        Err(error) if !error.use_stderr() => {
            console::print(&error.render().ansi().to_string()).map(|()| Exit::Clean)
        }
        // To an agent, the usage code means "block".
        Err(_) if hook::is_called_by_agent() => {
            hook::stand_aside("its hook has arguments that this version does not know")
        }
        Err(error) => {
            console::complain(&error.render().to_string());
            Ok(Exit::Usage)
        }
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        console::complain(&format!("error: {error:#}"));
        Exit::Usage
    }) as u8)
}

fn dispatch(Cli { command, globals }: Cli) -> Result<Exit> {
    let mut generated = Vec::new();
    match command {
        Command::Audit(arguments) => return audit::run(&globals, &arguments),
        Command::Redact(arguments) => return redact::run(&globals, &arguments),
        Command::Stores(arguments) => return stores::run(&globals, &arguments),
        Command::Show(arguments) => return show::run(&globals, &arguments),
        Command::Allow(arguments) => return allow::run(&globals, &arguments),
        Command::Harden(arguments) => return harden::run(&globals, &arguments),
        Command::Rules(arguments) => return rules::run(&globals, &arguments),
        Command::Export(arguments) => return export::run(&globals, &arguments),
        Command::Filter(arguments) => return filter::run(&globals, &arguments),
        Command::Hook(arguments) => return hook::run(&globals, &arguments),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "agentlogs", &mut generated)
        }
        Command::Man => manual(&mut generated)?,
    }
    console::print_raw(&generated).map(|_| Exit::Clean)
}

/// One page, with a section for each command's options.
fn manual(page: &mut Vec<u8>) -> Result<()> {
    clap_mangen::Man::new(Cli::command()).render(page)?;
    for command in Cli::command().get_subcommands().filter(|command| command.get_arguments().next().is_some())
    {
        let mut options = Vec::new();
        clap_mangen::Man::new(command.clone()).render_options_section(&mut options)?;
        let title = format!(".SH \"AGENTLOGS {}\"", command.get_name().to_uppercase());
        page.extend(String::from_utf8(options)?.replacen(".SH OPTIONS", &title, 1).bytes());
    }
    Ok(())
}
