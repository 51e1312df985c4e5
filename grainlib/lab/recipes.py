"""The team's recipes. Saving adds a version, and none is ever altered."""

import sqlalchemy as sa

from grainlib.lab.access import acting
from grainlib.rules.recipe import Recipe
from grainlib.rules.recipe_files import built_in_names, load_recipe, parse_recipe, recipe_toml
from grainlib.store.database import Store, insert
from grainlib.store.records import SavedRecipe, User
from grainlib.store.tables import recipes
from grainlib.store.text import clean, clean_name

RecipeChoice = SavedRecipe | str
"""A saved version, or the name of a built-in recipe."""


def list_recipes(store: Store) -> list[RecipeChoice]:
    """The team's, each with its newest version first, then the built-in ones."""
    kept = recipes.select().where(recipes.c.binned_at.is_(None))
    return [*store.all(SavedRecipe, kept.order_by(recipes.c.name, recipes.c.version.desc())), *built_in_names()]


def recipe_of(choice: RecipeChoice) -> Recipe:
    return load_recipe(choice) if isinstance(choice, str) else parse_recipe(choice.toml.encode(), choice.name)


def title_of(choice: RecipeChoice) -> str:
    """How runs and results name it."""
    return choice if isinstance(choice, str) else f"{choice.name} v{choice.version}"


def save_recipe(store: Store, user: User, recipe: Recipe, name: str, note: str = "") -> SavedRecipe:
    """Keep `recipe` as the next version of `name`, unless it is the same as the last."""
    name = clean_name(name, "recipe")
    toml = recipe_toml(recipe.model_copy(update={"name": name}))
    parse_recipe(toml.encode(), name)
    with acting(store, user) as connection:
        newest = sa.select(recipes).filter_by(name=name).order_by(recipes.c.version.desc()).limit(1)
        last = connection.execute(newest).first()
        if last and last.toml == toml and last.binned_at is None:
            recipe_id = last.id
        else:
            values = {"name": name, "version": last.version + 1 if last else 1, "toml": toml, "note": clean(note)}
            recipe_id = insert(connection, recipes, **values, created_by=user.name)
    return store.get(SavedRecipe, recipes, recipe_id)
