//! MySQL has deprecated `VALUES(column)` in `ON DUPLICATE KEY UPDATE`. MariaDB has not.

use super::Check;
use super::draft::Draft;
use crate::finding::Severity;
use crate::flow::Trace;
use crate::judge::{Access, World};

pub const CHECKS: &[Check] = &[Check::Statement(check)];

fn check<'a>(world: &World<'a>, trace: &'a Trace, write: &Access<'a>) -> Option<Draft<'a>> {
    let is_deprecated = write.query.conflict.as_ref()?.uses_values_function
        && world.excludes_mariadb(write.event, Some(write.table));
    is_deprecated.then(|| {
        Draft::new(
            world,
            trace,
            write.event,
            Severity::Note,
            "MySQL has deprecated `VALUES(column)` in an upsert",
            "this gives warning 1287",
        )
        .noting("this is a note because the statement still works")
        .without_concurrency()
    })
}
