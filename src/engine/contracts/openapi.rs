//! Reads OpenAPI descriptions, in versions 2 (Swagger), 3.0 and 3.1, with their references to other files.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::document::{Document, Node};
use super::{Contract, Direction, Field, Place, Schema, SchemaId, Schemas, Types};
use crate::engine::model::{Location, RepoPath};
use crate::engine::repo::Snapshot;

const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "trace"];
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// The longest chain of `$ref` references that is followed.
const LONGEST_CHAIN: usize = 16;

pub struct Operation {
    /// In upper case.
    pub method: String,
    /// As written, without the base path.
    pub path: String,
    pub id: Option<String>,
    pub location: Location,
    pub contract: Contract,
}

#[derive(Default)]
pub struct Description {
    /// The path of its first server, without a final slash.
    pub base_path: String,
    pub operations: Vec<Operation>,
    pub schemas: Schemas,
    /// The files that it was read from, or that it refers to.
    pub files: Vec<RepoPath>,
    /// The locations of parse errors in those files.
    pub errors: Vec<Location>,
}

pub fn has_extension(path: &RepoPath) -> bool {
    EXTENSIONS.contains(&path.extension())
}

/// Whether a file's name or folder suggests a description.
pub fn is_likely(path: &RepoPath) -> bool {
    let is_telling =
        |name: &str| ["api", "swagger", "oas", "spec"].iter().any(|word| name.to_lowercase().contains(word));
    has_extension(path) && path.as_str().rsplit('/').take(3).any(is_telling)
}

/// Whether the text declares itself to be an OpenAPI description, even if it does not parse.
fn declares_version(text: &str) -> bool {
    let has_version = |key: &str| {
        text.match_indices(key).any(|(at, _)| {
            let value = text[at + key.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':');
            value.is_some_and(|value| value.trim_start_matches(['"', '\'', ' ']).starts_with(['2', '3']))
        })
    };
    has_version("openapi") || has_version("swagger")
}

/// Reads an OpenAPI description. Returns `None` if the file is not one.
pub fn read(snapshot: &Snapshot, path: &RepoPath) -> Option<Description> {
    read_with(&|path| snapshot.text(path.as_str()), path)
}

fn read_with(text_of: &dyn Fn(&RepoPath) -> Option<String>, path: &RepoPath) -> Option<Description> {
    text_of(path).filter(|text| declares_version(text) && text.contains("paths"))?;
    let mut reader = Reader {
        text_of,
        documents: FxHashMap::default(),
        known: FxHashMap::default(),
        pending: Vec::new(),
        found: Description::default(),
    };
    if let Some(document) = reader.document(path) {
        let root = Spot { file: path.clone(), document, id: 0, line: 1 };
        root.node().get("openapi").or(root.node().get("swagger"))?;
        reader.found.base_path = base_path(root.node());
        reader.paths(&root);
    }
    while let Some((spot, direction, id)) = reader.pending.pop() {
        let schema = reader.read_schema(&spot, direction);
        reader.found.schemas.replace(id, schema);
    }
    Some(reader.found)
}

fn base_path(root: Node) -> String {
    let server = root.list("servers").into_iter().next();
    let mut url = server.and_then(|server| server.text_of("url")).or(root.text_of("basePath")).unwrap_or("").to_owned();
    for (name, variable) in server.map(|server| server.mapping("variables")).unwrap_or_default() {
        url = url.replace(&format!("{{{name}}}"), variable.text_of("default").unwrap_or_default());
    }
    let address = url.split_once("//").map_or(url.as_str(), |(_, address)| address);
    address.find('/').map_or("", |slash| &address[slash..]).trim_end_matches('/').to_owned()
}

/// A node of one of the description's files.
#[derive(Clone)]
struct Spot {
    file: RepoPath,
    document: Rc<Document>,
    id: usize,
    line: u32,
}

impl Spot {
    fn node(&self) -> Node<'_> {
        self.document.node(self.id)
    }

    fn at(&self, node: Node) -> Self {
        Self { id: node.id, line: node.line, ..self.clone() }
    }

    fn get(&self, key: &str) -> Option<Self> {
        self.node().get(key).map(|node| self.at(node))
    }

    fn location(&self) -> Location {
        Location::new(self.file.clone(), self.line)
    }
}

struct Reader<'a> {
    text_of: &'a dyn Fn(&RepoPath) -> Option<String>,
    documents: FxHashMap<RepoPath, Option<Rc<Document>>>,
    known: FxHashMap<(RepoPath, usize, Direction), SchemaId>,
    /// The schemas that have an id and are still to be read.
    pending: Vec<(Spot, Direction, SchemaId)>,
    found: Description,
}

impl Reader<'_> {
    fn document(&mut self, path: &RepoPath) -> Option<Rc<Document>> {
        let parse = || {
            self.found.files.push(path.clone());
            let parsed = Document::parse(&(self.text_of)(path)?);
            parsed.map_err(|line| self.found.errors.push(Location::new(path.clone(), line))).ok().map(Rc::new)
        };
        self.documents.entry(path.clone()).or_insert_with(parse).clone()
    }

    /// Follows `$ref`. `None` if it leads nowhere, outside the repository, or round in a circle.
    fn resolved(&mut self, mut spot: Spot) -> Option<Spot> {
        for _ in 0..LONGEST_CHAIN {
            let Some(reference) = spot.node().text_of("$ref") else { return Some(spot) };
            let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            let file = if file.is_empty() { spot.file.clone() } else { spot.file.parent().join(file)? };
            let document = self.document(&file)?;
            let mut node = document.root();
            for part in pointer.split('/').skip(1) {
                let key = percent_encoding::percent_decode_str(part)
                    .decode_utf8_lossy()
                    .replace("~1", "/")
                    .replace("~0", "~");
                node = node.get(&key).or_else(|| node.items().get(key.parse::<usize>().ok()?).copied())?;
            }
            spot = Spot { file, id: node.id, line: node.line, document };
        }
        None
    }

    fn paths(&mut self, root: &Spot) {
        let Some(paths) = root.get("paths").and_then(|paths| self.resolved(paths)) else { return };
        for (path, item) in paths.node().entries().into_iter().filter(|(path, _)| path.starts_with('/')) {
            let Some(item) = self.resolved(paths.at(item)) else { continue };
            for (method, operation) in item.node().entries().into_iter().filter(|(key, _)| METHODS.contains(key)) {
                let Some(operation) = self.resolved(item.at(operation)) else { continue };
                let contract = self.contract(path, &item, &operation);
                let node = operation.node();
                self.found.operations.push(Operation {
                    method: method.to_uppercase(),
                    path: path.to_owned(),
                    id: node.text_of("operationId").map(str::to_owned),
                    location: operation.location(),
                    contract,
                });
            }
        }
    }

    fn contract(&mut self, path: &str, item: &Spot, operation: &Spot) -> Contract {
        let mut contract = Contract::default();
        for owner in [item, operation] {
            for parameter in owner.node().list("parameters") {
                let added =
                    self.resolved(owner.at(parameter)).and_then(|it| self.add_parameter(&mut contract, path, &it));
                contract.is_incomplete |= added.is_none();
            }
        }
        if let Some(body) = operation.get("requestBody") {
            contract.body = self.resolved(body).map(|body| self.body(&body, Direction::Request));
            contract.is_incomplete |= contract.body.is_none();
        }
        for (status, response) in operation.node().mapping("responses") {
            if let Some(response) = self.resolved(operation.at(response)).filter(|_| status.starts_with('2')) {
                contract.responses.push((status.to_owned(), self.body(&response, Direction::Response)));
            }
        }
        contract
    }

    fn add_parameter(&mut self, contract: &mut Contract, path: &str, parameter: &Spot) -> Option<()> {
        let name = parameter.node().text_of("name")?;
        let mut field = Field { name: name.to_owned(), ..self.body(parameter, Direction::Request) };
        let place = match parameter.node().text_of("in")? {
            "body" => {
                contract.body = Some(field);
                return Some(());
            }
            "path" => {
                field.is_required = Some(true);
                Place::in_path(path, name)?
            }
            "header" => Place::Header,
            "cookie" => Place::Cookie,
            "formData" => Place::Form,
            _ => Place::Query,
        };
        // A parameter declared on the operation overrides the same parameter declared on the path.
        contract.parameters.retain(|(other_place, other)| (other_place, other.name.as_str()) != (&place, name));
        contract.parameters.push((place, field));
        Some(())
    }

    /// Reads a request body, a response or a parameter. If it has several media types, JSON is preferred.
    fn body(&mut self, owner: &Spot, direction: Direction) -> Field {
        let node = owner.node();
        let media = node.mapping("content");
        let medium = media.iter().find(|(name, _)| name.contains("json")).or(media.first()).map(|(_, medium)| *medium);
        // In version 2, a parameter is its own schema.
        let schema = medium.unwrap_or(node).get("schema").or(node.get("type").map(|_| node));
        let schema = schema.map(|schema| self.schema(owner.at(schema), direction)).unwrap_or_default();
        let line = node.get("required").map_or(owner.line, |required| required.line);
        let location = Location::new(owner.file.clone(), line);
        Field { name: String::new(), schema, is_required: Some(node.is_true("required")), location }
    }

    fn schema(&mut self, spot: Spot, direction: Direction) -> SchemaId {
        let Some(spot) = self.resolved(spot).filter(|spot| spot.node().is_mapping()) else {
            return SchemaId::default();
        };
        *self.known.entry((spot.file.clone(), spot.id, direction)).or_insert_with(|| {
            let id = self.found.schemas.add(Schema::default());
            self.pending.push((spot, direction, id));
            id
        })
    }

    fn read_schema(&mut self, spot: &Spot, direction: Direction) -> Schema {
        let node = spot.node();
        let texts = |key: &str| -> Vec<String> {
            node.list(key).into_iter().filter_map(Node::text).map(str::to_owned).collect()
        };
        let mut listed = |key: &str| -> Vec<SchemaId> {
            node.list(key).into_iter().map(|part| self.schema(spot.at(part), direction)).collect()
        };
        let [all_of, any_of, one_of, items] = ["allOf", "anyOf", "oneOf", "items"].map(&mut listed);
        let others = node.get("additionalProperties").filter(|others| others.text() != Some("false"));
        let mut types: Types = texts("type").iter().map(|name| named_type(name)).collect();
        let has_fields = node.get("properties").is_some();
        if types.is_empty() && has_fields {
            types = Types::OBJECT;
        }
        let mut fields = Vec::new();
        for (name, property) in node.mapping("properties") {
            let hidden = if direction == Direction::Request { "readOnly" } else { "writeOnly" };
            let property = spot.at(property);
            if !property.node().is_true(hidden)
                && !self.resolved(property.clone()).is_some_and(|it| it.node().is_true(hidden))
            {
                let location = property.location();
                let schema = self.schema(property, direction);
                fields.push(Field { name: name.to_owned(), schema, is_required: Some(false), location });
            }
        }
        let enumeration = ["enum", "const"].into_iter().find(|key| node.get(key).is_some());
        let line = enumeration.and_then(|key| node.get(key)).map_or(spot.line, |values| values.line);
        Schema {
            types,
            is_nullable: node.is_true("nullable") || node.is_true("x-nullable"),
            format: node.text_of("format").filter(|_| types.contains(Types::STRING)).map(str::to_owned),
            values: enumeration.map(texts),
            items: items.first().copied().or_else(|| Some(self.schema(spot.at(others?), direction))),
            fields: (has_fields || types.contains(Types::OBJECT) && others.is_none()).then_some(fields),
            required: texts("required"),
            any_of: [any_of, one_of].concat(),
            all_of,
            location: Some(Location::new(spot.file.clone(), line)),
        }
    }
}

fn named_type(name: &str) -> Types {
    match name {
        "null" => Types::NULL,
        "boolean" => Types::BOOLEAN,
        "integer" => Types::INTEGER,
        "number" => Types::NUMBER,
        "string" | "file" => Types::STRING,
        "array" => Types::ARRAY,
        "object" => Types::OBJECT,
        _ => Types::empty(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::super::{ChangeKind, compare};
    use super::*;

    /// Schemas that refer to each other in any way, cycles included.
    fn schema() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            "integer|number|string".prop_map(|name| json!({"type": name})),
            "[ABC]".prop_map(|name| json!({"$ref": format!("#/components/schemas/{name}")})),
        ];
        leaf.prop_recursive(3, 12, 3, |inner| {
            prop_oneof![
                inner.clone().prop_map(|items| json!({"type": "array", "items": items})),
                ("allOf|anyOf", prop::collection::vec(inner.clone(), 1..3))
                    .prop_map(|(key, parts)| json!({key: parts})),
                prop::collection::btree_map("[xyz]", inner, 1..3)
                    .prop_map(|it| json!({"properties": it, "required": ["x"]})),
            ]
        })
    }

    fn changes(before: &Value, after: &Value) -> Vec<(ChangeKind, String)> {
        let [old, new] = [before, after].map(|schemas| {
            let body = json!({"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Top"}}}});
            let paths = json!({"/": {"put": {"requestBody": body, "responses": {"200": body}}}});
            let text = json!({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}).to_string();
            read_with(&|_| Some(text.clone()), &RepoPath::new("api.json")).unwrap()
        });
        let found = compare((&old.schemas, &old.operations[0].contract), (&new.schemas, &new.operations[0].contract));
        found.into_iter().map(|change| (change.kind, change.field)).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_optional_field_may_be_added_and_not_removed(a in schema(), b in schema(), extra in schema()) {
            let fewer = json!({"A": a, "B": b, "Top": {"properties": {"kept": a}}});
            let more = json!({"A": a, "B": b, "Top": {"properties": {"kept": a, "extra": extra}}});
            prop_assert_eq!(changes(&fewer, &more), []);
            prop_assert_eq!(changes(&more, &fewer), [(ChangeKind::ResponseFieldRemoved, "extra".to_owned())]);
        }
    }
}
