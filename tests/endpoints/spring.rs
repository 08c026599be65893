use crate::support::Checkout;
use crate::{lists, reaches};

const CONTROLLER: &str = "src/main/java/org/kiln/web/PotController.java";
const ADVICE: &str = "src/main/java/org/kiln/web/Cracks.java";

fn kiln() -> Checkout {
    Checkout::with(&[
        ("pom.xml", "<project/>\n"),
        ("src/main/resources/application.yml", "server:\n  servlet:\n    context-path: /kiln\n"),
        (
            "src/main/java/org/kiln/Paths.java",
            r#"
            package org.kiln;

            public interface Paths {
                String API = "${kiln.api:/api}";
            }
        "#,
        ),
        (
            "src/main/java/org/kiln/web/Glazing.java",
            r#"
            package org.kiln.web;

            import org.springframework.web.bind.annotation.PutMapping;

            interface Glazing<T> {
                @PutMapping("/{id}/glaze")
                String glaze(T id);
            }
        "#,
        ),
        (
            ADVICE,
            r#"
            package org.kiln.web;

            import org.springframework.web.bind.annotation.*;

            @RestControllerAdvice
            class Cracks {
                @ExceptionHandler
                String explain(Exception cause) { return "cracked"; }
            }
        "#,
        ),
        (
            CONTROLLER,
            r#"
            package org.kiln.web;

            import static org.kiln.Paths.API;

            import org.springframework.web.bind.annotation.*;

            @RestController
            @RequestMapping(PotController.POTS)
            class PotController implements Glazing<Long> {
                static final String POTS = API + "/pots";

                @GetMapping
                String find() { return "all"; }

                @RequestMapping(path = {"{id:\\d+}"}, method = {RequestMethod.GET, RequestMethod.DELETE})
                String find(long id) { return "one"; }

                @Override
                public String glaze(Long id) { return "celadon"; }
            }
        "#,
        ),
    ])
}

const POTS: [&str; 4] =
    ["GET /kiln/api/pots", "GET /kiln/api/pots/{id}", "DELETE /kiln/api/pots/{id}", "PUT /kiln/api/pots/{id}/glaze"];

#[test]
fn mappings_join_constants_properties_overloads_and_interfaces() {
    assert_eq!(lists(&kiln(), &POTS), ["dynamic-path"]);
}

#[test]
fn a_handler_reaches_itself_and_advice_everything() {
    let checkout = kiln();
    reaches(&checkout, (CONTROLLER, "celadon", "tenmoku"), &POTS[3..]);
    reaches(&checkout, (ADVICE, "cracked", "crazed"), &POTS);
}
