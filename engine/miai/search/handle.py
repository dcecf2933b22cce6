"""The caller's view of one search."""

from collections.abc import Callable

from miai.go.coordinates import PASS
from miai.jit import Array
from miai.search.analysis import Analysis, Candidate, convert_ownership, create_analysis
from miai.search.request import SearchRequest
from miai.search.snapshot import RootSnapshot


class SearchHandle:
    """A search and its results so far. Every member is thread-safe, and remains usable after the search has ended.

    This base class is a search that has ended with `snapshot`.
    """

    def __init__(self, request: SearchRequest, snapshot: RootSnapshot | None) -> None:
        self._request, self._final_snapshot = request, snapshot

    @property
    def is_done(self) -> bool:
        return True

    def wait(self, should_continue: Callable[["SearchHandle"], bool] | None = None) -> Analysis:
        """Run the search to its end. `should_continue(self)` is called between batches, and False cancels it."""
        return self.get_analysis()

    def cancel(self) -> None:
        """End the search once its root is evaluated and the descents in flight have returned."""

    def get_analysis(self, min_moves: int = 1) -> Analysis:
        """Unvisited moves fill up the candidates to `min_moves`. Waits for the root's evaluation if necessary."""
        return create_analysis(self._request, self._get_snapshot(), min_moves)

    def get_ownership_after(self, candidate: Candidate) -> tuple[Array, Array]:
        """Return the mean ownership after `candidate`, for the side to move at the root, and its deviation."""
        moments = self._get_ownership_moments(
            candidate.point if candidate.symmetry_of is None else candidate.symmetry_of
        )
        images = moments.copy()
        images[:, self._request.size.get_symmetries()[candidate.symmetry]] = moments
        return convert_ownership(self._request, images)

    @property
    def visits(self) -> int:
        """The root's visits, including its own evaluation and the visits reused from earlier searches."""
        return 1 + int(self._get_snapshot().moves["visits"].sum())

    @property
    def visit_margin(self) -> int:
        """The most visited move's lead in visits. It is 0 if a well visited runner-up is better, and after the end."""
        return 0

    @property
    def pass_prior(self) -> float:
        return float(self._get_snapshot().priors[PASS])

    @property
    def expected_batch_seconds(self) -> float:
        """The time by which continuing for one more batch would delay the end."""
        return 0.0

    def _get_snapshot(self) -> RootSnapshot:
        assert self._final_snapshot is not None
        return self._final_snapshot

    def _get_ownership_moments(self, move: int) -> Array:
        return self._get_snapshot().ownership_moments
