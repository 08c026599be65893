//! Pages of HTML. They run no script and load nothing.

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

/// HTML in which all text from outside has been escaped.
#[derive(Default)]
pub struct Markup(String);

impl Markup {
    /// Replaces each `{{name}}` placeholder in the template with the value of that name.
    pub fn fill(template: &'static str, values: &[(&str, Markup)]) -> Self {
        let mut parts = template.split("{{");
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for (name, rest) in parts.filter_map(|part| part.split_once("}}")) {
            let (_, value) = values.iter().find(|(known, _)| *known == name).expect("each place has a value");
            filled.extend([&value.0, rest]);
        }
        Self(filled)
    }
}

pub fn text(text: impl ToString) -> Markup {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    Markup(escapes.into_iter().fold(text.to_string(), |text, (sign, escape)| text.replace(sign, escape)))
}

pub fn problem(message: impl ToString) -> Markup {
    Markup::fill(r#"<p class="notice bad" role="alert">{{message}}</p>"#, &[("message", text(message))])
}

pub struct Page {
    status: StatusCode,
    title: &'static str,
    content: Markup,
}

impl Page {
    pub fn new(title: &'static str, content: Markup) -> Self {
        Self { status: StatusCode::OK, title, content }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let headers = [
            // No `form-action`: browsers apply it to redirects too, and GitHub may redirect to any sign-in service.
            (
                header::CONTENT_SECURITY_POLICY,
                "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
            ),
            // The set-up page's URL contains its token, so other sites must not get the full URL as the referrer.
            (header::REFERRER_POLICY, "strict-origin-when-cross-origin"),
            (header::CACHE_CONTROL, "no-store"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        let values =
            [("title", text(self.title)), ("content", self.content), ("version", text(env!("CARGO_PKG_VERSION")))];
        (self.status, headers, Html(Markup::fill(include_str!("page.html"), &values).0)).into_response()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn text_opens_no_tag_and_fills_no_other_place(value in r#"(\{\{b\}\}|[<>"'&a]){0,8}"#) {
            let Markup(filled) = Markup::fill("{{a}}|{{b}}", &[("a", text(&value)), ("b", text("B"))]);
            prop_assert!(!filled.contains(['<', '>', '"', '\'']));
            prop_assert_eq!(filled.find('B'), Some(filled.len() - 1));
        }
    }
}
