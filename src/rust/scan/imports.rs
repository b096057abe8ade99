//! Flattens a `use` tree. Knows nothing of what its paths mean.

use crate::rust::items::{Anchor, Import, Site, WrittenPath};
use crate::rust::syntax::split;
use crate::rust::token::{Kind, Token, Tokens};

const LONGEST_IMPORT: usize = 64;

/// `tree` is what stands between `use` and `;`.
pub fn read_imports(tree: &[Token], site: Site, imports: &mut Vec<Import>) {
    let mut pending = vec![(WrittenPath::default(), tree)];
    while let Some((mut path, tree)) = pending.pop() {
        if tree.text(0) == "::" {
            path.anchor = Anchor::Crates;
        }
        let mut at = 0;
        while (tree.is(at, Kind::Word) || tree.text(at) == "::") && tree.text(at) != "as" {
            let names_prefix = tree.text(at) == "self" && !path.names.is_empty();
            if tree.is(at, Kind::Word) && !names_prefix {
                path.push(&tree[at]);
            }
            at += 1;
        }
        let name = match tree.text(at) {
            _ if path.names.len() > LONGEST_IMPORT => continue,
            "{" => {
                pending.extend(split(tree.inside(at), ",").map(|branch| (path.clone(), branch)));
                continue;
            }
            "*" => None,
            "as" if tree.text(at + 1) == "_" => continue,
            "as" => tree.get(at + 1).map(Token::name),
            _ => path.names.last().copied(),
        };
        if !path.names.is_empty() {
            imports.push(Import { site, name, path });
        }
    }
}
