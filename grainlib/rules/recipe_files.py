"""Recipes as TOML files, and the ones that come with grainlib."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w

from grainlib.errors import GrainlibError
from grainlib.rules.recipe import Recipe, recipe_from_table

LARGEST_FILE_BYTES = 100_000
_BUILT_IN = files("grainlib.rules") / "recipes"


def built_in_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _BUILT_IN.iterdir() if file.name.endswith(".toml"))


def load_recipe(name_or_file: str | Path) -> Recipe:
    """A built-in recipe by name, or the recipe in a file."""
    if name_or_file in built_in_names():
        return parse_recipe((_BUILT_IN / f"{name_or_file}.toml").read_bytes(), str(name_or_file))
    path = Path(name_or_file)
    if not path.is_file():
        raise GrainlibError(f"{path} is neither a file nor a built-in recipe ({', '.join(built_in_names())}).")
    with path.open("rb") as file:
        return parse_recipe(file.read(LARGEST_FILE_BYTES + 1), path.name)


def parse_recipe(content: bytes, file_name: str = "recipe") -> Recipe:
    """A recipe without a `name` takes the file's."""
    if len(content) > LARGEST_FILE_BYTES:
        raise GrainlibError(f"{file_name} is over {LARGEST_FILE_BYTES // 1000} kB, which is too large for a recipe.")
    try:
        text = content.decode("utf-8-sig")
        table = tomllib.loads(text)
    except UnicodeDecodeError:
        raise GrainlibError(f"{file_name} is not UTF-8 text. Save it again with UTF-8 as its encoding.") from None
    except (ValueError, RecursionError) as error:
        raise GrainlibError(f"{file_name} is not valid TOML: {error}{_quoted_line(text, error)}.") from None
    return recipe_from_table({"name": Path(file_name).stem} | table, file_name)


def _quoted_line(text: str, error: Exception) -> str:
    """The line that a TOML error points at, with the rule that it is in."""
    if not (found := re.search(r"at line (\d+)", str(error))):
        return ""
    lines = text.split("\n")[: int(found[1])]
    rule = sum(line.strip().startswith("[[rules]]") for line in lines)
    return f", in {f'rule {rule}, ' if rule else ''}`{lines[-1].strip()[:100]}`"


def recipe_toml(recipe: Recipe) -> str:
    """The recipe as a person would write it, with one line for each threshold."""
    table = recipe.to_table()
    sections = [(f"[regions.{source}]\n", settings) for source, settings in table.pop("regions").items()]
    sections += [("[[rules]]\n", rule) for rule in table.pop("rules")]
    return "\n".join(heading + _dotted_lines(section) for heading, section in [("", table), *sections])


def _dotted_lines(table: dict[str, Any], prefix: str = "") -> str:
    return "".join(
        _dotted_lines(value, f"{prefix}{key}.") if isinstance(value, dict) else f"{prefix}{key} = {_literal(value)}\n"
        for key, value in table.items()
    )


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return tomli_w.dumps({"_": value}).removeprefix("_ = ").strip()
