"""Between full searches of a video, each edge is looked for only where it was heading. That halves a frame's cost."""

from collections.abc import Sequence

from apps.common.engine.arrays import Pixels
from apps.vision.engine.gauge.edge import Candidate, Edge, EdgeFinder, Shift

SEARCH_EVERY_S = 0.5  # so that an edge that was mistaken for another line does not stay so
_ALIKE = 0.8
_STRAY = 5  # columns of the close look


class Tracker:
    def __init__(self, finders: Sequence[EdgeFinder]) -> None:
        self.finders = finders
        self.edges: list[Edge] = []
        self.steps_u: list[float] = []
        self.searched_s = 0.0

    def is_on(self, time_s: float | None) -> bool:
        return bool(self.edges) and time_s is not None and 0 < time_s - self.searched_s < SEARCH_EVERY_S

    def restart(self, edges: Sequence[Edge | None], time_s: float | None) -> None:
        """From a full search. Only edges that look as they did in the reference are followed."""
        plain = [edge for edge in edges if edge and edge.likeness > _ALIKE]
        self._move_to(plain if len(plain) == len(self.finders) and time_s is not None else [])
        self.searched_s = time_s or 0.0

    def stop(self) -> None:
        self._move_to([])

    def follow(self, grey: Pixels, shifts: Sequence[Shift]) -> list[Edge] | None:
        """None if any edge is not plainly the one that was seen last."""
        found = []
        for finder, shift, last, step_u in zip(self.finders, shifts, self.edges, self.steps_u, strict=True):
            edge = finder.refine(grey, shift, Candidate(last.u + step_u, last.slope, 0.0))
            near = abs(edge.u - last.u - step_u) < _STRAY * finder.fine_du
            if not (near and edge.likeness > _ALIKE and 0.85 * last.strength < edge.strength < 1.18 * last.strength):
                return None
            found.append(edge)
        self._move_to(found)
        return found

    def _move_to(self, edges: list[Edge]) -> None:
        self.steps_u = [new.u - old.u for new, old in zip(edges, self.edges or edges, strict=False)]
        self.edges = edges
