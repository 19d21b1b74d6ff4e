"""Descriptors to visual words, by approximate nearest neighbours in FAISS."""

import math
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from detector.common.arrays import Array

_PROBES = 3


class Vocabulary:
    """An inverted-list index over the words' centroids; a centroid's id is its word."""

    def __init__(self, index: faiss.Index) -> None:
        self._index = index

    @classmethod
    def of_centroids(cls, coarse: Array, centroids: Array) -> "Vocabulary":
        index: Any = faiss.index_factory(coarse.shape[1], f"IVF{len(coarse)},Flat")
        index.quantizer.add(coarse)
        index.is_trained, index.nprobe = True, _PROBES
        index.add(centroids)
        return cls(index)

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        # Through bytes, because FAISS cannot open every path that Python can.
        return cls(faiss.deserialize_index(np.fromfile(path, np.uint8)))

    def save(self, path: Path) -> None:
        faiss.serialize_index(self._index).tofile(path)

    def nearest(self, descriptors: Array, count: int) -> Array:
        """The closest words to each descriptor; -1 where the probed lists hold too few."""
        if not len(descriptors):
            return np.zeros((0, count), np.int64)
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            _, words = self._index.search(np.ascontiguousarray(descriptors, np.float32), count)
        finally:
            faiss.omp_set_num_threads(threads)
        return np.asarray(words)

    def assign(self, descriptors: Array) -> Array:
        return self.nearest(descriptors, 1)[:, 0]


def learn_centroids(descriptors: Array, size: int, seed: int) -> tuple[Array, Array]:
    """Coarse centroids, and about `size` words from k-means within each coarse cell."""

    def k_means(points: Array, count: int) -> Array:
        means = faiss.Kmeans(points.shape[1], count, niter=12, seed=seed, min_points_per_centroid=1)
        means.train(points)
        return np.asarray(means.centroids)

    descriptors = np.ascontiguousarray(descriptors, np.float32)
    coarse = k_means(descriptors, min(len(descriptors), math.ceil(1.5 * math.sqrt(size))))
    cell_of = faiss.knn(descriptors, coarse, 1)[1][:, 0]
    filled, sizes = np.unique(cell_of, return_counts=True)
    centroids = [
        k_means(descriptors[cell_of == cell], max(1, int(members * size / len(descriptors))))
        for cell, members in zip(filled, sizes, strict=True)
    ]
    return coarse[filled], np.concatenate(centroids)
