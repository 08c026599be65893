//! Code that is used though no import names it.

use crate::{affected, check, selected};

#[test]
fn names_that_a_framework_imports_unasked_are_followed() {
    let files = [
        ("package.json", r#"{ "devDependencies": { "nuxt": "4" } }"#),
        ("nuxt.config.ts", "export default { imports: { dirs: ['harbour/**'] } };\n"),
        ("tides.js", "export const high = () => 1;\nexport const low = () => 2;\nexport const slack = () => 3;\n"),
        ("composables/high.js", "import { high } from '../tides';\nexport const useHigh = () => high();\n"),
        ("composables/use-low.js", "import { low } from '../tides';\nexport default () => low();\n"),
        ("harbour/slack.js", "import { slack } from '../tides';\nexport function isSlack() { return slack(); }\n"),
        (
            "tides.test.js",
            "test('high', () => useHigh());\ntest('low', () => useLow());\ntest('slack', () => isSlack());",
        ),
    ];
    let cases = [(("tides.js", "1", "0"), "high"), (("tides.js", "2", "0"), "low"), (("tides.js", "3", "0"), "slack")];
    check(&files, selected, &cases);
}

#[test]
fn a_component_that_is_not_parsed_may_import_any_other() {
    let files = [
        ("Oar.vue", "<template>1</template>"),
        ("Boat.vue", "<script setup>import Oar from './Oar.vue'</script>"),
        ("oar.test.js", "import Oar from './Oar.vue';\ntest('oar', () => Oar);"),
        ("boat.test.js", "import Boat from './Boat.vue';\ntest('boat', () => Boat);"),
    ];
    check(&files, selected, &[(("Oar.vue", "1", "2"), "boat, oar")]);
}

#[test]
fn a_generated_class_stands_for_its_source() {
    let tests = "
        class FleetTest {
            @Test void maps() { new BoatMapperImpl(); }
            @Test void builds() { ImmutableCrew.of(); }
            @Test void written() { new CrewBuilder(); }
        }
    ";
    let files = [
        ("src/main/java/BoatMapper.java", "@Mapper interface BoatMapper { @Mapping(source = \"a\") int map(); }"),
        ("src/main/java/Crew.java", "@Value.Immutable interface Crew { int size(); }"),
        ("src/main/java/CrewBuilder.java", "class CrewBuilder {}"),
        ("src/test/java/FleetTest.java", tests),
    ];
    let cases = [
        (("src/main/java/BoatMapper.java", "\"a\"", "\"b\""), "maps"),
        (("src/main/java/Crew.java", "size", "count"), "builds"),
    ];
    check(&files, selected, &cases);
}

#[test]
fn a_model_that_a_string_names_is_found_in_any_file() {
    let boat = "
        class Boat(Base):
            owner = relationship('Owner', backref='boats')
            def knots(self): return 1
        class Berth(Model):
            piers: list['Pier']
    ";
    let tests = "
        def test_boat():
            from boats import Boat
            Boat().owner.greet()
        def test_berth():
            from boats import Berth
            Berth()
    ";
    let files = [
        ("boats.py", boat),
        ("owners.py", "class Owner(Base):\n    def greet(self): return 2\n"),
        ("piers.py", "class Pier(Model):\n    length: int\n"),
        ("models.py", "import boats, owners, piers\n"),
        ("test_boats.py", tests),
        ("test_owners.py", "from owners import Owner\ndef test_owner(): Owner().boats[0].knots()\n"),
    ];
    let cases = [
        (("owners.py", "2", "0"), "test_berth, test_boat, test_owner"),
        (("boats.py", "1", "0"), "test_berth, test_boat, test_owner"),
        (("piers.py", "int", "str"), "test_berth"),
    ];
    check(&files, selected, &cases);
}

#[test]
fn a_mongoose_model_reaches_the_handlers_that_ask_for_it() {
    let model = "
        const schema = new mongoose.Schema({});
        schema.methods.hail = function () { return 1; };
        mongoose.model('Boat', schema);
    ";
    let server = "
        require('./boat');
        const app = require('express')(), Boat = mongoose.model('Boat');
        app.get('/boats', (request, response) => Boat.find());
        app.get('/piers', (request, response) => response.end());
    ";
    check(&[("boat.js", model), ("server.js", server)], affected, &[(("boat.js", "1", "2"), "GET /boats")]);
}

#[test]
fn the_client_of_a_plug_in_starts_the_application() {
    let files = [
        ("site.py", "def make(): return 1\n"),
        ("conftest.py", "import pytest, site\n@pytest.fixture\ndef app(): return site.make()\n"),
        ("test_site.py", "def test_home(client): client.get(home)\ndef test_plain(): pass\n"),
    ];
    check(&files, selected, &[(("site.py", "1", "2"), "test_home")]);
    let files = [
        ("tags.py", "import django\ndef shout(): return 1\n"),
        ("views.py", "import tags\n"),
        ("test_site.py", "def test_home(client): client.get(home)\ndef test_plain(): pass\n"),
    ];
    check(&files, selected, &[(("tags.py", "1", "2"), "test_home")]);
}

#[test]
fn a_class_that_its_base_enters_in_a_table_reaches_the_users_of_the_table() {
    let bases = "
        BOATS = {}
        PIERS = {}
        class Boat:
            def __init_subclass__(cls): BOATS[cls.__name__] = cls
        class Listed(type):
            def __init__(cls, *rest): PIERS[cls.__name__] = cls
        class Pier(metaclass=Listed): pass
        class Stone(Pier): pass
    ";
    let files = [
        ("port/__init__.py", "__all__ = ['bases']\nimport heirs\n"),
        ("port/bases.py", bases),
        (
            "heirs.py",
            "from port.bases import Boat, Stone\nclass Tug(Boat):\n  def a(self): 1\nclass Quay(Stone):\n  def b(self): 2\n",
        ),
        ("test_port.py", "from port import *\ndef test_tables(): bases.BOATS, bases.PIERS\n"),
        ("test_other.py", "def test_other(): pass\n"),
    ];
    check(&files, selected, &[(("heirs.py", "1", "0"), "test_tables"), (("heirs.py", "2", "0"), "test_tables")]);
}
