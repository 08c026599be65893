//! Which endpoints a change reaches, and which it leaves alone.

use serde_json::json;

use crate::support::Checkout;
use crate::{affected, check, scan, selected};

const CLINIC: &[(&str, &str)] = &[
    ("clinic/__init__.py", ""),
    (
        "clinic/services/diary.py",
        "
        import logging

        logging.getLogger('diary').setLevel(10)

        class Diary:
            def __init__(self): self.days = 5
            def slots(self): return self.hours() * 2
            def hours(self): return 8
            def cancel(self): return 'cancelled'
    ",
    ),
    (
        "clinic/guards.py",
        "
        def traced(function):
            def wrapper(): return function() or 'empty'
            return wrapper

        def staff_only(): return 'badge'
    ",
    ),
    (
        "clinic/web.py",
        "
        from fastapi import APIRouter, Depends, FastAPI
        from clinic.guards import staff_only, traced
        from clinic.services.diary import Diary

        app = FastAPI()
        staff = APIRouter(prefix='/staff', dependencies=[Depends(staff_only)])

        @app.get('/slots/{day}')
        def slots(day): return Diary().slots()

        @staff.delete('/visit')
        def cancel(): return Diary().cancel()

        @app.get('/about')
        @traced
        def about(): return 'clinic'

        @app.get('/map')
        @traced
        def directions(): return 'north'

        app.include_router(staff)
    ",
    ),
    (
        "tests/test_live.py",
        "
        def test_slots(http): assert http.get(f'{BASE}/slots/{DAY}')
        def test_map(http): assert http.post('/map').status == 405
    ",
    ),
];

#[test]
fn a_change_reaches_the_endpoints_that_can_run_it_and_no_neighbour() {
    check(
        CLINIC,
        affected,
        &[
            (("clinic/services/diary.py", "8", "9"), "GET /slots/{day}"),
            (("clinic/services/diary.py", "cancelled", "gone"), "DELETE /staff/visit"),
            (("clinic/services/diary.py", "= 5", "= 6"), "DELETE /staff/visit, GET /slots/{day}"),
            (("clinic/services/diary.py", "10", "20"), "DELETE /staff/visit, GET /slots/{day}"),
            (("clinic/guards.py", "badge", "card"), "DELETE /staff/visit"),
            (("clinic/guards.py", "empty", "blank"), "GET /about, GET /map"),
            (("clinic/web.py", "north", "south"), "GET /map"),
            (
                ("clinic/web.py", "include_router(staff", "include_router(staff, dependencies=[Depends(traced)]"),
                "DELETE /staff/visit",
            ),
        ],
    );
}

#[test]
fn the_chain_and_the_requesting_tests_are_shown() {
    let report = scan(&Checkout::with(CLINIC), ("clinic/services/diary.py", "8", "9"));
    let endpoint = &report["endpoints"][0];
    let via =
        ["clinic/services/diary.py::Diary.hours", "clinic/services/diary.py::Diary.slots", "clinic/web.py::slots"];
    assert_eq!((&endpoint["via"], &endpoint["tests"]), (&json!(via), &json!(["tests/test_live.py::test_slots"])));
    assert_eq!(selected(&report), "test_slots");
}

#[test]
fn renaming_a_parameter_removes_no_endpoint() {
    let report = scan(&Checkout::with(CLINIC), ("clinic/web.py", "/slots/{day}", "/slots/{date}"));
    assert_eq!(
        (affected(&report).as_str(), &report["endpoints"][0]["status"]),
        ("GET /slots/{date}", &json!("changed"))
    );
}

#[test]
fn express_handlers_in_a_factory_stay_apart() {
    let files = [
        ("package.json", r#"{"dependencies": {"express": "5"}}"#),
        (
            "pets.js",
            "module.exports = { list(req, res) { res.send('cat'); }, add(req, res) { res.send('added'); } };\n",
        ),
        (
            "app.js",
            "
            const express = require('express');
            const pets = require('./pets');
            const log = (req, res, next) => next('quiet');

            module.exports = function create() {
              const app = express();
              app.get('/open', (req, res) => res.send('nine'));
              app.use(log);
              app.route('/hours').get((req, res) => res.send('ten')).put((req, res) => res.send('set'));
              app.get('/pets', pets.list);
              app.post('/pets', pets.add);
              return app;
            };
        ",
        ),
    ];
    check(
        &files,
        affected,
        &[
            (("app.js", "nine", "eight"), "GET /open"),
            (("app.js", "ten", "two"), "GET /hours"),
            (("pets.js", "cat", "dog"), "GET /pets"),
            (("app.js", "quiet", "loud"), "GET /hours, GET /pets, POST /pets, PUT /hours"),
            (("app.js", "  return app;", "  app.get('/new', (req, res) => res.end());\n  return app;"), "GET /new"),
        ],
    );
}

#[test]
fn spring_reaches_through_injected_interfaces_by_method() {
    let files = [
        (
            "src/main/java/a/Pets.java",
            r#"
            package a;
            import org.springframework.web.bind.annotation.*;

            @RestController @RequestMapping("/pets")
            class Pets {
                private final Store store;
                @GetMapping String list() { return store.all(); }
                @DeleteMapping("/{id}") String remove() { return this.store.drop(); }
            }
        "#,
        ),
        ("src/main/java/a/Store.java", "package a;\ninterface Store { String all(); String drop(); }\n"),
        (
            "src/main/java/a/Memory.java",
            "package a;\nclass Memory implements Store {\npublic String all() { return \"cat\"; }\npublic String drop() { return \"gone\"; }\n}\n",
        ),
    ];
    check(
        &files,
        affected,
        &[
            (("src/main/java/a/Memory.java", "cat", "dog"), "GET /pets"),
            (("src/main/java/a/Memory.java", "gone", "lost"), "DELETE /pets/{id}"),
            (("src/main/java/a/Pets.java", "store.all()", "store.all() + 1"), "GET /pets"),
        ],
    );
}

#[test]
fn go_and_axum_handlers_stay_apart() {
    let files = [
        ("go.mod", "module zoo\n"),
        (
            "main.go",
            r#"
            package main

            import "net/http"

            type server struct{ keeper keeper }
            type keeper struct{}

            func (k keeper) feed() string { return "fish" }
            func (s *server) meals(w http.ResponseWriter, r *http.Request) { s.keeper.feed() }
            func (s *server) tours(w http.ResponseWriter, r *http.Request) { println("noon") }

            func main() {
                s, mux := &server{}, http.NewServeMux()
                mux.HandleFunc("GET /meals", s.meals)
                mux.HandleFunc("GET /tours", s.tours)
                mux.HandleFunc("GET /ping", func(w http.ResponseWriter, r *http.Request) { println("pong", s) })
                http.ListenAndServe("", mux)
            }
        "#,
        ),
        ("shop/Cargo.toml", "[package]\nname = \"shop\"\n"),
        (
            "shop/src/main.rs",
            r#"
            use axum::{Router, routing::get};

            fn price() -> u8 { 40 }
            async fn toys() -> String { price().to_string() }
            fn main() {
                let app = Router::new().route("/toys", get(toys)).route("/hi", get(|| async { "hello" }));
                axum::serve(listener, app);
            }
        "#,
        ),
    ];
    check(
        &files,
        affected,
        &[
            (("main.go", "fish", "krill"), "GET /meals"),
            (("main.go", "noon", "dusk"), "GET /tours"),
            (("main.go", "pong", "pang"), "GET /ping"),
            (("shop/src/main.rs", "40", "41"), "GET /toys"),
            (("shop/src/main.rs", "hello", "howdy"), "GET /hi"),
        ],
    );
}

#[test]
fn a_chain_credits_the_caller_that_knows_the_type() {
    let main = "
        from fastapi import FastAPI
        from crew import on_duty
        from harbour import berth
        app = FastAPI()
        @app.get('/berth')
        def show(): return on_duty(), berth()
    ";
    let files = [
        ("main.py", main),
        ("crew.py", "def on_duty(rota=None): return rota.first()\n"),
        (
            "harbour.py",
            "from fleet import Fleet\ndef berth(): return pick(Fleet())\ndef pick(fleet): return fleet.first()\n",
        ),
        ("fleet.py", "class Fleet:\n    def first(self): return 1\n"),
    ];
    let report = scan(&Checkout::with(&files), ("fleet.py", "1", "2"));
    let via = ["fleet.py::Fleet.first", "harbour.py::pick", "harbour.py::berth", "main.py::show"];
    assert_eq!(report["endpoints"][0]["via"], json!(via));
}

#[test]
fn a_handler_that_calls_another_on_its_own_object_is_reached_with_it() {
    let python = "
        from fastapi import FastAPI
        app = FastAPI()
        class Boats:
            def many(self): return 1
            def one(self): return self.many()
            def other(self): return self.store.many(), store().many()
        boats = Boats()
        app.add_api_route('/many', boats.many)
        app.add_api_route('/one', boats.one)
        app.add_api_route('/other', boats.other)
    ";
    let javascript = "
        const app = require('express')();
        class Boats {
            constructor() { this.many = this.many.bind(this); }
            many() { return 1; }
            one() { return this.many(); }
            other() { return this.store.many(); }
        }
        const boats = new Boats();
        app.get('/many', boats.many);
        app.get('/one', boats.one);
        app.get('/other', boats.other);
    ";
    let go = r#"
        package main
        import "net/http"
        type Boats struct{}
        func (b *Boats) Many(w http.ResponseWriter, r *http.Request) { print(1) }
        func (b *Boats) One(w http.ResponseWriter, r *http.Request) { b.Many(w, r) }
        func (b *Boats) Other(w http.ResponseWriter, r *http.Request) { b.store.Many() }
        func main() {
            boats := &Boats{}
            http.HandleFunc("GET /many", boats.Many)
            http.HandleFunc("GET /one", boats.One)
            http.HandleFunc("GET /other", boats.Other)
        }
    "#;
    for file in [("boats.py", python), ("boats.js", javascript), ("boats.go", go)] {
        check(&[file], affected, &[((file.0, "1", "2"), "GET /many, GET /one")]);
    }
}

#[test]
fn a_listener_is_reached_by_whoever_uses_its_model_or_signal() {
    let app = "
        from flask import Flask
        from models import Boat, Pier, docked
        app = Flask(__name__)
        @app.get('/boats')
        def boats(): Boat().save()
        @app.get('/piers')
        def piers(): Pier().save()
        @app.get('/dock')
        def dock(): docked.send()
    ";
    let listeners = "
        from models import Boat, Pier, docked
        @receiver(post_save, sender=Boat)
        def log(**rest): return 1
        def sweep(**rest): return 2
        class Harbour(AppConfig):
            def ready(self): post_save.connect(sweep, Pier)
        @receiver(post_save, sender='harbour.Boat')
        def count(**rest): return 4
        @receiver(docked)
        def greet(**rest): return 3
    ";
    let models = "class Boat: ...\nclass Pier: ...\ndocked = Signal()\n";
    let cases = [
        (("listeners.py", "1", "0"), "GET /boats"),
        (("listeners.py", "2", "0"), "GET /piers"),
        (("listeners.py", "3", "0"), "GET /dock"),
        (("listeners.py", "4", "0"), "GET /boats"),
    ];
    check(&[("app.py", app), ("models.py", models), ("listeners.py", listeners)], affected, &cases);
}
