//! Folds Java tests into a JUnit 5 `@ParameterizedTest` with a `@CsvSource`.

use crate::engine::syntax::suites::removal::{line_end, line_start};
use crate::engine::syntax::suites::{Fold, Folded, Item, Node, NodeKind, Role, Value};

const IMPORTS: [&str; 2] =
    ["import org.junit.jupiter.params.ParameterizedTest;", "import org.junit.jupiter.params.provider.CsvSource;"];

pub fn parameterized(fold: &Fold) -> Result<Folded, &'static str> {
    let (file, first, text) = (fold.file, fold.first(), &fold.file.tree.text);
    let imports: Vec<&Item> = file.items.iter().filter(|item| item.role == Role::Import).collect();
    let written = |item: &Item| &text[item.bytes.clone()];
    let is_jupiter = |item: &&Item| ["api.Test;", "jupiter.api.*;"].iter().any(|end| written(item).ends_with(end));
    if !imports.iter().any(is_jupiter) {
        return Err("before JUnit 5, only a whole class can be parametrised");
    }
    let marks_of = |member: &Item| file.node(member.whole).all().filter(|at| at.node_kind() == NodeKind::Mark).count();
    let method = file.node(first.whole);
    let parts = method.child("name").zip(method.child("parameters")).zip(first.marks.first());
    let Some(((name, list), &mark)) = parts.filter(|_| fold.members.iter().all(|member| marks_of(member) == 1)) else {
        return Err("the members have further annotations");
    };
    // A parameter would shadow a field of the same name.
    let is_free = |name: &&str| !method.all().any(|node| node.is_name() && node.text() == *name);
    let label =
        ["name", "caseName"].into_iter().find(is_free).ok_or("the members use the names that the table needs")?;
    let mut parameters = vec![format!("String {label}")];
    for column in &fold.columns {
        parameters.push(format!("{} {}", type_of(column.kind()?, &column.values)?, column.name));
    }
    parameters.extend(list.parts().map(|parameter| parameter.text().to_owned()));
    let mut lines = vec![(0, "@ParameterizedTest(name = \"{0}\")".to_owned()), (0, "@CsvSource({".into())];
    for (at, member) in fold.members.iter().enumerate() {
        let cells: Vec<String> = fold.columns.iter().map(|column| cell(column.values[at])).collect();
        lines.push((1, format!("\"{}, {}\",", member.name, cells.join(", "))));
    }
    let modifiers = text[file.node(mark).bytes().end..name.bytes().start].trim_start();
    let rest = fold.rewrite(list.bytes().end..first.bytes.end, 0, str::to_owned);
    let capitalised = fold.capitalised_name();
    let name = match first.name.starts_with("test") {
        true => format!("test{capitalised}"),
        false => fold.words[0].clone() + capitalised.get(fold.words[0].len()..).unwrap_or_default(),
    };
    lines.extend([(0, "})".into()), (0, format!("{modifiers}{name}({}){rest}", parameters.join(", ")))]);
    let missing = IMPORTS.into_iter().filter(|line| !imports.iter().any(|item| written(item) == *line));
    let place =
        |line: &str| match imports.iter().rfind(|item| !written(item).contains(" static ") && written(item) < line) {
            Some(before) => line_end(text, before.bytes.end),
            None => line_start(text, imports[0].bytes.start),
        };
    let additions = missing.map(|line| (place(line), format!("{line}\n"))).collect();
    Ok(Folded { text: fold.lay_out(lines), additions })
}

fn type_of(kind: Value, values: &[Node]) -> Result<&'static str, &'static str> {
    let all = |is_so: fn(&str) -> bool| values.iter().all(|value| is_so(value.text()));
    match kind {
        Value::Int if all(|text| text.parse::<i32>().is_ok()) => Ok("int"),
        Value::Int if all(|text| text.strip_suffix('L').is_some_and(|digits| digits.parse::<i64>().is_ok())) => {
            Ok("long")
        }
        Value::Float if all(|text| text.parse::<f64>().is_ok()) => Ok("double"),
        Value::Char if all(|text| text.len() == 3 && !text.contains(['"', ' ', ',', '#'])) => Ok("char"),
        Value::Bool => Ok("boolean"),
        // JUnit's CSV parser would alter strings that have escapes, or spaces at either end.
        Value::Text if all(|text| !text.contains('\\') && !text.starts_with("\" ") && !text.ends_with(" \"")) => {
            Ok("String")
        }
        _ => Err("a value cannot be written in a `@CsvSource` as it is"),
    }
}

fn cell(value: Node) -> String {
    match value.node_kind() {
        NodeKind::Literal(Value::Text) => format!("'{}'", value.unquoted().1.replace('\'', "''")),
        _ => value.text().trim_end_matches('L').to_owned(),
    }
}
