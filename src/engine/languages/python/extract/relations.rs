//! Finds the dependencies between ORM models, and from models to their signal listeners, which no import shows.

use ruff_python_ast::{Arguments, Expr, ExprCall};

use super::{Reader, last_name, path, plain_string};
use crate::engine::syntax::facts::{Name, Role, SymbolKind, Traits};

/// Query methods that take lookups such as `books__title`, as keywords or strings.
const LOOKING_UP: [&str; 9] =
    ["filter", "exclude", "get", "order_by", "values", "values_list", "prefetch_related", "select_related", "Q"];
/// The other methods of a Django manager.
const MANAGING: &[&str] = &[
    "add",
    "aggregate",
    "all",
    "annotate",
    "clear",
    "count",
    "create",
    "defer",
    "distinct",
    "earliest",
    "exists",
    "first",
    "get_or_create",
    "iterator",
    "last",
    "latest",
    "only",
    "remove",
    "select_for_update",
    "set",
    "update",
    "update_or_create",
];

pub(super) fn read(reader: &mut Reader, call: &ExprCall) {
    match last_name(&call.func) {
        // SQLAlchemy's `ForeignKey` takes one column, and creates no reverse relation.
        "ForeignKey" if call.arguments.args.len() < 2 && call.arguments.find_keyword("on_delete").is_none() => {
            relate(reader, &call.arguments)
        }
        field @ ("ForeignKey" | "ManyToManyField" | "OneToOneField") => {
            relate(reader, &call.arguments);
            name_reverse_relation(reader, &call.arguments, field == "OneToOneField");
        }
        "relationship"
        | "Relationship"
        | "ForeignKeyField"
        | "GenericRelation"
        | "ReferenceField"
        | "EmbeddedDocumentField"
        | "Nested"
        | "Pluck"
        | "get_model" => relate(reader, &call.arguments),
        // A `get` with a positional argument is a dictionary lookup, not an ORM query.
        "get" if !call.arguments.args.is_empty() => {}
        method if LOOKING_UP.contains(&method) => {
            query_manager(reader, &call.func);
            look_up(reader, &call.arguments);
        }
        method if MANAGING.contains(&method) => query_manager(reader, &call.func),
        "Count" | "Sum" | "Avg" | "Min" | "Max" | "Prefetch" => look_up(reader, &call.arguments),
        // Only count listeners that are connected at load time or in `ready`. One that a test connects affects only
        // that test.
        "connect" | "listen" if !reader.is_deferred || reader.facts.symbol().name == const { Name::of("ready") } => {
            sender(reader, call).into_iter().for_each(|sender| listen_to(reader, sender))
        }
        _ => {}
    }
}

/// Records that the open symbol is called by any code that sends this signal, or saves this model or field.
pub(super) fn listen_to(reader: &mut Reader, source: &Expr) {
    if let Some(mut names) = path(source) {
        names.push("connect");
        reader.facts.uses(&names, Role::Extends);
    } else if let Some(model) = plain_string(source) {
        [Role::Relates, Role::Extends].into_iter().for_each(|role| reader.facts.relates_by_name(model, role));
    }
}

/// The model of `post_save.connect(log, Boat)` or `event.listen(Boat, "load", log)`.
fn sender<'a>(reader: &Reader, call: &'a ExprCall) -> Option<&'a Expr> {
    let signal = reader.source.of(&*call.func).rsplit('.').nth(1)?;
    match call.arguments.find_keyword("sender") {
        Some(keyword) => Some(&keyword.value),
        None if signal == "event" => call.arguments.args.first(),
        None => call.arguments.args.get(1).filter(|_| signal.starts_with("pre_") || signal.starts_with("post_")),
    }
}

/// Links a model or schema to the models that it refers to by string. Such references are used to avoid imports.
fn relate(reader: &mut Reader, arguments: &Arguments) {
    let keywords = ["to", "through", "model_name"].into_iter().filter_map(|name| arguments.find_keyword(name));
    let has_reverse_relation = arguments.find_keyword("backref").is_some();
    let class = arguments.args.first().map(last_name).filter(|_| has_reverse_relation);
    for model in
        arguments.args.iter().chain(keywords.map(|keyword| &keyword.value)).filter_map(plain_string).chain(class)
    {
        reader.facts.relates_by_name(model, Role::Relates);
        if has_reverse_relation {
            reader.facts.relates_by_name(model, Role::Extends);
        }
    }
}

/// Records the reverse accessor and the lookup name that a Django field adds to the related model.
fn name_reverse_relation(reader: &mut Reader, arguments: &Arguments, is_single: bool) {
    if reader.facts.within() != SymbolKind::Type {
        return;
    }
    let (class, given) = (reader.facts.current, |name| plain_string(&arguments.find_keyword(name)?.value));
    let model = reader.facts.facts.label(class).to_lowercase();
    let related = given("related_name");
    if related.is_some_and(|name| name.ends_with('+')) {
        return;
    }
    let member = related.map_or_else(|| if is_single { model.clone() } else { format!("{model}_set") }, String::from);
    reader.facts.set(Traits::HAS_REVERSE_RELATION);
    for name in [&member, &in_lookups(given("related_query_name").or(related).unwrap_or(&model))] {
        reader.facts.mention(class, &[name], Role::QueriedAs, false);
    }
    if is_single {
        reader.facts.mention(class, &[&member], Role::MemberAs, false);
    }
}

/// Records the relation in a manager call, such as `books` in `author.books.all()`.
fn query_manager(reader: &mut Reader, method: &Expr) {
    let manager = method.as_attribute_expr().and_then(|method| method.value.as_attribute_expr());
    manager.into_iter().filter(|manager| &manager.attr != "objects").for_each(|manager| query(reader, &manager.attr));
}

fn look_up(reader: &mut Reader, arguments: &Arguments) {
    let keywords = arguments.keywords.iter().filter_map(|keyword| keyword.arg.as_deref());
    for lookup in keywords.chain(arguments.args.iter().filter_map(plain_string)) {
        // `prefetch_related` takes the accessor's name, such as `book_set`, instead of the lookup name.
        for step in lookup.trim_start_matches('-').split("__") {
            query(reader, &if step.ends_with("_set") { step.to_owned() } else { in_lookups(step) });
        }
    }
}

/// Adds a suffix to a relation's lookup name, so that it is not confused with a member of that name, such as a
/// request's `session`.
fn in_lookups(name: &str) -> String {
    format!("{name}__")
}

fn query(reader: &mut Reader, relation: &str) {
    reader.facts.mention(reader.facts.current, &[relation], Role::Queries, false);
}
