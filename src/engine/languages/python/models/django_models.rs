//! Reads the fields of a Django model, and converts them as a `ModelSerializer` would.

use std::rc::Rc;

use super::Reader;
use super::modules::{Meaning, Scope, last_name};
use super::outline::{Bound, Call, Class, Term, Variable};
use super::pydantic::enumeration;
use super::serializers::Declared;
use crate::engine::contracts::{SchemaId, Types};

pub(super) struct ModelField {
    pub field: Declared,
    pub is_relation: bool,
}

/// Returns the schema types and format for a field class. Model fields and serializer fields use the same class names.
pub(super) fn field_type(kind: &str) -> Option<(Types, Option<&'static str>)> {
    let string = |format| (Types::STRING, Some(format));
    Some(match kind.strip_suffix("Field")? {
        "Char" | "Text" | "Slug" | "Regex" => (Types::STRING, None),
        "Email" => string("email"),
        "URL" => string("uri"),
        "UUID" => string("uuid"),
        "Date" => string("date"),
        "DateTime" => string("date-time"),
        "Time" => string("time"),
        "Decimal" => string("decimal"),
        "Float" => (Types::NUMBER, None),
        "Boolean" => (Types::BOOLEAN, None),
        kind if kind.ends_with("Integer") || kind.ends_with("Auto") => (Types::INTEGER, None),
        _ => return None,
    })
}

impl Reader<'_> {
    /// Returns the schema of a `choices` option. The choices may be constants, `(constant, label)` pairs, or the
    /// members of an enumeration.
    pub(super) fn choices(&mut self, scope: &Scope, choices: Option<&Term>) -> SchemaId {
        let modules = self.modules;
        let Some(choices) = choices else { return SchemaId::default() };
        let owner = match choices {
            Term::Name(names) if names.len() > 1 && ["choices", "values"].contains(&choices.last_name()) => {
                Term::Name(names[..names.len() - 1].to_vec())
            }
            other => other.clone(),
        };
        let schema = match modules.meaning(scope, &owner) {
            Meaning::Class(class) => self.enumerated(&class, &modules.lineage(&class)).flatten(),
            Meaning::Value(scope, Term::Dict(labels)) => {
                let keys: Option<Vec<Term>> = labels.iter().map(|(key, _)| modules.constant(&scope, key)).collect();
                keys.map(|keys| enumeration(&keys))
            }
            _ => {
                let value = |(scope, item): &(Scope, Term)| match item {
                    // In a named group of choices, the second element is a list instead of a label.
                    Term::List(pair) if matches!(pair.get(1), Some(Term::List(_))) => None,
                    Term::List(pair) => modules.constant(scope, pair.first()?),
                    item => modules.constant(scope, item),
                };
                let values: Option<Vec<Term>> =
                    modules.items(scope, choices).and_then(|it| it.iter().map(value).collect());
                values.map(|values| enumeration(&values))
            }
        };
        schema.map(|schema| self.schemas.add(schema)).unwrap_or_default()
    }

    /// The model's fields, and whether those are all that it has.
    pub(super) fn model_fields(&mut self, model: &Rc<Class>) -> (Vec<ModelField>, bool) {
        let lineage = self.modules.lineage(model);
        let mut fields: Vec<ModelField> = Vec::new();
        let mut has_key = false;
        for class in lineage.classes.iter().rev() {
            for binding in &class.body {
                let Bound::Variable(Variable { value: Some(value), .. }) = &binding.bound else { continue };
                fields.retain(|known| known.field.name != binding.name);
                let Some(call) = value.call() else { continue };
                has_key |= call.is_true("primary_key");
                fields.extend(self.model_field(&Scope::of_class(class).without(binding), &binding.name, call));
            }
        }
        if !has_key {
            let field = Declared {
                name: "id".to_owned(),
                schema: self.scalar(Types::INTEGER, None),
                is_required: Some(false),
                is_read_only: true,
                is_write_only: false,
                location: self.location(&Scope::of_class(model), model.line),
            };
            fields.push(ModelField { field, is_relation: false });
        }
        let is_complete =
            lineage.foreign.iter().all(|base| base.starts_with("django.db") && last_name(base) == "Model");
        fields.retain(|known| is_complete || has_key || known.field.name != "id");
        (fields, is_complete)
    }

    fn model_field(&mut self, scope: &Scope, name: &str, call: &Call) -> Option<ModelField> {
        let kind = call.callee.last_name();
        let is_relation = ["ForeignKey", "OneToOneField", "ManyToManyField"].contains(&kind);
        if !is_relation && !kind.ends_with("Field") {
            return None;
        }
        let is_standard = self.modules.foreign_name(scope, &call.callee).starts_with("django.");
        let mut schema = match field_type(kind).filter(|_| is_standard) {
            _ if call.keyword("choices").is_some() => self.choices(scope, call.keyword("choices")),
            Some((types, format)) => self.scalar(types, format),
            None => SchemaId::default(),
        };
        if call.is_true("null") {
            schema = self.schemas.nullable(schema);
        }
        let has_default = call.keyword("default").or(call.keyword("db_default")).is_some();
        let is_optional = has_default || call.is_true("blank") || call.is_true("null");
        // Whether a `BooleanField` is required depends on the versions of Django and Django REST framework.
        let is_known = is_standard && call.keyword("").is_none() && kind != "BooleanField";
        let is_read_only = kind.ends_with("AutoField")
            || call.keyword("editable") == Some(&Term::Bool(false))
            || ["auto_now", "auto_now_add"].iter().any(|option| call.is_true(option))
            || call.keyword("through").is_some();
        let field = Declared {
            name: name.to_owned(),
            schema,
            is_required: (is_optional || is_known).then_some(!is_optional),
            is_read_only,
            is_write_only: false,
            location: self.location(scope, call.line),
        };
        Some(ModelField { field, is_relation })
    }
}
