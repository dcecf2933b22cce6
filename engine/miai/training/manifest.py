"""`run.json`: a run's recipe and inputs, and what each stage used. It decides which changes a resumed run accepts."""

import hashlib
import json
from dataclasses import asdict, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from miai.errors import InputError
from miai.filesystem import write_atomically
from miai.training.data.game_files import list_game_files
from miai.training.recipe import STAGES, Recipe, to_recipe
from miai.training.run import MANIFEST_FILE, Run, list_earlier_playing_stages

FORMAT = 1
DATASET_STAGES = ("fast", "sl", "distil", "imitate")
# A stage that is not requested still passes these on, through its output, to the stages that are.
INHERITED_INPUTS = ("--games", "--start", "network.")
# Keys of a stage's own section that its stored examples or its checkpoint depend on.
FIXED_KEYS = ("window", "player", "playing_share", "positions_a_game", "soft_policy", "extra_blocks", "group_pooling")
RESULT_NEUTRAL_KEYS = ("compiled_sides",)

StageInputs = dict[str, Any]  # by recipe key, option or file name; a file's value is the digest of its contents


class Manifest:
    """Creating one fills in the `games`, `teacher` and `start` that `run` omits from the stored run."""

    def __init__(self, run: Run) -> None:
        self._run, self._has_games_option = run, bool(run.games)
        self._stage_inputs: dict[str, StageInputs] = {}
        run.games = [path.resolve() for path in run.games]
        run.teacher, run.start = (path and path.resolve() for path in (run.teacher, run.start))
        if (run.directory / MANIFEST_FILE).exists():
            previous, stage_inputs = _read_manifest(run)
            run.games, run.teacher = run.games or previous.games, run.teacher or previous.teacher
            run.start = run.start or previous.start
            self._stage_inputs = _infer_stage_inputs(previous) if stage_inputs is None else stage_inputs

    def check_stages(self, requested_stages: list[str]) -> None:
        """Raise InputError if a changed input could not take effect, because a stage has already used the old one."""
        run = self._run
        for stage in STAGES:
            is_finished = run.get_output_path(stage).exists()
            path = run.get_output_path(stage) if is_finished else run.get_checkpoint_path(stage)
            if not path.exists():
                continue
            conflicts = [
                description
                for name, description in self._describe_changes(stage).items()
                if (stage in requested_stages or name.startswith(INHERITED_INPUTS))
                and (is_finished or not _can_change_mid_stage(stage, name))
            ]
            if conflicts:
                raise InputError(
                    f"the stage `{stage}` {'finished' if is_finished else 'began'} with other inputs: "
                    f"{'; '.join(conflicts)}. Restore them, choose another --out, or delete {path} to redo the stage"
                )

    def begin_stage(self, stage: str) -> None:
        """Record the stage's inputs. Without a checkpoint, its temporary files from other inputs are deleted."""
        if self._describe_changes(stage) and not self._run.get_checkpoint_path(stage).exists():
            self._run.delete_temporary_files(stage)
        self._stage_inputs[stage] = self._get_current_inputs(stage)
        self.save()

    def save(self) -> None:
        run = self._run
        table = {
            "format": FORMAT,
            "recipe": asdict(run.recipe),
            "games": run.games,
            "teacher": run.teacher,
            "start": run.start,
            "stage_inputs": self._stage_inputs,
        }
        write_atomically(run.directory / MANIFEST_FILE, json.dumps(table, indent=1, default=str).encode())

    @cached_property
    def _games_digest(self) -> str:
        return _compute_games_digest(self._run.games)

    def _get_current_inputs(self, stage: str) -> StageInputs:
        inputs = _get_stage_inputs(self._run, stage)
        # A finished dataset does not need its source files, unless they are named again.
        if stage == "examples" and (self._has_games_option or not self._run.get_output_path(stage).exists()):
            inputs["--games"] = self._games_digest
        return inputs

    def _describe_changes(self, stage: str) -> dict[str, str]:
        stored, keys = self._stage_inputs.get(stage, {}), _flatten_recipe(self._run.recipe)
        return {
            name: f"{name} was {json.dumps(stored[name])} and is now {json.dumps(value)}"
            if name in keys
            else f"the contents of {name} have changed"
            for name, value in self._get_current_inputs(stage).items()
            if stored.get(name, value) != value
        }


def read_stored_recipe(directory: Path) -> Recipe:
    if not (directory / MANIFEST_FILE).exists():
        raise InputError(f"--recipe is required, because {directory} holds no run to resume")
    return _read_manifest(Run(directory, Recipe()))[0].recipe


def _read_manifest(run: Run) -> tuple[Run, dict[str, StageInputs] | None]:
    """`run` with the stored recipe and inputs, and the stages' inputs if the file has them."""
    path = run.directory / MANIFEST_FILE
    try:
        table = json.loads(path.read_bytes())
        if table["format"] > FORMAT:
            raise InputError(f"it has format {table['format']}, from a newer miai")
        teacher, start = (table[key] and Path(table[key]) for key in ("teacher", "start"))
        games, recipe = list(map(Path, table["games"])), to_recipe(table["recipe"])
        return replace(run, recipe=recipe, games=games, teacher=teacher, start=start), table.get("stage_inputs")
    except (ValueError, KeyError, TypeError) as error:
        reason = f"the key {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"cannot read {path}: {reason}") from None


def _infer_stage_inputs(previous: Run) -> dict[str, StageInputs]:
    """For a manifest without `stage_inputs`: assume that the files which it names have not changed."""
    stage_inputs = {stage: _get_stage_inputs(previous, stage) for stage in STAGES}
    stage_inputs["examples"]["--games"] = _compute_games_digest(previous.games)
    return stage_inputs


def _flatten_recipe(recipe: Recipe) -> dict[str, Any]:
    """By dotted key."""
    table: dict[str, Any] = {}
    for name, value in asdict(recipe).items():
        if is_dataclass(getattr(recipe, name)):
            table |= {f"{name}.{key}": item for key, item in value.items() if key not in RESULT_NEUTRAL_KEYS}
        else:
            table[name] = value
    return table


def _get_stage_inputs(run: Run, stage: str) -> StageInputs:
    """Everything that the stage's result depends on, except --games."""
    sections, options = [stage, "seed"], {}
    if stage == "examples":
        if run.games:
            sections = ["examples.extra", "seed"] if run.recipe.examples.extra else ["examples.extra"]
        else:
            sections.append("sizes")
    elif stage != "fast":
        sections += ["sizes", "network", "search"] if stage == "selfplay" else ["sizes", "network"]
        options = {"--start": run.start, "--model": run.teacher} if stage == "distil" else {"--start": run.start}
    inputs = {
        key: value
        for key, value in _flatten_recipe(run.recipe).items()
        if key in sections or key.partition(".")[0] in sections
    }
    # A network that has been deleted cannot be compared. A stage that still needs it fails to load it.
    inputs |= {name: path and _compute_digest(path) for name, path in options.items() if not path or path.exists()}
    paths = map(run.get_output_path, _list_source_stages(run, stage))
    return inputs | {path.name: _compute_digest(path) if path.exists() else None for path in paths}


def _list_source_stages(run: Run, stage: str) -> list[str]:
    """The stages whose output `stage` reads."""
    sources = {"value": ["sl", run.recipe.value.player], "assemble": ["sl", "value"]}
    return sources.get(stage, list_earlier_playing_stages(stage)) + ["examples"] * (stage in DATASET_STAGES)


def _can_change_mid_stage(stage: str, name: str) -> bool:
    section, _, key = name.partition(".")
    return stage != "fast" and (name in ("sizes", "search") or (section == stage and key not in FIXED_KEYS))


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _compute_games_digest(paths: list[Path]) -> str:
    """Independent of the files' names and order. An unreadable file is represented by its path."""
    digests = []
    for path in list_game_files(paths):
        try:
            digests.append(_compute_digest(path) if path.is_file() else repr(path))
        except OSError:
            digests.append(repr(path))
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()
