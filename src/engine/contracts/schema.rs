//! The shapes of values. Schemas may refer to each other in cycles, so they are kept in one list.

use crate::engine::model::Location;

/// The most schemas that are merged into one.
const MAX_PARTS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Types(u8);

bitflags::bitflags! {
    impl Types: u8 {
        const NULL = 1;
        const BOOLEAN = 1 << 1;
        const INTEGER = 1 << 2;
        /// Every integer is a number.
        const NUMBER = 1 << 2 | 1 << 3;
        const STRING = 1 << 4;
        const ARRAY = 1 << 5;
        const OBJECT = 1 << 6;
    }
}

/// The id of a schema. The default id stands for a schema that could not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SchemaId(u32);

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub schema: SchemaId,
    /// `None` if that could not be read.
    pub is_required: Option<bool>,
    pub location: Location,
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// Empty if any type is allowed, or if the type is not known.
    pub types: Types,
    pub is_nullable: bool,
    /// The format of a string, such as `date`.
    pub format: Option<String>,
    /// The values of an enumeration, as JSON writes them but without quotes.
    pub values: Option<Vec<String>>,
    /// The schema of an array's items or of a map's values.
    pub items: Option<SchemaId>,
    /// All the fields of an object. `None` if they are not known.
    pub fields: Option<Vec<Field>>,
    /// Fields that are required, though another part of `all_of` may declare them.
    pub required: Vec<String>,
    pub any_of: Vec<SchemaId>,
    pub all_of: Vec<SchemaId>,
    pub location: Option<Location>,
}

impl Schema {
    pub fn of(types: Types) -> Self {
        Self { types, ..Self::default() }
    }

    pub fn object(fields: Option<Vec<Field>>, location: Location) -> Self {
        Self { fields, location: Some(location), ..Self::of(Types::OBJECT) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Schemas(Vec<Schema>);

impl Schemas {
    pub fn add(&mut self, schema: Schema) -> SchemaId {
        self.0.push(schema);
        SchemaId(self.0.len() as u32)
    }

    /// Fills in a schema that was added as a placeholder, so that its fields could refer to it.
    pub fn replace(&mut self, id: SchemaId, schema: Schema) {
        self.0[id.0 as usize - 1] = schema;
    }

    pub fn nullable(&mut self, inner: SchemaId) -> SchemaId {
        self.add(Schema { is_nullable: true, all_of: vec![inner], ..Schema::default() })
    }

    pub fn array(&mut self, items: SchemaId) -> SchemaId {
        self.add(Schema { items: Some(items), ..Schema::of(Types::ARRAY) })
    }

    /// A schema with its alternatives and parts merged into it. `None` if any of them could not be read.
    pub fn flattened(&self, id: SchemaId) -> Option<Schema> {
        let mut budget = MAX_PARTS;
        self.flatten(id, &mut budget)
    }

    fn flatten(&self, id: SchemaId, budget: &mut usize) -> Option<Schema> {
        *budget = budget.checked_sub(1)?;
        let mut flat = self.0.get(id.0.checked_sub(1)? as usize)?.clone();
        let mut parts =
            |ids: Vec<SchemaId>| ids.into_iter().map(|id| self.flatten(id, budget)).collect::<Option<Vec<_>>>();
        let alternatives = parts(std::mem::take(&mut flat.any_of))?;
        let mut all = parts(std::mem::take(&mut flat.all_of))?;
        if !alternatives.is_empty() {
            all.push(either(alternatives));
        }
        for part in all {
            flat.merge(part);
        }
        if flat.is_nullable && !flat.types.is_empty() {
            flat.types |= Types::NULL;
        }
        for field in flat.fields.iter_mut().flatten().filter(|field| flat.required.contains(&field.name)) {
            field.is_required = Some(true);
        }
        Some(flat)
    }
}

impl Schema {
    fn merge(&mut self, part: Self) {
        let hides_fields = part.types.contains(Types::OBJECT) && part.fields.is_none();
        if self.types.is_empty() {
            self.types = part.types;
        }
        self.format = self.format.take().or(part.format);
        self.values = self.values.take().or(part.values);
        self.items = self.items.or(part.items);
        self.location = self.location.take().or(part.location);
        self.required.extend(part.required);
        if let Some(more) = part.fields {
            let fields = self.fields.get_or_insert_default();
            for field in more {
                match fields.iter_mut().find(|known| known.name == field.name) {
                    Some(known) => known.is_required = known.is_required.max(field.is_required),
                    None => fields.push(field),
                }
            }
        } else if hides_fields {
            self.fields = None;
        }
    }
}

/// Merges alternatives into one schema, keeping only what is known about a value that matches any one of them.
fn either(alternatives: Vec<Schema>) -> Schema {
    if alternatives.iter().any(|alternative| alternative.types.is_empty()) {
        return Schema::default();
    }
    let only = |types: Types| {
        let mut alike = alternatives.iter().filter(|alternative| alternative.types.contains(types));
        alike.next().filter(|_| alike.next().is_none())
    };
    let values = alternatives.iter().filter(|alternative| alternative.types != Types::NULL).map(|it| it.values.clone());
    Schema {
        types: alternatives.iter().map(|alternative| alternative.types).collect(),
        format: only(Types::STRING).and_then(|string| string.format.clone()),
        values: values.collect::<Option<Vec<_>>>().map(|lists| lists.concat()),
        items: only(Types::ARRAY).and_then(|array| array.items),
        fields: only(Types::OBJECT).and_then(|object| object.fields.clone()),
        location: only(Types::OBJECT).and_then(|object| object.location.clone()),
        ..Schema::default()
    }
}
