//! Names a finding in a way that survives moved lines. The values are stored by users' tools, so
//! they never change.

use rustc_hash::FxHashMap;

use super::Located;

/// Findings that share a rule, file, function and tables are told apart by their order.
pub(super) fn assign(findings: &mut [Located]) {
    let mut seen = FxHashMap::<String, usize>::default();
    for finding in findings {
        let file = &finding.primary.place.file.stable;
        let (rule, function, tables) = (finding.rule, &finding.function, finding.tables.join("\0"));
        let identity = format!("{rule}\0{file}\0{function}\0{tables}");
        let earlier = seen.entry(identity.clone()).or_default();
        finding.fingerprint = digest(format!("{identity}\0{earlier}").bytes());
        *earlier += 1;
    }
}

/// Formatters move white space, and add or drop commas and braces.
pub(super) fn of_code(code: &str) -> String {
    digest((code.bytes()).filter(|byte| !byte.is_ascii_whitespace() && !b",{}".contains(byte)))
}

/// 64-bit FNV-1a. The standard library's hashers may change between releases.
fn digest(bytes: impl Iterator<Item = u8>) -> String {
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{hash:016x}")
}
