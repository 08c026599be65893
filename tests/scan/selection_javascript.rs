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
fn a_test_script_with_no_known_declaration_is_still_selected() {
    let common = [
        ("package.json", "{}"),
        ("fare.js", "exports.fare = () => 2;\n"),
        ("test/helpers/load.js", "console.log(require('../../fare').fare());\n"),
    ];
    let plain = [("test/zones.js", "require('assert').equal(require('../fare').fare(), 2);\n")];
    let tap = [
        ("test/zones.js", "const t = require('tap');\nt.test('costs', (t) => t.ok(require('../fare').fare()));\n"),
        ("test/other.js", "const { test } = require('tap');\ntest('other', (t) => t.end());\n"),
    ];
    for tests in [&plain[..], &tap] {
        check(&[&common, tests].concat(), selected, &[(("fare.js", "2", "3"), "${generated}")]);
    }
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

#[test]
fn the_aliases_of_runners_and_bundlers_are_followed() {
    let settings = [
        (
            "jest.config.js",
            "module.exports = { moduleNameMapper: { '^@acme/money$': '<rootDir>/libs/cash/index.js' } };",
        ),
        (
            "package.json",
            r#"{"jest": {"moduleNameMapper": {"^@acme/mon(ey)$": ["<rootDir>/$1", "<rootDir>/libs/cash"]}}}"#,
        ),
        (
            "vite.config.ts",
            "export default { resolve: { alias: { '@acme/money': resolve(__dirname, 'libs', 'cash') } } };",
        ),
        (
            "vitest.config.js",
            "export default { test: { alias: [{ find: /^@acme.money/, replacement: './libs/cash' }] } };",
        ),
        ("config/webpack.base.js", "module.exports = { resolve: { alias: { '@acme/money$': at('../libs/cash') } } };"),
        (".babelrc", r#"{"plugins": [["module-resolver", {"alias": {"@acme/money": "./libs/cash"}}]]}"#),
    ];
    for file in settings {
        let files = [
            ("package.json", "{}"),
            file,
            ("libs/cash/index.js", "exports.cents = () => 1;\nexports.round = () => 2;\n"),
            ("cash.test.js", "const { round } = require('./libs/cash');\ntest('rounds', () => round());\n"),
            ("bill.test.js", "const { cents } = require('@acme/money');\ntest('bills', () => cents());\n"),
        ];
        let cases = [(("libs/cash/index.js", "1", "0"), "bills"), (("libs/cash/index.js", "2", "0"), "rounds")];
        check(&files, selected, &cases);
    }
}

#[test]
fn an_import_that_looks_local_and_is_not_found_may_mean_any_module() {
    let files = [
        ("package.json", r#"{"dependencies": {"lodash": "4"}}"#),
        ("vite.config.js", "export default { resolve: { alias: aliasesOf(workspace) } };"),
        ("libs/cash.js", "exports.cents = () => 1;\n"),
        ("main.js", "require('./libs/cash');\n"),
        ("computed.test.js", "import { cents } from 'money';\ntest('computed', () => cents());\n"),
        ("built.test.js", "import { cents } from './target/bundle.js';\ntest('built', () => cents());\n"),
        ("prefixed.test.js", "import { cents } from '@/money';\ntest('prefixed', () => cents());\n"),
        (
            "foreign.test.js",
            "import a from 'lodash';\nimport b from 'fs';\nimport c from './c.css';\ntest('foreign', () => a(b, c));\n",
        ),
    ];
    check(&files, selected, &[(("libs/cash.js", "1", "2"), "built, computed, prefixed")]);
}

#[test]
fn tests_inside_a_source_file_are_selected_and_leave_it_production_code() {
    let price = "
        export const price = (count) => count * 5;
        if (import.meta.vitest) {
          const { test, expect } = import.meta.vitest;
          test('multiplies', () => expect(price(3)).toBe(15));
        }
    ";
    let files = [
        ("package.json", "{}"),
        ("vitest.config.js", "export default { test: { includeSource: ['src/**/*.js'] } };"),
        ("src/price.js", price),
    ];
    let edit = ("src/price.js", "* 5", "+ 5");
    check(&files, selected, &[(edit, "multiplies")]);
    check(&files, |report| report["change_categories"]["other"].to_string(), &[(edit, r#"["src/price.js"]"#)]);
}
