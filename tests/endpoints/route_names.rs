//! Tests that build a URL from the name of a route.

use crate::support::Checkout;

/// Each endpoint that editing `views.py` affects, with the names of its tests.
fn tests_by_endpoint(checkout: &Checkout) -> Vec<String> {
    checkout.edit("inn/views.py", "RATE = 1", "RATE = 2");
    let mut rows = Vec::new();
    for endpoint in checkout.json(&["scan"])["endpoints"].as_array().unwrap() {
        let ids = endpoint["tests"].as_array().unwrap();
        let names: Vec<&str> = ids.iter().filter_map(|id| id.as_str()?.rsplit("::").next()).collect();
        rows.push(format!("{}: {}", endpoint["name"].as_str().unwrap(), names.join(" ")));
    }
    rows.sort();
    rows
}

#[test]
fn reverse_finds_a_django_route_by_namespace_and_method() {
    let views = "
        from django.views import View
        RATE = 1
        class Room(View):
            def get(self, request): return RATE
            def post(self, request): return RATE
        def lobby(request): return RATE
    ";
    let urls = "
        from django.urls import include, path
        from . import views
        urlpatterns = [path('lobby', views.lobby, name='index'), path('rooms/', include('inn.rooms'))]
    ";
    let rooms = "
        from django.urls import path
        from . import views
        app_name = 'rooms'
        urlpatterns = [path('one', views.Room.as_view(), name='index')]
    ";
    let tests = "
        from django.urls import reverse
        def test_lobby(client): client.get(reverse('index'))
        def test_books(client): client.post(reverse('rooms:index'))
    ";
    let checkout = Checkout::with(&[
        ("inn/__init__.py", ""),
        ("inn/settings.py", "ROOT_URLCONF = 'inn.urls'\n"),
        ("inn/views.py", views),
        ("inn/urls.py", urls),
        ("inn/rooms.py", rooms),
        ("test_inn.py", tests),
    ]);
    let expected = ["ANY /lobby: test_lobby", "GET /rooms/one: ", "POST /rooms/one: test_books"];
    assert_eq!(tests_by_endpoint(&checkout), expected);
}

#[test]
fn url_for_finds_a_flask_route_by_blueprint_and_function() {
    let views = "
        from flask import Blueprint, Flask
        RATE = 1
        app = Flask(__name__)
        rooms = Blueprint('rooms', __name__)
        @app.get('/lobby', endpoint='home')
        def lobby(): return RATE
        @rooms.get('/rooms')
        def index(): return RATE
        app.register_blueprint(rooms)
    ";
    let tests = "
        from flask import url_for
        def test_lobby(client): client.get(url_for('home'))
        def test_rooms(client): client.get(url_for('rooms.index'))
    ";
    let checkout = Checkout::with(&[("inn/__init__.py", ""), ("inn/views.py", views), ("test_inn.py", tests)]);
    assert_eq!(tests_by_endpoint(&checkout), ["GET /lobby: test_lobby", "GET /rooms: test_rooms"]);
}
