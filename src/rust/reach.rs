//! Finds the functions that may call a given set, from the names that bodies mention. Parses no
//! body, and knows nothing of why a function matters.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::callers::{Caller, Callers, Key, Node, Word, is_common};
use super::items::OwnerId;

use super::{Function, Program};
use crate::ir::FunctionId;
use crate::source::FileId;

impl<'p> Program<'p> {
    /// For each function, how many calls away a seed may be: 0 for a seed, and `u8::MAX` if none
    /// is reached. Judged from names alone with no parsing, so it errs toward nearer.
    pub fn distances(&self, is_seed: &dyn Fn(FunctionId) -> bool) -> Vec<u8> {
        let mut distances: Vec<u8> = self
            .function_ids()
            .map(|id| if is_seed(id) { 0 } else { u8::MAX })
            .collect();
        let seeds = (0..)
            .map(FunctionId)
            .zip(&distances)
            .filter(|(_, distance)| **distance == 0);
        let mut pending: VecDeque<FunctionId> = seeds.map(|(id, _)| id).collect();
        let mut visited = FxHashSet::default();
        while let Some(callee) = pending.pop_front() {
            let further = distances[callee.0 as usize].min(u8::MAX - 2) + 1;
            self.visit_callers(callee, &mut visited, |id| {
                if distances[id.0 as usize] == u8::MAX {
                    distances[id.0 as usize] = further;
                    pending.push_back(id);
                }
            });
        }
        distances
    }

    /// The functions that may call this one directly.
    pub fn possible_callers(&self, callee: FunctionId) -> Vec<FunctionId> {
        let mut all = Vec::new();
        self.visit_callers(callee, &mut FxHashSet::default(), |id| all.push(id));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Through constants and macros too. Mentions in `visited` are passed over.
    fn visit_callers(
        &self,
        callee: FunctionId,
        visited: &mut FxHashSet<(Key, Option<Option<usize>>, bool)>,
        mut visit: impl FnMut(FunctionId),
    ) {
        let callers = &self.callers;
        let mut pending = vec![Node::Function(callee)];
        while let Some(node) = pending.pop() {
            let (keys, home, is_async) = match node {
                Node::Item(name) => (vec![Key::Item(name)], None, false),
                Node::Function(id) => (
                    self.keys(callers, id),
                    self.home(id),
                    self.function(id).is_async,
                ),
            };
            for key in keys {
                let Some(mentions) = callers.by_key.get(&key) else {
                    continue;
                };
                if !visited.insert((key, home.map(|file| self.files.package(file)), is_async)) {
                    continue;
                }
                let fits = |caller: &&Caller| {
                    matches!(key, Key::Function(_))
                        || (caller.handles_futures || !is_async)
                            && home.is_none_or(|home| self.can_see(caller.file, home))
                };
                for caller in mentions.iter().filter(fits) {
                    match caller.node {
                        Node::Function(id) => visit(id),
                        node => pending.push(node),
                    }
                }
            }
        }
    }

    /// Whether some body names the function without calling it, as a router does with a handler.
    pub fn is_mentioned_as_value(&self, id: FunctionId) -> bool {
        self.callers.used_as_values.contains(&id)
    }

    fn owner_of(&self, id: FunctionId) -> Option<OwnerId> {
        self.functions[id.0 as usize].source.site.owner
    }

    /// The file that a caller must be able to see: for a trait's method, the trait's.
    fn home(&self, id: FunctionId) -> Option<FileId> {
        let site = self.functions[id.0 as usize].source.site;
        let project_trait = site.owner.and_then(|owner| self.implemented_trait(owner));
        let site = project_trait.map_or(site, |id| self.type_source(id).site);
        Some(self.items.scope(site.scope).file)
    }

    fn keys(&self, callers: &Callers, id: FunctionId) -> Vec<Key> {
        let Function { name, has_self, .. } = *self.function(id);
        let mut keys = vec![Key::Function(id), Key::Named(name)];
        let Some(owner) = self.owner_of(id) else {
            return keys;
        };
        let project_trait = self
            .implemented_trait(owner)
            .or(self.trait_owners.get(&owner).copied());
        keys.extend(project_trait.map(|_| Key::OfTrait(name)));
        let count = self.functions[id.0 as usize].source.argument_count;
        if !has_self {
            return keys;
        }
        keys.push(Key::Method(name, count));
        if !is_common(&name) {
            return keys;
        }
        let mut type_names = vec![Word::of(self.items.owners[owner.0 as usize].name)];
        type_names.extend(project_trait.map(|id| Word::of(&self.type_def(id).name)));
        let holders_of = |ty: &Word| callers.holders.get(ty).into_iter().flatten();
        let aliases = type_names
            .iter()
            .flat_map(holders_of)
            .filter(|holder| holder.is_capitalised);
        for ty in type_names.iter().chain(aliases.map(|alias| &alias.name)) {
            keys.extend(
                callers
                    .files
                    .get(ty)
                    .into_iter()
                    .flatten()
                    .map(|&file| Key::InFile(name, count, file)),
            );
            keys.extend(holders_of(ty).map(|holder| Key::OnReceiver(name, count, holder.name)));
        }
        keys
    }
}
