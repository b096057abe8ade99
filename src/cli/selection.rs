//! Which rules run, where, and how severe they are, from the command line and the configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use toml::Spanned;

use super::Arguments;
use crate::finding::Severity;
use crate::project::Config;
use crate::report::catalogue::{self, SUPPRESSION_CHECKS};

type Names = BTreeSet<&'static str>;

pub(super) struct Selection {
    pub config: Config,
    enabled: Names,
    severities: BTreeMap<&'static str, Severity>,
}

impl Selection {
    /// `--select` replaces the configuration's `select` and `ignore`; `--ignore` adds to them.
    pub fn new(arguments: &Arguments, config: Config) -> Result<Self, String> {
        let configured = |name: &Spanned<String>| {
            expand(name.get_ref()).map_err(|message| config.error_at(name.span(), &message))
        };
        let mut enabled = match &config.select {
            Some(names) => union(names.iter().map(configured))?,
            None => expand("default")?,
        };
        let mut ignored = union(config.ignore.iter().map(configured))?;
        union(
            config
                .overrides
                .iter()
                .flat_map(|it| &it.ignore)
                .map(configured),
        )?;
        let mut severities = BTreeMap::new();
        for (name, severity) in &config.severity {
            severities.extend(configured(name)?.into_iter().map(|rule| (rule, *severity)));
        }

        if !arguments.select.is_empty() {
            enabled = union(arguments.select.iter().map(|name| expand(name)))?;
            ignored.retain(|name| !enabled.contains(name));
        }
        ignored.extend(union(arguments.ignore.iter().map(|name| expand(name)))?);
        enabled.extend(SUPPRESSION_CHECKS.map(|page| page.name));
        Ok(Self {
            enabled: &enabled - &ignored,
            severities,
            config,
        })
    }

    /// The rules for the analysis to run.
    pub fn rules(&self) -> Vec<&'static str> {
        let names = crate::rules::ALL.iter().map(|rule| rule.name);
        names.filter(|name| self.enabled.contains(name)).collect()
    }

    /// Whether a rule is on for the file at an absolute path.
    pub fn is_on(&self, rule: &str, path: &Path) -> bool {
        let mut ignored = self.config.overrides_for(path).flat_map(|it| &it.ignore);
        self.enabled.contains(rule)
            && !ignored.any(|name| expand(name.get_ref()).is_ok_and(|rules| rules.contains(rule)))
    }

    pub fn severity(&self, rule: &str) -> Option<Severity> {
        self.severities.get(rule).copied()
    }
}

/// The rules that a name stands for.
pub(super) fn expand(name: &str) -> Result<Names, String> {
    let pages = catalogue::pages();
    Ok(match name {
        "all" => pages.map(|page| page.name).collect(),
        "default" => (pages
            .filter(|page| page.on_by_default)
            .map(|page| page.name))
        .collect(),
        _ => Names::from([catalogue::find(name)?.name]),
    })
}

fn union(sets: impl Iterator<Item = Result<Names, String>>) -> Result<Names, String> {
    let sets: Vec<_> = sets.collect::<Result<_, _>>()?;
    Ok(sets.into_iter().flatten().collect())
}
