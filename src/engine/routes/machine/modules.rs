//! Loads files as modules, and looks up names in them.

use super::super::program::Word;
use super::super::value::{Deferred, Kind, ObjectId, Role, RunId, Site, Value};
use super::super::{Position, mentions};
use super::Machine;
use super::branches::Journal;
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::{LiteralKind, Name};
use crate::engine::syntax::layout::{FileId, Module};

/// The name under which a module's scope holds the path of its file.
pub const FILE: &str = "#file";

impl<'p> Machine<'p> {
    pub fn snapshot(&self) -> &'p Snapshot {
        self.project.code.snapshot()
    }

    pub fn path(&self, file: FileId) -> &'p RepoPath {
        file.path(self.snapshot())
    }

    /// Returns the files that may be involved in routing, each with its module scope.
    pub fn roots(&self) -> Vec<(FileId, Value)> {
        self.project.roots.iter().filter_map(|root| Some((*root, (*self.modules.get(root)?).into()))).collect()
    }

    /// Returns the position at which a file defines or exports a name, or the start of the file if it does neither.
    pub fn site_of(&self, file: FileId, name: &str) -> Site {
        let facts = self.project.facts(file);
        let mut symbols = facts.into_iter().flat_map(|facts| &facts.symbols);
        let byte = symbols.find(|symbol| symbol.name == Name::of(name)).map_or(0, |symbol| symbol.bytes.start);
        Site { position: Position { file, byte }, line: 0 }
    }

    /// Returns the URL path literals in every production file that uses one of these names.
    pub fn urls_beside(&self, names: &[&str]) -> Vec<&'p str> {
        let code = self.project.code;
        let files = code.files().iter().filter(|(file, facts)| !code.is_test_code(*file) && mentions(facts, names));
        let mut urls = Vec::new();
        for (_, facts) in files {
            let literals = facts.literals.iter().filter(|literal| literal.kind == LiteralKind::Url);
            urls.extend(literals.map(|literal| facts.text(literal.text)));
        }
        urls
    }

    pub(super) fn load_root(&mut self, file: FileId) {
        self.file = file;
        let scope = self.load(file);
        for (_, member) in self.objects[scope.0].members.clone() {
            if member.origin.is_some() {
                self.force_if_cheap(&member);
            }
        }
    }

    fn load(&mut self, file: FileId) -> ObjectId {
        if !self.modules.contains_key(&file) && self.project.is_eager(file) {
            for package in self.project.packages_around(file).into_iter().rev() {
                self.run_file(package);
            }
        }
        self.run_file(file)
    }

    fn run_file(&mut self, file: FileId) -> ObjectId {
        if let Some(&scope) = self.modules.get(&file) {
            return scope;
        }
        let outer =
            (std::mem::replace(&mut self.speculation.current, RunId(0)), std::mem::take::<Journal>(&mut self.journal));
        let scope = self.allocate(Role::Module(None));
        self.objects[scope.0].file = file;
        self.modules.insert(file, scope);
        self.store(scope, &FILE.into(), Value::text(&format!("/{}", self.path(file))));
        self.loading.push(scope);
        self.framed(file, |machine| {
            for statement in machine.project.program(file).map_or(&[][..], |program| &program.body) {
                machine.evaluate(statement, scope);
                machine.frame.exit = None;
            }
        });
        self.loading.pop();
        (self.speculation.current, self.journal) = outer;
        scope
    }

    pub(super) fn module_value(&mut self, file: FileId) -> Value {
        if self.path(file).extension() == "json" {
            return self.json(self.path(file).as_str()).unwrap_or_default();
        }
        let scope = self.load(file);
        match self.project.program(file).and_then(|program| program.value.as_ref()) {
            Some(value) => self.evaluate(value, scope),
            None => scope.into(),
        }
    }

    pub fn json(&mut self, path: &str) -> Option<Value> {
        let document = serde_json::from_str(&self.snapshot().text(path)?).ok()?;
        Some(self.json_value(&document))
    }

    fn json_value(&mut self, json: &serde_json::Value) -> Value {
        use serde_json::Value as Json;
        self.descend(|machine| match json {
            Json::Null => Kind::Null.into(),
            Json::Bool(truth) => Kind::Bool(*truth).into(),
            Json::Number(number) => number.as_i64().map_or(Kind::Unknown, Kind::Number).into(),
            Json::String(text) => Value::text(text),
            Json::Array(items) => {
                let items = items.iter().map(|item| machine.json_value(item)).collect();
                machine.new_list(items)
            }
            Json::Object(members) => {
                let members =
                    members.iter().map(|(key, value)| (key.as_str().into(), machine.json_value(value))).collect();
                machine.new_record(members)
            }
        })
    }

    pub fn import(&mut self, from: FileId, module: &str) -> Value {
        match self.project.code.layout().resolve(from, module) {
            Some(found) => self.open(found),
            None => self.new_term(module.strip_prefix("node:").unwrap_or(module).into(), None, None),
        }
    }

    /// Resolves a dotted string to a module, or to a member of one.
    pub fn import_dotted(&mut self, path: &str) -> Value {
        let path = path.replace(':', ".");
        let is_module = |end: &usize| self.project.code.layout().resolve(self.file, &path[..*end]).is_some();
        let ends = std::iter::once(path.len()).chain(path.rmatch_indices('.').map(|(dot, _)| dot));
        let end = ends.filter(|end| *end > 0).find(is_module).unwrap_or(path.len());
        let module = self.import(self.file, &path[..end]);
        path[end..]
            .split('.')
            .filter(|name| !name.is_empty())
            .fold(module, |owner, name| self.member(&owner, &name.into()))
    }

    /// The file of the outermost function that is running, or else of the module.
    pub fn entry_file(&self) -> FileId {
        self.stack.first().map_or(self.file, |function| function.file)
    }

    /// Makes `file` the current file, from which later lookups by name start.
    pub fn stand_in(&mut self, file: FileId) {
        self.file = file;
    }

    pub fn open(&mut self, module: Module) -> Value {
        match module {
            Module::Package(package) => Kind::Package(package).into(),
            Module::File(file) if self.project.is_eager(file) || self.modules.contains_key(&file) => {
                self.module_value(file)
            }
            Module::File(file) => self.defer(Deferred::Module(file)),
        }
    }

    pub(super) fn submodule(&mut self, scope: ObjectId, name: &Word) -> Option<Value> {
        let parent = Module::File(self.objects[scope.0].file);
        let module = self.project.code.layout().submodule(parent, Name::of(name))?;
        Some(self.open(module))
    }

    /// Looks up a name that the current file can use without importing it.
    pub(super) fn unimported(&mut self, name: &Word) -> Option<Value> {
        let layout = self.project.code.layout();
        let neighbour = layout.neighbours(self.file).and_then(|package| self.in_module(package, name));
        neighbour.or_else(|| layout.global(self.file, Name::of(name)).map(|module| self.open(module)))
    }

    /// Looks up a name in a module. In a package, only the file that defines the name is loaded.
    pub(super) fn in_module(&mut self, module: Module, name: &Word) -> Option<Value> {
        for file in self.project.definers(module, name, false) {
            let scope = self.open(Module::File(file));
            match scope.object() {
                Some(scope) if self.objects[scope.0].get(name).is_none() => {}
                _ => return Some(self.member(&scope, name)),
            }
        }
        let module = self.project.code.layout().submodule(module, Name::of(name))?;
        Some(self.open(module))
    }

    /// Finds a method that is declared outside its type, as in Go and Rust. Programs bind it as `Type.method`.
    pub(super) fn outside_method(&mut self, class: &str, name: &str, scope: ObjectId) -> Option<Value> {
        if !self.project.stack.has_outside_methods() {
            return None;
        }
        let (key, file) = (format!("{class}.{name}"), self.objects[scope.0].file);
        let here = || self.objects[self.modules.get(&self.file)?.0].get(&key).cloned();
        self.local(&key, scope).or_else(here).or_else(|| {
            let package = self.project.code.layout().neighbours(file)?;
            self.project.definers(package, name, true).into_iter().find_map(|file| {
                let scope = self.load(file);
                self.objects[scope.0].get(&key).cloned()
            })
        })
    }
}
