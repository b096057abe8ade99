//! One file per library: what its calls mean. Knows nothing of the flow's walk, or of rules.

mod clients;
mod clues;
mod constructors;
pub mod crud;
pub mod diesel;
mod errors;
mod files;
mod handles;
mod network;
mod orm;
mod rows;
pub mod sea_orm;
mod sqlx;
mod standard;
mod statement;
mod sync;
mod tasks;
mod unmodelled;
mod web;

use std::collections::BTreeSet;

pub use clues::{VOCABULARY, holds_ddl};
pub use errors::{ErrorWords, Recognised, error_words};
pub use handles::{engine_named, routine_handle_type};
pub use network::sends_data;
pub use sync::{initialises_static, is_named_for_lock, names_lock};
pub use tasks::{is_future, spawns};
pub use unmodelled::{changed_receiver, converts, is_codec, is_free_function, is_mutator};
pub use web::{EXTRACTING_METHODS, extension_in, is_extractor, type_asked_for};

use crate::engine::Engine;
use crate::ir::{Type, TypeKind};
use crate::model::{Call, Context, Driver, HandleKind, Value};
use crate::project::Project;
use crate::source::{FileId, Name};

/// In the order in which they are asked. The first ones send queries.
static ALL: &[&dyn Driver] = &[
    &diesel::Diesel,
    &sea_orm::SeaOrm,
    &sqlx::Sqlx,
    &clients::POSTGRES,
    &clients::MYSQL,
    &clients::RUSQLITE,
    &clients::LIBSQL,
    &crud::Crud,
    &constructors::Constructors,
    &statement::Statements,
    &handles::Handles,
    &rows::Rows,
    &sync::Sync,
    &files::Files,
    &network::Network,
    &tasks::Tasks,
    &web::Web,
    &standard::Options,
    &standard::Strings,
    &standard::Collections,
    &standard::Scalars,
];

/// Database libraries and derives whose queries are not seen, unless they are SQL text.
const UNMODELLED: &[&str] = &[
    "butane",
    "canyon_sql",
    "cot",
    "duckdb",
    "ormlite",
    "ormx",
    "rbatis",
    "rorm",
    "sql_bridge",
    "sqlite",
    "sqlx_crud",
    "tiberius",
    "tiny_orm",
    "toasty",
    "turbosql",
    "welds",
    "oracle",
    "quaint",
    "prisma_client_rust",
    "odbc_api",
];

/// Whether a value is a builder of DDL.
pub fn is_definition(value: &Value) -> bool {
    value.as_builder().is_some_and(sea_orm::is_definition)
}

/// Whether a type's name is that of a statement builder, such as `IndexCreateStatement`.
pub fn is_statement_type(name: &str) -> bool {
    name.ends_with("Statement")
}

/// Whether a type's name is that of an error, which may be a database's.
pub fn is_error_type(name: &str) -> bool {
    name.ends_with("Error") || name == "DbErr"
}

/// The drivers that apply in each package of a project.
pub struct Drivers {
    /// By package, with a last entry for files in none.
    packages: Vec<PackageDrivers>,
    /// What each type that was asked about says of the handle in it.
    pub declared_handles: std::sync::Mutex<rustc_hash::FxHashMap<Type, Option<HandleKind>>>,
}

struct PackageDrivers {
    /// Its dependencies, and those of the project's packages that it depends on. `None` without a
    /// manifest, where any may be in use.
    crates: Option<rustc_hash::FxHashSet<&'static str>>,
    /// Each with its index in [`ALL`].
    active: Vec<(usize, &'static dyn Driver)>,
    engines: BTreeSet<Engine>,
}

impl Drivers {
    pub fn new(project: &Project) -> Self {
        let packages = (0..project.packages.len()).map(Some).chain([None]);
        Self {
            declared_handles: Default::default(),
            packages: packages
                .map(|index| PackageDrivers::new(project, index))
                .collect(),
        }
    }

    fn of(&self, project: &Project, file: FileId) -> &PackageDrivers {
        &self.packages[project
            .sources
            .file(file)
            .package
            .unwrap_or(self.packages.len() - 1)]
    }

    pub fn active(
        &self,
        project: &Project,
        file: FileId,
    ) -> impl Iterator<Item = &'static dyn Driver> + use<'_> {
        self.of(project, file)
            .active
            .iter()
            .map(|(_, driver)| *driver)
    }

    pub fn depends_on(&self, project: &Project, file: FileId, package: &str) -> bool {
        self.of(project, file)
            .crates
            .as_ref()
            .is_none_or(|crates| crates.contains(package))
    }

    /// warp's handlers are closures given to `map` and `and_then`, which look as if they ran at once.
    pub fn hides_handlers(&self, project: &Project, file: FileId) -> bool {
        let crates = self.of(project, file).crates.as_ref();
        crates.is_some_and(|crates| crates.contains("warp"))
    }

    /// The engines that a file's package is built for, by its dependencies and their features.
    pub fn engines(&self, project: &Project, file: FileId) -> &BTreeSet<Engine> {
        &self.of(project, file).engines
    }

    pub fn handle(&self, ty: &Type) -> Option<HandleKind> {
        let TypeKind::External { path, args } = &**ty else {
            return None;
        };
        ALL.iter().find_map(|driver| driver.handle(path, args))
    }

    /// What is made of a call that no driver and no function of the project accounts for.
    pub fn unmodelled(&self, cx: &mut dyn Context, call: &Call) -> Option<Value> {
        unmodelled::call(cx, call)
    }

    /// The database libraries in the manifests that have no driver.
    pub fn unmodelled_libraries(project: &Project) -> Vec<String> {
        let dependencies = project
            .packages
            .iter()
            .flat_map(|package| &package.dependencies);
        let external = dependencies.filter(|dependency| dependency.local.is_none());
        let names: BTreeSet<&String> = external
            .map(|dependency| &dependency.package_name)
            .collect();
        names
            .into_iter()
            .filter(|name| UNMODELLED.contains(&name.as_str()))
            .map(|name| name.replace('_', "-"))
            .collect()
    }
}

impl PackageDrivers {
    fn new(project: &Project, package: Option<usize>) -> Self {
        let (mut crates, mut engines) = (rustc_hash::FxHashSet::default(), BTreeSet::new());
        let mut reached: Vec<usize> = package.into_iter().collect();
        let mut next = 0;
        while let Some(&index) = reached.get(next) {
            for dependency in &project.packages[index].dependencies {
                reached.extend(dependency.local.filter(|local| !reached.contains(local)));
                crates.insert(Name::from(&dependency.package_name).as_str());
                if ALL.iter().any(|driver| {
                    driver
                        .clues()
                        .crates
                        .contains(&dependency.package_name.as_str())
                }) {
                    let names = dependency.features.iter().chain([&dependency.package_name]);
                    engines.extend(names.filter_map(|name| handles::engine_named(name)));
                }
            }
            next += 1;
        }
        // A manifest that lists nothing may be one that could not be read.
        let crates = (!crates.is_empty()).then_some(crates);
        let applies = |driver: &dyn Driver| {
            let wanted = driver.clues().crates;
            wanted.is_empty()
                || crates
                    .as_ref()
                    .is_none_or(|crates| wanted.iter().any(|name| crates.contains(*name)))
        };
        let active = ALL
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, driver)| applies(*driver))
            .collect();
        Self {
            crates,
            active,
            engines,
        }
    }
}
