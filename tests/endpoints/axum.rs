use crate::support::Checkout;
use crate::{lists_without_gaps, reaches};

#[test]
fn routers_nest_and_merge_and_a_layer_covers_what_came_before() {
    let checkout = Checkout::with(&[
        ("Cargo.toml", "[package]\nname = \"orchard\"\nversion = \"0.1.0\"\n"),
        (
            "src/main.rs",
            r#"
            mod trees;

            use axum::{Router, middleware, routing::get};

            const VERSION: &str = "v1";

            async fn fence() -> &'static str { "wire" }

            #[tokio::main]
            async fn main() {
                let mut app = Router::new().nest(&format!("/{VERSION}"), trees::routes()).layer(middleware::from_fn(fence));
                if cfg!(debug_assertions) {
                    app = app.merge(Router::new().route("/weather", get(|| async { "mild" })));
                }
                axum::serve(listener().await, app).await.unwrap();
            }

            #[cfg(test)]
            mod tests {
                fn probe() -> axum::Router { axum::Router::new().route("/probe", axum::routing::get(super::fence)) }
            }
        "#,
        ),
        (
            "src/trees.rs",
            r#"
            use axum::routing::{self, get};

            pub fn routes() -> axum::Router {
                axum::Router::<()>::new().route("/trees", get(list).post(plant)).route("/trees/:id", routing::delete(Axe::fell))
            }

            async fn list() -> &'static str { "apples" }
            async fn plant() -> &'static str { "sapling" }

            struct Axe;

            impl Axe {
                async fn fell() -> &'static str { "timber" }
            }
        "#,
        ),
    ]);
    let trees = ["GET /v1/trees", "POST /v1/trees", "DELETE /v1/trees/{id}"];
    lists_without_gaps(&checkout, &[&trees[..], &["GET /weather"]].concat());
    reaches(&checkout, ("src/trees.rs", "sapling", "seed"), &trees[1..2]);
    reaches(&checkout, ("src/trees.rs", "timber", "logs"), &trees[2..]);
    reaches(&checkout, ("src/main.rs", "wire", "wood"), &trees);
}
