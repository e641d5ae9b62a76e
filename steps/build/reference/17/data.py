"""Samples, and mini-batches of them."""

import math

import numpy as np


class Dataset:
    def __init__(self, x, t):
        if len(x) != len(t):
            raise ValueError(f"there are {len(x)} inputs, but {len(t)} targets")
        self.x, self.t = x, t

    def __len__(self):
        return len(self.x)

    def __getitem__(self, i):
        return self.x[i], self.t[i]


class DataLoader:
    def __init__(self, dataset, batch_size, shuffle=True):
        self.dataset, self.batch_size, self.shuffle = dataset, batch_size, shuffle

    def __len__(self):
        return math.ceil(len(self.dataset) / self.batch_size)

    def __iter__(self):
        n = len(self.dataset)
        order = np.random.permutation(n) if self.shuffle else np.arange(n)
        for start in range(0, n, self.batch_size):
            xs, ts = zip(*[self.dataset[i] for i in order[start : start + self.batch_size]])
            yield np.stack(xs), np.stack(ts)
