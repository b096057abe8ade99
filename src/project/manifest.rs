//! Reads `Cargo.toml` files into packages and workspaces. Knows nothing of source files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Dependency, Package, Unread, position, read};

pub(super) const MANIFEST_NAME: &str = "Cargo.toml";

type Requirements = BTreeMap<String, Requirement>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    pub package: Option<PackageSection>,
    pub workspace: Option<Workspace>,
    lib: Target,
    bin: Vec<Target>,
    dependencies: Requirements,
    target: BTreeMap<String, Platform>,
    features: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Deserialize)]
pub(super) struct PackageSection {
    name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Workspace {
    pub members: Vec<PathBuf>,
    pub exclude: Vec<PathBuf>,
    dependencies: Requirements,
}

#[derive(Debug, Default, Deserialize)]
struct Target {
    name: Option<String>,
    path: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Platform {
    dependencies: Requirements,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a version or a table")]
enum Requirement {
    Detailed(Details),
    Version(serde::de::IgnoredAny),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Details {
    package: Option<String>,
    features: Vec<String>,
    workspace: bool,
}

impl Requirement {
    fn details(&self) -> Option<&Details> {
        match self {
            Self::Detailed(details) => Some(details),
            Self::Version(_) => None,
        }
    }
}

impl Manifest {
    /// Reads the manifest in `folder`, which is relative to `root`.
    pub fn read(root: &Path, folder: &Path) -> Result<Self, Unread> {
        let path = folder.join(MANIFEST_NAME);
        let text = read::text(&root.join(&path)).map_err(|why| Unread::whole(&path, why))?;
        toml::from_str(&text).map_err(|error| Unread {
            line: position(&text, error.span().map_or(0, |span| span.start)).0,
            reason: format!("not a valid manifest: {}", error.message()),
            path,
        })
    }

    /// The root files that it sets for its library and binaries, relative to its folder.
    pub fn target_paths(&self) -> impl Iterator<Item = PathBuf> {
        let targets = std::iter::once(&self.lib).chain(&self.bin);
        targets.filter_map(|target| Some(without_dot(target.path.as_ref()?)))
    }

    fn dependencies(&self, workspace: Option<&Workspace>) -> Vec<Dependency> {
        let platforms = self.target.values().map(|platform| &platform.dependencies);
        let mut by_name = BTreeMap::<&str, Dependency>::new();
        for (name, requirement) in platforms.chain([&self.dependencies]).flatten() {
            let own = requirement.details();
            let inherited = own
                .filter(|own| own.workspace)
                .and_then(|_| workspace?.dependencies.get(name)?.details());
            let dependency = by_name.entry(name).or_insert_with(|| Dependency {
                import_name: identifier(name),
                package_name: identifier(name),
                ..Dependency::default()
            });
            for details in inherited.into_iter().chain(own) {
                dependency.features.extend_from_slice(&details.features);
                if let Some(package) = &details.package {
                    dependency.package_name = identifier(package);
                }
            }
        }
        let forwarded = self.features.values().flatten();
        for (name, feature) in forwarded.filter_map(|entry| entry.split_once('/')) {
            if let Some(dependency) = by_name.get_mut(name.trim_end_matches('?')) {
                dependency.features.push(feature.to_owned());
            }
        }
        let mut dependencies: Vec<_> = by_name.into_values().collect();
        for dependency in &mut dependencies {
            dependency.features.sort();
            dependency.features.dedup();
        }
        dependencies
    }
}

/// The packages among manifests that are keyed by their folders.
pub(super) fn packages(manifests: &BTreeMap<PathBuf, Manifest>) -> Vec<Package> {
    let mut packages = Vec::new();
    let mut by_published_name = BTreeMap::<String, Vec<(usize, &Path, String)>>::new();
    for (folder, manifest) in manifests {
        let Some(section) = &manifest.package else {
            continue;
        };
        let workspace = folder
            .ancestors()
            .find_map(|ancestor| manifests.get(ancestor)?.workspace.as_ref());
        let crate_name = identifier(manifest.lib.name.as_ref().unwrap_or(&section.name));
        let library_root = manifest.lib.path.as_deref();
        by_published_name
            .entry(identifier(&section.name))
            .or_default()
            .push((packages.len(), folder, crate_name.clone()));
        packages.push(Package {
            crate_name,
            folder: folder.clone(),
            library_root: folder.join(library_root.map_or("src/lib.rs".into(), without_dot)),
            dependencies: manifest.dependencies(workspace),
        });
    }
    for (own_index, package) in packages.iter_mut().enumerate() {
        for dependency in &mut package.dependencies {
            // Nested workspaces may repeat a name; the nearest package is the one that is meant.
            let candidates = by_published_name.get(&dependency.package_name);
            let nearest = (candidates.into_iter().flatten())
                .filter(|(index, ..)| *index != own_index)
                .max_by_key(|(_, folder, _)| shared_depth(folder, &package.folder));
            if let Some((index, _, crate_name)) = nearest {
                dependency.local = Some(*index);
                if dependency.import_name == dependency.package_name {
                    dependency.import_name.clone_from(crate_name);
                }
            }
        }
    }
    packages
}

fn shared_depth(left: &Path, right: &Path) -> usize {
    left.iter().zip(right).take_while(|(a, b)| a == b).count()
}

fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

pub(super) fn without_dot(path: &Path) -> PathBuf {
    path.strip_prefix(".").unwrap_or(path).to_owned()
}
