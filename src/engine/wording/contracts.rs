//! Changes that can break a client of an endpoint.

use std::fmt;

/// A clause that follows the endpoint's name.
pub enum ContractMessage<'a> {
    ResponseFieldRemoved { field: &'a str },
    RequestFieldRequired { field: &'a str },
    TypeChanged { field: &'a str },
    ValueRemoved { field: &'a str },
}

impl fmt::Display for ContractMessage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ResponseFieldRemoved { field } => write!(f, "the response no longer has `{field}`"),
            Self::RequestFieldRequired { field } => write!(f, "the request now requires `{field}`"),
            Self::TypeChanged { field } => write!(f, "the type of `{field}` changed"),
            Self::ValueRemoved { field } => write!(f, "`{field}` no longer accepts one of its values"),
        }
    }
}
