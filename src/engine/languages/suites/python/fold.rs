//! `@pytest.mark.parametrize`, laid out as Black and Ruff leave it.

use crate::engine::languages::suites::removal::{line_end, line_start};
use crate::engine::languages::suites::{Fold, Folded, Item, Role};

const WIDTH: usize = 88;
/// The part of the standard library that tests commonly import. pytest's import stands below these.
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
        .all(|&mark| file.piece(mark).text().contains("mark.") && file.piece(mark).last_name() != "parametrize")
    {
        return Err("the members have decorators that may depend on their parameters");
    }
    let whole = file.piece(first.whole);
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
    let parameters: Vec<&str> = list.parts().map(|parameter| parameter.text()).chain(names).collect();
    let start = fold.rewrite(first.bytes.start..name.bytes().start, 0, str::to_owned);
    let rest = fold.rewrite(list.bytes().end..first.bytes.end, 0, str::to_owned);
    let test = format!("{start}test_{}({}){rest}", fold.words.join("_"), parameters.join(", "));
    lines.extend([(1, "],".into()), (0, ")".into()), (0, test)]);
    Ok(Folded { text: fold.lay_out(lines), additions: import_of_pytest(fold).into_iter().collect() })
}

fn import_of_pytest(fold: &Fold) -> Option<(usize, String)> {
    let (file, text) = (fold.file, &fold.file.tree.text);
    let imports: Vec<&Item> =
        file.members(None).map(|(_, item)| item).filter(|item| item.role == Role::Import).collect();
    if imports
        .iter()
        .any(|item| file.dialect.bindings(file.piece(item.whole)).iter().any(|(name, _)| *name == "pytest"))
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
