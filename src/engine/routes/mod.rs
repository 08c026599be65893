//! Finds the HTTP routes that a program registers.
//!
//! Each language lowers its syntax to a common intermediate representation, defined in [`program`]. An abstract
//! interpreter, called the machine, runs those programs and asks each [`Framework`] to evaluate the calls to its
//! package. The routes registered with the routers are then collected into a table.

mod applications;
mod doubts;
pub(crate) mod lowering;
pub(crate) mod machine;
pub(crate) mod paths;
pub mod program;
mod project;
pub(crate) mod routers;
mod table;
pub(crate) mod value;

use serde::{Deserialize, Serialize};
use tree_sitter::Tree;

pub use self::applications::{Application, Found, Served};
pub use self::doubts::BlindSpot;
pub use self::machine::Machine;
use self::program::Program;
use self::project::{Project, is_within};
pub use self::routers::RouterId;
pub use self::value::{Call, Site, Value};
use crate::engine::model::{Gap, RepoPath};
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::{Facts, Name};
use crate::engine::syntax::layout::{FileId, ImportResolver};
use crate::engine::wording::RouteGap;

/// Increment this whenever the same programs produce different routes.
pub const ROUTES_VERSION: u32 = 10;
/// The stack size that the interpreter needs at its maximum depth in an unoptimised build. Only the pages that are used
/// take memory.
const STACK_BYTES: usize = 256 << 20;

/// A byte offset in a file's decoded text. It identifies the innermost symbol at that offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub file: FileId,
    pub byte: u32,
}

/// A language's web frameworks.
pub trait WebStack: Sync {
    fn lower(&self, tree: &Tree, source: &str) -> Program;

    fn frameworks(&self) -> &'static [&'static dyn Framework];

    /// The packages of well-known frameworks whose routes Sprag cannot read. Using one of them is reported as a gap.
    fn unread_frameworks(&self) -> &'static [&'static str];

    /// Whether methods are declared outside their types, as in Go and Rust.
    fn has_outside_methods(&self) -> bool;
}

/// A model of one library, which tells the route interpreter what the library's functions and methods do.
pub trait Framework: Sync {
    /// The modules that the framework is imported from. Their submodules count too.
    fn packages(&self) -> &'static [&'static str] {
        &[]
    }

    /// The names that create routers. A file that imports the framework can create a router only if it uses one of
    /// them.
    fn keywords(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether calling the package itself creates a router, whatever name the file imports it under.
    fn is_callable(&self) -> bool {
        false
    }

    /// Whether a file should be interpreted even though it does not import the framework.
    fn is_entry(&self, _facts: &Facts) -> bool {
        false
    }

    /// Whether a file defines a route by its path alone (file-based routing).
    fn is_route_file(&self, _snapshot: &Snapshot, _path: &RepoPath) -> bool {
        false
    }

    /// Whether a class may get routes from its supertypes, in a file that does not import the framework.
    fn follows_subtypes(&self) -> bool {
        false
    }

    /// Whether routers are ordinary values, so that the files which import one may add routes to it.
    fn follows_importers(&self) -> bool {
        true
    }

    /// Whether the framework has plug-ins: files that are never imported, but are loaded by a file pattern and given a
    /// router.
    fn has_plug_ins(&self) -> bool {
        self.follows_importers()
    }

    /// Evaluates a call to a dotted name. Returns `None` if the name does not belong to this framework.
    fn call(&self, _machine: &mut Machine, _name: &str, _call: &Call) -> Option<Value> {
        None
    }

    /// Evaluates a method call on one of the framework's routers. If this returns `None` and the result is then used as
    /// a decorator, it is called again with [`Call::decorated`] set.
    fn method(&self, _machine: &mut Machine, _router: RouterId, _name: &str, _call: &Call) -> Option<Value> {
        None
    }

    /// Creates a router for a parameter or field whose value is unknown, if its declared type `name` is one of the
    /// framework's router types.
    fn declared(&self, _machine: &mut Machine, _name: &str, _site: Site) -> Option<RouterId> {
        None
    }

    /// Called after all code has run, to register the routes that are declared rather than added by calls.
    fn finish(&self, _machine: &mut Machine) {}

    /// Converts a part of a path from the framework's syntax to the common form, in which a parameter is `{name}`.
    fn spell(&self, path: &str) -> String {
        paths::from_braces(path)
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        paths::join(prefix, path)
    }
}

/// The files of one language in a commit.
pub trait Codebase: Sync {
    fn snapshot(&self) -> &Snapshot;

    fn layout(&self) -> &dyn ImportResolver;

    /// Sorted by id.
    fn files(&self) -> &[(FileId, &Facts)];

    fn is_test_code(&self, file: FileId) -> bool;

    /// `None` if the file cannot be read.
    fn program(&self, file: FileId) -> Option<Program>;
}

/// Whether a file uses, imports or defines one of the names.
pub(crate) fn mentions(facts: &Facts, names: &[&str]) -> bool {
    names.iter().map(|name| Name::of(name)).any(|name| {
        facts.paths.iter().any(|step| step.name == name)
            || facts.symbols.iter().any(|symbol| symbol.name == name)
            || facts.imports.iter().any(|import| import.members.contains(&name))
    })
}

pub fn find(stack: &dyn WebStack, code: &dyn Codebase) -> Found {
    let mut found = run(stack, code);
    found.gaps.extend(unread_frameworks(stack, code));
    found
}

/// One gap for each framework that production code imports and Sprag does not read.
fn unread_frameworks(stack: &dyn WebStack, code: &dyn Codebase) -> Vec<Gap> {
    let mut unseen = stack.unread_frameworks().to_vec();
    let mut gaps = Vec::new();
    // In languages where imports load code, skip imports that load nothing, since they are type-only. In Java and Rust
    // no import loads code, so all of them count.
    let mut all_imports = code.files().iter().flat_map(|(_, facts)| &facts.imports);
    let imports_load_code = all_imports.any(|import| import.loaded_by.is_some());
    for &(file, facts) in code.files() {
        for import in facts.imports.iter().filter(|import| import.loaded_by.is_some() || !imports_load_code) {
            let module = facts.text(import.module);
            let is_imported = |package: &&str| {
                // A module may be imported as a member of its package, as in `from aiohttp import web`.
                let is_member = |(parent, last)| parent == module && import.members.first() == Some(&Name::of(last));
                is_within(module, package) || package.rsplit_once('.').is_some_and(is_member)
            };
            let Some(at) = unseen.iter().position(is_imported) else { continue };
            if code.is_test_code(file) || code.layout().resolve(file, module).is_some() {
                continue;
            }
            gaps.push(unread_framework(file.path(code.snapshot()), unseen.remove(at)));
        }
    }
    gaps
}

/// Whether a module belongs to a framework that Sprag knows: a supported one, or one listed as unsupported.
pub fn is_known_package(stack: &dyn WebStack, module: &str) -> bool {
    let read = stack.frameworks().iter().flat_map(|framework| framework.packages());
    read.chain(stack.unread_frameworks()).any(|package| is_within(module, package) || is_within(package, module))
}

pub fn unread_framework(path: &RepoPath, package: &str) -> Gap {
    RouteGap::UnreadFramework { path, package }.into()
}

fn run(stack: &dyn WebStack, code: &dyn Codebase) -> Found {
    let Some(project) = Project::gather(stack, code) else { return Found::default() };
    std::thread::scope(|scope| {
        let work = || applications::read(&mut Machine::run(&project));
        let thread = std::thread::Builder::new().name("routes".into()).stack_size(STACK_BYTES);
        match thread.spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => Found::failed(&error),
        }
    })
}
