//! Koa, Fastify and Hono.

use crate::support::Checkout;
use crate::{lists, lists_without_gaps, reaches};

#[test]
fn koa_routers_nest_and_take_the_middleware_that_comes_before_them() {
    let checkout = Checkout::with(&[
        (
            "app.js",
            r#"
            const Koa = require("koa");
            const mount = require("koa-mount");
            const Router = require("@koa/router");
            const books = require("./books");

            const api = new Router({ prefix: "/api" });
            api.get("/health", (ctx) => { ctx.body = "up"; });
            api.use("/v1", books.routes(), books.allowedMethods());

            const admin = new Koa();
            admin.use(async (ctx, next) => { ctx.assert(ctx.state.admin, 403); await next(); });
            admin.use(new Router().del("/cache", (ctx) => { ctx.status = 204; }).routes());

            const app = new Koa();
            app.use(api.routes()).use(mount("/admin", admin));
            app.listen(3000);
            "#,
        ),
        (
            "books.js",
            r#"
            const router = require("koa-router")();
            router.prefix("/books");
            router.get("book", "/:id", (ctx) => { ctx.body = "one"; });
            router.post(["/", "/new"], (ctx) => { ctx.body = "made"; });
            module.exports = router;
            "#,
        ),
    ]);
    let all = ["GET /api/health", "GET /api/v1/books/{id}", "POST /api/v1/books", "POST /api/v1/books/new"];
    lists_without_gaps(&checkout, &[&all[..], &["DELETE /admin/cache"]].concat());
    reaches(&checkout, ("books.js", "\"one\"", "\"1\""), &["GET /api/v1/books/{id}"]);
    reaches(&checkout, ("app.js", "403", "401"), &["DELETE /admin/cache"]);
}

#[test]
fn fastify_plugins_have_prefixes_and_keep_their_hooks_to_themselves() {
    let checkout = Checkout::with(&[
        (
            "server.ts",
            r#"
            import Fastify from "fastify";
            import fp from "fastify-plugin";
            import books from "./books";

            const app = Fastify();
            app.register(fp(async (all) => { all.addHook("onRequest", async () => { console.log("seen"); }); }));
            app.route({ method: ["GET", "POST"], url: "/ping", handler: async () => "pong" });
            app.register(books, { prefix: "/books" });
            app.listen({ port: 3000 });
            "#,
        ),
        (
            "books.ts",
            r#"
            import type { FastifyInstance } from "fastify";

            export default async function books(app: FastifyInstance) {
              app.addHook("preHandler", async (request) => { request.log.info("books"); });
              app.get<{ Params: { id: string } }>("/:id", { schema: {} }, async () => "one");
              app.delete("/:id", { handler: async () => "gone" });
            }
            "#,
        ),
    ]);
    let all = ["GET /ping", "POST /ping", "GET /books/{id}", "DELETE /books/{id}"];
    lists_without_gaps(&checkout, &all);
    reaches(&checkout, ("books.ts", "\"gone\"", "\"lost\""), &all[3..]);
    reaches(&checkout, ("books.ts", "info(\"books\")", "info(\"shelf\")"), &all[2..]);
    reaches(&checkout, ("server.ts", "\"seen\"", "\"met\""), &all);
}

#[test]
fn fastify_autoload_mounts_each_file_under_its_folder() {
    let checkout = Checkout::with(&[
        (
            "app.js",
            r#"
            const path = require("node:path");
            const AutoLoad = require("@fastify/autoload");

            module.exports = async function (fastify, opts) {
              fastify.register(AutoLoad, { dir: path.join(__dirname, "routes"), options: { prefix: "/api" } });
            };
            "#,
        ),
        ("routes/root.js", "module.exports = async function (fastify) { fastify.get('/status', async () => 1); };\n"),
        ("routes/books/index.js", "module.exports = async function (app) { app.put('/:id', async () => 2); };\n"),
    ]);
    lists_without_gaps(&checkout, &["GET /api/status", "PUT /api/books/{id}"]);
}

#[test]
fn hono_applications_chain_and_nest() {
    let checkout = Checkout::with(&[
        (
            "index.ts",
            r#"
            import { Hono } from "hono";
            import books from "./books";

            const app = new Hono().basePath("/api");
            app.use("/books/*", async (c, next) => { c.header("Vary", "Cookie"); await next(); });
            app.on(["PUT", "PATCH"], "/profile", (c) => c.text("saved"));
            app.route("/books", books);
            export default app;
            "#,
        ),
        (
            "books.ts",
            r#"
            import { Hono } from "hono";

            export default new Hono()
              .get("/:id{[0-9]+}", (c) => c.text("one"))
              .delete((c) => c.text("gone"));
            "#,
        ),
    ]);
    let all = ["PUT /api/profile", "PATCH /api/profile", "GET /api/books/{id}", "DELETE /api/books/{id}"];
    lists_without_gaps(&checkout, &all);
    reaches(&checkout, ("books.ts", "\"gone\"", "\"lost\""), &all[3..]);
    reaches(&checkout, ("index.ts", "\"Cookie\"", "\"Origin\""), &all[2..]);
}

#[test]
fn routes_on_a_package_that_sprag_has_never_heard_of_are_a_gap_that_names_it() {
    for file in [
        ("app.js", "import { make } from 'zephyr';\nconst app = make();\napp.get('/books', () => 1);\n"),
        ("app.py", "from zephyr import App\napp = App()\n\n@app.get('/books')\ndef books(): return 1\n"),
    ] {
        let checkout = Checkout::with(&[file]);
        assert_eq!(lists(&checkout, &[]), ["unread-framework"], "{}", file.0);
        assert!(checkout.json(&["endpoints"])["gaps"].to_string().contains("zephyr"));
    }
    let client = "import axios from 'axios';\nexport const load = () => axios.get('/books').then((it) => it.data);\n";
    lists_without_gaps(&Checkout::with(&[("client.js", client)]), &[]);
}
