//! Decides which edits outside function bodies can be narrowed with the coverage map: signatures, imports, class
//! bodies, constants, export lists, and added or removed definitions. For any edit that may have a side effect at load
//! time, tests are selected with the dependency graph instead.

use std::collections::BTreeSet;

use super::touched::{Touched, is_marked};
use crate::engine::index::{FileImpact, FileRole, Impact, Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::words::identifiers;
use crate::engine::repo::RepoError;
use crate::engine::syntax::facts::{Binding, Import, Name, SymbolKind, Traits};
use crate::engine::syntax::layout::{FileId, Module};

/// Words in the path of a file whose constants a library may read by their names.
const SETTINGS_WORDS: [&str; 4] = ["settings", "config", "conf", "configuration"];

/// Records the code that the file's edits affect. Returns the edits that coverage cannot narrow, whose tests must be
/// selected with the dependency graph.
pub(super) fn split(
    impact: &Impact,
    file: &FileImpact,
    map: &CoverageMap,
    touched: &mut Touched,
) -> Result<FileImpact, RepoError> {
    let (base, head) = (impact.base(), impact.head());
    let mut rest = file.clone();
    let is_new = file.change.old.is_none();
    let is_measured = map.executable.contains_key(file.path()) && file.changed.iter().all(|id| id.symbol != 0);
    let new = head.file(file.path().as_str()).filter(|&new| {
        let is_plain = if is_new { !has_effects(head, new) && head.gap_of(new).is_none() } else { is_measured };
        is_plain && !file.change.is_renamed() && file.role == FileRole::Source && file.unknown_users.is_none()
    });
    let Some(new) = new else { return Ok(rest) };
    let mut edits = Edits { impact, file, old: base.file(file.path().as_str()), new, touched };
    rest.changed.clear();
    rest.removed.clear();
    for &id in file.changed.iter().filter(|id| id.symbol != 0) {
        if !edits.add_changed(id)? {
            rest.changed.push(id);
        }
    }
    for &id in &file.removed {
        if !edits.add_removed(id)? {
            rest.removed.push(id);
        }
    }
    Ok(rest)
}

/// Whether loading a file may do more than define names.
fn has_effects(index: &Index, file: FileId) -> bool {
    let facts = index.facts(file);
    facts.children(0).any(|symbol| runs_on_load(index, SymbolId { file, symbol }))
        || facts.imports.iter().any(|import| import.binding == Binding::Nothing)
}

fn runs_on_load(index: &Index, id: SymbolId) -> bool {
    let symbol = index.symbol(id);
    let is_eager = symbol.traits.contains(Traits::RUNS_ON_LOAD) && symbol.kind == SymbolKind::Statement;
    is_eager
        || symbol.traits.intersects(Traits::RUNS_AUTOMATICALLY | Traits::FIXTURE)
        || symbol.kind != SymbolKind::Type && is_marked(index, id)
}

fn import_of(index: &Index, id: SymbolId) -> Option<&Import> {
    index.facts(id.file).imports.iter().find(|import| import.symbol == id.symbol)
}

struct Edits<'a, 'b> {
    impact: &'a Impact,
    file: &'a FileImpact,
    old: Option<FileId>,
    new: FileId,
    touched: &'a mut Touched<'b>,
}

impl Edits<'_, '_> {
    /// Returns the symbols of the base that have the same qualified name as this symbol of the head.
    fn earlier(&self, id: SymbolId) -> Vec<SymbolId> {
        let (base, head) = (self.impact.base(), self.impact.head());
        let symbols = self.old.into_iter().flat_map(|file| base.symbols_of(file));
        symbols
            .filter(|&old| base.symbol(old).name == head.symbol(id).name && base.name(old) == head.name(id))
            .collect()
    }

    /// Returns whether the map can tell which tests the symbol's change affects.
    fn add_changed(&mut self, id: SymbolId) -> Result<bool, RepoError> {
        let (base, head) = (self.impact.base(), self.impact.head());
        let symbol = head.symbol(id);
        let earlier = self.earlier(id);
        let is_opaque = |index: &Index, id: SymbolId| {
            let symbol = index.symbol(id);
            let is_computed = symbol.kind == SymbolKind::Value && symbol.traits.contains(Traits::RUNS_ON_LOAD);
            let is_conditional = index.symbol(SymbolId { symbol: symbol.parent, ..id }).kind == SymbolKind::Statement
                && symbol.kind != SymbolKind::Method;
            runs_on_load(index, id) || is_computed || is_conditional || index.serves_tests(id)
        };
        let is_new_file = self.old.is_none();
        if !is_new_file && (is_opaque(head, id) || earlier.iter().any(|&old| is_opaque(base, old))) {
            return Ok(false);
        }
        if symbol.kind == SymbolKind::Import && !self.loads_the_same(head, id, base, self.old) {
            return Ok(false);
        }
        if CONVENTIONS.export_lists.contains(&head.facts(id.file).label(id.symbol)) {
            return self.add_exports(id, &earlier);
        }
        let is_setting = || identifiers(self.file.path().as_str()).any(|word| SETTINGS_WORDS.contains(&word));
        if symbol.kind == SymbolKind::Value && is_setting() {
            return Ok(false);
        }
        if self.may_stop_loading(id, &earlier)? {
            return Ok(false);
        }
        if earlier.is_empty() {
            return self.add_new(id);
        }
        // If none of its earlier versions was replaced, the symbol either moved or only its docstring changed.
        let has_same_docstring = |old: &SymbolId| {
            base.facts(old.file).docstring_of(old.symbol) == head.facts(id.file).docstring_of(id.symbol)
        };
        let is_read = || head.symbols_with(Traits::READS_DOCSTRINGS).next().is_some();
        if !earlier.iter().any(|old| self.file.replaced.contains(old))
            || !earlier.iter().all(has_same_docstring) && is_read()
        {
            return Ok(false);
        }
        for old in earlier {
            match base.symbol(old).kind {
                SymbolKind::Function | SymbolKind::Method => self.touched.add_signature(old)?,
                SymbolKind::Import if !self.loads_the_same(base, old, head, Some(self.new)) => return Ok(false),
                SymbolKind::Type if is_marked(base, old) != is_marked(head, id) => return Ok(false),
                SymbolKind::Type | SymbolKind::Value | SymbolKind::Import => self.touched.add(old)?,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Whether an edited declaration gains a default or value that refers to an undefined name, which would stop the
    /// file from loading.
    fn may_stop_loading(&self, id: SymbolId, earlier: &[SymbolId]) -> Result<bool, RepoError> {
        let (base, head) = (self.impact.base(), self.impact.head());
        if earlier.is_empty() || !head.language(id.file).is_some_and(|language| language.runs_top_down()) {
            return Ok(false);
        }
        let old_text = self.old.map(|file| base.source_text(file)).transpose()?.unwrap_or_default();
        let text = head.source_text(id.file)?;
        let code = head.symbol(id).code(&text);
        let header =
            head.details(id.file)?.ok().and_then(|it| code.get(..it.function(id.symbol)?.header_length as usize));
        let values = header.unwrap_or(code).split('=').skip(1).map(str::trim_start);
        let mut names =
            values.filter(|value| value.starts_with(char::is_alphabetic)).filter_map(|it| identifiers(it).next());
        Ok(names.any(|word| {
            !earlier.iter().any(|&old| identifiers(base.symbol(old).code(&old_text)).any(|known| known == word))
                && !CONVENTIONS.literal_names.contains(&word)
                && head.look_up(id.file, &[word]).is_undefined()
        }))
    }

    /// Whether an import in one commit adds no load-time side effects compared with the `other` commit.
    fn loads_the_same(&self, index: &Index, id: SymbolId, other: &Index, other_file: Option<FileId>) -> bool {
        let Some(import) = import_of(index, id).filter(|import| import.binding == Binding::Name) else { return false };
        let module = index.facts(id.file).text(import.module);
        let target = index.look_up(id.file, &[index.facts(id.file).label(id.symbol)]);
        let is_on_both_sides = other_file.map(|file| other.facts(file)).is_some_and(|facts| {
            facts.imports.iter().any(|it| facts.text(it.module) == module && it.loaded_by == import.loaded_by)
        });
        if import.loaded_by.is_none() || is_on_both_sides && target.files.is_empty() {
            return true;
        }
        match index.resolve(id.file, module) {
            // A library that is imported but never referenced is imported for its side effects.
            None => !index.users_of(id).symbols.is_empty(),
            Some(Module::File(file)) if !is_on_both_sides && has_effects(index, file) => false,
            Some(_) => !target.files.iter().any(|&file| has_effects(index, file)),
        }
    }

    /// Handles a new definition, and returns whether coverage can narrow it. A new definition affects only its users,
    /// which are also new or edited, unless it overrides or shadows an existing name.
    fn add_new(&mut self, id: SymbolId) -> Result<bool, RepoError> {
        let head = self.impact.head();
        let symbol = head.symbol(id);
        let parent = SymbolId { symbol: symbol.parent, ..id };
        if symbol.parent != 0
            && self.file.changed.contains(&parent)
            && (self.earlier(parent).is_empty() || head.symbol(parent).is_function())
        {
            return Ok(true);
        }
        if let Some(owner) = head.owner_of(id).filter(|_| symbol.kind == SymbolKind::Method) {
            if owner.file != id.file {
                return Ok(false);
            }
            return self.earlier(owner).into_iter().try_for_each(|old| self.touched.add(old)).map(|()| true);
        }
        let users = head.users_of(id);
        let is_changed =
            |user: &SymbolId| self.impact.file(head.path(user.file)).is_some_and(|it| it.changed.contains(user));
        // A class or constant that no code refers to may still be discovered by a library.
        let is_inert = !matches!(symbol.kind, SymbolKind::Type | SymbolKind::Value) || !users.symbols.is_empty();
        let is_registered = symbol.kind == SymbolKind::Type && (is_marked(head, id) || head.derives_from_hook(id));
        Ok(is_inert && !is_registered && users.symbols.iter().chain(&users.uncertain).all(is_changed))
    }

    fn add_removed(&mut self, id: SymbolId) -> Result<bool, RepoError> {
        let (base, head) = (self.impact.base(), self.impact.head());
        let symbol = base.symbol(id);
        let parent = SymbolId { symbol: symbol.parent, ..id };
        if runs_on_load(base, id) || symbol.kind == SymbolKind::Statement {
            return Ok(false);
        }
        if self.file.removed.contains(&parent) {
            return Ok(true);
        }
        if symbol.kind == SymbolKind::Import && !self.loads_the_same(base, id, head, Some(self.new)) {
            return Ok(false);
        }
        // If an unchanged import still refers to the removed symbol, the whole importing file fails to load.
        let is_left =
            |import: &SymbolId| self.impact.file(base.path(import.file)).is_none_or(|it| !it.replaced.contains(import));
        if base.users_of(id).imports.iter().any(is_left) {
            return Ok(false);
        }
        if symbol.is_function() {
            self.touched.add_function(id)?;
        }
        self.touched.add(id)?;
        Ok(true)
    }

    /// Handles an edited export list, such as `__all__`. Adding or removing a name changes what wildcard imports bind.
    fn add_exports(&mut self, list: SymbolId, earlier: &[SymbolId]) -> Result<bool, RepoError> {
        let (base, head) = (self.impact.base(), self.impact.head());
        let (&[old], true) = (earlier, head.symbol(list).uses.is_empty()) else { return Ok(false) };
        let names = |index: &Index, id: SymbolId| -> Result<BTreeSet<Name>, RepoError> {
            let text = index.source_text(id.file)?;
            let quoted = index.symbol(id).code(&text).split(['"', '\'']).skip(1).step_by(2);
            Ok(quoted.map(Name::of).collect())
        };
        let defined = |index: &Index, file: FileId, name: Name| -> Vec<SymbolId> {
            let symbols = index.symbols_of(file).filter(|&id| index.facts(file).scope_of(id.symbol) == 0);
            symbols.filter(|&id| index.symbol(id).name == name).collect()
        };
        let (before, after) = (names(base, old)?, names(head, list)?);
        // If the list exports a name that the module does not define, every wildcard import of the module fails.
        if !base.symbol(old).uses.is_empty()
            || after.difference(&before).any(|&name| defined(head, list.file, name).is_empty())
        {
            return Ok(false);
        }
        for &name in before.symmetric_difference(&after) {
            defined(base, old.file, name).into_iter().try_for_each(|id| self.touched.add_export(id))?;
        }
        self.touched.add_export(old)?;
        Ok(true)
    }
}
