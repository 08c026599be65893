use crate::support::Checkout;
use crate::{lists, lists_without_gaps, reaches};

#[test]
fn paths_are_whole_through_factories_loops_subclasses_and_mounts() {
    let checkout = Checkout::with(&[
        ("ferry/__init__.py", ""),
        ("ferry/paths.py", "VERSION = 2\nAPI = f'/api/v{VERSION}'\n"),
        (
            "ferry/routing.py",
            "
            import fastapi

            class DeckRouter(fastapi.APIRouter):
                def __init__(self, deck, **options):
                    super().__init__(prefix='/decks/' + deck, **options)
        ",
        ),
        ("ferry/api/__init__.py", ""),
        (
            "ferry/api/cars.py",
            "
            from ferry.routing import DeckRouter

            router = DeckRouter('car', tags=['cars'])
            cache = {}

            @router.get('/{lane:int}')
            def lane(lane): return cache.get('/lanes')

            @router.api_route('', methods=['PUT', 'PATCH'])
            def load(): ...
        ",
        ),
        (
            "ferry/api/cabins.py",
            "
            from fastapi import APIRouter

            class Cabins:
                def __init__(self):
                    self.router = APIRouter(prefix='/cabins')
                    self.router.add_api_route('/', self.book, methods=['POST'])

                def book(self): ...

            router = Cabins().router
        ",
        ),
        (
            "ferry/main.py",
            "
            from importlib import import_module
            from fastapi import FastAPI
            from ferry import paths

            def make_api():
                api = FastAPI()
                for name in ('cars', 'cabins'):
                    api.include_router(import_module(f'ferry.api.{name}').router)
                return api

            def make_app():
                app = FastAPI()
                app.mount(paths.API, make_api())

                @app.websocket('/radio')
                async def radio(socket): ...
                return app
        ",
        ),
        ("tests/test_probe.py", "from fastapi import FastAPI\napp = FastAPI()\n@app.get('/probe')\ndef probe(): ...\n"),
    ]);
    lists_without_gaps(
        &checkout,
        &[
            "GET /api/v2/decks/car/{lane}",
            "PUT /api/v2/decks/car",
            "PATCH /api/v2/decks/car",
            "POST /api/v2/cabins/",
            "WS /radio",
        ],
    );
}

#[test]
fn starlette_lists_its_routes() {
    let checkout = Checkout::with(&[(
        "app.py",
        "
        from starlette.applications import Starlette
        from starlette.endpoints import HTTPEndpoint
        from starlette.routing import Mount, Route

        def home(request): ...

        class Tide(HTTPEndpoint):
            def get(self, request): ...
            def delete(self, request): ...

        app = Starlette(routes=[Route('/', home), Mount('/tides', routes=[Route('/{day}', Tide)])])
        app.routes.extend([Route('/v' + '.'.join('2.1.7'.split('.')[:2]), home)])
    ",
    )]);
    lists_without_gaps(&checkout, &["GET /", "GET /v2.1", "GET /tides/{day}", "DELETE /tides/{day}"]);
}

#[test]
fn a_setting_takes_its_default_and_is_a_gap() {
    let checkout = Checkout::with(&[
        (
            "settings.py",
            "
            from pydantic_settings import BaseSettings

            class Settings(BaseSettings):
                prefix: str = '/v1'

            settings = Settings()
        ",
        ),
        (
            "main.py",
            "
            import os
            from fastapi import APIRouter, FastAPI
            from settings import settings

            app, router = FastAPI(), APIRouter(prefix=os.getenv('AREA', '/harbour'))

            @router.get('/boats')
            def boats(): ...

            @app.get(os.environ['SECRET_PATH'])
            def secret(): ...

            app.include_router(router, prefix=settings.prefix)
        ",
        ),
    ]);
    assert_eq!(lists(&checkout, &["GET /v1/harbour/boats"]), ["dynamic-path"]);
}

#[test]
fn a_wildcard_import_brings_the_modules_of_a_package() {
    let checkout = Checkout::with(&[
        (
            "main.py",
            "from fastapi import FastAPI\nfrom fleet import *\nFastAPI().include_router(boats.router, prefix='/v1')\n",
        ),
        ("fleet/__init__.py", "__all__ = ['boats']\n"),
        (
            "fleet/boats.py",
            "from fastapi import APIRouter\nrouter = APIRouter()\n@router.get('/boats')\ndef show(): ...\n",
        ),
    ]);
    assert!(lists(&checkout, &["GET /v1/boats"]).is_empty());
}

#[test]
fn middleware_that_hands_requests_to_a_router_mounts_it_at_their_root_path() {
    let main = "
        from starlette.applications import Starlette
        from starlette.routing import Route, Router

        class Harbour:
            def __init__(self, app):
                self.app, self.inner = app, Router([Route('/boats', boats)])

            async def __call__(self, scope, receive, send):
                if scope['path'].startswith('/harbour'):
                    return await self.inner({**scope, 'root_path': '/harbour'}, receive, send)
                await self.app(scope, receive, send)

        app = Starlette(routes=[Route('/', home)], middleware=[Middleware(Harbour)])
    ";
    assert!(lists(&Checkout::with(&[("main.py", main)]), &["GET /", "GET /harbour/boats"]).is_empty());
}

#[test]
fn applications_never_merge_and_a_stray_router_is_a_gap() {
    let application = "from fastapi import FastAPI\napp = FastAPI()\n@app.get('/health')\ndef health(): ...\n";
    let stray = "from fastapi import APIRouter\nrouter = APIRouter()\n@router.get('/plugin')\ndef plugin(): ...\n";
    let checkout =
        Checkout::with(&[("north/main.py", application), ("south/main.py", application), ("south/plugin.py", stray)]);
    let expected = ["north/main.py: GET /health", "south/main.py: GET /health", "south/main.py: GET /plugin"];
    assert_eq!(lists(&checkout, &expected), ["unmounted-router"]);
}

#[test]
fn a_change_reaches_exactly_the_endpoints_behind_it() {
    let checkout = Checkout::with(&[
        ("checks.py", "def crew():\n    return 'crew'\n\ndef ticket():\n    return 'ticket'\n"),
        (
            "main.py",
            "
            from fastapi import APIRouter, Depends, FastAPI
            import checks

            app = FastAPI()
            bridge = APIRouter(prefix='/bridge', dependencies=[Depends(checks.crew)])

            @bridge.get('/log')
            def log():
                return 'calm'

            @bridge.get('/wheel')
            def wheel():
                return 'port'

            @app.get('/lounge', dependencies=[Depends(checks.ticket)])
            def lounge():
                return 'open'

            @app.middleware('http')
            async def stamp(request, proceed):
                return 'stamped'

            app.include_router(bridge)
        ",
        ),
    ]);
    let bridge = ["GET /bridge/log", "GET /bridge/wheel"];
    reaches(&checkout, ("main.py", "calm", "rough"), &["GET /bridge/log"]);
    reaches(&checkout, ("checks.py", "'crew'", "'captain'"), &bridge);
    reaches(&checkout, ("checks.py", "'ticket'", "'pass'"), &["GET /lounge"]);
    reaches(&checkout, ("main.py", "stamped", "signed"), &[bridge[0], bridge[1], "GET /lounge"]);
    reaches(
        &checkout,
        ("main.py", "include_router(bridge)", "include_router(bridge, dependencies=[Depends(checks.ticket)])"),
        &bridge,
    );
    reaches(&checkout, ("main.py", "app = FastAPI()", "\n\n# Moved down.\napp = FastAPI()"), &[]);
}
