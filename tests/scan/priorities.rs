//! Categories, priorities and risks.

use serde_json::Value;

use crate::check;

const BAKERY: &[(&str, &str)] = &[
    (".github/sprag.yml", "scan:\n  categories: {models: [\"domain/**\"]}\n"),
    (".env", "OVEN=hot\n"),
    ("migrations/0001.sql", "-- first\n"),
    ("domain/loaf.py", "class Loaf:\n    grams = 800\n"),
    ("helpers/text.py", "import os\n\ndef tidy(name):\n    return name.strip()\n"),
    (
        "shop.py",
        "
        from flask import Flask
        from flask_login import login_required
        from domain.loaf import Loaf
        from helpers.text import tidy

        app = Flask(__name__)

        @app.get('/loaf')
        @login_required
        def loaf(): return Loaf()

        @app.get('/authors')
        def authors(): return tidy('a')

        @app.delete('/billing/card')
        def forget(): return tidy('b')
    ",
    ),
];

/// Each endpoint's name, priority and tier, in the report's order.
fn ranking(report: &Value) -> String {
    let tiers = report["regression_suite"].as_object().unwrap();
    let rows = report["endpoints"].as_array().unwrap().iter().map(|row| {
        let tier = tiers.iter().find(|(_, names)| names.as_array().unwrap().contains(&row["name"]));
        format!("{} {} {}", row["name"].as_str().unwrap(), row["priority"], tier.map_or("removed", |(tier, _)| tier))
    });
    rows.collect::<Vec<_>>().join(", ")
}

fn risks(report: &Value) -> String {
    let rows = report["risks"].as_array().unwrap().iter();
    rows.map(|risk| format!("{} {}", risk["kind"].as_str().unwrap(), risk["line"])).collect::<Vec<_>>().join(", ")
}

#[test]
fn an_endpoint_starts_at_its_layer_and_earns_modifiers() {
    check(
        BAKERY,
        ranking,
        &[
            (("domain/loaf.py", "800", "400"), "GET /loaf 80 must_test"),
            (("helpers/text.py", "strip", "title"), "DELETE /billing/card 55 should_test, GET /authors 40 may_skip"),
            (("migrations/0001.sql", "first", "second"), "GET /loaf 80 must_test"),
            (
                (".env", "hot", "cold"),
                "DELETE /billing/card 45 may_skip, GET /authors 30 may_skip, GET /loaf 30 may_skip",
            ),
            (("shop.py", "/authors", "/bakers"), "GET /bakers 100 must_test, GET /authors 100 removed"),
            (
                ("helpers/text.py", "name.strip()", "open(name)"),
                "DELETE /billing/card 55 must_test, GET /authors 40 must_test",
            ),
        ],
    );
}

#[test]
fn risks_are_judged_from_code_and_said_once() {
    let body = |code| ("helpers/text.py", "return name.strip()", code);
    check(
        BAKERY,
        risks,
        &[
            (body("import hashlib\n    return hashlib.md5(name)"), "crypto 5"),
            (body("os.remove(name)\n    os.unlink(name)"), "file 4"),
            (body("return db.run('''\n        select id from loaves where name = ''' + name)"), "sql 4"),
            (body("return gateway.refundPayment(name)"), "payment 4"),
            (body("'Checks no password.'\n    return 'Select a loaf from the list'  # encrypt later"), ""),
            (body("return open('menu.txt').author"), ""),
            (("shop.py", "@login_required\n", ""), "auth 9"),
        ],
    );
}

#[test]
fn taking_authentication_off_a_route_is_a_risk() {
    let app = "const app = require('express')();\napp.use(requireAuth);\napp.get('/till', isAdmin, show);\n";
    let cases = [(("app.js", "app.use(requireAuth);\n", ""), "auth 1"), (("app.js", "isAdmin, ", ""), "auth 3")];
    check(&[("app.js", app)], risks, &cases);
}
