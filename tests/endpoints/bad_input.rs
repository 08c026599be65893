use crate::support::Checkout;
use crate::{lists, names};

const FLASK: &str = "from flask import Blueprint, Flask\napp = Flask(__name__)\n@app.get('/ok')\ndef ok(): ...\n";

fn after_a_route(code: &str) -> Checkout {
    Checkout::with(&[("app.py", &format!("{FLASK}{code}"))])
}

#[test]
fn cycles_and_recursion_end() {
    let checkout = Checkout::with(&[
        (
            "a.py",
            "from b import *\nfrom app import app\nclass A(B): ...\napp.add_url_rule('/view', view_func=A.as_view(missing))\n",
        ),
        ("b.py", "from a import *\nclass B(A): ...\n"),
        (
            "app.py",
            &format!(
                "{FLASK}import a\ndef again(it): return again(it), again([it])\nagain(app)\napp.register_blueprint(app)\nloop = []\nloop.append(loop)\napp.before_request(loop)\n"
            ),
        ),
    ]);
    lists(&checkout, &["GET /ok", "GET /view"]);
}

#[test]
fn work_that_multiplies_is_cut_short_and_is_a_gap() {
    let calls = (1..40).map(|level| format!("def f{level}(it): f{0}(it); f{0}(it)\n", level - 1));
    let checkout = after_a_route(&format!("def f0(it): ...\n{}f39(app)\n", calls.collect::<String>()));
    assert_eq!(lists(&checkout, &["GET /ok"]), ["routes-cut-short"]);

    let mounts = (1..40).map(|level| {
        format!(
            "b{level} = Blueprint('', '')\nfor it in 'x', 'y': b{level}.register_blueprint(b{}, url_prefix=it)\n",
            level - 1
        )
    });
    let checkout =
        after_a_route(&format!("b0 = Blueprint('', '')\n{}app.register_blueprint(b39)\n", mounts.collect::<String>()));
    assert_eq!(lists(&checkout, &["GET /ok"]), ["routes-cut-short"]);

    let checkout = after_a_route(&format!("text, items = 'x', [1]\n{}", "text += text; items += items\n".repeat(80)));
    assert_eq!(lists(&checkout, &["GET /ok"]), ["routes-cut-short"]);
}

#[test]
fn deep_code_is_cut_short_and_long_chains_are_not() {
    let checkout = after_a_route(&format!("nest = {}{}\n", "[\n".repeat(150), "]\n".repeat(150)));
    assert_eq!(lists(&checkout, &["GET /ok"]), ["routes-cut-short"]);

    let aliases: String = (1..5000).map(|link| format!("v{link} = v{}.next()\n", link - 1)).collect();
    let checkout = Checkout::with(&[
        ("far.py", "x = 1\n"),
        ("app.py", &format!("{FLASK}from far import x as v0\n{aliases}app.before_request(v4999)\n")),
    ]);
    assert_eq!(lists(&checkout, &["GET /ok"]), ["routes-cut-short"]);

    let chain: String = (0..300).map(|route| format!("\n.get('/{route}', answer)")).collect();
    let checkout = Checkout::with(&[("app.js", &format!("require('express')(){chain};\n"))]);
    assert_eq!(names(&checkout.json(&["endpoints"])).len(), 300);
}

#[test]
fn a_syntax_error_costs_only_its_own_statement() {
    lists(&after_a_route("x = = 1\n\n@app.get('/after')\ndef after(): ...\n"), &["GET /ok", "GET /after"]);
}

#[test]
fn a_second_run_reads_the_cache_and_says_the_same() {
    let checkout = after_a_route("");
    assert_eq!(checkout.json(&["endpoints"]), checkout.json(&["endpoints"]));
    assert_eq!(checkout.json(&["endpoints"]), checkout.json(&["endpoints", "--no-cache"]));
}
