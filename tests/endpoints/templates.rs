//! The way from a view through its templates.

use crate::reaches;
use crate::support::Checkout;

#[test]
fn a_tag_or_a_partial_reaches_the_django_views_that_render_it() {
    let urls = "
        from django.shortcuts import render
        from django.urls import path
        from django.views import generic

        class Atlas: ...
        class Removal(generic.DeleteView): ...
        class AtlasRemoval(Removal):
            model = Atlas
            http_method_names = ['get']
        def shelf(request): return render(request, 'maps/shelf.html')
        def page(request, name): return render(request, f'help/{name}.html')
        def ping(request): return 'pong'

        urlpatterns = [path('shelf', shelf), path('help/<name>', page), path('ping', ping)]
        urlpatterns += [path('remove', AtlasRemoval.as_view())]
    ";
    let tags = "
        register = template.Library()
        @register.filter(name='miles')
        def to_miles(metres): return metres / 1609
        @register.inclusion_tag('maps/legend.html')
        def legend(): return {}
        @register.simple_tag
        def north(): return 'up'
        def to_feet(metres): return metres * 3.3
        register.filter('feet', to_feet)
    ";
    let checkout = Checkout::with(&[
        ("settings.py", "ROOT_URLCONF = 'urls'"),
        ("urls.py", urls),
        ("maps/templatetags/survey.py", tags),
        ("templates/frame.html", "<h1>Maps</h1> {{ north }}"),
        ("templates/help/folding.html", "{% extends '../frame.html' %} {{ height|feet }} {{ map.folds.count }}"),
        ("folds.py", "class Fold:\n    map = ForeignKey('Map', CASCADE, related_name='folds', null=False)"),
        ("maps/templates/maps/shelf.html", "{% extends 'frame.html' %} {% legend %}"),
        ("maps/templates/maps/legend.html", "{{ width|miles }} {% include 'maps/shelf.html' %}"),
        ("maps/templates/maps/atlas_confirm_delete.html", "{% north %}"),
    ]);
    reaches(&checkout, ("templates/frame.html", "Maps", "Charts"), &["ANY /shelf", "ANY /help/{name}"]);
    reaches(&checkout, ("maps/templatetags/survey.py", "3.3", "3.28"), &["ANY /help/{name}"]);
    reaches(&checkout, ("folds.py", "False", "True"), &["ANY /help/{name}"]);
    reaches(&checkout, ("maps/templatetags/survey.py", "'up'", "'down'"), &["GET /remove"]);
    reaches(&checkout, ("maps/templatetags/survey.py", "1609", "1852"), &["ANY /shelf"]);
    let report = checkout.json(&["scan"]);
    let steps = report["endpoints"][0]["via"].as_array().unwrap().iter();
    let names: Vec<&str> = steps.filter_map(|step| step.as_str()?.rsplit("::").next()).collect();
    assert_eq!(names, ["to_miles", "legend.html", "legend", "shelf.html", "shelf"]);
}

#[test]
fn a_filter_or_a_method_reaches_the_flask_views_whose_templates_use_it() {
    let app = "
        from flask import Flask, render_template
        app = Flask(__name__)

        class Boat:
            def knots(self): return 7
        def log(boat): return boat.knots()
        def tons(weight): return weight / 1000
        app.jinja_env.filters.update(tons=tons)

        @app.get('/speed')
        def speed(): return render_template('speed.html', boat=Boat())
        @app.get('/weight')
        def weight(): return render_template('weight.html', boat=Boat())
    ";
    let checkout = Checkout::with(&[
        ("app.py", app),
        ("templates/speed.html", "{{ boat.knots() }}"),
        ("templates/weight.html", "{% from 'units.html' import heavy %}"),
        ("templates/units.html", "{% macro heavy(boat) %}{{ boat.weight | tons }}{% endmacro %}"),
    ]);
    reaches(&checkout, ("app.py", "7", "8"), &["GET /speed"]);
    reaches(&checkout, ("templates/units.html", "boat.weight", "boat.load"), &["GET /weight"]);
    reaches(&checkout, ("app.py", "1000", "1016"), &["GET /weight"]);
}
