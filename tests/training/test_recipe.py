import re
from dataclasses import fields, is_dataclass

import pytest

from benchmarks import peers
from miai.training.recipe import RECIPES, Learning, Recipe, read_recipe


def test_every_shipped_recipe_is_valid():
    assert {read_recipe(path.stem).stages[0] for path in RECIPES.glob("*.toml")} == {"examples"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[sl]\nminuts = 1", "sl.minuts"),
        ("seed = 'a'", "seed must be"),
        ("[rl]\ngames = 0", "rl.games"),
        ("stages = ['ql']", "ql"),
        ("# no keys", "empty"),
        ("[sl", "line|end"),
        ("examples.extra = { nine = 5 }", "examples.extra.nine"),
        ("distil.compiled_sides = ['19']", "distil.compiled_sides"),
    ],
)
def test_the_error_for_an_invalid_recipe_names_the_cause(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_recipe(str(tmp_path / "recipe.toml"))


def list_documented_keys(page_name):
    """The names in the first column of the page's tables."""
    first_cells = re.findall(r"^\|([^|]*)\|", (peers.ROOT / "docs" / page_name).read_text("utf-8"), re.MULTILINE)
    return set(re.findall(r"`([^`]+)`", " ".join(first_cells)))


@pytest.mark.parametrize("name", [field.name for field in fields(Recipe)])
def test_every_recipe_key_is_documented(name):
    section, documented = getattr(Recipe(), name), list_documented_keys("training.md")
    keys = {f"{name}.{field.name}" for field in fields(section)} if is_dataclass(section) else {name}
    if isinstance(section, Learning):
        documented |= {f"{name}.{field.name}" for field in fields(Learning) if field.name in documented}
    if name in ("network", "distil"):
        documented |= {f"{name}.{key.removeprefix(f'{name}.')}" for key in list_documented_keys("distillation.md")}
    assert keys <= documented
