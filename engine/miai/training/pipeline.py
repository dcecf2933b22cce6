"""Run the stages in order. Each writes one output file, and is skipped if that file exists.

examples -> fast                                    the rollout and tree policies
         -> sl -> rl -> value -> assemble           the paper's pipeline
               -> distil (a teacher) or selfplay    improve the latest network
               -> imitate                           the levels' network, from the latest
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from miai.errors import InputError
from miai.network import storage
from miai.network.features import planes
from miai.network.graph import VALUE_OUTPUTS, Graph
from miai.network.storage import Network
from miai.search.settings import Settings
from miai.training.curves import plot_curves
from miai.training.data.dataset import DATASET_FILES
from miai.training.final_match import play_final_match
from miai.training.manifest import Manifest
from miai.training.recipe import STAGES
from miai.training.run import (
    CURVES_FILE,
    LOCK_FILE,
    MANIFEST_FILE,
    METRICS_FILE,
    NETWORK_FILE,
    PLAYING_STAGES,
    Run,
    list_earlier_playing_stages,
)
from miai.training.stages import distillation, fast_policy, imitation, reinforcement, self_play, supervised, value
from miai.training.stages.game_collection import collect_examples

OVERWRITTEN_FILES = (NETWORK_FILE, MANIFEST_FILE, LOCK_FILE, METRICS_FILE, CURVES_FILE, *DATASET_FILES)


def train(run: Run, stages: list[str]) -> Path:
    """Run or resume `stages`. Returns the path of the network to play with, which exists once a stage has made one."""
    Settings().with_changes(run.recipe.search)
    run.directory.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(run.directory / LOCK_FILE, blocking=False):
            _run_stages(run, sorted(stages, key=STAGES.index))
    except Timeout:
        raise InputError(f"another process is training in {run.directory}") from None
    return run.directory / NETWORK_FILE


def _run_stages(run: Run, stages: list[str]) -> None:
    if run.start:
        _load_start_graph(run.start)
    manifest = Manifest(run)
    _check_inputs_are_preserved(run)
    manifest.check_stages(stages)
    if "distil" in stages and run.teacher is None:
        raise InputError("the stage `distil` needs a teacher: name one with --model")
    manifest.save()
    if run.cluster:  # connect now, so that a wrong address fails before any work
        run.print_message(f"{run.workers.count} cores in the Ray cluster")
    for stage in stages:
        if run.get_output_path(stage).exists():
            run.print_message(f"{stage}: already finished")
        else:
            manifest.begin_stage(stage)
            _run_stage(run, stage)
        run.delete_temporary_files(stage)
        _export_latest_network(run)
        if hasattr(getattr(run.recipe, stage, None), "minutes"):
            plot_curves(run.directory)
        manifest.check_stages(stages)  # a later stage may have finished without this one's output
    if any(stage in PLAYING_STAGES for stage in stages):
        play_final_match(run, storage.load(run.directory / NETWORK_FILE).graph, *_load_baseline(run))


def _load_baseline(run: Run) -> tuple[Graph, str]:
    """The final match's opponent and its name: `start`, else the first of several networks, else random weights."""
    paths = [path for path in map(run.get_output_path, PLAYING_STAGES) if path.exists()]
    baselines = [run.start] if run.start and run.start.exists() else paths[:-1]
    if baselines:
        return storage.load(baselines[0]).graph, str(baselines[0])
    return supervised.create_initial_graph(run), "untrained weights"


def _check_inputs_are_preserved(run: Run) -> None:
    outputs = [run.directory / name for name in OVERWRITTEN_FILES] + run.list_temporary_files("*")
    inputs = [("--start", run.start), ("--model", run.teacher), *(("--games", path) for path in run.games)]
    for output in filter(Path.exists, outputs):
        for option, path in inputs:
            if path and path.exists() and path.samefile(output):
                raise InputError(f"the run would overwrite {option} {path}: pass a copy of it, or choose another --out")
    if (run.directory / NETWORK_FILE).exists() and not (run.directory / MANIFEST_FILE).exists():
        raise InputError(
            f"the run would overwrite {run.directory / NETWORK_FILE}, which it did not create: choose another --out"
        )


def _run_stage(run: Run, stage: str) -> None:
    if stage == "examples":
        collect_examples(run)
        return
    if stage == "fast":
        empty_graph = Graph.with_inputs(planes.NAME, planes.PLANE_COUNT, planes.GLOBAL_COUNT)
        network = Network(empty_graph, fast_policy.train(run))
    elif stage == "imitate":
        network = Network(imitation.train(run, _load_initial_graph(run, stage)))
    else:
        network = Network(GRAPH_STAGES[stage](run), run.fast_policies, run.recipe.search)
    storage.save(network, run.get_output_path(stage))


def _export_latest_network(run: Run) -> None:
    """Write NETWORK_FILE with the current fast policies and search settings, which may be newer than its graph."""
    if paths := [path for path in map(run.get_output_path, PLAYING_STAGES) if path.exists()]:
        network, fast_path = storage.load(paths[-1]), run.get_output_path("fast")
        fast = storage.load(fast_path).fast if fast_path.exists() else network.fast
        storage.save(replace(network, fast=fast, search=run.recipe.search), run.directory / NETWORK_FILE)


def _load_initial_graph(run: Run, stage: str) -> Graph:
    """The output of the last earlier playing stage, else the `start` network, else random weights."""
    for earlier in reversed(list_earlier_playing_stages(stage)):
        if run.get_output_path(earlier).exists():
            return run.load_graph(earlier)
    return _load_start_graph(run.start) if run.start else supervised.create_initial_graph(run)


def _load_start_graph(path: Path) -> Graph:
    graph = storage.load(path).graph
    if graph.features != planes.NAME or "policy" not in graph.outputs:
        raise InputError(f"--start {path} is not a miai playing network. A KataGo network can only teach, as --model")
    return graph


def _assemble_graph(run: Run) -> Graph:
    """The SL policy with the outputs of the value network."""
    value_graph = run.load_graph("value")
    if run.recipe.network.shares_trunk:
        return value_graph
    return run.load_graph("sl").merge_outputs(value_graph, VALUE_OUTPUTS)


GRAPH_STAGES: dict[str, Callable[[Run], Graph]] = {
    "sl": lambda run: supervised.train(run, _load_initial_graph(run, "sl")),
    "rl": reinforcement.train,
    "value": value.train,
    "assemble": _assemble_graph,
    "distil": lambda run: distillation.train(run, _load_initial_graph(run, "distil")),
    "selfplay": lambda run: self_play.train(run, _load_initial_graph(run, "selfplay")),
}
