//! The member accesses in a file, and the declarations from which the types of their receivers are inferred.
//!
//! An access is stored as a chain of steps without the calls, so `orders.find(id).total` has the steps `orders`, `find`
//! and `total`. Only the search for affected endpoints needs this data, so it stays encoded until that search uses it.

use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::facts::Name;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Accesses {
    /// Each step comes after those that it refers to.
    pub steps: Vec<Step>,
    /// Sorted pairs of a symbol and the last step of a chain that the symbol uses.
    pub used: Vec<(u32, u32)>,
    pub declarations: Vec<Declaration>,
    pub(super) names: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub on: Origin,
    pub(super) name: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    /// A name in the file's scope. In languages where methods can use members without a receiver, it may also be a
    /// member of the given type.
    Scope(Option<u32>),
    /// The object that the given method was called on.
    Own(u32),
    /// The same object, with lookups starting at the bases of the method's type.
    Super(u32),
    /// A local variable or a parameter.
    Variable(Option<Source>),
    /// A member of an earlier step.
    Member(u32),
    /// A member of an expression that is not a chain of names.
    Unknown,
}

/// The source from which the type of a variable, field or return value is inferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    /// The chain that ends at this step names the declared type.
    Type(u32),
    /// The chain that ends at this step is the assigned value.
    Value(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub owner: u32,
    pub what: Declared,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Declared {
    Field(Name),
    /// A field whose members are also members of the owner.
    Embedded,
    /// What a function returns, or what a module-level variable holds.
    Result,
}

impl Accesses {
    pub fn name(&self, step: u32) -> &str {
        let name = &self.steps[step as usize].name;
        &self.names[name.start as usize..name.end as usize]
    }

    /// The last steps of the chains that a symbol uses.
    pub fn used_by(&self, symbol: u32) -> impl Iterator<Item = u32> {
        let from = &self.used[self.used.partition_point(|&(user, _)| user < symbol)..];
        from.iter().take_while(move |&&(user, _)| user == symbol).map(|&(_, step)| step)
    }

    pub fn declared_by(&self, owner: u32) -> impl Iterator<Item = &Declaration> {
        let from = &self.declarations[self.declarations.partition_point(|declaration| declaration.owner < owner)..];
        from.iter().take_while(move |declaration| declaration.owner == owner)
    }
}

/// [`Accesses`] in serialised form, which is cheap to load.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EncodedAccesses(Box<[u8]>);

impl EncodedAccesses {
    pub(super) fn new(accesses: &Accesses) -> Self {
        Self(postcard::to_stdvec(accesses).unwrap_or_default().into())
    }

    pub fn decode(&self) -> Accesses {
        postcard::from_bytes(&self.0).unwrap_or_default()
    }
}

impl Serialize for EncodedAccesses {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for EncodedAccesses {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytes.into()))
    }
}
