//! Conditions whose value is known without running anything.

use crate::engine::languages::suites::{Form, Piece, Value};

const DEEPEST: usize = 16;

/// Whether a condition always holds or never does. `None` if that depends on what runs.
pub fn truth(condition: Piece) -> Option<bool> {
    truth_within(condition, DEEPEST)
}

fn truth_within(condition: Piece, depth: usize) -> Option<bool> {
    let inner = |piece: Piece| truth_within(piece, depth.checked_sub(1)?);
    let text = condition.text();
    match condition.form() {
        Form::Literal(Value::Truth) => return Some(text.eq_ignore_ascii_case("true")),
        Form::Literal(Value::Nothing) => return Some(false),
        Form::Literal(Value::Whole | Value::Fraction) => return number(condition).map(|value| value != 0.0),
        Form::Literal(Value::Text) => return Some(!condition.unquoted().1.is_empty() && text != "``"),
        _ => {}
    }
    // `assert (a == b, "message")` tests a tuple.
    if ["tuple", "list", "array"].contains(&condition.kind()) {
        return condition.parts().any(|item| !["list_splat", "spread_element"].contains(&item.kind())).then_some(true);
    }
    let children: Vec<Piece> = condition.children().collect();
    if let [operator, operand] = children[..]
        && operator.form() == Form::Token
        && ["not", "!"].contains(&operator.text())
    {
        return inner(operand).map(|holds| !holds);
    }
    let (left, operator, right) = condition.operation()?;
    match operator {
        "or" | "||" => (inner(left) == Some(true) || inner(right) == Some(true)).then_some(true),
        "and" | "&&" => Some(inner(left)? && inner(right)?),
        "is" if left.text() == right.text() => {
            matches!(left.form(), Form::Literal(Value::Truth | Value::Nothing)).then_some(true)
        }
        "<" => Some(number(left)? < number(right)?),
        "<=" => Some(number(left)? <= number(right)?),
        ">" => Some(number(left)? > number(right)?),
        ">=" => Some(number(left)? >= number(right)?),
        "==" | "===" => Some(number(left)? == number(right)?),
        "!=" | "!==" => Some(number(left)? != number(right)?),
        _ => None,
    }
}

fn number(piece: Piece) -> Option<f64> {
    if matches!(piece.form(), Form::Literal(Value::Whole | Value::Fraction)) { piece.text().parse().ok() } else { None }
}
