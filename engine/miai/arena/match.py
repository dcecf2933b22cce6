"""A whole match, from its options to its report. `miai match` and the Python API both call `run_match`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from miai.arena.elo_plot import render_elo_plot
from miai.arena.gtp_client import DEFAULT_TIMEOUT
from miai.arena.referee import Conditions
from miai.arena.report import MatchGame, MatchReport, create_report, serialise_report, summarise_game
from miai.arena.report_page import render_page
from miai.arena.results import Pairing
from miai.arena.tournament import Tournament
from miai.filesystem import write_atomically
from miai.play.precompile import ensure_kernels_compiled
from miai.review.game_files import list_game_files

HANDICAP_KOMI = 0.5


@dataclass(frozen=True)
class MatchProgress:
    """The state of a match when `game` has just finished. The counts include the games of earlier runs."""

    game: MatchGame
    is_forfeit: bool
    finished_games: int
    planned_games: int
    wins: dict[str, float]  # by engine name


def run_match(
    engines: Mapping[str, str],
    output_directory: str | Path,
    *,
    games: int = Tournament.games,
    size: int = Conditions.size,
    komi: float | None = None,
    rules: str = Conditions.rules,
    handicap: int = 0,
    fixed_colours: bool = False,
    clock: str = Conditions.clock,
    lag: float = 0.0,
    timeout: float = DEFAULT_TIMEOUT,
    parallel: int | None = None,
    ray: str | None = None,
    openings: str | Path | Iterable[str | Path] | None = None,
    opening_moves: int | None = None,
    seed: int = Tournament.seed,
    referee: str | None = None,
    always_referee: bool = False,
    sprt: tuple[float, float] | None = None,
    on_game: Callable[[MatchProgress], object] = lambda progress: None,
) -> MatchReport:
    """Play or resume a match between `engines`, which are GTP commands by name, and write its report.

    Each keyword is the option of that name in docs/matches.md. `on_game` is called from one worker thread at a time.
    If the match is interrupted, the report of the finished games is still written.
    """
    if komi is None:
        komi = HANDICAP_KOMI if handicap else Conditions.komi
    opening_paths = [openings] if isinstance(openings, (str, Path)) else openings
    tournament = Tournament(
        Path(output_directory),
        dict(engines),
        Conditions(size, komi, rules, handicap, clock, lag, always_referee),
        games=games,
        opening_moves=opening_moves,
        seed=seed,
        parallel=parallel,
        referee=referee,
        timeout=timeout,
        sprt_leads=sprt,
        fixed_colours=fixed_colours,
        opening_files=None if opening_paths is None else list(list_game_files(opening_paths)),
        ray_address=ray,
    )
    ensure_kernels_compiled()  # otherwise a miai among the engines would start without its search
    try:
        tournament.run(lambda pairing: on_game(_create_progress(tournament, pairing)))
    finally:
        if tournament.results:
            _write_report(report := create_report(tournament), tournament.directory)
    return report


def _create_progress(tournament: Tournament, pairing: Pairing) -> MatchProgress:
    return MatchProgress(
        game=summarise_game(tournament, pairing),
        is_forfeit=tournament.results[pairing].is_forfeit,
        finished_games=len(tournament.results),
        planned_games=len(tournament.pairings),
        wins=dict(zip(tournament.engines, tournament.win_counts.sum(1).tolist(), strict=True)),
    )


def _write_report(report: MatchReport, output_directory: Path) -> None:
    elo_plot = render_elo_plot(report)
    write_atomically(output_directory / "report.json", serialise_report(report))
    write_atomically(output_directory / "report.html", render_page(report, elo_plot).encode(errors="replace"))
    write_atomically(output_directory / "elo.png", elo_plot)
