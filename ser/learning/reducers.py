"""The reducers. Each gives its graphs to the solver, and has one row in `REDUCERS`.

Each returns the `count` leading directions, or all for None. The equations are those of Xu et al.
(2016), and a `ridge` is in mean eigenvalues of the constraint.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scipy.sparse import eye_array

from ser.learning.coordinates import Coordinates
from ser.learning.forms import Form
from ser.learning.solver import Solution, diffuse, solve, with_ridge
from ser.learning.workspace import Workspace


def pca(data: Workspace, count: int | None) -> Solution:
    """The orthonormal directions of greatest variance."""
    return _principal_components(data.space().coordinates, count)


def kpca(data: Workspace, count: int | None, *, width: float) -> Solution:
    """The principal components under a Gaussian kernel with rho^2 = `width` x total variance."""
    return _principal_components(data.space("rbf", width).coordinates, count)


def _principal_components(coordinates: Coordinates, count: int | None) -> Solution:
    rows = len(coordinates.Z)
    covariance = Form(coordinates.Z, eye_array(rows, format="csr") / (rows - 1))
    return solve(coordinates, covariance, None, count)


def lda(data: Workspace, count: int | None, *, ridge: float) -> Solution:
    """Algorithm 1 with W = W_LDA, which joins the n_c rows of a class with weights 1 / n_c."""
    space = data.space()
    return diffuse(space.coordinates, space.class_graph, ridge, count)


def lpp(
    data: Workspace, count: int | None, *, ridge: float, neighbours: int, graph: str
) -> Solution:
    """Algorithm 1 with W = W_local, which joins each row to its nearest neighbours."""
    space = data.space()
    return diffuse(space.coordinates, space.neighbour_graph(neighbours, graph), ridge, count)


def mfa(
    data: Workspace, count: int | None, *, ridge: float, neighbours: int, graph: str
) -> Solution:
    """Maximise a'Z'(L_penalty)Za over a'Z'(L_intrinsic)Za, for the two graphs' Laplacians."""
    space = data.space()
    intrinsic = space.neighbour_graph(neighbours, graph, same_class=True)
    compact = with_ridge(space.coordinates, intrinsic.laplacian.matrix, intrinsic.degrees, ridge)
    return solve(space.coordinates, space.penalty_graph(neighbours).laplacian, compact, count)


def diffusion_map(
    data: Workspace, count: int | None, *, width: float, ridge: float, neighbours: int, graph: str
) -> Solution:
    """`lpp` under a Gaussian kernel, which extends the diffusion map to new rows."""
    space = data.space("rbf", width)
    return diffuse(space.coordinates, space.neighbour_graph(neighbours, graph), ridge, count)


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
    space = data.space(kernel, width)
    moments = space.both_graphs(tau, neighbours, graph) if tau else space.class_graph
    return diffuse(space.coordinates, moments, ridge, count)


def klddp(data: Workspace, count: int | None, *, kernel: str = "rbf", **settings: Any) -> Solution:
    """Equation 21: `llddp` in a kernel's coordinates."""
    return llddp(data, count, kernel=kernel, **settings)


@dataclass(frozen=True)
class Reducer:
    """A kind of reducer that a config can name. One that `diffuses` scales outputs by lambda^t."""

    summary: str
    solve: Callable[..., Solution] | None  # given a workspace, a count, and `settings` by name
    settings: tuple[str, ...] = ()
    diffuses: bool = False
    needs_classes: bool = False  # or it also takes ratings and soft labels

    @property
    def all_settings(self) -> tuple[str, ...]:
        """The names of `settings`, and of those that only cut and rescale a solution."""
        names = list(self.settings)
        if self.diffuses:
            names.append("t")
        if self.solve:
            names.append("dimension")
        return tuple(names)


_LOCAL = ("ridge", "neighbours", "graph")

REDUCERS = {
    "none": Reducer("no reduction", None),
    "pca": Reducer("principal component analysis", pca),
    "kpca": Reducer("kernel PCA", kpca, ("width",)),
    "lda": Reducer("linear discriminant analysis with a ridge", lda, ("ridge",)),
    "lpp": Reducer("locality preserving projections", lpp, _LOCAL),
    "mfa": Reducer("marginal Fisher analysis", mfa, _LOCAL, needs_classes=True),
    "dm": Reducer(
        "diffusion maps with a kernel projection", diffusion_map, ("width", *_LOCAL), diffuses=True
    ),
    "llddp": Reducer(
        "linear locally discriminant diffusion projection", llddp, ("tau", *_LOCAL), diffuses=True
    ),
    "klddp": Reducer("kernel LDDP", klddp, ("width", "tau", *_LOCAL), diffuses=True),
}
