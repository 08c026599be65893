use crate::{check, selected};

#[test]
fn aliases_barrels_and_workspaces_are_followed() {
    let files = [
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("packages/units/package.json", r#"{"name": "@trip/units", "exports": {".": {"import": "./dist/index.js"}}}"#),
        ("packages/units/src/index.ts", "export * from './length.js';\nexport { grams as mass } from './mass';\n"),
        (
            "packages/units/src/length.ts",
            "export const metres = (km: number) => km * 1000;\nexport function feet() { return 3; }\n",
        ),
        ("packages/units/src/mass.ts", "const grams = () => 500;\nexport { grams };\n"),
        ("packages/app/package.json", r#"{"name": "app"}"#),
        ("tsconfig.base.json", "{ // shared\n\"compilerOptions\": {\"paths\": {\"%/*\": [\"packages/app/code/*\"],}}}"),
        ("packages/app/tsconfig.json", r#"{"extends": "../../tsconfig.base"}"#),
        (
            "packages/app/code/View.tsx",
            "import * as units from '@trip/units';\nconst Row = () => <b>{units.feet()}</b>;\nexport default function View() { return <Row />; }\n",
        ),
        (
            "packages/app/trip.test.tsx",
            "
            import { metres, mass } from '@trip/units';
            import View from '%/View';

            describe('trip', () => {
              let load;
              beforeEach(() => { load = mass(); });
              it('weighs', () => expect(load).toBe(500));
            });
            test('measures', () => expect(metres(1)).toBe(1000));
            test('renders', () => expect(<View />).toBeTruthy());
        ",
        ),
    ];
    check(
        &files,
        selected,
        &[
            (("packages/units/src/length.ts", "1000", "100"), "measures"),
            (("packages/units/src/length.ts", "3", "4"), "renders"),
            (("packages/units/src/mass.ts", "500", "5"), "weighs"),
            (("packages/app/trip.test.tsx", "  it('weighs'", "  it('is new', () => {});\n  it('weighs'"), "is new"),
            (("packages/app/package.json", "app", "other"), "ALL"),
        ],
    );
}

#[test]
fn commonjs_setup_files_and_components_are_followed() {
    let files = [
        ("package.json", r#"{"jest": {"setupFiles": ["<rootDir>/tools/prepare.js"]}}"#),
        ("tools/prepare.js", "global.locale = require('../lib/locale').current();\n"),
        ("lib/locale.js", "exports.current = () => 'en';\n"),
        (
            "lib/maths.js",
            "function add() { return 1; }\nmodule.exports = { add, half: () => 2, twice() { return 3; } };\n",
        ),
        ("lib/rates.json", "{\"vat\": 20}\n"),
        ("lib/index.js", "module.exports = require('./maths');\n"),
        (
            "test/maths.js",
            "
            const { add } = require('../lib');
            const maths = require('../lib/maths');
            const rates = require('../lib/rates.json');

            it('adds', () => add());
            it('halves', () => maths.half());
            it('doubles', () => require('../lib/maths').twice());
        ",
        ),
        ("ui/Card.vue", "<script>import { half } from '../lib/maths'</script>\n"),
        ("test/card.js", "const Card = require('../ui/Card.vue');\nit('shows', () => Card);\n"),
    ];
    check(
        &files,
        selected,
        &[
            (("lib/maths.js", "1", "0"), "adds, shows"),
            (("lib/maths.js", "2", "0"), "halves, shows"),
            (("lib/maths.js", "3", "0"), "doubles, shows"),
            (("lib/rates.json", "20", "0"), "adds, doubles, halves, shows"),
            (("lib/locale.js", "en", "fr"), "adds, doubles, halves, shows"),
        ],
    );
}

#[test]
fn a_file_whose_tests_a_helper_declares_is_still_selected() {
    let files = [
        ("rule.js", "module.exports = () => 'no-var';\n"),
        (
            "rule.test.js",
            "const { RuleTester } = require('eslint');\nnew RuleTester().run('rule', require('./rule'));\n",
        ),
    ];
    check(&files, selected, &[(("rule.js", "var", "let"), "${generated}")]);
}
