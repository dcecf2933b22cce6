"""Train a network from game records, self-play or a teacher. Run the command again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from miai.cli.options import add_machine_options, create_number_parser, parse_existing_path
from miai.hardware import choose_device
from miai.training.recipe import STAGES, read_recipe


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stage", nargs="?", choices=STAGES, help="default: every stage of the recipe")
    parser.add_argument(
        "--recipe",
        metavar="NAME",
        help="tiny, laptop, default, levels, gpu, paper, or a TOML file; optional on resuming",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the run's directory")
    parser.add_argument(
        "--games",
        nargs="+",
        type=parse_existing_path,
        default=[],
        metavar="PATH",
        help="game files, directories and archives",
    )
    parser.add_argument(
        "--start", type=parse_existing_path, metavar="FILE", help="a miai network that supplies the initial weights"
    )
    parser.add_argument(
        "--minutes", type=create_number_parser(float, 0.001), help="scale the timed stages to this total"
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="play and label on this Ray cluster, such as `auto`")
    add_machine_options(parser, "the teacher for distillation: a miai network, or KataGo's .bin.gz")


def run(options: Namespace) -> None:
    from rich.progress import Progress

    from miai.training import pipeline
    from miai.training.distributed.data_parallel import join_process_group
    from miai.training.manifest import read_stored_recipe
    from miai.training.run import Run

    recipe = read_recipe(options.recipe) if options.recipe else read_stored_recipe(options.out)
    stages = [options.stage] if options.stage else recipe.stages
    planned_minutes = sum(getattr(getattr(recipe, stage, None), "minutes", 0) for stage in stages)
    device = choose_device(options.device)
    time_scale = options.minutes / planned_minutes if options.minutes and planned_minutes else 1.0
    with join_process_group(device, options.threads) as is_leader:
        if not is_leader:
            return
        with Progress() as progress:
            inputs = (options.games, options.model, options.start)
            training_run = Run(options.out, recipe, *inputs, device, options.threads, time_scale, progress, options.ray)
            network_path = pipeline.train(training_run, stages)
    if network_path.exists():
        print(f"Play it with: miai --model {network_path}")
