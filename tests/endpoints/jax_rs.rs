use crate::support::Checkout;
use crate::{lists_without_gaps, reaches};

#[test]
fn resources_inherit_annotations_and_locate_sub_resources() {
    let checkout = Checkout::with(&[
        (
            "src/main/java/shop/Shop.java",
            r#"
            package shop;
            import jakarta.ws.rs.ApplicationPath;
            import jakarta.ws.rs.core.Application;

            @ApplicationPath("/api")
            public class Shop extends Application {}
            "#,
        ),
        (
            "src/main/java/shop/Base.java",
            r#"
            package shop;
            import jakarta.ws.rs.*;

            public abstract class Base {
                @DELETE @Path("{id: \\d+}")
                public String remove() { return "gone"; }
            }
            "#,
        ),
        (
            "src/main/java/shop/Books.java",
            r#"
            package shop;
            import jakarta.ws.rs.GET;
            import jakarta.ws.rs.Path;

            @Path("books")
            public class Books extends Base {
                @GET
                public String list() { return "all"; }

                @Path("{id}/reviews")
                public Reviews reviews() { return new Reviews(); }
            }
            "#,
        ),
        (
            "src/main/java/shop/Reviews.java",
            r#"
            package shop;
            import jakarta.ws.rs.POST;

            public class Reviews {
                @POST
                public String add() { return "added"; }
            }
            "#,
        ),
        (
            "src/main/java/shop/Audit.java",
            r#"
            package shop;
            import jakarta.ws.rs.container.*;
            import jakarta.ws.rs.ext.Provider;

            @Provider
            public class Audit implements ContainerRequestFilter {
                @Override
                public void filter(ContainerRequestContext request) { System.out.println("seen"); }
            }
            "#,
        ),
    ]);
    let all = ["GET /api/books", "DELETE /api/books/{id}", "POST /api/books/{id}/reviews"];
    lists_without_gaps(&checkout, &all);
    reaches(&checkout, ("src/main/java/shop/Books.java", "\"all\"", "\"some\""), &all[..1]);
    reaches(&checkout, ("src/main/java/shop/Reviews.java", "\"added\"", "\"kept\""), &all[2..]);
    reaches(&checkout, ("src/main/java/shop/Audit.java", "\"seen\"", "\"met\""), &all);
}
