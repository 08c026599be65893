//! Folds JavaScript tests into `it.each` for Jest and Vitest, or a loop for Mocha, formatted as Prettier would. Titles
//! are preserved.

use crate::engine::syntax::suites::{Fold, Folded, Item, Node};

const WIDTH: usize = 80;

pub fn table(fold: &Fold) -> Result<Folded, &'static str> {
    let (file, first) = (fold.file, fold.first());
    let title_of = |member: &Item| file.node(member.whole).arguments().first().copied().filter(|at| at.is_literal());
    let titles: Option<Vec<Node>> = fold.members.iter().map(|member| title_of(member)).collect();
    let titles = titles.ok_or("a title is computed")?;
    let (call, body) = (file.node(first.whole), fold.body());
    if !first.marks.is_empty() || !file.parameters(first).is_empty() {
        return Err("the members have options or take a callback");
    }
    if call.all().any(|node| node.is_name() && node.text() == "title") {
        return Err("the members already use the name `title`");
    }
    let (it, names, quote) = (call.last_name(), fold.column_names().join(", "), fold.quote());
    let function = body.parent().ok_or("it has no function")?;
    let head = |parameters: &str| {
        let start = if function.text().starts_with("async") { "async " } else { "" };
        match function.grammar_kind() {
            "arrow_function" => format!("{start}({parameters}) =>"),
            _ => format!("{start}function ({parameters})"),
        }
    };
    let rows = fold.rows().zip(titles).map(|((_, values), title)| [vec![title.text()], values].concat());
    // Without `as const`, a value's type would widen from `'s'` to `string`, which the code under test may not accept.
    let constant = if file.grammar_name() == "javascript" { "" } else { " as const" };
    let mut lines = Vec::new();
    if ["Jest", "Vitest"].contains(&fold.runner) {
        lines.push((0, format!("{it}.each([")));
        for row in rows {
            lines.extend(fold.row(1, ("[", "]"), &row.into_iter().map(str::to_owned).collect::<Vec<_>>(), WIDTH));
        }
        let (head, body) = (head(&format!("_title, {names}")), fold.rewrite(body.bytes(), 0, str::to_owned));
        lines.push((0, format!("]{constant})({quote}%s{quote}, {head} {body})")));
    } else {
        // If the original statement ends in a semicolon, that semicolon stays in the file and ends the loop.
        let semicolon = if file.tree.text[first.bytes.end..].starts_with(';') { ";" } else { "" };
        lines.push((0, if semicolon.is_empty() { ";[" } else { "[" }.to_owned()));
        for row in rows {
            let keys = ["title"].into_iter().chain(fold.column_names());
            let cells: Vec<String> = keys.zip(row).map(|(key, value)| format!("{key}: {value}")).collect();
            lines.extend(fold.row(1, ("{ ", &format!(" }}{constant}")), &cells, WIDTH));
        }
        let test = format!("{it}(title, {} {}){semicolon}", head(""), fold.rewrite(body.bytes(), 1, str::to_owned));
        lines.extend([(0, format!("].forEach(({{ title, {names} }}) => {{")), (1, test), (0, "})".into())]);
    }
    Ok(Folded { text: fold.lay_out(lines), additions: Vec::new() })
}
