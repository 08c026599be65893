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
