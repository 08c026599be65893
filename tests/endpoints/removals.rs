//! An endpoint is removed only where the head's routes were read.

use serde_json::Value;

use crate::support::Checkout;
use crate::{lists, lists_without_gaps};

const URLS: &str = "
    from django.urls import include, path
    from core.routers import CoreRouter as Router
    from . import views

    router = Router()
    router.register('stamps', views.Stamps)
    urlpatterns = [path('', include(router.urls))]
";

fn post_office() -> Checkout {
    Checkout::with(&[
        ("manage.py", ""),
        ("core/__init__.py", ""),
        ("core/settings.py", "ROOT_URLCONF = 'core.urls'\n"),
        ("core/urls.py", "from django.urls import include, path\nurlpatterns = [path('api/', include('post.urls'))]\n"),
        ("core/routers.py", "from rest_framework.routers import DefaultRouter\nclass CoreRouter(DefaultRouter): ...\n"),
        ("post/__init__.py", ""),
        (
            "post/views.py",
            "from rest_framework import viewsets\nclass Stamps(viewsets.ViewSet):\n    def list(self, request): ...\n",
        ),
        ("post/urls.py", URLS),
    ])
}

/// The post office, with `Router` imported from a new file that has this text.
fn with_router(text: &str) -> Checkout {
    let checkout = post_office();
    checkout.write("post/routers.py", text);
    checkout.edit("post/urls.py", "core.routers import CoreRouter as Router", "post.routers import Router");
    checkout
}

/// The removed endpoints, and the message of the gap for those that are unread.
fn outcome(checkout: &Checkout) -> (Vec<String>, String) {
    let report = checkout.json(&["scan"]);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let rows = report["endpoints"].as_array().unwrap().iter();
    let mut removed: Vec<String> =
        rows.filter(|row| row["status"] == "removed").map(|row| text(&row["name"])).collect();
    removed.sort();
    let gap = report["gaps"].as_array().unwrap().iter().find(|gap| gap["kind"] == "unread-routes");
    (removed, gap.map_or(String::new(), |gap| text(&gap["message"])))
}

#[track_caller]
fn assert_unread(checkout: &Checkout, name: &str) {
    let (removed, gap) = outcome(checkout);
    assert!(removed.is_empty() && gap.contains(&format!("`{name}`")), "removed: {removed:?}, gap: {gap}");
}

#[test]
fn a_router_is_followed_through_subclasses_and_factories_in_other_files() {
    for text in [
        "from core.routers import CoreRouter\nclass Router(CoreRouter): ...\n",
        "from core import routers\nclass Middle(routers.CoreRouter): ...\nclass Router(Middle): ...\n",
        "from core.routers import CoreRouter\ndef Router():\n    return CoreRouter()\n",
    ] {
        let checkout = with_router(text);
        lists_without_gaps(&checkout, &["GET /api/stamps/"]);
        assert_eq!(outcome(&checkout), (Vec::new(), String::new()), "{text}");
    }
}

#[test]
fn a_router_of_an_unknown_package_is_a_gap() {
    assert_unread(&with_router("from dynamic_rest.routers import DynamicRouter as Router\n"), "GET /api/stamps/");
}

#[test]
fn a_router_with_routes_of_its_own_may_bind_a_renamed_action() {
    let checkout = with_router(
        "from core.routers import CoreRouter\nclass Router(CoreRouter):\n    def get_routes(self, viewset): ...\n",
    );
    checkout.edit("post/views.py", "def list", "def browse");
    assert_unread(&checkout, "GET /api/stamps/");
}

#[test]
fn an_action_or_an_include_that_is_deleted_is_removed() {
    let checkout = post_office();
    for (file, old, new) in
        [("post/views.py", "def list", "def browse"), ("core/urls.py", "path('api/', include('post.urls'))", "")]
    {
        checkout.branch();
        checkout.edit(file, old, new);
        assert_eq!(outcome(&checkout), (vec!["GET /api/stamps/".to_owned()], String::new()), "{file}");
    }
}

fn application(paths: &[&str]) -> String {
    let routes: Vec<String> =
        paths.iter().map(|path| format!("@app.get('/{path}')\ndef {path}(): return 1\n")).collect();
    format!("from fastapi import FastAPI\napp = FastAPI()\n{}", routes.concat())
}

#[test]
fn an_application_of_an_unknown_class_and_a_computed_path_are_gaps() {
    let checkout = Checkout::with(&[("main.py", &application(&["parcels"]))]);
    checkout.edit("main.py", "from fastapi", "from company_toolkit");
    assert_unread(&checkout, "GET /parcels");

    checkout.branch();
    checkout.edit("main.py", "'/parcels'", "look_up_path()");
    assert_unread(&checkout, "GET /parcels");
}

#[test]
fn deleting_one_of_two_applications_removes_the_route_that_both_had() {
    let checkout = Checkout::with(&[
        ("letters/main.py", &application(&["health", "letters"])),
        ("parcels/main.py", &application(&["health", "parcels"])),
    ]);
    checkout.delete("parcels/main.py");
    assert_eq!(outcome(&checkout).0, ["GET /health", "GET /parcels"]);
}

#[test]
fn a_framework_that_is_not_read_is_a_gap() {
    let checkout = Checkout::with(&[("api.py", "from ninja import NinjaAPI\napi = NinjaAPI()\n")]);
    assert_eq!(lists(&checkout, &[]), ["unread-framework"]);
}

#[test]
fn a_change_to_code_carries_the_gap_of_routes_that_were_not_read() {
    let checkout = Checkout::with(&[
        ("api.py", "from ninja import NinjaAPI\napi = NinjaAPI()\n@api.get('/rate')\ndef rate(request): return 1\n"),
        ("README.md", "Letters.\n"),
    ]);
    let gap_kinds = || crate::support::column(&checkout.json(&["scan"])["gaps"], "kind");

    checkout.branch();
    checkout.edit("README.md", "Letters", "Parcels");
    assert_eq!(gap_kinds(), [""; 0]);

    checkout.edit("api.py", "return 1", "return 2");
    assert_eq!(gap_kinds(), ["unread-framework"]);
    let text = checkout.sprag(&["scan"]).stdout;
    assert!(text.contains("No test is affected, but endpoints may be."), "{text}");

    checkout.delete("api.py");
    assert_eq!(gap_kinds(), ["unread-framework"]);
}

#[test]
fn an_unread_framework_is_a_gap_where_imports_load_nothing() {
    for (file, import) in [
        ("src/main/java/shop/Routes.java", "package shop; import io.javalin.Javalin; class Routes {}"),
        (
            "src/main/java/shop/Routes.java",
            "package shop; import org.springframework.web.servlet.function.*; class Routes {}",
        ),
        ("src/main.rs", "use rocket::Build;\nfn main() {}"),
    ] {
        let gaps = &Checkout::with(&[(file, import)]).json(&["endpoints"])["gaps"];

        assert_eq!(crate::support::column(gaps, "kind"), ["unread-framework"], "{import}");
    }
}

#[test]
fn a_template_that_no_endpoint_is_known_to_render_is_a_gap() {
    let app =
        "const app = require('express')();\napp.get('/', (_, answer) => answer.render('home'));\napp.listen(1);\n";
    let checkout = Checkout::with(&[("app.js", app), ("views/home.ejs", "Hello")]);

    checkout.edit("views/home.ejs", "Hello", "Welcome");

    assert_eq!(crate::support::column(&checkout.json(&["scan"])["gaps"], "kind"), ["unlinked-template"]);
}

#[test]
fn routes_that_are_chosen_at_run_time_are_a_gap() {
    let express = "const app = require('express')();\napp.get('/a', (_, answer) => answer.end());\napp.listen(1);\n";
    let flask = "import flask, importlib, os, shelf\napp = flask.Flask(__name__)\n@app.get('/a')\ndef a(): pass\n";
    for (file, start, reflection) in [
        ("app.js", express, "for (const row of require('shelf').rows) app[row.method](row.path, row.handler);"),
        ("app.js", express, "require(process.env.ROUTES)(app);"),
        ("app.py", flask, "for row in shelf.rows(): getattr(app, row.method)(row.path)(row.handler)"),
        ("app.py", flask, "for name in os.listdir('parts'): importlib.import_module(name).register(app)"),
    ] {
        let listing = Checkout::with(&[(file, &format!("{start}{reflection}\n"))]).json(&["endpoints"]);

        assert_eq!(crate::names(&listing), ["GET /a"], "{reflection}");
        assert_eq!(crate::support::column(&listing["gaps"], "kind"), ["unfollowed-mount"], "{reflection}");
    }
}

#[test]
fn routes_in_files_that_are_not_interpreted_are_a_gap() {
    let compiled = "
        const core_1 = require('@nestjs/core'), common_1 = require('@nestjs/common');
        let Shop = class Shop {};
        Shop = __decorate([(0, common_1.Module)({ controllers: [require('./cart').Cart] })], Shop);
        core_1.NestFactory.create(Shop);
    ";
    let kotlin = "import org.springframework.web.bind.annotation.RestController\n@RestController class Cart";
    for (file, text, kinds) in [
        ("main.js", compiled, &["unfollowed-mount"][..]),
        ("src/main/kotlin/Cart.kt", kotlin, &["unread-framework"]),
        ("src/main/kotlin/Price.kt", "class Price", &[]),
        ("config/routes.rb", "Rails.application.routes.draw {}", &["unread-framework"]),
        ("spec/dummy/config/routes.rb", "Rails.application.routes.draw {}", &[]),
        ("composer.json", r#"{"require": {"laravel/framework": "^12"}}"#, &["unread-framework"]),
    ] {
        let gaps = &Checkout::with(&[(file, text)]).json(&["endpoints"])["gaps"];

        assert_eq!(crate::support::column(gaps, "kind"), kinds, "{file}");
    }
}

#[test]
fn a_rest_framework_router_that_edits_its_templates_is_read_or_is_a_gap() {
    let listing = |edit: &str| {
        let urls = format!(
            "
            from rest_framework import routers, viewsets

            class Router(routers.SimpleRouter):
                def __init__(self):
                    super().__init__()
                    {edit}

            class Boats(viewsets.ViewSet):
                def list(self, request): pass
                def bulk_destroy(self, request): pass

            router = Router()
            router.register('boats', Boats)
            urlpatterns = router.urls
            "
        );
        Checkout::with(&[("settings.py", "ROOT_URLCONF = 'urls'\n"), ("urls.py", &urls)]).json(&["endpoints"])
    };

    let updated = listing("self.routes[0].mapping.update({'delete': 'bulk_destroy', 'put': 'bulk_update'})");
    assert_eq!(crate::names(&updated), ["DELETE /boats/", "GET /boats/"]);
    assert_eq!(updated["gaps"], serde_json::json!([]));
    for edit in ["self.routes.append(routers.Route())", "self.routes = []"] {
        assert_eq!(crate::support::column(&listing(edit)["gaps"], "kind"), ["custom-router"], "{edit}");
    }
}
