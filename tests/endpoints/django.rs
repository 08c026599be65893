use crate::support::Checkout;
use crate::{lists_without_gaps, reaches};

fn library() -> Checkout {
    Checkout::with(&[
        ("manage.py", ""),
        ("site_root/__init__.py", ""),
        ("site_root/settings.py", "ROOT_URLCONF = 'site_root.urls'\nMIDDLEWARE = ['site_root.hush.Hush']\n"),
        ("site_root/hush.py", "class Hush:\n    def __call__(self, request):\n        return 'quiet'\n"),
        (
            "site_root/urls.py",
            "
            from django.contrib import admin
            from django.urls import include, path
            from rest_framework import routers
            from maps import views

            router = routers.SimpleRouter()
            router.register(r'atlases', views.Atlases)
            urlpatterns = [path('admin/', admin.site.urls), path('maps/', include('maps.urls'))]
            urlpatterns += [path('api/', include(([*router.urls], 'api')))]
        ",
        ),
        ("maps/__init__.py", ""),
        ("maps/unused_urls.py", "from django.urls import path\nurlpatterns = [path('old/', print)]\n"),
        (
            "maps/urls.py",
            r"
            from django.contrib.auth.decorators import login_required
            from django.urls import path, re_path
            from . import views

            urlpatterns = [
                path('', views.index),
                path('<int:pk>/', login_required(views.Sheet.as_view())),
                re_path(r'^fold/(?P<year>[0-9]{4})\.json$', views.fold),
            ]
        ",
        ),
        (
            "maps/views.py",
            "
            from django.views import generic
            from django.views.decorators.http import require_POST
            from rest_framework import mixins, viewsets
            from rest_framework.decorators import action

            def index(request):
                return 'all maps'

            @require_POST
            def fold(request, year): ...

            class Sheet(generic.DetailView):
                def delete(self, request, pk): ...

            class Atlases(mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
                lookup_field = 'isbn'

                def get_queryset(self):
                    return 'shelved'

                @action(detail=True, methods=['put'], url_path='lend-out')
                def lend(self, request, isbn):
                    return 'lent'
        ",
        ),
    ])
}

const ATLASES: [&str; 4] =
    ["GET /api/atlases/", "POST /api/atlases/", "GET /api/atlases/{isbn}/", "PUT /api/atlases/{isbn}/lend-out/"];
const MAPS: [&str; 4] = ["ANY /maps/", "GET /maps/{pk}/", "DELETE /maps/{pk}/", "POST /maps/fold/{year}.json"];

#[test]
fn the_root_urlconf_leads_to_views_and_view_sets() {
    lists_without_gaps(&library(), &[ATLASES, MAPS].concat());
}

#[test]
fn a_change_reaches_its_action_its_view_set_or_everything() {
    let checkout = library();
    reaches(&checkout, ("maps/views.py", "all maps", "some maps"), &["ANY /maps/"]);
    reaches(&checkout, ("maps/views.py", "lent", "lost"), &ATLASES[3..]);
    reaches(&checkout, ("maps/views.py", "shelved", "boxed"), &ATLASES);
    reaches(&checkout, ("site_root/hush.py", "quiet", "silent"), &[ATLASES, MAPS].concat());
}

#[test]
fn a_model_reaches_the_views_that_come_to_it_back_along_a_relation() {
    let models = "
        from django.db import models

        class Atlas(models.Model): ...

        class Sheet(models.Model):
            atlas = models.ForeignKey(Atlas, models.CASCADE, related_name='items')
            def scale(self): return 50_000

        class Loan(models.Model):
            atlas = models.ForeignKey('Atlas', on_delete=models.CASCADE)
            days = models.IntegerField(default=14)

        class Cover(models.Model):
            atlas = models.OneToOneField(Atlas, models.CASCADE)
            colour = models.TextField(default='red')

        class Stamp(models.Model):
            atlas = models.ForeignKey(Atlas, models.CASCADE, related_name='+')
            ink = models.TextField(default='blue')
    ";
    let views = "
        from django.urls import path
        from .models import Atlas

        def scales(request): return [sheet.scale() for sheet in Atlas.objects.first().items.all()]
        def size(request): return Atlas.objects.prefetch_related('items')
        def loans(request, atlas): return atlas.loan_set.count(), atlas.stamp_set.count()
        def late(request): return Atlas.objects.filter(loan__days__gt=9)
        def colour(request, atlas): return atlas.cover.colour
        def echo(request): return request.GET.items(), request.loan.get('loan'), request.loan.clear()

        urlpatterns = [path('scales', scales), path('size', size), path('loans', loans), path('late', late)]
        urlpatterns += [path('colour', colour), path('echo', echo)]
    ";
    let checkout = Checkout::with(&[
        ("settings.py", "ROOT_URLCONF = 'maps.views'\n"),
        ("maps/__init__.py", ""),
        ("maps/models.py", models),
        ("maps/views.py", views),
    ]);
    reaches(&checkout, ("maps/models.py", "50_000", "25_000"), &["ANY /scales", "ANY /size"]);
    reaches(&checkout, ("maps/models.py", "'items'", "'sheets'"), &["ANY /scales", "ANY /size"]);
    reaches(&checkout, ("maps/models.py", "14", "7"), &["ANY /loans", "ANY /late"]);
    reaches(&checkout, ("maps/models.py", "'red'", "'green'"), &["ANY /colour"]);
    reaches(&checkout, ("maps/models.py", "'blue'", "'black'"), &[]);
}

#[test]
fn what_the_settings_name_for_any_request_reaches_every_view() {
    let settings = "
        ROOT_URLCONF = 'urls'
        AUTHENTICATION_BACKENDS = ('hooks.ByCard',)
        CSRF_FAILURE_VIEW = 'hooks.forged'
        TEMPLATES = [{'OPTIONS': {'context_processors': ['hooks.branch']}}]
    ";
    let hooks = "
        class ByCard:
            def get_user(self, number): return 1
        def forged(request): return 2
        def branch(request): return 3
        def lost(request, exception): return 4
        def nightly(): return 5
    ";
    let urls = "
        from django.urls import path
        import hooks
        handler404 = hooks.lost
        urlpatterns = [path('', lambda request: None)]
    ";
    let checkout = Checkout::with(&[("settings.py", settings), ("hooks.py", hooks), ("urls.py", urls)]);
    ["1", "2", "3", "4"].into_iter().for_each(|old| reaches(&checkout, ("hooks.py", old, "0"), &["ANY /"]));
    reaches(&checkout, ("hooks.py", "5", "0"), &[]);
}

#[test]
fn the_framework_calls_the_methods_of_heirs_and_mixins_too() {
    let forms = "
        from django import forms
        class Plain(forms.Form): ...
        class Stamped:
            def is_valid(self): return super().is_valid() and 1
        class Loan(Stamped, Plain):
            def clean(self): return super().clean() or 2
            def remind(self): return self.post.remind(3)
        def nightly(loan): loan.remind()
    ";
    let urls = "
        from django.urls import path
        from loans import Loan
        urlpatterns = [path('', lambda request: Loan(request.POST).errors)]
    ";
    let checkout = Checkout::with(&[("settings.py", "ROOT_URLCONF = 'urls'"), ("loans.py", forms), ("urls.py", urls)]);
    reaches(&checkout, ("loans.py", "1", "0"), &["ANY /"]);
    reaches(&checkout, ("loans.py", "2", "0"), &["ANY /"]);
    reaches(&checkout, ("loans.py", "3", "0"), &[]);
}
