//! Reads type annotations, and the Pydantic models, data classes and enumerations that they name.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::Reader;
use super::modules::{Lineage, Meaning, Modules, Scope, last_name};
use super::outline::{Binding, Bound, Call, Class, Term, Variable};
use crate::engine::contracts::{Direction, Field, Schema, SchemaId, Types};

const MODELS: [&str; 4] = ["BaseModel", "SQLModel", "GenericModel", "RootModel"];
const ENUMERATIONS: [&str; 5] = ["Enum", "StrEnum", "IntEnum", "TextChoices", "IntegerChoices"];
const MANIFESTS: [&str; 5] = ["uv.lock", "poetry.lock", "requirements.txt", "pyproject.toml", "Pipfile"];

/// The types and format of a type from outside the repository.
fn plain_type(name: &str) -> Option<(Types, Option<&'static str>)> {
    let string = |format| (Types::STRING, Some(format));
    Some(match name {
        "str" | "StrictStr" | "constr" => (Types::STRING, None),
        "int" | "StrictInt" | "conint" | "PositiveInt" | "NonNegativeInt" | "NegativeInt" => (Types::INTEGER, None),
        "float" | "StrictFloat" | "confloat" | "PositiveFloat" | "NonNegativeFloat" => (Types::NUMBER, None),
        "bool" | "StrictBool" => (Types::BOOLEAN, None),
        "list" | "List" | "set" | "Set" | "tuple" | "Tuple" | "conlist" => (Types::ARRAY, None),
        "dict" | "Dict" => (Types::OBJECT, None),
        "datetime" | "AwareDatetime" | "NaiveDatetime" => string("date-time"),
        "date" => string("date"),
        "time" => string("time"),
        "UUID" | "UUID4" => string("uuid"),
        "EmailStr" => string("email"),
        "AnyUrl" | "AnyHttpUrl" | "HttpUrl" => string("uri"),
        "bytes" | "UploadFile" => string("binary"),
        _ => return None,
    })
}

/// The schema of an enumeration of these constants.
pub(super) fn enumeration(constants: &[Term]) -> Schema {
    let typed = |constant: &Term| match constant {
        Term::Text(text) => (Types::STRING, text.clone()),
        Term::Number(number) => (if number.contains('.') { Types::NUMBER } else { Types::INTEGER }, number.clone()),
        Term::Bool(flag) => (Types::BOOLEAN, flag.to_string()),
        _ => (Types::NULL, "null".to_owned()),
    };
    let (types, mut values): (Vec<Types>, Vec<String>) = constants.iter().map(typed).unzip();
    values.retain(|value| value != "null");
    Schema { values: Some(values), ..Schema::of(types.into_iter().collect()) }
}

/// Parses an annotation in quotes, such as `"list[Order] | None"`.
fn unquoted(text: &str, depth: u32) -> Term {
    let text = text.trim().trim_matches(['"', '\'']);
    let split = |text: &str, separator: char| -> Vec<Term> {
        let mut open = 0;
        let is_separator = |character: char| {
            open += i32::from(character == '[') - i32::from(character == ']');
            open == 0 && character == separator
        };
        text.split(is_separator)
            .map(
                |part| {
                    if part.len() == text.len() && separator == '|' { Term::Other } else { unquoted(part, depth + 1) }
                },
            )
            .collect()
    };
    if depth > 8 || text.contains("Literal") {
        return Term::Other;
    }
    let alternatives = split(text, '|');
    match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
        _ if alternatives.len() > 1 => Term::Union(alternatives),
        Some((generic, arguments)) => Term::Subscript(Box::new(unquoted(generic, depth + 1)), split(arguments, ',')),
        None if text == "None" => Term::None,
        None => Term::Name(text.split('.').map(str::to_owned).collect()),
    }
}

/// A type annotation with aliases and `Annotated` unwrapped, together with the calls that appear in its metadata or
/// default value.
pub(super) struct Declaration {
    pub scope: Scope,
    pub annotation: Option<Term>,
    /// Each call, with its scope and the last name of what it calls.
    pub markers: Vec<(Scope, String, Rc<Call>)>,
    pub has_default: bool,
}

impl Declaration {
    /// Reads a variable's declaration. `markers` names the functions, such as `Field`, that describe a field or
    /// parameter instead of computing its default value.
    pub fn read(modules: &Modules, scope: &Scope, variable: &Variable, markers: &[&str]) -> Self {
        let mut found = Self {
            scope: scope.clone(),
            annotation: variable.annotation.clone(),
            markers: Vec::new(),
            has_default: false,
        };
        let marker = |scope: &Scope, term: &Term| {
            let Meaning::Value(scope, Term::Call(call)) = modules.meaning(scope, term) else { return None };
            let name = last_name(&modules.foreign_name(&scope, &call.callee)).to_owned();
            markers.contains(&name.as_str()).then_some((scope, name, call))
        };
        if let Some(value) = &variable.value {
            found.markers.extend(marker(scope, value));
            found.has_default = found.markers.is_empty() && *value != Term::Ellipsis;
        }
        for _ in 0..8 {
            let meaning = found.annotation.as_ref().map(|annotation| modules.meaning(&found.scope, annotation));
            let Some(Meaning::Value(scope, Term::Subscript(generic, arguments))) = meaning else { break };
            if generic.last_name() != "Annotated" {
                break;
            }
            found.markers.extend(arguments.iter().skip(1).filter_map(|argument| marker(&scope, argument)));
            found.annotation = arguments.first().cloned();
            found.scope = Scope { variables: std::mem::take(&mut found.scope.variables), ..scope };
        }
        found.has_default |= found.markers.iter().any(|(_, _, call)| {
            call.keyword("default_factory").is_some()
                || call.argument(0, "default").is_some_and(|it| *it != Term::Ellipsis)
        });
        found
    }

    pub fn option(&self, name: &str) -> Option<(&Scope, &Term)> {
        self.markers.iter().find_map(|(scope, _, call)| Some((scope, call.keyword(name)?)))
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.markers.iter().any(|(_, _, call)| call.is_true(name))
    }

    /// `None` if options are passed in a way that cannot be read.
    pub fn is_required(&self) -> Option<bool> {
        (self.has_default || self.option("").is_none()).then_some(!self.has_default)
    }
}

impl Reader<'_> {
    pub(super) fn annotated(&mut self, scope: &Scope, annotation: &Term, direction: Direction) -> SchemaId {
        if let Term::Name(names) = annotation
            && let Some((_, schema)) = scope.variables.iter().find(|(variable, _)| names[..] == [variable.as_str()])
        {
            return *schema;
        }
        self.deeper(|this| match this.modules.meaning(scope, annotation) {
            Meaning::Class(class) => this.class_schema(&class, Vec::new(), direction),
            Meaning::Foreign(name) => this.plain(&name),
            Meaning::Value(scope, term) => this.composite(&scope, &term, direction),
            _ => SchemaId::default(),
        })
    }

    fn plain(&mut self, name: &str) -> SchemaId {
        plain_type(last_name(name)).map(|(types, format)| self.scalar(types, format)).unwrap_or_default()
    }

    fn composite(&mut self, scope: &Scope, term: &Term, direction: Direction) -> SchemaId {
        let (generic, arguments) = match term {
            Term::None => return self.scalar(Types::NULL, None),
            Term::Text(quoted) => return self.annotated(scope, &unquoted(quoted, 0), direction),
            Term::Call(call) if call.callee.last_name() == "NewType" => {
                return self.annotated(scope, call.positional.get(1).unwrap_or(&Term::Other), direction);
            }
            Term::Call(_) => return self.plain(&self.modules.foreign_name(scope, term)),
            Term::Union(alternatives) => (Meaning::Foreign("Union".to_owned()), alternatives),
            Term::Subscript(generic, arguments) => (self.modules.meaning(scope, generic), arguments),
            _ => return SchemaId::default(),
        };
        let name = if let Meaning::Foreign(name) = &generic { last_name(name) } else { "" };
        if name == "Literal" {
            let constants: Option<Vec<Term>> = arguments.iter().map(|it| self.modules.constant(scope, it)).collect();
            return constants.map(|constants| self.schemas.add(enumeration(&constants))).unwrap_or_default();
        }
        let count = if name == "Annotated" { 1 } else { arguments.len() };
        let schemas: Vec<SchemaId> =
            arguments.iter().take(count).map(|it| self.annotated(scope, it, direction)).collect();
        let first = schemas.first().copied().unwrap_or_default();
        match (name, &generic) {
            (_, Meaning::Class(class)) => self.class_schema(class, schemas, direction),
            ("Annotated" | "Final" | "Required" | "NotRequired", _) => first,
            ("Optional", _) => self.schemas.nullable(first),
            ("Union", _) => self.schemas.add(Schema { any_of: schemas, ..Schema::default() }),
            ("list" | "List" | "set" | "Set" | "frozenset" | "Sequence" | "Iterable", _) => self.schemas.array(first),
            ("dict" | "Dict" | "Mapping", _) => {
                self.schemas.add(Schema { items: schemas.get(1).copied(), ..Schema::of(Types::OBJECT) })
            }
            _ => self.plain(name),
        }
    }

    /// Returns the schema of an enumeration's values. The result is `None` if the class is not an enumeration, and
    /// `Some(None)` if its values are unknown.
    pub(super) fn enumerated(&self, class: &Rc<Class>, lineage: &Lineage) -> Option<Option<Schema>> {
        let base = lineage.foreign.iter().map(|base| last_name(base)).find(|base| ENUMERATIONS.contains(base))?;
        let scope = Scope::of_class(class);
        let value = |binding: &Binding, value: &Term| match value {
            Term::Call(call) if call.callee.last_name() == "auto" => {
                (base == "StrEnum").then(|| Term::Text(binding.name.to_lowercase()))
            }
            // Django's choices are followed by their labels.
            Term::List(parts) if base.ends_with("Choices") => self.modules.constant(&scope, parts.first()?),
            value => self.modules.constant(&scope.without(binding), value),
        };
        let members = class.body.iter().filter(|binding| !binding.name.starts_with('_'));
        let constants = members.filter_map(|binding| match &binding.bound {
            Bound::Variable(Variable { value: Some(term), .. }) => Some(value(binding, term)),
            _ => None,
        });
        let constants: Option<Vec<Term>> = constants.collect();
        let location = Some(self.location(&scope, class.line));
        let mut schema = constants.map(|constants| Schema { location, ..enumeration(&constants) });
        // An enumeration that defines `_missing_` may accept other values too.
        if let Some(schema) = schema.as_mut().filter(|_| lineage.find("_missing_").is_some()) {
            schema.values = None;
        }
        Some(schema)
    }

    pub(super) fn class_schema(
        &mut self,
        class: &Rc<Class>,
        arguments: Vec<SchemaId>,
        direction: Direction,
    ) -> SchemaId {
        let lineage = self.modules.lineage(class);
        if let Some(schema) = self.enumerated(class, &lineage) {
            return schema.map(|schema| self.schemas.add(schema)).unwrap_or_default();
        }
        let is_data_class = class.decorators.iter().any(|decorator| decorator.last_name() == "dataclass");
        let is_model = |base: &String| {
            MODELS.contains(&last_name(base)) && (base.starts_with("pydantic") || base.starts_with("sqlmodel"))
        };
        if !lineage.foreign.iter().all(is_model) || lineage.foreign.is_empty() && !is_data_class {
            return SchemaId::default();
        }
        self.model((class.file, class.offset, direction, arguments.clone()), |this| {
            let scopes = this.scopes(&lineage, arguments, direction);
            let location = this.location(&scopes[0], class.line);
            let fields = this.fields(&lineage, &scopes, direction);
            if !lineage.foreign.iter().any(|base| base.ends_with("RootModel")) && lineage.find("__root__").is_none() {
                return Schema::object(fields, location);
            }
            // The schema of a root model is that of its only field, or of its base class's type argument.
            let root =
                fields.and_then(|fields| Some(fields.first()?.schema)).or_else(|| match class.bases.first()? {
                    Term::Subscript(_, arguments) => Some(this.annotated(&scopes[0], arguments.first()?, direction)),
                    _ => None,
                });
            Schema { all_of: vec![root.unwrap_or_default()], ..Schema::default() }
        })
    }

    /// The scope of each class of a lineage, with the schemas of its type variables.
    fn scopes(&mut self, lineage: &Lineage, arguments: Vec<SchemaId>, direction: Direction) -> Vec<Scope> {
        let parameters = |class: &Class| -> Vec<String> {
            let listed = class
                .bases
                .iter()
                .rev()
                .find_map(|base| if let Term::Subscript(_, all) = base { Some(all) } else { None });
            let listed = listed.into_iter().flatten().map(|variable| variable.last_name().to_owned());
            if class.type_parameters.is_empty() { listed.collect() } else { class.type_parameters.clone() }
        };
        let mut scopes: Vec<Scope> = lineage.classes.iter().map(Scope::of_class).collect();
        scopes[0].variables = parameters(&lineage.classes[0]).into_iter().zip(arguments).collect();
        for (at, class) in lineage.classes.iter().enumerate() {
            for base in &class.bases {
                let Term::Subscript(generic, arguments) = base else { continue };
                let Some(base) = self.modules.class(&Scope::of_file(class.file), generic) else { continue };
                let Some(place) = lineage.classes.iter().position(|other| Rc::ptr_eq(other, &base)) else { continue };
                let schemas: Vec<SchemaId> =
                    arguments.iter().map(|it| self.annotated(&scopes[at], it, direction)).collect();
                scopes[place].variables = parameters(&base).into_iter().zip(schemas).collect();
            }
        }
        scopes
    }

    /// An option of a model's configuration, however that is given.
    fn setting(&self, lineage: &Lineage, name: &str) -> Option<Term> {
        lineage.classes.iter().find_map(|class| {
            let own = Lineage { classes: vec![class.clone()], foreign: Vec::new() };
            let in_value =
                own.value("model_config").and_then(|(scope, value)| match self.modules.meaning(&scope, value) {
                    Meaning::Value(_, Term::Call(call)) => call.keyword(name).cloned(),
                    Meaning::Value(_, Term::Dict(items)) => {
                        items.into_iter().find(|(key, _)| key.text() == Some(name)).map(|it| it.1)
                    }
                    _ => Some(Term::Other),
                });
            let in_class = || match &own.find("Config")?.1.bound {
                Bound::Class(inner) => self.modules.lineage(inner).value(name).map(|(_, value)| value.clone()),
                _ => None,
            };
            let keyword = class.keywords.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone());
            in_value.or_else(in_class).or(keyword)
        })
    }

    /// `None` if the model's own code decides which fields it has.
    fn fields(&mut self, lineage: &Lineage, scopes: &[Scope], direction: Direction) -> Option<Vec<Field>> {
        let generator = self.setting(lineage, "alias_generator").filter(|generator| *generator != Term::None);
        let generator = generator.map(|generator| generator.last_name().to_lowercase());
        if generator.as_ref().is_some_and(|name| !name.contains("camel") && !name.contains("pascal")) {
            return None;
        }
        let generated =
            |name: &str| generator.as_ref().map_or(name.to_owned(), |it| in_camel_case(name, it.contains("pascal")));
        let is_response = direction == Direction::Response;
        // Key each field by its attribute name, since that is the name by which a subclass overrides it.
        let mut fields: Vec<(&str, Field)> = Vec::new();
        let mut serialized: Vec<&str> = Vec::new();
        for (class, scope) in lineage.classes.iter().zip(scopes).rev() {
            for binding in class.body.iter().filter(|it| {
                it.name == "__root__" || !it.name.starts_with('_') || matches!(it.bound, Bound::Function(_))
            }) {
                let field = match &binding.bound {
                    Bound::Variable(variable) if variable.annotation.is_some() && binding.name != "model_config" => {
                        self.field(
                            lineage,
                            &scope.without(binding),
                            binding,
                            variable,
                            generated(&binding.name),
                            direction,
                        )?
                    }
                    Bound::Function(function) if is_response => {
                        let mark = |name: &str| function.decorators.iter().find(|it| it.last_name() == name);
                        let converted = mark("field_serializer").and_then(Term::call).map(|call| &call.positional);
                        serialized.extend(converted.into_iter().flatten().filter_map(Term::text));
                        if mark("model_serializer").is_some() {
                            return None;
                        } else if mark("computed_field").is_none() {
                            continue;
                        }
                        let schema =
                            self.annotated(scope, function.returns.as_ref().unwrap_or(&Term::Other), direction);
                        let alias = mark("computed_field").and_then(|mark| mark.call()?.keyword("alias")?.text());
                        let name = alias.map_or(generated(&binding.name), str::to_owned);
                        Some(Field { name, schema, is_required: None, location: self.location(scope, binding.line) })
                    }
                    _ => continue,
                };
                fields.retain(|(name, _)| *name != binding.name);
                fields.extend(field.map(|field| (binding.name.as_str(), field)));
            }
        }
        for (_, field) in fields.iter_mut().filter(|(name, _)| serialized.contains(name)) {
            field.schema = SchemaId::default();
        }
        Some(fields.into_iter().map(|(_, field)| field).collect())
    }

    /// Reads one field. Returns `Some(None)` if the variable is not a field, and `None` if its alias cannot be read.
    fn field(
        &mut self,
        lineage: &Lineage,
        scope: &Scope,
        binding: &Binding,
        variable: &Variable,
        name: String,
        direction: Direction,
    ) -> Option<Option<Field>> {
        let declared = Declaration::read(self.modules, scope, variable, &["Field", "field", "Relationship"]);
        let annotation = declared.annotation.clone().unwrap_or_default();
        let outermost = if let Term::Subscript(generic, _) = &annotation { generic } else { &annotation };
        if outermost.last_name() == "ClassVar"
            || declared.markers.iter().any(|(_, marker, _)| marker == "Relationship")
            || direction == Direction::Response && declared.is_true("exclude")
        {
            return Some(None);
        }
        let own_alias = if direction == Direction::Request { "validation_alias" } else { "serialization_alias" };
        let name = match declared.option(own_alias).or(declared.option("alias")) {
            Some((scope, alias)) => self.modules.constant(scope, alias)?.text()?.to_owned(),
            None => name,
        };
        let schema = self.annotated(&declared.scope, &annotation, direction);
        let mut is_required = declared.is_required();
        // In Pydantic 1, a field that may be null needs no default.
        if is_required == Some(true) && variable.value.is_none() && self.is_old_pydantic(lineage) {
            is_required = self.schemas.flattened(schema).map(|flat| !flat.types.contains(Types::NULL));
        }
        Some(Some(Field { name, schema, is_required, location: self.location(scope, binding.line) }))
    }

    fn is_old_pydantic(&self, lineage: &Lineage) -> bool {
        static PINNED: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#"(?m)(?:^|")pydantic(?:\[\w+\])?(?:"\s+version = "1\.|[^\n\w-]*(?:version[ =]*)?"?(?:(?:==|~=|\^|~)\s*1\.|[^\n]*<\s*2(?:\.0)*[^\d.]))"#;
            Regex::new(pattern).expect("a valid pattern")
        });
        let snapshot = self.modules.snapshot;
        let is_pinned = || {
            let manifests = snapshot.files().filter(|entry| MANIFESTS.contains(&entry.path.file_name()));
            manifests.filter_map(|entry| snapshot.text(entry.path.as_str())).any(|text| PINNED.is_match(&(text + "\n")))
        };
        lineage.foreign.iter().any(|base| base.contains(".v1."))
            || !lineage.foreign.is_empty() && *self.modules.has_old_pydantic.get_or_init(is_pinned)
    }
}

fn in_camel_case(name: &str, capitalises_first: bool) -> String {
    let word = |(at, word): (usize, &str)| {
        let mut letters = word.chars();
        let first = letters.next().map(|it| if at > 0 || capitalises_first { it.to_ascii_uppercase() } else { it });
        first.into_iter().chain(letters).collect::<String>()
    };
    name.split('_').enumerate().map(word).collect()
}
