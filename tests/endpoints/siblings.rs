//! Handlers that call other handlers of their class.

use crate::support::{Checkout, column};

#[test]
fn a_handler_reaches_the_inherited_handler_that_it_calls() {
    let base = "
        from django.views import View
        class Page(View):
            def get(self, request): return 'page'
    ";
    let views = "
        from .base import Page
        class Form(Page):
            def post(self, request): return self.get(request)
            def delete(self, request): return request.GET.get('id')
        class Framed(Page):
            def get(self, request): return super().get(request)
        class Blank(Page):
            def get(self, request): return 'blank'
            def post(self, request): return self.get(request)
    ";
    let urls = "
        from django.urls import path
        from .views import Blank, Form, Framed
        urlpatterns = [path('form', Form.as_view()), path('framed', Framed.as_view()), path('blank', Blank.as_view())]
    ";
    let checkout = Checkout::with(&[
        ("desk/__init__.py", ""),
        ("desk/settings.py", "ROOT_URLCONF = 'desk.urls'\n"),
        ("desk/base.py", base),
        ("desk/views.py", views),
        ("desk/urls.py", urls),
    ]);
    checkout.edit("desk/base.py", "'page'", "'leaf'");
    let mut affected = column(&checkout.json(&["scan"])["endpoints"], "name");
    affected.sort();
    assert_eq!(affected, ["GET /form", "GET /framed", "POST /form"]);
}
