"""List the networks that --model accepts by name. Nothing is downloaded."""

from argparse import ArgumentParser, Namespace

from miai.named_networks import NAMED_NETWORKS, recommend_network


def add_arguments(parser: ArgumentParser) -> None:
    """This subcommand has no options."""


def run(options: Namespace) -> None:
    print(f"{'Name':9}{'MB':>4}  {'Cached':8}Licence")
    for name, network in NAMED_NETWORKS.items():
        print(
            f"{name:9}{network.byte_count / 1e6:4.0f}  {'yes' if network.path.is_file() else 'no':8}{network.licence}"
        )
    print(f"\nRecommended for this machine: miai --model {recommend_network()}")
