//! Code that is handed to a library at start-up.

use crate::support::{Checkout, column};

#[test]
fn a_change_to_start_up_code_that_no_endpoint_reaches_is_a_gap() {
    let urls = "
        from django.urls import path, register_converter
        from . import converters, views
        register_converter(converters.Year, 'year')
        urlpatterns = [path('issues/<year:year>', views.issues), path('about', views.about)]
    ";
    let signals = "
        from django.contrib.auth.models import User
        from django.db.models.signals import post_save
        from django.dispatch import receiver
        @receiver(post_save, sender=User)
        def welcome(instance, **rest): print('welcome')
    ";
    let checkout = Checkout::with(&[
        ("press/__init__.py", ""),
        ("press/settings.py", "ROOT_URLCONF = 'press.urls'\nLOGGING = {'class': 'press.logs.Mailer'}\n"),
        ("press/urls.py", urls),
        ("press/views.py", "def issues(request, year): return 'issues'\ndef about(request): return 'about'\n"),
        ("press/converters.py", "class Year:\n    def to_python(self, value): return int(value)\n"),
        (
            "press/logs.py",
            "import logging\nclass Mailer(logging.Handler):\n    def emit(self, record): print('mail')\n",
        ),
        ("press/signals.py", signals),
        ("tidy.py", "def tidy(): print('tidy')\ntidy()\n"),
    ]);
    let cases: [(&str, &str, &[&str]); 5] = [
        ("press/converters.py", "int(value)", &["start-up-code"]),
        ("press/logs.py", "'mail'", &["start-up-code"]),
        ("press/signals.py", "'welcome'", &["start-up-code"]),
        ("press/views.py", "'about'", &[]),
        ("tidy.py", "'tidy'", &[]),
    ];
    for (file, old, expected) in cases {
        checkout.branch();
        checkout.edit(file, old, "None");
        assert_eq!(column(&checkout.json(&["scan"])["gaps"], "kind"), expected, "{file}");
    }
}
