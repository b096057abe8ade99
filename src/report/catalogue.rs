//! Every name that a finding can carry, with its page: the rules, and the checks on suppressions.

use crate::{rules, spelling};

pub const INVALID_SUPPRESSION: &str = "invalid-suppression";
pub const UNUSED_SUPPRESSION: &str = "unused-suppression";

#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub name: &'static str,
    pub on_by_default: bool,
    pub text: &'static str,
}

pub const SUPPRESSION_CHECKS: [Page; 2] = [
    Page {
        name: INVALID_SUPPRESSION,
        on_by_default: true,
        text: "# invalid-suppression\n\n\
            A `racelint:` comment is malformed, names an unknown rule or gives no reason.\n\n\
            Write `// racelint: ignore[rule] reason` in Rust and `-- racelint: ignore[rule] reason`\n\
            in SQL. The reason tells the next reader why the race cannot happen or does no harm.\n",
    },
    Page {
        name: UNUSED_SUPPRESSION,
        on_by_default: true,
        text: "# unused-suppression\n\n\
            A `racelint: ignore` comment hides no finding.\n\n\
            Left in place, it would hide the next race that is written there. Remove it, or move it\n\
            onto or directly above the reported statement or its function.\n",
    },
];

impl Page {
    pub fn summary(self) -> &'static str {
        self.text.lines().nth(2).unwrap_or_default()
    }
}

pub fn pages() -> impl Iterator<Item = Page> {
    let rules = rules::ALL.iter().map(|rule| Page {
        name: rule.name,
        on_by_default: rule.on_by_default,
        text: rule.page,
    });
    rules.chain(SUPPRESSION_CHECKS)
}

/// The error is a message for the user, with the nearest name.
pub fn find(name: &str) -> Result<Page, String> {
    let found = pages().find(|page| page.name == name);
    found.ok_or_else(|| spelling::unknown("rule", name, pages().map(|page| page.name)))
}
