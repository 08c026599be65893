use crate::support::Checkout;
use crate::{lists_without_gaps, reaches};

const PACKAGE: (&str, &str) = ("package.json", r#"{"dependencies": {"next": "15.0.0"}}"#);

#[test]
fn the_app_router_serves_route_handlers_and_pages() {
    let checkout = Checkout::with(&[
        PACKAGE,
        (
            "src/app/(shop)/api/books/[id]/route.ts",
            r#"
            export async function GET() { return Response.json("one"); }
            const remove = async () => Response.json("gone");
            export { remove as DELETE };
            "#,
        ),
        ("src/app/page.tsx", "export default function Home() { return <p>Home</p>; }\n"),
        ("src/app/docs/layout.tsx", "export default function Docs({ children }) { return <main>{children}</main>; }\n"),
        ("src/app/docs/[...slug]/page.tsx", "export default function Page() { return <p>Doc</p>; }\n"),
        ("src/app/_parts/page.tsx", "export default function Private() { return null; }\n"),
    ]);
    lists_without_gaps(&checkout, &["GET /", "GET /docs/{slug}", "GET /api/books/{id}", "DELETE /api/books/{id}"]);
    reaches(&checkout, ("src/app/(shop)/api/books/[id]/route.ts", "gone", "lost"), &["DELETE /api/books/{id}"]);
    reaches(&checkout, ("src/app/docs/layout.tsx", "<main>", "<main id=\"docs\">"), &["GET /docs/{slug}"]);
}

#[test]
fn the_pages_router_serves_pages_and_api_routes_below_the_base_path() {
    let checkout = Checkout::with(&[
        PACKAGE,
        ("next.config.js", "module.exports = { basePath: '/shop' };\n"),
        ("pages/_app.js", "export default function App({ Component }) { return <Component />; }\n"),
        (
            "pages/books/[id].js",
            "export default function Book() { return null; }\nexport function getServerSideProps() { return 1; }\n",
        ),
        ("pages/api/ping.js", "export default function handler(request, response) { response.send('pong'); }\n"),
    ]);
    lists_without_gaps(&checkout, &["GET /shop/books/{id}", "ANY /shop/api/ping"]);
    reaches(&checkout, ("pages/books/[id].js", "return 1", "return 2"), &["GET /shop/books/{id}"]);
}

#[test]
fn folders_of_the_same_names_are_no_routes_without_next() {
    let page = ("pages/home.js", "export default function Home() { return null; }\n");
    lists_without_gaps(&Checkout::with(&[("package.json", "{}"), page]), &[]);
}
