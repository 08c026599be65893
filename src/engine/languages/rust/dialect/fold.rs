//! Folds Rust tests into a macro that generates one test for each row, since the built-in harness has no parametrised
//! tests. Names are preserved.

use crate::engine::syntax::suites::{Fold, Folded};

pub fn cases(fold: &Fold) -> Result<Folded, &'static str> {
    let (first, name) = (fold.first(), format!("{}_tests", fold.words.join("_")));
    let function = fold.file.node(first.whole).child("name").ok_or("it has no name")?.bytes();
    let mut values = fold.columns.iter().flat_map(|column| &column.values);
    if values.any(|value| value.text().contains('{') && value.text().ends_with('"')) {
        return Err("a string that differs may be a format");
    }
    let variable = |name: &str| format!("${name}");
    let start = fold.rewrite(first.bytes.start..function.start, 2, variable);
    let rest = fold.rewrite(function.end..first.bytes.end, 2, variable);
    let pattern: Vec<String> = fold.column_names().iter().map(|name| format!("${name}:expr")).collect();
    let mut lines = vec![
        (0, format!("macro_rules! {name} {{")),
        (1, format!("($($name:ident: {};)*) => {{$(", pattern.join(", "))),
        (2, format!("{start}$name{rest}")),
        (1, ")*};".into()),
        (0, "}".into()),
        (0, String::new()),
        (0, format!("{name}! {{")),
    ];
    lines.extend(fold.rows().map(|(member, values)| (1, format!("{}: {};", member.name, values.join(", ")))));
    lines.push((0, "}".into()));
    Ok(Folded { text: fold.lay_out(lines), additions: Vec::new() })
}
