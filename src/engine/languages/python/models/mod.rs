//! Reads the contracts of endpoints from declared models: Pydantic's in FastAPI, and the REST framework's serializers.

mod django_models;
mod fastapi;
mod modules;
mod outline;
mod pydantic;
mod rest_views;
mod serializers;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::modules::{Modules, Scope};
use self::outline::{Class, Function};
use crate::engine::contracts::{Contract, Direction, Schema, SchemaId, Schemas, Served, Types};
use crate::engine::model::{Location, ParseLimits};
use crate::engine::repo::Snapshot;
use crate::engine::syntax::layout::{FileId, ImportResolver};

/// The maximum length of a chain of models, aliases and dependencies that is followed.
const DEEPEST: u32 = 64;

pub(super) fn read(
    snapshot: &Snapshot,
    layout: &dyn ImportResolver,
    limits: ParseLimits,
    endpoints: &[Served],
) -> (Schemas, Vec<Option<Contract>>) {
    let modules = Modules::new(snapshot, layout, limits);
    let mut reader = Reader { modules: &modules, schemas: Schemas::default(), known: FxHashMap::default(), depth: 0 };
    let contracts = endpoints.iter().map(|endpoint| reader.contract(endpoint)).collect();
    (reader.schemas, contracts)
}

/// The cache key of a model: the class's file and offset, whether it is used in a request or a response, and its type
/// arguments.
type ModelKey = (FileId, u32, Direction, Vec<SchemaId>);

struct Reader<'a> {
    modules: &'a Modules<'a>,
    schemas: Schemas,
    known: FxHashMap<ModelKey, SchemaId>,
    depth: u32,
}

/// The definitions that answer a request.
struct Handler {
    class: Option<Rc<Class>>,
    function: Option<Rc<Function>>,
}

impl Reader<'_> {
    fn contract(&mut self, endpoint: &Served) -> Option<Contract> {
        let mut handler = Handler { class: None, function: None };
        for &(file, offset) in &endpoint.handlers {
            let outline = self.modules.outline(file)?;
            let function = outline.functions.iter().find(|function| function.offset == offset);
            let class = outline.classes.iter().find(|class| class.offset == offset);
            handler.function = function.cloned().or(handler.function);
            handler.class = handler.class.or(class.cloned());
        }
        self.fastapi_contract(endpoint, &handler).or_else(|| self.rest_contract(endpoint, &handler))
    }

    fn deeper<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == DEEPEST {
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// The schema of a class, which is read once and may refer to itself.
    fn model(&mut self, key: ModelKey, read: impl FnOnce(&mut Self) -> Schema) -> SchemaId {
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let id = self.schemas.add(Schema::default());
        self.known.insert(key, id);
        let schema = self.deeper(read);
        self.schemas.replace(id, schema);
        id
    }

    fn scalar(&mut self, types: Types, format: Option<&str>) -> SchemaId {
        self.schemas.add(Schema { format: format.map(str::to_owned), ..Schema::of(types) })
    }

    fn location(&self, scope: &Scope, line: u32) -> Location {
        Location::new(self.modules.path(scope.file).clone(), line)
    }
}
