//! What an endpoint accepts and returns, and the changes to that which can break a client.
//!
//! OpenAPI descriptions and each language's declared models are read into the same [`Contract`]. Whatever could not be
//! read is unknown, and is never compared.

mod compare;
pub mod document;
pub mod openapi;
mod schema;

pub use self::compare::{Break, compare};
pub use self::schema::{Field, Schema, SchemaId, Schemas, Types};
use crate::engine::model::{Location, ParseLimits};
use crate::engine::repo::Snapshot;
use crate::engine::syntax::layout::{FileId, ImportResolver};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    Request,
    Response,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    ResponseFieldRemoved,
    RequestFieldRequired,
    TypeChanged,
    /// A request's enumeration lost a value.
    ValueRemoved,
}

impl ChangeKind {
    /// The names appear in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::ResponseFieldRemoved => "response-field-removed",
            Self::RequestFieldRequired => "request-field-required",
            Self::TypeChanged => "type-changed",
            Self::ValueRemoved => "value-removed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// A path parameter is identified by its position, since its name is not part of the contract.
    Path(usize),
    Query,
    Header,
    Cookie,
    Form,
}

impl Place {
    pub fn in_path(path: &str, name: &str) -> Option<Self> {
        path.split(['{', '}']).skip(1).step_by(2).position(|parameter| parameter == name).map(Self::Path)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Contract {
    pub parameters: Vec<(Place, Field)>,
    /// Whether it may take parameters or a body that could not be read.
    pub is_incomplete: bool,
    /// `None` if it takes no body.
    pub body: Option<Field>,
    /// The bodies of its successful responses, by status.
    pub responses: Vec<(String, Field)>,
}

/// An endpoint whose contract is to be read from code.
pub struct Served<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub site: &'a Location,
    /// Its class, if it has one, and its function, each as a file and an offset within the definition.
    pub handlers: Vec<(FileId, u32)>,
}

/// Reads the contracts of endpoints from the models that their code declares.
pub type ModelReader = fn(&Snapshot, &dyn ImportResolver, ParseLimits, &[Served]) -> (Schemas, Vec<Option<Contract>>);
