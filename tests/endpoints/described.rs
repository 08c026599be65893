//! Servers that are made from an OpenAPI description.

use crate::support::Checkout;
use crate::{lists_without_gaps, reaches};

const DESCRIPTION: &str = r#"
    openapi: 3.0.3
    info: {title: Books, version: "1"}
    servers: [{url: /api}]
    paths:
      /books:
        get: {operationId: listBooks, responses: {"200": {description: All}}}
      /books/{id}:
        delete: {operationId: deleteBook, responses: {"204": {description: Gone}}}
    "#;
const ALL: [&str; 2] = ["GET /api/books", "DELETE /api/books/{id}"];

#[test]
fn a_controller_implements_an_interface_that_the_build_generates() {
    let controller = r#"
        package shop;
        import org.springframework.web.bind.annotation.*;
        import shop.api.BooksApi;

        @RestController
        @RequestMapping("/api")
        public class BookController implements BooksApi {
            @Override
            public String listBooks() { return "all"; }

            @Override
            public String deleteBook(Integer id) { return "gone"; }
        }
        "#;
    let checkout = Checkout::with(&[
        ("pom.xml", "<project><artifactId>openapi-generator-maven-plugin</artifactId></project>\n"),
        ("src/main/resources/openapi.yml", DESCRIPTION),
        ("src/main/java/shop/BookController.java", controller),
    ]);
    lists_without_gaps(&checkout, &ALL);
    reaches(&checkout, ("src/main/java/shop/BookController.java", "\"gone\"", "\"lost\""), &ALL[1..]);
}

#[test]
fn a_library_serves_the_description() {
    let checkout = Checkout::with(&[
        ("openapi.yml", DESCRIPTION),
        ("app.py", "import connexion\n\napp = connexion.App(__name__)\napp.add_api('openapi.yml')\n"),
        ("books.py", "def list_books():\n    return 'all'\n\ndef delete_book(id):\n    return 'gone'\n"),
    ]);
    lists_without_gaps(&checkout, &ALL);
    reaches(&checkout, ("books.py", "'all'", "'some'"), &ALL[..1]);
}

#[test]
fn a_description_that_nothing_serves_adds_no_routes() {
    lists_without_gaps(&Checkout::with(&[("openapi.yml", DESCRIPTION), ("books.py", "def list_books(): ...\n")]), &[]);
}
