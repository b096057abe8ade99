//! Reads the derives and attributes that map a struct to a table.

use crate::ir::{Target, Type, TypeId};
use crate::model::{Call, Value, types};
use crate::rust::{Attribute, TypeDetails};

/// The value of `#[any(key = …)]` or of `#[key = …]`; empty for a bare flag.
pub fn setting<'a>(attributes: &'a [Attribute], key: &str) -> Option<&'a str> {
    let found = attributes.iter().find(|attribute| attribute.key == key);
    found.map(|attribute| attribute.value.as_str())
}

pub fn derives(details: &TypeDetails, name: &str) -> bool {
    details.derives.iter().any(|derive| derive == name)
}

pub fn last_segment(path: &str) -> &str {
    unraw(path.rsplit("::").next().unwrap_or(path).trim())
}

pub fn unraw(identifier: &str) -> &str {
    identifier.trim_start_matches("r#")
}

/// The project's type that a value is declared as, behind any pointer or `Option`.
pub fn declared(value: &Value) -> Option<TypeId> {
    let id = |value: &Value| types::project_id(types::innermost(value.ty.as_ref()?));
    id(value).or_else(|| id(value.peeled()))
}

/// `Type` in a call of `Type::function`.
pub fn owner<'a>(call: &Call<'a>) -> Option<&'a Type> {
    match &call.path()?.target {
        Target::Member(ty) => Some(ty),
        _ => None,
    }
}
