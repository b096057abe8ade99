//! The sizes past which code is refused, by name, before it can exhaust the stack or the clock.

/// The stack that a thread needs to lower any body within these limits.
pub const STACK_BYTES: usize = 64 << 20;

/// Brackets, or items, inside one another.
pub const MAX_NESTING: usize = 128;

/// Tokens in one unbroken expression and those around it. An operator that can nest counts as
/// several.
pub const MAX_CHAIN_LENGTH: usize = 4_000;

/// Expressions inside one another, with macros expanded.
pub const MAX_EXPRESSION_DEPTH: usize = 1_000;

/// Tokens in one body.
pub const MAX_BODY_TOKENS: usize = 200_000;

/// Macros that expand to macros.
pub const MAX_EXPANSION_DEPTH: u16 = 64;

/// Tokens that macros may match and produce for one body, or for the items of one file.
pub const MAX_EXPANSION_TOKENS: usize = 400_000;
