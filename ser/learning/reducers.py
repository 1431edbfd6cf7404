"""The reducers. Each gives its graphs to the solver, and has one row in `REDUCERS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ser.learning.solver import Solution, diffuse, scatter, solve
from ser.learning.workspace import Workspace


def pca(data: Workspace, count: int | None) -> Solution:
    space = data.coordinates()
    return solve(space, scatter(space.Z) / (len(space.Z) - 1), None, 0, count)


def kpca(data: Workspace, count: int | None, *, width: float) -> Solution:
    space = data.coordinates("rbf", width)
    return solve(space, scatter(space.Z) / (len(space.Z) - 1), None, 0, count)


def lda(data: Workspace, count: int | None, *, ridge: float) -> Solution:
    return diffuse(data.coordinates(), data.classes(), ridge, count)


def lpp(
    data: Workspace, count: int | None, *, ridge: float, neighbours: int, graph: str
) -> Solution:
    return diffuse(data.coordinates(), data.neighbours(neighbours, graph), ridge, count)


def mfa(
    data: Workspace, count: int | None, *, ridge: float, neighbours: int, graph: str
) -> Solution:
    space = data.coordinates()
    intrinsic = data.neighbours(neighbours, graph, same_class=True)
    return solve(space, data.penalty(neighbours).laplacian, intrinsic.laplacian, ridge, count)


def diffusion_map(
    data: Workspace, count: int | None, *, width: float, ridge: float, neighbours: int, graph: str
) -> Solution:
    space = data.coordinates("rbf", width)
    return diffuse(space, data.neighbours(neighbours, graph), ridge, count)


def llddp(
    data: Workspace,
    count: int | None,
    *,
    ridge: float,
    tau: float,
    neighbours: int,
    graph: str,
    kernel: str | None = None,
    width: float = 1.0,
) -> Solution:
    """Equation 25: W = W_LDA + tau W_local."""
    space, moments = data.coordinates(kernel, width), data.classes()
    if tau:
        moments = moments.plus(tau, data.neighbours(neighbours, graph))
    return diffuse(space, moments, ridge, count)


def klddp(data: Workspace, count: int | None, *, kernel: str = "rbf", **settings: Any) -> Solution:
    return llddp(data, count, kernel=kernel, **settings)


@dataclass(frozen=True)
class Reducer:
    summary: str
    solve: Callable[..., Solution] | None  # given a workspace, a count, and `settings` by name
    settings: tuple[str, ...] = ()
    diffuses: bool = False

    @property
    def all_settings(self) -> tuple[str, ...]:
        """With those that only cut and rescale a solution."""
        return self.settings + ("t",) * self.diffuses + ("dimension",) * bool(self.solve)


_LOCAL = ("ridge", "neighbours", "graph")

REDUCERS = {
    "none": Reducer("no reduction", None),
    "pca": Reducer("principal component analysis", pca),
    "kpca": Reducer("kernel PCA", kpca, ("width",)),
    "lda": Reducer("linear discriminant analysis with a ridge", lda, ("ridge",)),
    "lpp": Reducer("locality preserving projections", lpp, _LOCAL),
    "mfa": Reducer("marginal Fisher analysis", mfa, _LOCAL),
    "dm": Reducer(
        "diffusion maps with a kernel projection", diffusion_map, ("width", *_LOCAL), True
    ),
    "llddp": Reducer(
        "linear locally discriminant diffusion projection", llddp, ("tau", *_LOCAL), True
    ),
    "klddp": Reducer("kernel LDDP", klddp, ("width", "tau", *_LOCAL), True),
}
