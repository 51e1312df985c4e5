"""Take in what a user drops: many files at once, or a whole tree of folders. One bad file stops no other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grainlib.errors import GrainlibError
from grainlib.images.formats import probe
from grainlib.images.inputs import is_image_name, natural_order
from grainlib.images.sidecar import SIDECAR_SUFFIXES, sidecar_names, sidecar_text
from grainlib.lab.access import require
from grainlib.lab.fields import add_field, list_fields
from grainlib.lab.samples import ensure_dataset, ensure_sample
from grainlib.store.database import Store
from grainlib.store.records import Field, Sample, User

Files = Sequence[tuple[str, bytes]]
"""Names and contents. Two files from different folders may share a name."""


@dataclass(frozen=True)
class Stack:
    """A stored file that waits for the user to say which of its pages are fields."""

    sample_id: int
    name: str
    file_sha256: str
    pages: int
    sidecar: str | None


@dataclass
class Intake:
    """What became of each file."""

    added: list[Field] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    stacks: list[Stack] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def add_files(store: Store, user: User, sample_id: int, files: Files, intake: Intake) -> None:
    """Add files to one sample. An instrument's text file may come with its image or after it."""
    require(store, user)
    texts = {name: content for name, content in files if name.lower().endswith(SIDECAR_SUFFIXES)}
    images = sorted((file for file in files if file[0] not in texts), key=lambda file: natural_order(file[0]))
    earlier = [] if images else [known for known in list_fields(store, sample_id) if not known.sidecar]
    counts = Counter([*(name for name, _ in files), *(known.file_name for known in earlier if known.page == 0)])
    unused = set(texts)

    def sidecar_of(image_name: str) -> str | None:
        name = next((name for name in sidecar_names(image_name) if name in texts), None)
        if name is None or counts[name] > 1 or counts[image_name] > 1:  # Nothing says which belongs to which.
            return None
        unused.discard(name)
        return sidecar_text(texts[name])

    for known in earlier:
        if sidecar := sidecar_of(known.file_name):
            content = store.files.get(known.file_sha256)
            add_field(store, user, sample_id, content, known.file_name, page=known.page, sidecar=sidecar)
    for name, content in images:
        try:
            _add_file(store, user, sample_id, name, content, sidecar_of(name), intake)
        except GrainlibError as error:
            intake.problems.append(str(error))
    intake.passed_over += sorted(unused)


def add_pages(store: Store, user: User, stack: Stack, pages: Iterable[int], intake: Intake) -> None:
    content = store.files.get(stack.file_sha256)
    for page in pages:
        added, is_new = add_field(store, user, stack.sample_id, content, stack.name, page=page, sidecar=stack.sidecar)
        _record(intake, added, is_new, added.name)


def add_tree(store: Store, user: User, files: Files, dataset_name: str | None, intake: Intake) -> list[Sample]:
    """Make each folder that holds images a sample. `files` are named by paths that start with the dropped folder.

    A folder with folders in it becomes a dataset, so that two trees' samples of one name never merge.
    A lone folder joins `dataset_name`.
    """
    folders: dict[tuple[str, ...], dict[str, bytes]] = defaultdict(dict)
    for name, content in files:
        path = PurePosixPath(name)
        if is_image_name(path.name) or path.suffix.lower() in SIDECAR_SUFFIXES:
            folders[path.parent.parts or ("Uploads",)][path.name] = content
        else:
            intake.passed_over.append(name)
    for parts in [parts for parts, held in folders.items() if not any(map(is_image_name, held))]:
        intake.passed_over += ["/".join((*parts, name)) for name in folders.pop(parts)]

    is_lone = all(len(parts) == 1 for parts in folders)
    made = []
    for parts in sorted(folders, key=lambda parts: natural_order("/".join(parts))):
        try:
            dataset = ensure_dataset(store, user, dataset_name if is_lone and dataset_name else parts[0])
            made.append(ensure_sample(store, user, dataset.id, " / ".join(parts[1:] or parts)))
            add_files(store, user, made[-1].id, list(folders[parts].items()), intake)
        except GrainlibError as error:
            intake.problems.append(f"{'/'.join(parts)}: {error}")
    return made


def _add_file(
    store: Store, user: User, sample_id: int, name: str, content: bytes, sidecar: str | None, intake: Intake
) -> None:
    with store.files.scratch(content) as path:
        pages = probe(path, name).pages
    if pages > 1:
        intake.stacks.append(Stack(sample_id, name, store.files.put(content), pages, sidecar))
    else:
        _record(intake, *add_field(store, user, sample_id, content, name, sidecar=sidecar), name)


def _record(intake: Intake, stored: Field, is_new: bool, name: str) -> None:
    if is_new:
        intake.added.append(stored)
    else:
        intake.repeated.append(name if name == stored.name else f"{name} (the same as {stored.name})")
