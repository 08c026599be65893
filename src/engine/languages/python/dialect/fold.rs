//! Folds Python tests into one with `@pytest.mark.parametrize`, formatted as Black and Ruff would.

use crate::engine::syntax::suites::fold::Column;
use crate::engine::syntax::suites::removal::{line_end, line_start};
use crate::engine::syntax::suites::{Fold, Folded, Item, Node, NodeKind, Role, Value};

const WIDTH: usize = 88;
/// The standard library modules that tests commonly import. A new `import pytest` goes below these.
const STANDARD: &str = "__future__ abc argparse array asyncio base64 collections contextlib copy csv dataclasses datetime \
    decimal doctest enum fractions functools gc hashlib heapq http importlib inspect io itertools json logging math \
    operator os pathlib pickle platform random re shutil socket statistics string struct subprocess sys tempfile \
    textwrap threading time types typing unittest urllib uuid warnings weakref";

pub fn parametrize(fold: &Fold) -> Result<Folded, &'static str> {
    let (file, first, quote) = (fold.file, fold.first(), fold.quote());
    if fold.runner != "pytest" || file.lineage(first.group).any(|group| !file.items[group].bases.is_empty()) {
        return Err("unittest has no parametrised test that runs the set-up and reports a result for each row");
    }
    if !first
        .marks
        .iter()
        .all(|&mark| file.node(mark).text().contains("mark.") && file.node(mark).last_name() != "parametrize")
    {
        return Err("the members have decorators that may depend on their parameters");
    }
    let whole = file.node(first.whole);
    let definition = whole.child("definition").unwrap_or(whole);
    let (name, list) =
        definition.child("name").zip(definition.child("parameters")).ok_or("it has no parameter list")?;
    let names = fold.column_names();
    let quoted: Vec<String> = names.iter().map(|name| format!("{quote}{name}{quote}")).collect();
    let header = if let [only] = &quoted[..] { only.clone() } else { format!("({})", quoted.join(", ")) };
    let mut lines = vec![(0, "@pytest.mark.parametrize(".to_owned()), (1, format!("{header},")), (1, "[".into())];
    for (member, values) in fold.rows() {
        let id = format!("id={quote}{}{quote}", member.name);
        let cells: Vec<String> = values.into_iter().map(str::to_owned).chain([id]).collect();
        lines.extend(fold.row(2, ("pytest.param(", ")"), &cells, WIDTH));
    }
    let is_annotated = definition.child("return_type").is_some();
    let added = fold.columns.iter().map(|at| if is_annotated { annotated(at) } else { at.name.clone() });
    let parameters: Vec<String> = list.parts().map(|parameter| parameter.text().to_owned()).chain(added).collect();
    let start = fold.rewrite(first.bytes.start..name.bytes().start, 0, str::to_owned);
    let rest = fold.rewrite(list.bytes().end..first.bytes.end, 0, str::to_owned);
    let start = format!("{start}test_{}", fold.words.join("_"));
    let around = start.lines().last().unwrap_or_default().trim_start().len() + rest.find('\n').unwrap_or(rest.len());
    let test = format!("{start}({}){rest}", laid_out(fold, &parameters, around));
    lines.extend([(1, "],".into()), (0, ")".into()), (0, test)]);
    Ok(Folded { text: fold.lay_out(lines), additions: import_of_pytest(fold).into_iter().collect() })
}

fn annotated(column: &Column) -> String {
    let type_of = |value: &Node| match value.node_kind() {
        NodeKind::Literal(Value::Int) => "int",
        NodeKind::Literal(Value::Float) => "float",
        NodeKind::Literal(Value::Bool) => "bool",
        NodeKind::Literal(Value::Null) => "None",
        _ if value.unquoted().0.contains(['b', 'B']) => "bytes",
        _ => "str",
    };
    let mut types: Vec<&str> = column.values.iter().map(type_of).collect();
    types.sort_by_key(|name| (*name == "None", *name));
    types.dedup();
    // Quote a union type, so that it also loads before Python 3.10.
    let quote = if types.len() > 1 { "\"" } else { "" };
    format!("{}: {quote}{}{quote}", column.name, types.join(" | "))
}

/// Formats a parameter list without its parentheses. `around` is the number of other characters on the line.
fn laid_out(fold: &Fold, parameters: &[String], around: usize) -> String {
    let (line, outer, inner) = (parameters.join(", "), fold.indent, format!("{}{}", fold.indent, fold.step));
    match () {
        () if outer.len() + around + "()".len() + line.len() <= WIDTH => line,
        () if inner.len() + line.len() <= WIDTH => format!("\n{inner}{line}\n{outer}"),
        () => format!("\n{inner}{},\n{outer}", parameters.join(&format!(",\n{inner}"))),
    }
}

fn import_of_pytest(fold: &Fold) -> Option<(usize, String)> {
    let (file, text) = (fold.file, &fold.file.tree.text);
    let imports: Vec<&Item> =
        file.members(None).map(|(_, item)| item).filter(|item| item.role == Role::Import).collect();
    if imports.iter().any(|item| file.dialect.bindings(file.node(item.whole)).iter().any(|(name, _)| *name == "pytest"))
    {
        return None;
    }
    let is_standard = |item: &Item| {
        let module = text[item.bytes.clone()].split([' ', '.']).nth(1);
        STANDARD.split_whitespace().any(|known| Some(known) == module)
    };
    Some(match (imports.iter().find(|item| !is_standard(item)), imports.last()) {
        (Some(other), _) => (line_start(text, other.bytes.start), "import pytest\n\n".into()),
        (None, Some(last)) => (line_end(text, last.bytes.end), "\nimport pytest\n".into()),
        (None, None) => (line_start(text, file.items[0].bytes.start), "import pytest\n\n\n".into()),
    })
}
