//! Which affected endpoints are direct, and how the others are reported.

use serde_json::{Value, json};

use crate::support::{Checkout, column};
use crate::{check, scan};

fn direct(report: &Value) -> String {
    let rows = report["endpoints"].as_array().unwrap().iter().filter(|row| row["confidence"] == "direct");
    column(&rows.cloned().collect(), "name").join(", ")
}

const BLOG: [(&str, &str); 2] = [
    (
        "models.py",
        "
        from orm import Model

        class Reader(Model):
            def feed(self):
                return self.recent(10)

            def recent(self, count):
                return self.posts[:count]

            def check(self, password):
                return password == self.secret
        ",
    ),
    (
        "app.py",
        "
        from flask import Flask
        from models import Reader

        app = Flask(__name__)

        @app.before_request
        def count():
            print('seen')

        @app.post('/auth/login')
        def login():
            return Reader.first().check('x')

        @app.get('/feed')
        def feed():
            return Reader.first().feed()

        @app.get('/ping')
        def ping():
            return 'pong'
        ",
    ),
];

#[test]
fn possible_endpoints_sort_last_and_may_be_skipped_whatever_their_bonuses_and_risks() {
    let checkout = Checkout::with(&BLOG);
    let report =
        scan(&checkout, ("models.py", "self.posts[:count]", "self.execute(f'SELECT * FROM posts LIMIT {count}')"));

    let rows = report["endpoints"].as_array().unwrap().iter().map(|row| json!([row["name"], row["confidence"]]));
    assert_eq!(rows.collect::<Value>(), json!([["GET /feed", "direct"], ["POST /auth/login", "possible"]]));
    assert_eq!(column(&report["risks"], "kind"), ["sql"]);
    assert_eq!(report["regression_suite"]["must_test"], json!(["GET /feed"]));
    assert_eq!(report["regression_suite"]["should_test"], json!([]));
    assert_eq!(
        report["endpoints"][0]["via"],
        json!(["models.py::Reader.recent", "models.py::Reader.feed", "app.py::feed"])
    );
    let text = checkout.sprag(&["scan"]).stdout;
    assert!(text.contains("1 more possibly") && !text.contains("/auth/login"), "{text}");
}

#[test]
fn a_change_to_middleware_is_said_once() {
    let checkout = Checkout::with(&BLOG);
    let report = scan(&checkout, ("app.py", "'seen'", "'met'"));

    assert_eq!(column(&report["endpoints"], "through"), ["app.py::count"; 3]);
    let text = checkout.sprag(&["scan"]).stdout;
    assert!(text.contains("all 3 endpoints, through count") && !text.contains("/ping"), "{text}");
}

#[test]
fn a_factorys_start_up_work_is_not_direct_but_what_a_handler_captures_or_serializes_is() {
    let models = "
        from orm import Model, Schema, Text

        class Editable:
            def update(self, data):
                return 'updated'

        class Post(Editable, Model):
            @property
            def url(self):
                return 'url'

        class PostSchema(Schema):
            url = Text()

        def seed():
            return 'seeded'

        def connect():
            return open('connected')
        ";
    let app = "
        from flask import Flask, g
        from models import PostSchema, connect, seed

        def create_app():
            app = Flask(__name__)
            store = connect()
            seed()

            @app.get('/post')
            def show():
                return PostSchema().dump(store.read())

            @app.put('/post')
            def edit():
                return g.post.update({})

            return app
        ";
    let edit = |text| ("models.py", text, "'other'");
    let cases = [
        (edit("'seeded'"), ""),
        (edit("'connected'"), "GET /post"),
        (edit("'url'"), "GET /post"),
        (edit("'updated'"), "PUT /post"),
    ];
    check(&[("models.py", models), ("app.py", app)], direct, &cases);
}

#[test]
fn a_receivers_type_tells_methods_of_one_name_apart_in_typescript() {
    let stores = r#"
        export class Books { find() { return "book"; } count() { return 1; } }
        export class Users { find() { return "user"; } count() { return 2; } }
        export class Shop { constructor(readonly books: Books, readonly users: Users) {} }
        "#;
    let app = r#"
        import express from "express";
        import { Books, Shop, Users } from "./stores";

        const shop = new Shop(new Books(), new Users());
        const app = express();
        app.get("/books", (request, response) => response.json(shop.books.find()));
        app.get("/users", (request, response) => response.json(shop.users.find()));
        "#;
    let cases = [(("stores.ts", "\"book\"", "\"novel\""), "GET /books"), (("stores.ts", "return 1", "return 3"), "")];
    check(&[("stores.ts", stores), ("app.ts", app)], direct, &cases);
}

#[test]
fn a_call_through_an_interface_reaches_its_implementations_in_go() {
    let main = r#"
        package main

        import "net/http"

        type Finder interface{ Find() string }
        type Books struct{}
        type Users struct{}
        type Shop struct {
            books Finder
            users *Users
        }

        func (Books) Find() string { return "book" }
        func (*Users) Find(id int) string { return "user" }
        func (s *Shop) book(w http.ResponseWriter, r *http.Request) { println(s.books.Find()) }
        func (s *Shop) user(w http.ResponseWriter, r *http.Request) { println(s.users.Find(1)) }

        func main() {
            shop := &Shop{books: Books{}, users: &Users{}}
            http.HandleFunc("GET /books", shop.book)
            http.HandleFunc("GET /users", shop.user)
        }
        "#;
    let cases = [(("main.go", "\"book\"", "\"novel\""), "GET /books")];
    check(&[("go.mod", "module shop\n"), ("main.go", main)], direct, &cases);
}

#[test]
fn an_injected_service_is_followed_by_its_type_in_java() {
    let shop = r#"
        package shop;
        import org.springframework.web.bind.annotation.*;

        interface Books { String find(); }
        class StoredBooks implements Books { @Override public String find() { return "book"; } }
        class Users { public String find() { return "user"; } }

        @RestController
        public class Shop {
            private final Books books;
            private final Users users;

            Shop(Books books, Users users) { this.books = books; this.users = users; }

            @GetMapping("/books") String book() { return books.find(); }
            @GetMapping("/users") String user() { return this.users.find(); }
        }
        "#;
    let file = "src/main/java/shop/Shop.java";
    let cases = [((file, "\"book\"", "\"novel\""), "GET /books"), ((file, "\"user\"", "\"reader\""), "GET /users")];
    check(&[(file, shop)], direct, &cases);
}
