//! Echo, Fiber and gorilla/mux.

use crate::support::Checkout;
use crate::{lists_without_gaps, reaches};

fn module(main: &str) -> Checkout {
    Checkout::with(&[("go.mod", "module example.com/shop\n"), ("main.go", main)])
}

#[test]
fn echo_groups_have_prefixes_and_middleware() {
    let checkout = module(
        r#"
        package main

        import (
            "net/http"

            "github.com/labstack/echo/v4"
        )

        func staff(next echo.HandlerFunc) echo.HandlerFunc { println("staff"); return next }
        func show(c echo.Context) error { return c.String(200, "one") }
        func drop(c echo.Context) error { return c.String(200, "gone") }

        func books(g *echo.Group) {
            g.GET("/:id", show)
            g.Group("", staff).Add(http.MethodDelete, "/:id", drop)
        }

        func main() {
            e := echo.New()
            books(e.Group("/books"))
            e.Match([]string{"GET", "POST"}, "/ping", func(c echo.Context) error { return nil })
            e.Start(":80")
        }
        "#,
    );
    lists_without_gaps(&checkout, &["GET /books/{id}", "DELETE /books/{id}", "GET /ping", "POST /ping"]);
    reaches(&checkout, ("main.go", "\"one\"", "\"1\""), &["GET /books/{id}"]);
    reaches(&checkout, ("main.go", "\"staff\"", "\"admin\""), &["DELETE /books/{id}"]);
}

#[test]
fn fiber_groups_routes_and_mounts_nest() {
    let checkout = module(
        r#"
        package main

        import "github.com/gofiber/fiber/v2"

        func staff(c *fiber.Ctx) error { println("staff"); return c.Next() }
        func show(c *fiber.Ctx) error { return c.SendString("one") }
        func flush(c *fiber.Ctx) error { return c.SendString("flushed") }

        func main() {
            app := fiber.New()
            app.Group("/api").Route("/books", func(books fiber.Router) {
                books.Get("/:id<int>", show)
            })
            admin := fiber.New()
            admin.Use(staff)
            admin.Delete("/cache", flush)
            app.Mount("/admin", admin)
            app.Listen(":80")
        }
        "#,
    );
    lists_without_gaps(&checkout, &["GET /api/books/{id}", "DELETE /admin/cache"]);
    reaches(&checkout, ("main.go", "\"one\"", "\"1\""), &["GET /api/books/{id}"]);
    reaches(&checkout, ("main.go", "\"staff\"", "\"admin\""), &["DELETE /admin/cache"]);
}

#[test]
fn gorilla_routes_are_built_in_any_order() {
    let checkout = module(
        r#"
        package main

        import (
            "net/http"

            "github.com/gorilla/mux"
        )

        func staff(next http.Handler) http.Handler { println("staff"); return next }
        func show(w http.ResponseWriter, r *http.Request) { println("one") }
        func save(w http.ResponseWriter, r *http.Request) { println("saved") }
        func ping(w http.ResponseWriter, r *http.Request) {}

        func main() {
            r := mux.NewRouter()
            r.HandleFunc("/ping", ping)
            books := r.PathPrefix("/books").Subrouter()
            books.HandleFunc("/{id:[0-9]+}", show).Methods(http.MethodGet)
            books.Methods("PUT", "PATCH").Path("/{id}").HandlerFunc(save)
            books.Use(staff)
            http.ListenAndServe(":80", r)
        }
        "#,
    );
    let all = ["ANY /ping", "GET /books/{id}", "PUT /books/{id}", "PATCH /books/{id}"];
    lists_without_gaps(&checkout, &all);
    reaches(&checkout, ("main.go", "\"saved\"", "\"kept\""), &all[2..]);
    reaches(&checkout, ("main.go", "\"staff\"", "\"admin\""), &all[1..]);
}
