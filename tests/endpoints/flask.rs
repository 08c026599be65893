use crate::support::Checkout;
use crate::{lists, lists_without_gaps, reaches};

#[test]
fn blueprints_are_shared_nested_and_given_other_prefixes() {
    let checkout = Checkout::with(&[
        (
            "mill/__init__.py",
            "
            from flask import Flask

            def create_app():
                app = Flask(__name__)
                from .grain import grain
                from .admin import admin
                app.register_blueprint(grain, url_prefix='/stock')
                app.register_blueprint(admin)
                return app
        ",
        ),
        (
            "mill/grain/__init__.py",
            "
            from flask import Blueprint

            grain = Blueprint('grain', __name__, url_prefix='/grain')

            from . import views
        ",
        ),
        (
            "mill/grain/views.py",
            "
            from . import grain

            @grain.route('/', methods=['GET', 'POST'])
            @grain.get('/<int:sack>')
            def sacks(sack=None): ...
        ",
        ),
        (
            "mill/admin.py",
            "
            from flask import Blueprint
            from flask.views import MethodView

            admin, staff = Blueprint('admin', __name__, url_prefix='/admin/'), Blueprint('staff', __name__)

            class Readable(MethodView):
                def get(self, name): ...

            class Miller(Readable):
                def delete(self, name): ...

            staff.add_url_rule('/<name>', view_func=Miller.as_view('miller'))
            admin.register_blueprint(staff, url_prefix='/staff')
        ",
        ),
    ]);
    lists_without_gaps(
        &checkout,
        &["GET /stock/", "POST /stock/", "GET /stock/{sack}", "GET /admin/staff/{name}", "DELETE /admin/staff/{name}"],
    );
}

#[test]
fn resource_classes_answer_with_their_methods() {
    let checkout = Checkout::with(&[(
        "app.py",
        "
        import flask_restful, flask_restx
        from flask import Flask
        from flask_classful import FlaskView, route

        app, plain = Flask(__name__), flask_restful.Api(prefix='/v1')

        class Wheel(flask_restful.Resource):
            def put(self): ...

        plain.add_resource(Wheel, '/wheel', '/wheels/<id>')
        plain.init_app(app)
        flour = flask_restx.Api(app, prefix='/v2').namespace('flour')

        @flour.route('/<kind>')
        class Flour(flask_restx.Resource):
            def get(self, kind): ...

        class MillStonesView(FlaskView):
            def index(self): ...

            @route('/dress', methods=['POST'])
            def dress(self): ...

        MillStonesView.register(app)
    ",
    )]);
    lists_without_gaps(
        &checkout,
        &[
            "PUT /v1/wheel",
            "PUT /v1/wheels/{id}",
            "GET /v2/flour/{kind}",
            "GET /mill-stones/",
            "POST /mill-stones/dress",
        ],
    );
}

#[test]
fn a_hook_reaches_its_blueprint_and_a_method_only_itself() {
    let checkout = Checkout::with(&[(
        "app.py",
        "
        from flask import Blueprint, Flask
        from flask.views import MethodView

        app, loft = Flask(__name__), Blueprint('loft', __name__)

        @loft.before_request
        def ladder():
            return 'steep'

        @loft.before_app_request
        def door():
            return 'oak'

        class Sack(MethodView):
            def get(self):
                return 'full'

            def delete(self):
                return 'gone'

        loft.add_url_rule('/sack', view_func=Sack.as_view('sack'))

        @app.route('/yard')
        def yard():
            return 'muddy'

        app.register_blueprint(loft)
    ",
    )]);
    reaches(&checkout, ("app.py", "full", "empty"), &["GET /sack"]);
    reaches(&checkout, ("app.py", "steep", "broken"), &["GET /sack", "DELETE /sack"]);
    reaches(&checkout, ("app.py", "oak", "elm"), &["GET /sack", "DELETE /sack", "GET /yard"]);
}

#[test]
fn a_plug_in_is_handed_the_application_and_its_settings() {
    let checkout = Checkout::with(&[
        ("defaults.py", "class Defaults:\n    BAKERY = '/bakery'\n"),
        (
            "bakery.py",
            "
            from flask import Blueprint

            def load(app):
                ovens = Blueprint('ovens', __name__)
                ovens.add_url_rule('/ovens', view_func=lambda: 'hot')
                app.register_blueprint(ovens, url_prefix=app.config['BAKERY'])
        ",
        ),
        (
            "main.py",
            "
            from flask import Flask

            def create_app(plug_ins):
                app = Flask(__name__)
                app.config.from_object('defaults.Defaults')
                plug_ins.load(app)
                return app
        ",
        ),
    ]);
    assert_eq!(lists(&checkout, &["GET /bakery/ovens"]), ["dynamic-path"]);
}
