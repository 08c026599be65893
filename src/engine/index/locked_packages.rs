//! Finds the code that uses the packages which a change to a lock file affects.

use super::{Index, SymbolId};
use crate::engine::languages::locks::LockFiles;
use crate::engine::languages::{CONVENTIONS, LANGUAGES};
use crate::engine::repo::FileChange;
use crate::engine::syntax::facts::{Name, Receiver};
use crate::engine::syntax::lists::starts_with_any;

/// The head's symbols that import or name an affected package. `None` if the file is no lock file that Sprag reads, or if
/// a package may be used in a way that the code does not show.
pub(super) fn users(base: &Index, head: &Index, change: &FileChange) -> Option<Vec<SymbolId>> {
    let path = change.new_path().filter(|path| change.old_path() == Some(path))?;
    let [old, new] = [base, head].map(|index| index.snapshot().text(path.as_str()));
    let (old, new) = old.zip(new)?;
    let (language, format, old, new) = LANGUAGES.iter().enumerate().find_map(|(at, language)| {
        let format = language.lock_files()?;
        Some((at, format, (format.read)(path.file_name(), &old)?, (format.read)(path.file_name(), &new)?))
    })?;
    let affected = old.affected(&new);
    // A library loads a database's driver by a name in its settings.
    let is_used_unseen = |package: &&str| starts_with_any(package, format.tools) || is_driver(package);
    if old.settings != new.settings || affected.is_empty() || affected.keys().any(is_used_unseen) {
        return None;
    }
    let mut users = Vec::new();
    for (package, is_top) in affected {
        let found = users_of(head, language, format, package);
        if found.is_empty() && is_top {
            return None;
        }
        users.extend(found);
    }
    (!users.is_empty()).then_some(users)
}

fn is_driver(package: &str) -> bool {
    starts_with_any(package, CONVENTIONS.database_modules)
}

fn users_of(index: &Index, language: usize, format: &LockFiles, package: &str) -> Vec<SymbolId> {
    let global = (format.global_name)(package).map(|name| (Receiver::Scope, Name::of(&name)));
    let mut users = Vec::new();
    for (file, _, facts) in index.sources_in(language).files {
        let imports = facts.imports.iter().filter(|import| (format.provides)(package, facts.text(import.module)));
        users.extend(imports.map(|import| SymbolId { file, symbol: import.symbol }));
        if facts.paths.iter().any(|step| Some((step.on, step.name)) == global) {
            // The package may be used in an attribute or macro that belongs to no symbol, so count every symbol in the
            // file as a user.
            users.extend(index.symbols_of(file));
        }
    }
    users
}
