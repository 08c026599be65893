//! Splits a changed file into edits, each with the requirement ids that apply to it on the base and on the head.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use super::{Exclusion, Rule, Sides};
use crate::engine::index::{FileImpact, FileRole, Index, SymbolId};
use crate::engine::model::{Location, RepoPath, TestId};
use crate::engine::requirements::{Catalog, Link, Marker, Markers, Nearness, Scenario, scenarios};
use crate::engine::syntax::facts::{Facts, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;

/// One changed symbol, scenario or declaration. At least one of `head` and `base` is set.
#[derive(Default)]
pub struct Edit {
    /// Empty for a whole file.
    pub name: String,
    pub head: Option<Version>,
    pub base: Option<Version>,
}

pub struct Version {
    pub location: Location,
    pub lines: Range<u32>,
    pub subject: EditedItem,
    pub links: Vec<Link>,
    /// Where the links were found.
    pub rule: Rule,
}

pub enum EditedItem {
    Code(SymbolId),
    /// A helper, fixture or hook.
    TestCode(SymbolId),
    Scenario(TestId),
    Declaration,
}

pub fn edits(sides: &Sides, file: &FileImpact) -> Result<Vec<Edit>, Exclusion> {
    let (head, base) = (sides.impact.head(), sides.impact.base());
    let new = file
        .change
        .new_path()
        .and_then(|path| Side::new(head, sides.head.catalog(), path, |id| sides.head.markers(id)));
    let old = file.change.old_path().and_then(|path| Side::new(base, sides.base, path, |_| None));
    let both = || new.iter().chain(&old);
    let edits = if both().any(|side| !side.catalog.declared_in(side.path()).is_empty()) {
        declarations(new.as_ref(), old.as_ref())
    } else if Scenario::is_in(file.path()) && both().all(Side::is_small) {
        changed_scenarios(new.as_ref(), old.as_ref())
    } else if is_documentation(sides, file) && !both().any(Side::is_live_code) {
        return Err(Exclusion::Docs);
    } else {
        changed_symbols(file, new.as_ref(), old.as_ref())
    };
    if edits.is_empty() { Err(Exclusion::CommentsOrLayout) } else { Ok(edits) }
}

/// Whether the file is only documentation. A document that code reads, or that the settings link to tests, is not.
fn is_documentation(sides: &Sides, file: &FileImpact) -> bool {
    let is_document = file.role == FileRole::Docs || file.path().stem().eq_ignore_ascii_case("readme");
    is_document && file.readers.is_empty() && !sides.needed.has_indirect_tests(file.path())
}

/// One commit's version of a file.
struct Side<'a> {
    index: &'a Index,
    catalog: &'a Catalog,
    file: FileId,
    facts: &'a Facts,
    markers: Cow<'a, Markers>,
}

impl<'a> Side<'a> {
    fn new(
        index: &'a Index,
        catalog: &'a Catalog,
        path: &RepoPath,
        known: impl Fn(FileId) -> Option<&'a Markers>,
    ) -> Option<Self> {
        let file = index.file(path.as_str())?;
        let mut side = Self { index, catalog, file, facts: index.facts(file), markers: Cow::default() };
        side.markers = match known(file) {
            Some(markers) => Cow::Borrowed(markers),
            None if index.language(file).is_some() => Cow::Owned(Markers::of(side.facts, catalog)),
            None => Cow::Owned(Markers::of_unparsed(&side.text(), catalog)),
        };
        Some(side)
    }

    fn path(&self) -> &'a RepoPath {
        self.index.path(self.file)
    }

    fn is_small(&self) -> bool {
        let snapshot = self.index.snapshot();
        let size = snapshot.entry(self.path().as_str()).and_then(|entry| snapshot.repository().size(entry.blob).ok());
        size.is_some_and(|size| size <= self.index.limits().bytes)
    }

    fn text(&self) -> String {
        self.is_small().then(|| self.index.snapshot().text(self.path().as_str())).flatten().unwrap_or_default()
    }

    /// Whether this is code that is used outside the documentation. A real package may be called `docs`.
    fn is_live_code(&self) -> bool {
        let is_used_elsewhere = || {
            let users = self.index.dependents([SymbolId::module(self.file)]);
            users.iter().any(|user| FileRole::of(self.index.path(user.file)) != FileRole::Docs)
        };
        self.index.language(self.file).is_some() && is_used_elsewhere()
    }

    fn version(&self, line: u32, subject: EditedItem, rule: Rule, links: Vec<Link>) -> Version {
        Version { location: Location::new(self.path().clone(), line), lines: line..line + 1, subject, links, rule }
    }

    fn symbol(&self, symbol: u32, mut written: impl Iterator<Item = Range<u32>>) -> Version {
        let (facts, id) = (self.facts, SymbolId { file: self.file, symbol });
        let has = |traits| facts.lineage(symbol).find(|&at| facts.symbol(at).traits.intersects(traits));
        let is_collected = self.index.layout(self.file).is_some_and(|layout| layout.collects(self.file));
        let in_test_file = self.index.is_test_code(self.file);
        let test = has(Traits::TEST).filter(|_| is_collected || in_test_file);
        let is_test_code = in_test_file || (is_collected && has(Traits::SUITE | Traits::TEST_ONLY).is_some());
        let (rule, markers): (Rule, Vec<&Marker>) = match (test, self.markers.nearest(facts, symbol)) {
            (Some(test), _) => (Rule::Test, self.markers.of_test(facts, test)),
            (None, Some((_, markers))) if is_test_code => (Rule::Test, markers),
            (None, Some((Nearness::Symbol, markers))) => (Rule::Symbol, markers),
            (None, Some((Nearness::Class, markers))) => (Rule::Class, markers),
            (None, Some((Nearness::Header, markers))) => (Rule::Header, markers),
            (None, None) => (Rule::Test, self.markers.all().filter(|_| in_test_file).collect()),
        };
        let subject = if is_test_code && test.is_none() { EditedItem::TestCode(id) } else { EditedItem::Code(id) };
        let lines = if symbol == 0 { 1..u32::MAX } else { facts.symbol(symbol).lines.clone() };
        let first = written.find(|hunk| hunk.start < lines.end && lines.start < hunk.end);
        let line = first.map_or(lines.start, |hunk| hunk.start.max(lines.start));
        let links = markers.into_iter().map(|marker| marker.link.clone()).collect();
        Version { lines, ..self.version(line, subject, rule, links) }
    }

    /// The key that identifies a symbol across both commits.
    fn key(&self, symbol: u32) -> (String, u8) {
        (self.facts.qualified_name(symbol), self.facts.symbol(symbol).kind as u8)
    }

    fn tags(&self) -> BTreeSet<((String, u8), &str)> {
        let tag = |marker| {
            let Marker { link, symbol, .. }: &Marker = marker;
            (self.key(*symbol), link.outdated.as_deref().unwrap_or(&link.id))
        };
        self.markers.attached().map(tag).collect()
    }

    /// Returns the changed symbols, and those whose key is in `retagged`. With `is_whole`, returns every symbol.
    fn changed(&self, symbols: &[SymbolId], retagged: &BTreeSet<(String, u8)>, is_whole: bool) -> Vec<u32> {
        let all = 0..self.facts.symbols.len() as u32;
        let is_changed = |at: &u32| {
            is_whole
                || symbols.binary_search_by_key(at, |id| id.symbol).is_ok()
                || (!retagged.is_empty() && retagged.contains(&self.key(*at)))
        };
        all.filter(is_changed).collect()
    }

    /// Whether an added or removed symbol is only an import or a container, whose change the file's other edits already
    /// imply.
    fn is_companion(&self, symbol: u32) -> bool {
        let Self { facts, .. } = self;
        let holds_others = facts.descendants(symbol).next().is_some();
        match facts.symbol(symbol).kind {
            SymbolKind::Import => true,
            SymbolKind::Module | SymbolKind::Namespace | SymbolKind::Statement | SymbolKind::Type => holds_others,
            _ => holds_others && facts.symbol(symbol).traits.contains(Traits::SUITE),
        }
    }
}

fn declarations(new: Option<&Side>, old: Option<&Side>) -> Vec<Edit> {
    let versions = |side: Option<&Side>| -> Vec<Version> {
        let Some(side) = side else { return Vec::new() };
        let declared = side.catalog.declared_in(side.path()).iter();
        declared
            .map(|(id, line)| side.version(*line, EditedItem::Declaration, Rule::Index, vec![Link::to(id)]))
            .collect()
    };
    let kept = versions(new).into_iter().map(|version| Edit { head: Some(version), ..Edit::default() });
    kept.chain(versions(old).into_iter().map(|version| Edit { base: Some(version), ..Edit::default() })).collect()
}

fn changed_scenarios(new: Option<&Side>, old: Option<&Side>) -> Vec<Edit> {
    let texts = [new, old].map(|side| side.map(Side::text).unwrap_or_default());
    let [after, before] = [scenarios(&texts[0]), scenarios(&texts[1])];
    let mut edits: BTreeMap<(Vec<&str>, &str), Edit> = BTreeMap::new();
    for (side, these, those, is_head) in [(new, &after, &before, true), (old, &before, &after, false)] {
        let Some(side) = side else { continue };
        for scenario in these.iter().filter(|scenario| !those.iter().any(|other| scenario.is_same_as(other))) {
            let links = side.catalog.links_of(scenario).into_iter().map(|(link, _)| link).collect();
            let version =
                side.version(scenario.line, EditedItem::Scenario(scenario.id(side.path())), Rule::Test, links);
            let edit = edits.entry((scenario.groups.clone(), scenario.title)).or_default();
            edit.name = scenario.title.to_owned();
            match if is_head { &mut edit.head } else { &mut edit.base } {
                Some(namesake) => namesake.links.extend(version.links),
                empty => *empty = Some(version),
            }
        }
    }
    edits.into_values().collect()
}

fn changed_symbols(file: &FileImpact, new: Option<&Side>, old: Option<&Side>) -> Vec<Edit> {
    // A symbol's digest ignores comments, but adding or removing an id still counts as a change.
    let [after, before] = [new, old].map(|side| side.map(Side::tags).unwrap_or_default());
    let retagged = after.symmetric_difference(&before).map(|(key, _)| key.clone()).collect();
    let is_whole = file.changed.iter().chain(&file.replaced).any(|id| id.symbol == 0);

    let mut replaced: BTreeMap<(String, u8), VecDeque<u32>> = BTreeMap::new();
    if let Some(old) = old {
        old.changed(&file.replaced, &retagged, is_whole)
            .into_iter()
            .for_each(|at| replaced.entry(old.key(at)).or_default().push_back(at));
    }
    let mut pairs: Vec<[Option<(&Side, u32)>; 2]> = Vec::new();
    for (new, at) in new
        .into_iter()
        .flat_map(|new| new.changed(&file.changed, &retagged, is_whole).into_iter().map(move |at| (new, at)))
    {
        pairs.push([Some((new, at)), old.zip(replaced.get_mut(&new.key(at)).and_then(VecDeque::pop_front))]);
    }
    pairs.extend(replaced.into_values().flatten().map(|at| [None, old.zip(Some(at))]));

    let is_companion = |pair: &[Option<(&Side, u32)>; 2]| {
        (is_whole || pair.iter().any(Option::is_none))
            && pair.iter().flatten().all(|&(side, at)| side.is_companion(at) && !retagged.contains(&side.key(at)))
    };
    if !pairs.iter().all(is_companion) {
        pairs.retain(|pair| !is_companion(pair));
    }
    let hunks = &file.change.hunks;
    let edit = |[head, base]: [Option<(&Side, u32)>; 2]| Edit {
        name: head.or(base).map(|(side, at)| side.facts.qualified_name(at)).unwrap_or_default(),
        head: head.map(|(side, at)| side.symbol(at, hunks.iter().map(|hunk| hunk.new.clone()))),
        base: base.map(|(side, at)| side.symbol(at, hunks.iter().map(|hunk| hunk.old.clone()))),
    };
    pairs.into_iter().map(edit).collect()
}
