//! The file of findings that a team has accepted for now. Knows nothing of output formats.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Located, Report};
use crate::finding::Severity;
use crate::project::paths::{normalise, portable, relative};

const VERSION: u64 = 1;

#[derive(Debug)]
pub struct Baseline {
    /// Where the entries' paths start from: the file's own folder.
    folder: PathBuf,
    entries: Vec<Entry>,
}

/// One accepted finding. It holds no position, so the file changes only when the findings do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub function: String,
    pub rule: String,
    pub severity: Severity,
    pub tables: Vec<String>,
    pub message: String,
    /// A digest of the reported code, which tells apart entries that are otherwise alike.
    pub code: String,
}

#[derive(Serialize, Deserialize)]
struct Stored<Findings> {
    version: u64,
    findings: Findings,
}

/// The entries and findings that are alike in all but their code.
#[derive(Default)]
struct Group {
    entries: Vec<Entry>,
    /// Each finding's index in the report, and its code.
    findings: Vec<(usize, String)>,
}

impl Entry {
    fn new(finding: &Located, folder: &Path) -> Self {
        Self {
            path: portable(&relative(&finding.primary.place.file.absolute, folder)),
            function: finding.function.clone(),
            rule: finding.rule.to_owned(),
            severity: finding.severity,
            tables: finding.tables.clone(),
            message: finding.message.clone(),
            code: finding.code_digest.clone(),
        }
    }

    fn likeness(&self) -> Self {
        Self {
            message: self.message.split_whitespace().collect(),
            code: String::new(),
            ..self.clone()
        }
    }
}

impl Baseline {
    /// The error is a message for the user.
    pub fn read(path: &Path) -> Result<Self, String> {
        let read = || -> Result<Self, Box<dyn std::error::Error>> {
            let bytes = std::fs::read(path)?;
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let stored: Stored<serde::de::IgnoredAny> = serde_json::from_str(&text)?;
            if stored.version != VERSION {
                let found = stored.version;
                Err(format!(
                    "its version is {found}, and this racelint reads {VERSION}"
                ))?;
            }
            Ok(Self {
                folder: folder_of(path)?,
                entries: serde_json::from_str::<Stored<_>>(&text)?.findings,
            })
        };
        read().map_err(|error| format!("cannot read the baseline {}: {error}", path.display()))
    }

    /// Replaces the file in one step, so that an interrupted run leaves the old one whole.
    pub fn write(report: &Report, path: &Path) -> Result<(), String> {
        let write = || -> std::io::Result<()> {
            let folder = folder_of(path)?;
            let entries = report.findings.iter().map(|it| Entry::new(it, &folder));
            let mut findings: Vec<_> = entries.collect();
            findings.sort();
            let mut bytes = Vec::new();
            let version = VERSION;
            super::write_json(&Stored { version, findings }, &mut bytes)?;

            // A file made in the ordinary way gets ordinary permissions; a temporary one would not.
            let create = |path: &Path| std::fs::File::create_new(path);
            let mut file = tempfile::Builder::new().make_in(&folder, create)?;
            file.write_all(&bytes)?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(|error| format!("cannot write the baseline {}: {error}", path.display()))
    }

    /// Hides the findings that it holds, and lists its entries that are gone. `was_checked` says
    /// whether this run looked for a rule in the file at an absolute path.
    pub fn apply(self, report: &mut Report, was_checked: impl Fn(&Path, &str) -> bool) {
        let mut groups = BTreeMap::<Entry, Group>::new();
        for entry in self.entries {
            groups
                .entry(entry.likeness())
                .or_default()
                .entries
                .push(entry);
        }
        for (index, finding) in report.findings.iter().enumerate() {
            let entry = Entry::new(finding, &self.folder);
            if let Some(group) = groups.get_mut(&entry.likeness()) {
                group.findings.push((index, entry.code));
            }
        }

        let mut is_known = vec![false; report.findings.len()];
        for group in groups.into_values() {
            let gone = group.settle(&mut is_known).into_iter();
            report.gone.extend(gone.filter(|entry| {
                was_checked(&normalise(&self.folder.join(&entry.path)), &entry.rule)
            }));
        }
        report.baselined = is_known.iter().filter(|known| **known).count();
        let mut is_known = is_known.into_iter();
        report.findings.retain(|_| is_known.next() == Some(false));
    }
}

impl Group {
    /// Marks the findings that an entry accounts for, and returns the entries that are left.
    fn settle(self, is_known: &mut [bool]) -> Vec<Entry> {
        let mut by_code = BTreeMap::<String, Vec<Entry>>::new();
        for entry in self.entries {
            by_code.entry(entry.code.clone()).or_default().push(entry);
        }
        let mut changed = Vec::new();
        for (index, code) in self.findings {
            match by_code.get_mut(&code).and_then(Vec::pop) {
                Some(_) => is_known[index] = true,
                None => changed.push(index),
            }
        }
        // An edited statement is still the old race. But if there are more of them than entries,
        // one is new and nothing says which, so all are shown.
        let left: Vec<_> = by_code.into_values().flatten().collect();
        if changed.len() <= left.len() {
            changed.iter().for_each(|index| is_known[*index] = true);
        }
        left.into_iter().skip(changed.len()).collect()
    }
}

fn folder_of(file: &Path) -> std::io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    file.parent().unwrap_or(&file).canonicalize()
}
