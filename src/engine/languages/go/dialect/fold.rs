//! Folds Go tests into a table-driven test with `t.Run`, formatted as gofmt would.

use crate::engine::syntax::suites::{Fold, Folded, Value};

pub fn table(fold: &Fold) -> Result<Folded, &'static str> {
    let (first, body) = (fold.first(), fold.body());
    let &[handle] = &fold.file.parameters(first)[..] else { return Err("the members do not name their `*testing.T`") };
    if body.all().any(|node| node.is_name() && ["tc", "cases"].contains(&node.text())) {
        return Err("the members already use the names that the table needs");
    }
    let mut fields = vec![("name", "string")];
    for column in &fold.columns {
        let kind = match column.kind()? {
            Value::Int => "int",
            Value::Float => "float64",
            Value::Char => "rune",
            Value::Bool => "bool",
            Value::Text | Value::Null => "string",
        };
        fields.push((&column.name, kind));
    }
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    let parameters = first.parameters.map_or("", |list| fold.file.node(list).text());
    let mut lines = vec![(0, format!("func Test{}{parameters} {{", fold.capitalised_name()))];
    let is_parallel = body.all().any(|node| node.text() == "Parallel");
    lines.extend(is_parallel.then(|| (1, format!("{handle}.Parallel()"))));
    lines.push((1, "cases := []struct {".into()));
    lines.extend(fields.iter().map(|(name, kind)| (2, format!("{name:width$} {kind}"))));
    lines.push((1, "}{".into()));
    lines.extend(fold.rows().map(|(member, values)| (2, format!("{{\"{}\", {}}},", member.name, values.join(", ")))));
    lines.extend([(1, "}".into()), (1, "for _, tc := range cases {".into())]);
    // Before Go 1.22, all iterations of a loop share its variable.
    lines.extend(is_parallel.then(|| (2, "tc := tc".to_owned())));
    let body = fold.rewrite(body.bytes(), 2, |name| format!("tc.{name}"));
    lines.extend([(2, format!("{handle}.Run(tc.name, func{parameters} {body})")), (1, "}".into()), (0, "}".into())]);
    Ok(Folded { text: fold.lay_out(lines), additions: Vec::new() })
}
