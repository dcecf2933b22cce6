"""Helpers for tests of the search."""

import hashlib

import numpy as np

from benchmarks.stand_ins import FreeBackend, create_stand_in_engine
from miai.network.backends.interface import SynchronousBackend
from miai.network.features.groups import PLANE_MASK
from miai.search.records import NONE, OUTCOME


class SymmetricBackend(SynchronousBackend):
    """Outputs derived from a hash of the position by integer arithmetic, whatever symmetry the search applies."""

    name = "symmetric stand-in"

    def get_batch_size(self, size, threads=1):
        return 4

    def evaluate_batch(self, batch, count):
        area, symmetries = batch.size.area, batch.size.get_symmetries()
        for planes, outputs in zip(batch.inputs["planes"][:count, :area] & PLANE_MASK, batch.outputs, strict=False):
            indices = min(symmetries, key=lambda indices: planes[indices].tolist())
            digest = hashlib.sha256(planes[indices].astype("<i8").tobytes()).digest()
            rng = np.random.RandomState(np.frombuffer(digest, "<u4"))  # NumPy never changes this generator's stream
            logits = -np.sqrt(rng.permutation(area + 1) * 2**20).round() / 1024
            outputs["policy"][indices], outputs["policy"][area] = logits[:-1], logits[-1] - 4
            outputs["outcome"][0], outputs["score"][0] = rng.randint(-1000, 1000, 2) / 2048
            outputs["ownership"][indices] = rng.randint(-3, 4, area)


def create_engine(backend=None, threads=1, memory=50, **settings):
    return create_stand_in_engine(backend or FreeBackend(4), threads=threads, memory=memory, settings=settings)


def assert_tree_consistent(engine):
    """Check every allocated node of an idle engine."""
    tree = engine._scheduler.tree
    for records in (tree.roots, tree.nodes, tree.buckets, tree.bias, tree.cache):
        assert not records["lock"].any()
    assert not tree.roots["in_flight"].any() and not tree.roots["is_active"].any()
    nodes = tree.nodes[NONE + 1 : tree.state.node_count]
    assert len(np.unique(nodes["key"])) == len(nodes)
    assert nodes["is_evaluated"].all() and not nodes["is_requested"].any()
    assert (abs(nodes["values"][:, OUTCOME]) <= 1.0001).all()

    parents = np.arange(len(nodes)).repeat(nodes["edge_count"])
    offsets = np.arange(len(parents)) - np.searchsorted(parents, parents)
    edge_indices = nodes["first_edge"][parents] + offsets
    edges = tree.edges[edge_indices]
    assert len(np.unique(edge_indices)) == len(np.unique(parents * 1000 + edges["move"])) == len(edges)
    assert not edges["in_flight"].any(), "a virtual loss remains"
    assert (nodes["visits"] == 1 + np.bincount(parents, edges["visits"], len(nodes))).all()
    assert (abs(edges["rollout_sum"]) <= edges["rollouts"]).all() and (edges["child"] <= len(nodes)).all()
    has_child = edges["child"] != NONE
    assert (tree.nodes["sign"][edges["child"][has_child]] == -nodes["sign"][parents[has_child]]).all()
