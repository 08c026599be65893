//! Reads the serializers of the Django REST framework.

use std::rc::Rc;

use super::Reader;
use super::django_models::{ModelField, field_type};
use super::modules::{Lineage, Meaning, Scope, last_name};
use super::outline::{Bound, Call, Class, Term, Variable};
use crate::engine::contracts::{Direction, Field, Schema, SchemaId, Types};
use crate::engine::model::Location;

/// A serializer field, independent of whether it is used in a request or a response.
#[derive(Clone)]
pub(super) struct Declared {
    pub name: String,
    pub schema: SchemaId,
    /// `None` if its options could not be read.
    pub is_required: Option<bool>,
    pub is_read_only: bool,
    pub is_write_only: bool,
    pub location: Location,
}

impl Declared {
    /// Applies the options that every field takes.
    fn apply<'t>(&mut self, reader: &mut Reader, option: impl Fn(&str) -> Option<&'t Term>) {
        let flag = |name: &str| option(name).map(|it| if let Term::Bool(flag) = it { Some(*flag) } else { None });
        self.is_read_only = flag("read_only").map_or(self.is_read_only, |flag| flag == Some(true));
        self.is_write_only |= flag("write_only") == Some(Some(true));
        self.is_required =
            flag("required").unwrap_or(if option("default").is_some() { Some(false) } else { self.is_required });
        if option("").is_some() || flag("read_only") == Some(None) {
            self.is_required = None;
        }
        if flag("allow_null") == Some(Some(true)) {
            self.schema = reader.schemas.nullable(self.schema);
        }
    }
}

impl Reader<'_> {
    pub(super) fn serializer(&mut self, class: &Rc<Class>, direction: Direction) -> SchemaId {
        let lineage = self.modules.lineage(class);
        let is_known = |base: &String| {
            base.starts_with("rest_framework.") && !["BaseSerializer", "ListSerializer"].contains(&last_name(base))
        };
        let converter = if direction == Direction::Request { "to_internal_value" } else { "to_representation" };
        if lineage.foreign.is_empty() || !lineage.foreign.iter().all(is_known) || lineage.find(converter).is_some() {
            return SchemaId::default();
        }
        self.model((class.file, class.offset, direction, Vec::new()), |this| {
            let is_shown =
                |it: &Declared| !if direction == Direction::Request { it.is_read_only } else { it.is_write_only };
            let field = |it: Declared| Field {
                name: it.name,
                schema: it.schema,
                is_required: it.is_required,
                location: it.location,
            };
            let fields = this
                .serializer_fields(&lineage, direction)
                .map(|all| all.into_iter().filter(is_shown).map(field).collect());
            Schema::object(fields, this.location(&Scope::of_class(class), class.line))
        })
    }

    /// `None` if the serializer's own code decides which fields it has.
    fn serializer_fields(&mut self, lineage: &Lineage, direction: Direction) -> Option<Vec<Declared>> {
        let mut fields: Vec<Declared> = Vec::new();
        for class in lineage.classes.iter().rev() {
            for binding in &class.body {
                let scope = Scope::of_class(class).without(binding);
                match &binding.bound {
                    Bound::Function(function) => {
                        let builds_fields = ["__init__", "fields", "get_fields", "get_field_names", "get_extra_kwargs"];
                        if builds_fields.contains(&binding.name.as_str())
                            && (function.touches_fields || binding.name != "__init__")
                        {
                            return None;
                        }
                    }
                    Bound::Variable(Variable { value: Some(value), .. }) => {
                        fields.retain(|field| field.name != binding.name);
                        let declared = value.call().and_then(|call| self.declared_field(&scope, call, direction));
                        fields.extend(declared.map(|field| Declared { name: binding.name.clone(), ..field }));
                    }
                    _ => {}
                }
            }
        }
        if lineage.foreign.iter().any(|base| base.ends_with("ModelSerializer")) {
            return self.with_model_fields(lineage, fields);
        }
        Some(fields)
    }

    /// Returns `None` if the call does not create a serializer field.
    fn declared_field(&mut self, scope: &Scope, call: &Call, direction: Direction) -> Option<Declared> {
        let (kind, own) = match self.modules.meaning(scope, &call.callee) {
            Meaning::Foreign(name) => (last_name(&name).to_owned(), None),
            Meaning::Class(class) => (last_name(self.modules.lineage(&class).foreign.first()?).to_owned(), Some(class)),
            _ => (call.callee.last_name().to_owned(), None),
        };
        if !kind.ends_with("Field") && !kind.ends_with("Serializer") {
            return None;
        }
        let mut schema = match (&own, kind.as_str()) {
            (Some(class), _) if kind.ends_with("Serializer") => self.serializer(class, direction),
            (Some(_), _) => SchemaId::default(),
            (None, "ChoiceField") => self.choices(scope, call.argument(0, "choices")),
            (None, "MultipleChoiceField") => {
                let choice = self.choices(scope, call.keyword("choices"));
                self.schemas.array(choice)
            }
            (None, "ListField" | "ListSerializer") => {
                let child = call.keyword("child").and_then(Term::call);
                let child = child.and_then(|child| self.deeper(|this| this.declared_field(scope, child, direction)));
                self.schemas.array(child.map(|child| child.schema).unwrap_or_default())
            }
            (None, "DictField") => self.scalar(Types::OBJECT, None),
            (None, kind) => field_type(kind).map(|(types, format)| self.scalar(types, format)).unwrap_or_default(),
        };
        if call.is_true("many") {
            schema = self.schemas.array(schema);
        }
        let read_only = ["SerializerMethodField", "ReadOnlyField", "HyperlinkedIdentityField", "StringRelatedField"];
        // A field class of the repository or of another library may set its own options.
        let is_standard = match &own {
            Some(class) => self.modules.lineage(class).find("__init__").is_none(),
            None => self.modules.foreign_name(scope, &call.callee).starts_with("rest_framework."),
        };
        let mut field = Declared {
            name: String::new(),
            schema,
            is_required: is_standard.then_some(true),
            is_read_only: kind == "HiddenField" || read_only.contains(&kind.as_str()),
            is_write_only: kind == "HiddenField",
            location: self.location(scope, call.line),
        };
        field.apply(self, |name| call.keyword(name));
        Some(field)
    }

    /// Selects fields from the declared ones and the model's, according to the `Meta` class of a `ModelSerializer`.
    fn with_model_fields(&mut self, lineage: &Lineage, declared: Vec<Declared>) -> Option<Vec<Declared>> {
        let Bound::Class(meta) = &lineage.find("Meta")?.1.bound else { return None };
        let meta = self.modules.lineage(meta);
        let modules = self.modules;
        let model = meta.value("model").and_then(|(scope, model)| modules.class(&scope, model));
        let (model_fields, is_complete) = model.map(|model| self.model_fields(&model)).unwrap_or_default();
        let listed =
            |name: &str| meta.value(name).map_or(Some(Vec::new()), |(scope, list)| modules.texts(&scope, list));
        let (scope, binding) = meta.find("fields").or_else(|| meta.find("exclude"))?;
        let location = self.location(&scope, binding.line);
        let is_everything = meta
            .value("fields")
            .is_none_or(|(_, fields)| matches!(fields.last_name(), "ALL_FIELDS") || fields.text() == Some("__all__"));
        let mut names = if is_everything { Vec::new() } else { listed("fields")? };
        if is_everything {
            let excluded = listed("exclude").filter(|_| is_complete)?;
            names.extend(
                declared.iter().map(|it| it.name.clone()).chain(model_fields.iter().map(|it| it.field.name.clone())),
            );
            names.retain(|name| !excluded.contains(name));
            names.sort();
            names.dedup();
        }
        let read_only = listed("read_only_fields");
        let extra = meta.value("extra_kwargs").map(|(scope, extra)| modules.meaning(&scope, extra));
        let mut fields = Vec::new();
        for name in names {
            if let Some(own) = declared.iter().find(|field| field.name == name) {
                fields.push(own.clone());
                continue;
            }
            let unknown = || Declared {
                name: name.clone(),
                schema: SchemaId::default(),
                is_required: None,
                is_read_only: false,
                is_write_only: false,
                location: location.clone(),
            };
            let of_model = model_fields.iter().find(|it| it.field.name == name);
            let mut field = of_model.map_or_else(unknown, |it| it.field.clone());
            if of_model.is_some_and(|it: &ModelField| it.is_relation) && meta.find("depth").is_some() {
                field = Declared { is_read_only: true, ..unknown() };
            }
            field.is_read_only |= read_only.as_ref().is_some_and(|names| names.contains(&name));
            match &extra {
                Some(Meaning::Value(_, Term::Dict(extra))) => {
                    if let Some((_, Term::Dict(options))) = extra.iter().find(|(key, _)| key.text() == Some(&name)) {
                        field.apply(self, |name| {
                            options.iter().find(|(key, _)| key.text().unwrap_or("") == name).map(|it| &it.1)
                        });
                    }
                }
                Some(_) => return None,
                None => {}
            }
            if read_only.is_none() {
                field.is_required = None;
            }
            fields.push(field);
        }
        Some(fields)
    }
}
