"""A recipe: the stages of a run and their settings, from a small TOML file."""

import tomllib
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, get_origin

import charset_normalizer

from miai.errors import InputError
from miai.go.coordinates import BoardSize

RECIPES = Path(__file__).parent / "recipes"
STAGES = ("examples", "fast", "sl", "rl", "value", "assemble", "distil", "selfplay", "imitate")


@dataclass(frozen=True)
class Architecture:
    kind: str = "residual"  # or "paper"
    depth: int = 6  # residual blocks, or the paper's layers
    channels: int = 64
    head_channels: int = 16  # of global pooling and the policy head; the value head has twice as many
    shared_trunk: bool = True  # else policy and value are separate networks, as the paper's always are

    @property
    def shares_trunk(self) -> bool:
        return self.shared_trunk and self.kind != "paper"


@dataclass(frozen=True)
class Examples:
    games: int = 200  # that the shipped network plays if there are no records
    extra: dict[str, int] = field(default_factory=dict)  # by side: games that it plays beside any records


@dataclass(frozen=True)
class Fast:
    positions: int = 2_000_000
    patterns: int = 32_000  # of each kind, at most


@dataclass(frozen=True)
class Learning:
    minutes: float = 10.0
    optimiser: str = "muon"  # or "sgd"
    rate: float = 0.006
    batch: int = 64  # on the largest board
    value_weight: float = 1.0  # multiplies the outcome and score losses
    compiled_sides: list[int] = field(default_factory=list)  # on CUDA, the boards for torch.compile; needs Triton


@dataclass(frozen=True)
class Reinforcement(Learning):
    rate: float = 0.005
    batch: int = 4096
    games: int = 128  # per iteration
    pool_every: int = 10  # iterations; 0 keeps the SL policy as the only opponent


@dataclass(frozen=True)
class Value(Learning):
    games: int = 64  # per round
    playing_share: float = 0.8  # of the time
    positions_a_game: int = 1
    window: int = 400_000  # examples kept, 5 kB each
    player: str = "rl"  # the policy that finishes the games: "rl" or "sl"


@dataclass(frozen=True)
class Distillation(Learning):
    reuse: float = 4.0  # training samples per label
    window: int = 200_000  # labels kept: 22 kB each with hints, else 5
    hints: bool = True  # also predict the teacher's trunk
    soft_policy: bool = False  # also predict the teacher's policy at a high temperature
    extra_blocks: int = 0  # residual blocks added to the initial network, which start as the identity
    group_pooling: int = 0  # the last blocks that get group pooling, unless the initial network has it
    own_games: float = 0.5  # the fraction of labels from the student's own games
    other_sizes: float = 0.1  # the fraction of batches on boards of any other shape


@dataclass(frozen=True)
class SelfPlay(Learning):
    rate: float = 0.001
    visits: int = 32
    fast_visits: int = 8  # once a game is decided, and in the gating match
    games: int = 64  # per generation
    gate_games: int = 40
    reuse: float = 2.0
    window: int = 50_000


@dataclass(frozen=True)
class Recipe:
    stages: list[str] = field(default_factory=lambda: [stage for stage in STAGES if stage not in ("distil", "imitate")])
    seed: int = 1
    sizes: dict[str, float] = field(default_factory=lambda: {"19": 1.0})  # each side's fraction of batches
    network: Architecture = field(default_factory=Architecture)
    examples: Examples = field(default_factory=Examples)
    fast: Fast = field(default_factory=Fast)
    sl: Learning = field(default_factory=Learning)
    rl: Reinforcement = field(default_factory=Reinforcement)
    value: Value = field(default_factory=Value)
    distil: Distillation = field(default_factory=Distillation)
    selfplay: SelfPlay = field(default_factory=SelfPlay)
    imitate: Learning = field(default_factory=Learning)
    search: dict[str, Any] = field(default_factory=dict)  # stored in the network file


CHOICES = {"kind": ("residual", "paper"), "optimiser": ("muon", "sgd"), "player": ("rl", "sl")}
ZERO_ALLOWED_KEYS = ("seed", "pool_every", "other_sizes", "extra_blocks", "group_pooling")


def read_recipe(name: str) -> Recipe:
    """A shipped recipe by name, or a TOML file. Raises InputError with the reason."""
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise InputError(f"the recipe {name!r} is neither a file nor one of {', '.join(shipped)}")
    try:
        if not (table := tomllib.loads(str(charset_normalizer.from_path(path).best() or ""))):
            raise InputError("the recipe is empty, or is not text")
        return to_recipe(table)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def to_recipe(table: dict[str, Any]) -> Recipe:
    recipe = _parse_section(Recipe, table, "")
    if unknown := [stage for stage in recipe.stages if stage not in STAGES]:
        raise InputError(f"unknown stage {unknown[0]!r}: choose from {', '.join(STAGES)}")
    for name, by_side in (("sizes", recipe.sizes), ("examples.extra", recipe.examples.extra)):
        for side, amount in by_side.items():
            if not side.isdecimal() or not isinstance(amount, int | float) or not 0 < amount < float("inf"):
                raise InputError(f"{name}.{side} must be a board's side, with a number above 0")
            BoardSize(int(side), int(side)).check()
    if max(recipe.value.playing_share, recipe.distil.own_games) >= 1 or recipe.distil.other_sizes > 1:
        raise InputError("value.playing_share, distil.own_games and distil.other_sizes must be below 1")
    if not recipe.sizes or (recipe.network.kind == "paper" and len(recipe.sizes) > 1):
        raise InputError("sizes must name a board, and only one for the paper's networks")
    return recipe


def _parse_section[Section](section: type[Section], table: dict[str, Any], prefix: str) -> Section:
    field_types: dict[str, Any] = {item.name: get_origin(item.type) or item.type for item in fields(section)}  # type: ignore[arg-type]
    values = {}
    for key, value in table.items():
        if key not in field_types:
            raise InputError(f"unknown key {prefix}{key}")
        kind = field_types[key]
        expected = dict if is_dataclass(kind) else kind
        if type(value) is not expected and (expected, type(value)) != (float, int):
            raise InputError(f"{prefix}{key} must be of type {expected.__name__}, not {value!r}")
        if key in CHOICES and value not in CHOICES[key]:
            raise InputError(f"{prefix}{key} must be one of {', '.join(CHOICES[key])}")
        if expected in (int, float) and not (0 < value < float("inf") or (value == 0 and key in ZERO_ALLOWED_KEYS)):
            raise InputError(f"{prefix}{key} must be above 0")
        if key == "compiled_sides" and any(type(side) is not int for side in value):
            raise InputError(f"{prefix}{key} must be a list of boards' sides")
        values[key] = value if kind is expected else _parse_section(kind, value, f"{key}.")
    return section(**values)
