import pytest

from grainlib.errors import GrainlibError
from grainlib.rules.recipe_files import built_in_names, load_recipe, parse_recipe, recipe_toml
from tests.rules.scenes import recipe_with


@pytest.mark.parametrize("name", built_in_names())
def test_built_in_recipes_survive_export(name):
    recipe = load_recipe(name)
    assert recipe.name == name
    assert parse_recipe(recipe_toml(recipe).encode()) == recipe


def test_the_papers_thresholds():
    names = ["uhcs", "carbide", "superalloy", "superalloy2", "ebc", "ebc2"]
    found = [[value for _, value in load_recipe(f"{name}-paper").thresholds()] for name in names]
    assert found == [[1, 108], [1, 61], [0, 495, 0], [0, 585, 0], [10, 50, 0.5, 0.5, 3], [10, 0.5, 3]]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('class = "c"', "rule 2, key `class`: 'c' is not one of matrix, a, b"),
        ('name = "Fine"', "rule 2 (Fine), key `class`: is missing"),
        ('class = "a"\nwhere.area.above = 1', "rule 2, key `where.area`: there is no such feature. Try area_px"),
        ('class = "a"\nwhere.area_px.over = 1', "rule 2, key `where.area_px.over`: is not a known key"),
        ('class = "a"\nwhere.area_px = 5', "rule 2, key `where.area_px`: needs `.above` or `.below`"),
        ('class = "a"\nwhere.area_px.above = "5 µm"', "rule 2, key `where.area_px.above`: must be a number"),
        ('class = "a"\nwhere.area_px.above = nan', "rule 2, key `where.area_px.above`: must be a finite number"),
        ('class = "a"\nwhere.area_px.above = 0,5', "in rule 2, `where.area_px.above = 0,5`"),
        ('class = "a"\nwhere.holes = {above = 3, below = 2}', "key `where.holes`: nothing is both above 3 and below 2"),
        ('class = "a"\nfrom = ["sam"]', "rule 2, key `from`: the recipe has no [regions.sam]"),
        ('class = "a"\naction = "__import__(\'os\')"', "rule 2, key `action`: must be 'assign', 'first'"),
        ('class = "a"\ncheck.holes.below = 1', "rule 2: `check` and `order_by` belong to"),
    ],
)
def test_a_bad_rule_is_named_with_its_key(rule, message):
    with pytest.raises(GrainlibError, match=r"drawn\.toml") as caught:
        recipe_with('class = "a"', rule)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "key `classes`: is missing"),
        (b'classes = ["a"]\n[regions]', "needs at least one of"),
        (b'classes = ["a", "a"]\n[regions.dark]', "name each class once"),
        (b'classes = ["a"]\n[regions.sam]\ntiles = 0', "key `regions.sam.tiles`"),
        (b'classes = ["a"]\n[regions.dark]\n[rules]\nclass = "a"', r"key `rules`: .*\[\[rules\]\]"),
        ('classes = ["α"]'.encode("utf-16"), "not UTF-8"),
        (b"#" * 200_000, "too large"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_explained(content, message):
    with pytest.raises(GrainlibError, match=message):
        parse_recipe(content, "mine.toml")


def test_a_file_saved_by_notepad_is_the_same_recipe(tmp_path):
    recipe = recipe_with('name = "a \\"b\\" \\\\"\nclass = "γ′"', classes='["γ′"]')
    (tmp_path / "saved.toml").write_bytes(recipe_toml(recipe).replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_recipe(tmp_path / "saved.toml") == recipe


def test_an_unknown_name_lists_the_known():
    with pytest.raises(GrainlibError, match=r"neither a file nor a built-in recipe \(carbide, "):
        load_recipe("uhsc")
