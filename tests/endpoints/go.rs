use crate::support::Checkout;
use crate::{lists_without_gaps, reaches};

const MODULE: (&str, &str) = ("go.mod", "module example.com/lock\n\ngo 1.22\n");

#[test]
fn a_mux_is_followed_through_wrappers_and_tables() {
    let checkout = Checkout::with(&[
        MODULE,
        (
            "main.go",
            r#"
        package main

        import "net/http"

        type route struct {
            pattern string
            answer  http.HandlerFunc
        }

        func level(w http.ResponseWriter, r *http.Request) { w.Write([]byte("high")) }
        func gate(w http.ResponseWriter, r *http.Request)  { w.Write([]byte("shut")) }

        func toll(next http.Handler) http.Handler {
            return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { println("paid"); next.ServeHTTP(w, r) })
        }

        func main() {
            api := http.NewServeMux()
            for _, it := range []route{{"POST /gates/{name...}", gate}} {
                api.Handle(it.pattern, it.answer)
            }
            http.Handle("/api/", http.StripPrefix("/api", toll(api)))
            http.HandleFunc("/level", level)
            http.ListenAndServe("127.0.0.1:0", nil)
        }
    "#,
        ),
    ]);
    lists_without_gaps(&checkout, &["POST /api/gates/{name}", "ANY /level"]);
    reaches(&checkout, ("main.go", "high", "low"), &["ANY /level"]);
    reaches(&checkout, ("main.go", "paid", "free"), &["POST /api/gates/{name}"]);
}

#[test]
fn gin_groups_cross_packages_and_middleware_keeps_its_order() {
    let checkout = Checkout::with(&[
        MODULE,
        (
            "barges/routes.go",
            r#"
            package barges

            import "github.com/gin-gonic/gin"

            type Handler struct{}

            func (h *Handler) Register(parent *gin.RouterGroup) {
                group := parent.Group(prefix)
                group.GET("", h.list)
                group.Use(licence())
                group.Handle("DELETE", "/:name", h.sink)
            }
        "#,
        ),
        (
            "barges/handlers.go",
            r#"
            package barges

            import "github.com/gin-gonic/gin"

            const prefix = "/barges"

            func (h *Handler) list(c *gin.Context) { c.String(200, "afloat") }
            func (h *Handler) sink(c *gin.Context) { c.String(200, "sunk") }
            func licence() gin.HandlerFunc         { return func(c *gin.Context) { c.Set("licence", "valid") } }
        "#,
        ),
        (
            "main.go",
            r#"
            package main

            import (
                "example.com/lock/barges"
                "github.com/gin-gonic/gin"
            )

            func main() {
                engine := gin.Default()
                (&barges.Handler{}).Register(engine.Group("/v1"))
            }
        "#,
        ),
    ]);
    lists_without_gaps(&checkout, &["GET /v1/barges", "DELETE /v1/barges/{name}"]);
    reaches(&checkout, ("barges/handlers.go", "afloat", "moored"), &["GET /v1/barges"]);
    reaches(&checkout, ("barges/handlers.go", "valid", "void"), &["DELETE /v1/barges/{name}"]);
}

#[test]
fn chi_nests_routes_groups_and_mounts() {
    let checkout = Checkout::with(&[
        MODULE,
        (
            "main.go",
            r#"
        package main

        import (
            "net/http"

            "github.com/go-chi/chi/v5"
        )

        type server struct{ chi.Router }

        func show(w http.ResponseWriter, r *http.Request) {}
        func keeper(next http.Handler) http.Handler       { println("awake"); return next }

        func weirs() (http.Handler, error) {
            r := chi.NewRouter()
            r.Get("/{id:[0-9]+}", show)
            return r, nil
        }

        func main() {
            s := server{chi.NewRouter()}
            s.Route("/locks", func(r chi.Router) {
                r.Get("/", show)
                r.With(keeper).Method(http.MethodPut, "/{id}", http.HandlerFunc(show))
            })
            sub, _ := weirs()
            s.Mount("/weirs", sub)
            (&http.Server{Handler: s.Router}).ListenAndServe()
        }
    "#,
        ),
    ]);
    lists_without_gaps(&checkout, &["GET /locks", "PUT /locks/{id}", "GET /weirs/{id}"]);
    reaches(&checkout, ("main.go", "awake", "asleep"), &["PUT /locks/{id}"]);
}

#[test]
fn a_path_may_be_a_variable_that_set_up_code_assigns() {
    let checkout = Checkout::with(&[
        MODULE,
        (
            "main.go",
            r#"
        package main

        import ("net/http"; "path")

        var tollPath = ""

        func configure(base string) { tollPath = path.Join(base, "toll") }

        func main() {
            configure("/canal")
            http.HandleFunc(tollPath, collect)
        }
    "#,
        ),
    ]);
    lists_without_gaps(&checkout, &["ANY /canal/toll"]);
}
