use crate::support::Checkout;
use crate::{lists_without_gaps, reaches};

#[test]
fn services_scopes_resources_and_configurations_nest() {
    let checkout = Checkout::with(&[
        ("Cargo.toml", "[package]\nname = \"shop\"\n"),
        (
            "src/main.rs",
            r#"
            use actix_web::{App, HttpServer, middleware::from_fn, web};

            mod books;

            async fn ping() -> &'static str { "pong" }
            async fn staff() { println!("staff"); }

            #[actix_web::main]
            async fn main() -> std::io::Result<()> {
                HttpServer::new(|| {
                    App::new()
                        .route("/ping", web::get().to(ping))
                        .service(web::scope("/api").wrap(from_fn(staff)).configure(books::routes))
                })
                .bind("0.0.0.0:80")?
                .run()
                .await
            }
            "#,
        ),
        (
            "src/books.rs",
            r#"
            use actix_web::{get, route, web};

            #[get("/books/{id:\\d+}")]
            async fn show() -> &'static str { "one" }

            #[route("/books/{id}", method = "PUT", method = "PATCH")]
            async fn save() -> &'static str { "saved" }

            async fn add() -> &'static str { "added" }

            pub fn routes(config: &mut web::ServiceConfig) {
                config.service(show).service(save);
                config.service(web::resource("/books").route(web::post().to(add)));
            }
            "#,
        ),
    ]);
    let all = ["GET /ping", "GET /api/books/{id}", "POST /api/books", "PUT /api/books/{id}", "PATCH /api/books/{id}"];
    lists_without_gaps(&checkout, &all);
    reaches(&checkout, ("src/books.rs", "\"saved\"", "\"kept\""), &all[3..]);
    reaches(&checkout, ("src/main.rs", "\"staff\"", "\"admin\""), &all[1..]);
}
