//! The command line's grammar and help.

use std::path::PathBuf;

use clap::{Parser, ValueEnum, ValueHint};

use super::selection;
use crate::engine::Engine;
use crate::finding::Severity;
use crate::report::Format;

const CLOSING_HELP: &str = "\
Examples:
  racelint                                Check the project in this folder
  racelint src/orders.rs                  Read the whole project, report on one file
  racelint --explain check-then-insert    Read about a rule
  racelint --explain src/orders.rs:42     See why a line is or is not reported

To accept one finding, write `// racelint: ignore[rule] reason` above it.
Configuration is optional, and goes in racelint.toml.

Exit status: 0 if nothing reaches --fail-on, 1 if something does, 2 if the check could not be made.";

/// Finds database races in Rust and SQL, and gives the fix
#[derive(Debug, Parser)]
#[command(name = "racelint", version, after_help = CLOSING_HELP)]
pub struct Arguments {
    /// Files or folders to report on; the project around them is read too
    #[arg(value_name = "PATH", default_value = ".", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,

    /// Output format [default: text, or github inside GitHub Actions]
    #[arg(long)]
    pub format: Option<Format>,

    /// The database engine, where detection is not enough
    #[arg(long)]
    pub dialect: Option<Engine>,

    /// Run only these rules; `all` is every rule, and `default` the usual ones
    #[arg(long, value_name = "RULE,…", value_delimiter = ',', value_parser = rule_name)]
    pub select: Vec<String>,

    /// Do not run these rules
    #[arg(long, value_name = "RULE,…", value_delimiter = ',', value_parser = rule_name)]
    pub ignore: Vec<String>,

    /// The lowest severity that makes the exit status 1
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    pub fail_on: FailOn,

    /// Hide the findings that this file holds
    #[arg(long, value_name = "FILE", group = "mode")]
    pub baseline: Option<PathBuf>,

    /// Accept the present findings by writing them to this file
    #[arg(long, value_name = "FILE", group = "mode")]
    pub write_baseline: Option<PathBuf>,

    /// Show a rule's page, the `decision-table`, or what was understood at a line
    #[arg(long, value_name = "RULE|FILE:LINE", group = "mode")]
    pub explain: Option<String>,

    /// List the rules
    #[arg(long, group = "mode")]
    pub list_rules: bool,

    /// Show the tables and keys that were read from the project
    #[arg(long, group = "mode")]
    pub show_schema: bool,

    /// Print a completion script for a shell
    #[arg(long, value_name = "SHELL", group = "mode")]
    pub completions: Option<clap_complete::Shell>,

    /// Analyse every function, not only those that can matter; slower, with the same findings
    #[arg(long, hide_short_help = true)]
    pub exhaustive: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Note,
    Never,
}

impl Arguments {
    pub(super) fn format(&self) -> Format {
        let in_actions = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
        let default = if in_actions {
            Format::Github
        } else {
            Format::Text
        };
        self.format.unwrap_or(default)
    }
}

impl FailOn {
    pub(super) fn is_reached_by(self, severity: Severity) -> bool {
        match self {
            Self::Error => severity >= Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Note => true,
            Self::Never => false,
        }
    }
}

fn rule_name(name: &str) -> Result<String, String> {
    selection::expand(name.trim()).map(|_| name.trim().to_owned())
}
