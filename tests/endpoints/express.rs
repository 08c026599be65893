use crate::support::Checkout;
use crate::{lists, lists_without_gaps, reaches};

#[test]
fn routers_are_followed_through_modules_tables_and_folders() {
    let checkout = Checkout::with(&[
        (
            "server.js",
            "
            const express = require('express'), fs = require('fs'), path = require('path');
            const app = express(), cache = new Map();
            require('./pages')(app);
            for (const file of fs.readdirSync(path.join(__dirname, 'routes'))) {
              app.use('/api/' + path.basename(file, '.js'), require(path.join(__dirname, 'routes', file)));
            }
            cache.get('/cached', () => app.get('env'));
        ",
        ),
        (
            "pages.js",
            "
            const pages = [{ method: 'get', path: ['/', '/home'] }, { method: 'post', path: /^\\/vote\\/(\\d+)$/ }];
            module.exports = (app) => pages.forEach(({ method, path }) => app[method](path, (req, res) => res.end()));
        ",
        ),
        (
            "routes/bees.js",
            "
            const router = module.exports = require('express').Router();
            router.route('/:hive(\\\\d+)').get(show).delete(show);
            router.all('/files/*', show);
            function show(req, res) {}
        ",
        ),
    ]);
    lists_without_gaps(
        &checkout,
        &[
            "GET /",
            "GET /home",
            "POST /vote/{path}",
            "GET /api/bees/{hive}",
            "DELETE /api/bees/{hive}",
            "ANY /api/bees/files/{path}",
        ],
    );
}

#[test]
fn typescript_classes_make_and_mount_routers() {
    let checkout = Checkout::with(&[
        ("src/controllers/index.ts", "export * from './honey';\n"),
        (
            "src/controllers/honey.ts",
            "
            import { Router } from 'express';
            enum Paths { Honey = '/honey' }

            export class HoneyController {
              public readonly path = Paths.Honey;
              public router: Router = Router();
              constructor() { this.routes(); }
              private routes() { this.router.patch(`${this.path}/:jar`, this.fill); }
              private fill = async () => {};
            }
        ",
        ),
        (
            "src/app.ts",
            "
            import express, { Application } from 'express';

            export default class App {
              private app: Application;
              constructor(controllers: any[], prefix = process.env.PREFIX ?? '/v1') {
                this.app = express();
                for (let i = 0; i < controllers.length; i++) this.app.use(prefix, controllers[i].router);
              }
            }
        ",
        ),
        (
            "src/main.ts",
            "
            import App from './app';
            import { HoneyController } from './controllers';
            import { connect } from 'database';

            connect(() => new App([new HoneyController()]));
        ",
        ),
    ]);
    assert_eq!(lists(&checkout, &["PATCH /v1/honey/{jar}"]), ["dynamic-path"]);
}

#[test]
fn middleware_reaches_what_comes_after_it_under_its_path() {
    let checkout = Checkout::with(&[
        (
            "handlers.js",
            "
            const wrap = (handler) => (req, res, next) => handler(req, res).catch(next);
            exports.queen = wrap(async (req, res) => res.send('queen'));
            exports.drones = wrap(async (req, res) => res.send('drones'));
            exports.veil = (colour) => (req, res, next) => next('veiled');
        ",
        ),
        (
            "server.js",
            "
            const express = require('express');
            const handlers = require('./handlers');
            const app = express();

            app.get('/hive/door', (req, res) => res.send('door'));
            app.use('/hive', handlers.veil('white'));
            app.get('/hive/queen', handlers.queen);
            app.get('/hive/drones/:id', handlers.drones);
            app.param('id', (req, res, next) => next('numbered'));
            app.use((error, req, res, next) => res.send('stung'));
            app.get('/meadow', (req, res) => res.send('clover'));
        ",
        ),
    ]);
    let (queen, drones) = ("GET /hive/queen", "GET /hive/drones/{id}");
    reaches(&checkout, ("handlers.js", "'queen'", "'princess'"), &[queen]);
    reaches(&checkout, ("server.js", "clover", "thyme"), &["GET /meadow"]);
    reaches(&checkout, ("handlers.js", "veiled", "gloved"), &[queen, drones]);
    reaches(&checkout, ("server.js", "white", "black"), &[queen, drones]);
    reaches(&checkout, ("server.js", "numbered", "named"), &[drones]);
    reaches(&checkout, ("server.js", "stung", "hurt"), &["GET /hive/door", queen, drones]);
}

#[test]
fn compiled_modules_and_plug_ins_are_followed() {
    let checkout = Checkout::with(&[
        (
            "dist/server.js",
            r#"
            var __importDefault = (this && this.__importDefault) || function (mod) { return { "default": mod }; };
            const express_1 = __importDefault(require("express"));
            const wax = require("./wax");
            function start() {
                return __awaiter(this, void 0, void 0, function* () {
                    const app = (0, express_1.default)();
                    wax.base = "/wax";
                    yield (0, wax.register)(app);
                    require("glob").sync("modules/*.js").forEach((file) => require(file)(app));
                });
            }
        "#,
        ),
        (
            "dist/wax.js",
            "exports.register = void 0;\nexports.register = (server) => server.put(`${exports.base}/candles`, light);\n",
        ),
        ("modules/mead.js", "module.exports = function (app) {\n  app.route('/mead').post(brew);\n};\n"),
        ("client/fetching.js", "module.exports = function (http) {\n  http.get('/mead', show);\n};\n"),
    ]);
    lists(&checkout, &["PUT /wax/candles", "POST /mead"]);
}

#[test]
fn only_the_likely_mount_counts_and_an_example_moves_nothing() {
    let checkout = Checkout::with(&[
        (
            "index.js",
            "
            const express = require('express');
            const app = module.exports = express(), api = express.Router().get('/comb', show);
            if (process.env.BASE) app.use(process.env.BASE, api); else app.use('/api', api);
        ",
        ),
        ("examples/embedded.js", "require('express')().use('/embedded', require('..'));\n"),
    ]);
    lists_without_gaps(&checkout, &["GET /api/comb"]);
}

#[test]
fn an_import_cycle_is_entered_where_the_program_enters_it() {
    let application = "
        import express from 'express';
        import { boats } from './boats';
        export const app = express();
        app.use('/boats', boats);
        export const log = console;
    ";
    let boats = "
        import express from 'express';
        import { log } from './app';
        export const boats = express.Router();
        boats.get('/:id', () => log.info());
    ";
    assert!(lists(&Checkout::with(&[("app.ts", application), ("boats.ts", boats)]), &["GET /boats/{id}"]).is_empty());
}
