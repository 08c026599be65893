//! Reads the contract of a FastAPI route from its decorator, its handler's signature and its dependencies.

use std::rc::Rc;

use super::modules::{Meaning, Scope};
use super::outline::{Binding, Bound, Call, Function, Term};
use super::pydantic::Declaration;
use super::{Handler, Reader};
use crate::engine::contracts::{Contract, Direction, Field, Place, Schema, Served, Types};
use crate::engine::routes::routers::VERBS;
use crate::engine::syntax::layout::FileId;

const MARKERS: [&str; 9] = ["Depends", "Security", "Query", "Path", "Header", "Cookie", "Body", "Form", "File"];
/// The types of the parameters that FastAPI fills in itself.
const PROVIDED: [&str; 6] = ["Request", "Response", "BackgroundTasks", "WebSocket", "HTTPConnection", "SecurityScopes"];

/// The request inputs that a handler and its dependencies accept.
#[derive(Default)]
struct Inputs<'a> {
    path: &'a str,
    contract: Contract,
    body: Vec<Field>,
    /// Whether a lone body parameter is nested under its name in the JSON, as with `Body(embed=True)`.
    is_embedded: bool,
    /// The dependencies that have been read, by file and offset.
    seen: Vec<(FileId, u32)>,
}

impl Reader<'_> {
    /// `None` if the endpoint is not FastAPI's.
    pub(super) fn fastapi_contract(&mut self, endpoint: &Served, handler: &Handler) -> Option<Contract> {
        let function = handler.function.as_ref().filter(|_| handler.class.is_none())?;
        let scope = Scope::of_file(FileId::find(self.modules.snapshot, endpoint.site.file.as_str())?);
        let outline = self.modules.outline(scope.file)?;
        let is_route = |call: &&Rc<Call>| {
            let name = call.callee.last_name();
            call.line == endpoint.site.line && (VERBS.contains(&name) || name.ends_with("api_route"))
        };
        let route = outline.calls.iter().find(is_route).filter(|route| self.is_on_fastapi(&scope, route))?;
        let mut inputs = Inputs { path: endpoint.path, ..Inputs::default() };
        self.add_parameters(&mut inputs, &Scope::of_file(function.file), &function.parameters);
        let listed = route.keyword("dependencies").and_then(|list| self.modules.items(&scope, list));
        for (scope, dependency) in listed.unwrap_or_default() {
            if let Meaning::Value(scope, Term::Call(call)) = self.modules.meaning(&scope, &dependency) {
                self.add_dependency(&mut inputs, &scope, call.argument(0, "dependency"));
            }
        }
        let Inputs { mut contract, mut body, is_embedded, .. } = inputs;
        if body.len() > 1 || is_embedded {
            let location = self.location(&Scope::of_file(function.file), function.line);
            let is_required = body.iter().map(|field| field.is_required).max().flatten();
            let schema = self.schemas.add(Schema::object(Some(body), location.clone()));
            contract.body = Some(Field { name: String::new(), schema, is_required, location });
        } else {
            contract.body = body.pop();
        }
        contract.responses.extend(self.response(&scope, route, function).map(|body| (String::new(), body)));
        Some(contract)
    }

    /// Whether the route decorator belongs to FastAPI, since Flask's decorators look the same. The router may be
    /// defined in another file, or be an instance of a subclass.
    fn is_on_fastapi(&self, scope: &Scope, route: &Call) -> bool {
        let imports_fastapi = |file: FileId| {
            let is_it = |it: &Binding| matches!(&it.bound, Bound::Import(module, _) if module.starts_with("fastapi"));
            self.modules.outline(file).is_some_and(|outline| outline.bindings.iter().any(is_it))
        };
        let Term::Name(names) = &route.callee else { return false };
        let router = Term::Name(names[..names.len().max(2) - 1].to_vec());
        let made = match self.modules.meaning(scope, &router) {
            Meaning::Value(scope, Term::Call(call)) => self.modules.meaning(&scope, &call.callee),
            _ => Meaning::Unknown,
        };
        imports_fastapi(scope.file)
            || match made {
                Meaning::Foreign(name) => name.starts_with("fastapi"),
                Meaning::Class(class) => {
                    self.modules.lineage(&class).foreign.iter().any(|it| it.starts_with("fastapi"))
                }
                Meaning::Function(factory) => imports_fastapi(factory.file),
                _ => false,
            }
    }

    fn response(&mut self, scope: &Scope, route: &Call, function: &Function) -> Option<Field> {
        let (scope, model, line) = match route.keyword("response_model") {
            Some(model) => (scope.clone(), model, route.line),
            None => (Scope::of_file(function.file), function.returns.as_ref()?, function.line),
        };
        if *model == Term::None || route.keyword("").or(route.keyword("response_model_by_alias")).is_some() {
            return None;
        }
        let mut schema = self.annotated(&scope, model, Direction::Response);
        for (option, is_kept) in [("response_model_include", true), ("response_model_exclude", false)] {
            if let Some(names) = route.keyword(option) {
                let names = self.modules.texts(&scope, names)?;
                let mut filtered = self.schemas.flattened(schema)?;
                filtered.fields.as_mut()?.retain(|field| names.contains(&field.name) == is_kept);
                schema = self.schemas.add(filtered);
            }
        }
        Some(Field { name: String::new(), schema, is_required: None, location: self.location(&scope, line) })
    }

    fn add_dependency(&mut self, inputs: &mut Inputs, scope: &Scope, dependency: Option<&Term>) {
        let method = |class, name| self.modules.lineage(&class).function(name).cloned();
        let function = match dependency.map(|it| self.modules.meaning(scope, it)).unwrap_or_default() {
            Meaning::Function(function) => Some(function),
            Meaning::Class(class) => match method(class.clone(), "__init__") {
                Some(constructor) => Some(constructor),
                None => {
                    let schema = self.class_schema(&class, Vec::new(), Direction::Request);
                    return self.add_fields(inputs, Place::Query, self.schemas.flattened(schema));
                }
            },
            Meaning::Value(scope, Term::Call(call)) => match self.modules.meaning(&scope, &call.callee) {
                Meaning::Class(class) => method(class, "__call__"),
                // A dependency from a library, such as a security scheme, is the same on the base and the head, so
                // ignore it.
                Meaning::Foreign(_) => return,
                _ => None,
            },
            Meaning::Foreign(_) => return,
            _ => None,
        };
        let Some(function) = function else { return };
        if !inputs.seen.contains(&(function.file, function.offset)) {
            inputs.seen.push((function.file, function.offset));
            self.deeper(|this| this.add_parameters(inputs, &Scope::of_file(function.file), &function.parameters));
        }
    }

    /// Adds each field of a model as a parameter.
    fn add_fields(&self, inputs: &mut Inputs, place: Place, model: Option<Schema>) {
        let fields = model.and_then(|model| model.fields);
        inputs.contract.is_incomplete |= fields.is_none();
        inputs.contract.parameters.extend(fields.into_iter().flatten().map(|field| (place.clone(), field)));
    }

    fn add_parameters(&mut self, inputs: &mut Inputs, scope: &Scope, parameters: &[Binding]) {
        for parameter in parameters.iter().filter(|parameter| !["self", "cls"].contains(&parameter.name.as_str())) {
            let Bound::Variable(variable) = &parameter.bound else { continue };
            let declared = Declaration::read(self.modules, scope, variable, &MARKERS);
            match declared.markers.first() {
                Some((scope, marker, call)) if marker == "Depends" || marker == "Security" => {
                    match call.argument(0, "dependency") {
                        Some(dependency) => self.add_dependency(inputs, scope, Some(dependency)),
                        None => self.add_dependency(inputs, &declared.scope, declared.annotation.as_ref()),
                    }
                }
                _ if declared.annotation.as_ref().is_some_and(|it| PROVIDED.contains(&it.last_name())) => {}
                _ => self.add_parameter(inputs, scope, parameter, &declared),
            }
        }
    }

    fn add_parameter(&mut self, inputs: &mut Inputs, scope: &Scope, parameter: &Binding, declared: &Declaration) {
        let marker = declared.markers.first().map_or("", |(_, marker, _)| marker);
        let schema = declared.annotation.as_ref().map(|it| self.annotated(&declared.scope, it, Direction::Request));
        let flat = schema.and_then(|schema| self.schemas.flattened(schema));
        let name = match declared.option("alias") {
            Some((scope, alias)) => self.modules.constant(scope, alias).and_then(|it| Some(it.text()?.to_owned())),
            None if marker == "Header" && declared.option("convert_underscores").is_none() => {
                Some(parameter.name.replace('_', "-"))
            }
            None => Some(parameter.name.clone()),
        };
        let in_path = name.as_ref().and_then(|name| Place::in_path(inputs.path, name));
        // An annotation that cannot be read may be a body, or a library's alias for a dependency.
        let is_unknown = marker.is_empty() && schema.is_some() && flat.is_none() && in_path.is_none();
        let Some(name) = name.filter(|_| !is_unknown) else {
            inputs.contract.is_incomplete = true;
            return;
        };
        let location = self.location(scope, parameter.line);
        let field = Field { name, schema: schema.unwrap_or_default(), is_required: declared.is_required(), location };
        let is_complex = flat.as_ref().is_some_and(|flat| flat.types.intersects(Types::OBJECT | Types::ARRAY));
        let is_file = flat.as_ref().is_some_and(|flat| flat.format.as_deref() == Some("binary"));
        let place = match (marker, in_path) {
            ("" | "Path", Some(place)) => place,
            ("Header", _) => Place::Header,
            ("Cookie", _) => Place::Cookie,
            ("Form" | "File", _) => Place::Form,
            ("", _) if is_file => Place::Form,
            _ if marker == "Body" || marker.is_empty() && is_complex => {
                inputs.is_embedded |= declared.is_true("embed");
                return inputs.body.push(field);
            }
            _ => Place::Query,
        };
        if flat.as_ref().is_some_and(|flat| flat.fields.is_some()) {
            self.add_fields(inputs, place, flat);
        } else {
            inputs.contract.parameters.push((place, field));
        }
    }
}
