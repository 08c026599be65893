//! The names that Nuxt and similar tools import automatically.

use std::collections::BTreeMap;

use crate::engine::model::RepoPath;
use crate::engine::syntax::facts::{Facts, Name, SymbolKind};
use crate::engine::syntax::layout::{FileId, Module};

pub const IMPORTERS: [&str; 6] = ["nuxt", "nitro", "nitropack", "unplugin-auto-import", "unimport", "wxt"];
/// The folders that they search by default. Their settings can add more.
pub const USUAL_FOLDERS: [&str; 4] = ["composables", "utils", "stores", "hooks"];

#[derive(Default, Hash)]
pub struct AutoImports {
    /// Each name's index in `groups`.
    names: BTreeMap<Name, u32>,
    /// For each name, the files that define it.
    pub groups: Vec<Vec<FileId>>,
}

impl AutoImports {
    pub fn offer(&mut self, file: FileId, path: &RepoPath, facts: &Facts) {
        for at in facts.children(0).filter(|&at| facts.symbol(at).kind != SymbolKind::Statement) {
            let name = match facts.label(at) {
                "default" => Name::of(&camel_case(path.stem())),
                _ => facts.symbol(at).name,
            };
            let group = *self.names.entry(name).or_insert_with(|| {
                self.groups.push(Vec::new());
                self.groups.len() as u32 - 1
            });
            self.groups[group as usize].push(file);
        }
    }

    pub fn find(&self, name: Name) -> Option<Module> {
        self.names.get(&name).copied().map(Module::Package)
    }
}

fn camel_case(stem: &str) -> String {
    let mut words = stem.split(['-', '_']);
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| {
        let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
        name + &initial.to_uppercase() + rest
    })
}
