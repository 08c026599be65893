//! Links code to the templates that it renders, templates to each other, and templates to their tags and filters.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::graph::{Link, Node};
use super::role::is_test_path;
use super::{Index, SymbolId};
use crate::engine::languages::LANGUAGES;
use crate::engine::languages::templates::{Template, TemplateEngine};
use crate::engine::model::{CacheKey, decode_text};
use crate::engine::repo::BlobReader;
use crate::engine::syntax::facts::{LiteralKind, Name, NoteKind, Role, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;

#[derive(Default)]
pub(super) struct Rendering {
    /// The templates that each symbol renders. For a template, this also includes the functions and related models that
    /// it uses.
    pub uses: FxHashMap<Node, Vec<Node>>,
    /// The members that each template names.
    pub members: FxHashMap<FileId, Vec<Name>>,
}

/// Each template, with the name that it is loaded by, sorted by that name.
struct Catalogue<'a>(Vec<(&'a str, FileId)>);

impl<'a> Catalogue<'a> {
    fn new(index: &'a Index, engine: &TemplateEngine) -> Self {
        let name = |path: &'a str| {
            let starts = engine.folders.iter().flat_map(|folder| path.match_indices(folder));
            let mut starts = starts.filter(|&(at, _)| at == 0 || path[..at].ends_with('/'));
            starts.next().map(|(at, folder)| &path[at + folder.len()..])
        };
        let files = (0..).map(FileId).zip(index.snapshot().entries());
        let others = files.filter(|(file, entry)| entry.is_file() && index.source(*file).is_none());
        let mut named: Vec<_> = others.filter_map(|(file, entry)| Some((name(entry.path.as_str())?, file))).collect();
        named.retain(|&(_, file)| !is_test_path(&index.path(file).parent()));
        named.sort_unstable();
        Self(named)
    }

    /// Returns the templates that a string such as `mail/{}.html` can match. An extension alone matches none.
    fn named(&self, text: &str) -> impl Iterator<Item = FileId> {
        let (start, end) = (text.split("{}").next().unwrap_or(text), text.rsplit("{}").next().unwrap_or(text));
        let is_telling = !start.is_empty() || !end.starts_with('.');
        let from = &self.0[self.0.partition_point(|(name, _)| *name < start)..];
        let alike = from.iter().take_while(move |(name, _)| is_telling && name.starts_with(start));
        alike.filter(move |(name, _)| if start == text { *name == text } else { name.ends_with(end) }).map(|it| it.1)
    }

    fn read(&self, index: &Index, engine: &TemplateEngine) -> Vec<Template> {
        let blobs: Vec<_> = self.0.iter().map(|(_, file)| index.snapshot().entries()[file.0 as usize].blob).collect();
        let key = CacheKey::new("templates", &(engine.cache_id, index.limits().bytes, &blobs));
        index.cache.load(&key).unwrap_or_else(|| {
            let read = |reader: &mut BlobReader, &blob| {
                reader.size(blob).ok().filter(|&size| size <= index.limits().bytes)?;
                Some((engine.read)(&decode_text(reader.read(blob).ok()?)))
            };
            let all = blobs.par_iter().map_init(|| index.snapshot().repository().reader(), read);
            let all: Vec<Template> = all.map(Option::unwrap_or_default).collect();
            index.cache.save(&key, &all);
            all
        })
    }
}

impl Rendering {
    pub fn new(index: &Index) -> Self {
        let mut rendering = Self::default();
        for engine in LANGUAGES.iter().filter_map(|language| language.templates()) {
            rendering.link(index, engine);
        }
        rendering
    }

    fn link(&mut self, index: &Index, engine: &TemplateEngine) {
        let catalogue = Catalogue::new(index, engine);
        let graph = index.graph();
        if catalogue.0.is_empty() {
            return;
        }
        let node = |file| graph.node(SymbolId::module(file));
        let production: Vec<FileId> = index.sources().filter(|&file| !index.is_test_code(file)).collect();
        for &file in &production {
            let facts = index.facts(file);
            for literal in facts.literals.iter().filter(|literal| literal.kind == LiteralKind::Document) {
                let user = graph.node(SymbolId { file, symbol: literal.symbol });
                self.add(user, catalogue.named(facts.text(literal.text)).map(node));
            }
        }
        let mut views: Vec<_> = production.iter().flat_map(|&file| generic_views(index, engine, file)).collect();
        views.retain(|(view, _)| !self.uses.contains_key(view));
        for (view, pattern) in views {
            self.add(view, catalogue.named(&pattern).map(node));
        }
        let mut offered: FxHashMap<(Role, Name), Vec<Node>> = FxHashMap::default();
        for &file in &production {
            let functions =
                offered_functions(index, engine, file).into_iter().map(|(name, id)| ((Role::Reads, name), id));
            let reverse_relations =
                |id: SymbolId| index.facts(file).reverse_relations(id.symbol).map(move |way| (way, id));
            for (key, id) in functions.chain(index.symbols_of(file).flat_map(reverse_relations)) {
                offered.entry(key).or_default().push(graph.node(id));
            }
        }
        for (&(_, file), template) in catalogue.0.iter().zip(catalogue.read(index, engine)) {
            for name in &template.files {
                let beside = name.starts_with('.').then(|| index.file(index.path(file).parent().join(name)?.as_str()));
                self.add(node(file), catalogue.named(name).chain(beside.flatten()).map(node));
            }
            let Template { functions, members, relations, .. } = &template;
            for (role, names) in [(Role::Reads, functions), (Role::MemberAs, members), (Role::QueriedAs, relations)] {
                self.add(node(file), names.iter().filter_map(|&name| offered.get(&(role, name))).flatten().copied());
            }
            self.members.insert(file, template.members);
        }
    }

    fn add(&mut self, user: Node, used: impl Iterator<Item = Node>) {
        used.for_each(|used| self.uses.entry(user).or_default().push(used));
    }
}

/// The symbols of the given kind that `user` refers to.
fn named_by(index: &Index, user: Node, kind: SymbolKind) -> impl Iterator<Item = SymbolId> {
    let named = index.graph().uses(user).iter().filter(|(_, link)| *link == Link::Reads);
    named.filter_map(|&(node, _)| index.graph().symbol(node)).filter(move |&id| index.symbol(id).kind == kind)
}

/// Returns the file's generic views and their subclasses, each with a pattern for the default template name of a model
/// that it refers to.
fn generic_views(index: &Index, engine: &TemplateEngine, file: FileId) -> Vec<(Node, String)> {
    let (facts, graph, mut found) = (index.facts(file), index.graph(), Vec::new());
    for id in index.symbols_of(file).filter(|&id| index.symbol(id).kind == SymbolKind::Type) {
        for base in facts.uses_of(id.symbol).iter().filter(|used| used.role == Role::Inherits) {
            let name = facts.paths[base.path as usize].name;
            let Some((_, ending)) = engine.generic_views.iter().find(|(view, _)| *view == name) else { continue };
            for view in graph.with_subclasses([graph.node(id)]) {
                let models = named_by(index, view, SymbolKind::Type).map(|model| index.name(model).to_lowercase());
                found.extend(models.map(|model| (view, format!("{{}}/{model}{ending}"))));
            }
        }
    }
    found.sort_unstable();
    found
}

/// Returns the functions that a file registers for use in templates, under their own names and under any name quoted in
/// the registration.
fn offered_functions(index: &Index, engine: &TemplateEngine, file: FileId) -> Vec<(Name, SymbolId)> {
    let (facts, mut offered) = (index.facts(file), Vec::new());
    let mut offer = |id: SymbolId, words: &str| {
        let given = words.split(['"', '\'']).skip(1).step_by(2).map(Name::of);
        offered.extend(given.chain([index.symbol(id).name]).map(|name| (name, id)));
    };
    let is_library = (engine.is_tag_library)(index.path(file));
    let may_offer = facts.paths.iter().any(|step| engine.registering_members.contains(&step.name));
    for id in index.symbols_of(file) {
        let symbol = index.symbol(id);
        if symbol.kind == SymbolKind::Function && symbol.traits.contains(Traits::DECORATED) {
            let marks = facts.notes_of(id.symbol).iter().filter(|note| note.kind == NoteKind::Mark);
            let offers = |mark: &&str| is_library || (engine.is_registering_decorator)(mark);
            marks.map(|note| facts.text(note.text)).filter(offers).for_each(|mark| offer(id, mark));
        }
        let mut steps = facts.uses_of(id.symbol).iter().flat_map(|used| facts.steps_back(used.path));
        if is_library && symbol.kind == SymbolKind::Statement
            || may_offer && steps.any(|step| engine.registering_members.contains(&step.name))
        {
            let functions = named_by(index, index.graph().node(id), SymbolKind::Function);
            functions.for_each(|function| offer(function, facts.label(id.symbol)));
        }
    }
    offered
}
