"""A second solution of the whole track, which differs from the reference wherever it can.

It is one file. It orders Functions by generation, refuses NumPy's ufuncs instead of setting a
priority, has one class for most operations, registers parameters in `__setattr__`, and draws from
its own random generator.
"""

import heapq
import itertools
import weakref

import numpy as np

try:
    import cupy
except ImportError:
    cupy = None

rng = np.random.default_rng(np.random.randint(2**31))


def get_array_module(x):
    return cupy if cupy and isinstance(x, cupy.ndarray) else np


def to_gpu(array):
    return cupy.asarray(array)


def to_cpu(array):
    return array if isinstance(array, np.ndarray) else array.get()


class Mode:
    record = train = True

    def __init__(self, name, value):
        self.name, self.value = name, value

    def __enter__(self):
        self.old = getattr(Mode, self.name)
        setattr(Mode, self.name, self.value)

    def __exit__(self, *error):
        setattr(Mode, self.name, self.old)


def no_grad():
    return Mode("record", False)


def test_mode():
    return Mode("train", False)


class Variable:
    __array_ufunc__ = None

    def __init__(self, data):
        self.data = get_array_module(data).array(data)
        self.grad = self.creator = None
        self.generation = 0

    shape = property(lambda self: self.data.shape)
    ndim = property(lambda self: self.data.ndim)

    def __len__(self):
        return len(self.data)

    def cleargrad(self):
        self.grad = None

    def detach(self):
        return Variable(self.data)

    def backward(self, retain_grad=False, create_graph=False):
        self.grad = Variable(np.ones_like(self.data))
        heap, seen, ties = [], set(), itertools.count()

        def schedule(f):
            if f and f not in seen:
                seen.add(f)
                heapq.heappush(heap, (-f.generation, next(ties), f))

        schedule(self.creator)
        while heap:
            f = heapq.heappop(heap)[2]
            ys, xp = [ref() for ref, _ in f.results], get_array_module(f.sources[0].data)
            gys = [
                Variable(xp.zeros(shape)) if y is None or y.grad is None else y.grad
                for y, (_, shape) in zip(ys, f.results)
            ]
            with Mode("record", create_graph):
                gxs = f.backward(*gys)
                for x, gx in zip(f.sources, gxs if isinstance(gxs, tuple) else [gxs]):
                    x.grad = gx if x.grad is None else gx + x.grad
                    schedule(x.creator)
            for y in ys:
                if y is not None and not retain_grad:
                    y.grad = None

    def __getitem__(self, index):
        return _take(self, index)


class Function:
    def __call__(self, *inputs):
        xp = get_array_module(next((x.data for x in inputs if isinstance(x, Variable)), 0))
        inputs = [x if isinstance(x, Variable) else Variable(xp.asarray(x)) for x in inputs]
        ys = self.forward(*(x.data for x in inputs))
        outputs = [Variable(y) for y in (ys if isinstance(ys, tuple) else [ys])]
        if Mode.record:
            self.sources, self.generation = inputs, max(x.generation for x in inputs)
            self.results = [(weakref.ref(y), y.shape) for y in outputs]
            for y in outputs:
                y.creator, y.generation = self, self.generation + 1
        return outputs if isinstance(ys, tuple) else outputs[0]


class Rule(Function):
    def __init__(self, forward, *rules):
        self.forward, self.rules = forward, rules

    def backward(self, gy):
        pairs = zip(self.rules, self.sources)
        return tuple(_fit(rule(gy, *self.sources), x.shape) for rule, x in pairs)


def _operation(forward, *rules):
    return lambda *xs: Rule(forward, *rules)(*xs)


def _fit(x, shape):
    return x if x.shape == shape else sum_to(x, shape)


def _take(x, index):
    def put(gy, shape):
        gx = get_array_module(gy).zeros(shape)
        np.add.at(gx, index, gy)
        return gx

    def rule(gy, x):
        return Rule(lambda gy: put(gy, x.shape), lambda g, _: g[index])(gy)

    return Rule(lambda x: x[index], rule)(x)


add = _operation(np.add, lambda g, a, b: g, lambda g, a, b: g)
sub = _operation(np.subtract, lambda g, a, b: g, lambda g, a, b: -g)
mul = _operation(np.multiply, lambda g, a, b: g * b, lambda g, a, b: g * a)
div = _operation(np.divide, lambda g, a, b: g / b, lambda g, a, b: -g * a / (b * b))
matmul = _operation(np.dot, lambda g, x, W: g @ transpose(W), lambda g, x, W: transpose(x) @ g)
exp = _operation(np.exp, lambda g, x: g * exp(x))
log = _operation(np.log, lambda g, x: g / x)
sin = _operation(np.sin, lambda g, x: g * cos(x))
cos = _operation(np.cos, lambda g, x: -g * sin(x))
tanh = _operation(np.tanh, lambda g, x: g - g * tanh(x) ** 2)
sigmoid = _operation(lambda x: 1 / (1 + np.exp(-x)), lambda g, x: g * sigmoid(x) * sigmoid(-x))

for _name, _f in {"add": add, "sub": sub, "mul": mul, "truediv": div, "matmul": matmul}.items():
    setattr(Variable, f"__{_name}__", _f)
    setattr(Variable, f"__r{_name}__", lambda x, other, f=_f: f(other, x))
Variable.__neg__ = lambda x: 0 - x
Variable.__pow__ = lambda x, c: Rule(lambda x: x**c, lambda g, x: c * g * x ** (c - 1))(x)


def square(x):
    return mul(x, x)


def reshape(x, shape):
    return Rule(lambda x: np.reshape(x, shape), lambda g, x: reshape(g, x.shape))(x)


def transpose(x, axes=None):
    inverse = None if axes is None else np.argsort(axes)
    return Rule(lambda x: np.transpose(x, axes), lambda g, x: transpose(g, inverse))(x)


def broadcast_to(x, shape):
    return Rule(lambda x: np.broadcast_to(x, shape), lambda g, x: g)(x)


def sum_to(x, shape):
    def forward(x):
        while x.ndim > len(shape):
            x = x.sum(0)
        for axis in np.flatnonzero(np.equal(shape, 1)):
            x = x.sum(axis, keepdims=True)
        return x

    return Rule(forward, lambda g, x: broadcast_to(g, x.shape))(x)


def sum(x, axis=None, keepdims=False):
    y = sum_to(x, x.data.sum(axis, keepdims=True).shape)
    return y if keepdims else reshape(y, x.data.sum(axis).shape)


def mean_squared_error(y, t):
    if y.shape != t.shape:
        raise ValueError("The shapes differ.")
    return sum(square(t - y)) * (1 / np.prod(y.shape))


def log_softmax(x):
    top = Variable(np.max(x.data, axis=-1, keepdims=True))
    return x - (top + log(sum(exp(x - top), -1, True)))


def softmax_cross_entropy(x, t):
    return sum(log_softmax(x) * np.eye(x.shape[1])[t]) / -len(t)


def dropout(x, ratio=0.5):
    return x * (rng.random(x.shape) > ratio) / (1 - ratio) if Mode.train else x


class Parameter(Variable):
    pass


class Layer:
    def __init__(self):
        object.__setattr__(self, "_members", {})

    def __setattr__(self, name, value):
        self._members[name] = value if isinstance(value, list | tuple) else [value]
        object.__setattr__(self, name, value)

    def __call__(self, *inputs):
        return self.forward(*inputs)

    def params(self):
        items = list(itertools.chain(*self._members.values()))
        inner = [p for item in items if isinstance(item, Layer) for p in item.params()]
        return list(dict.fromkeys([p for p in items if isinstance(p, Parameter)] + inner))

    def cleargrads(self):
        for p in self.params():
            p.grad = None

    def _move(self, move):
        for p in self.params():
            p.data = move(p.data)

    def to_gpu(self):
        self._move(to_gpu)

    def to_cpu(self):
        self._move(to_cpu)


def _weights(rows, columns):
    return Parameter(rng.uniform(-1, 1, (rows, columns)) * np.sqrt(3 / rows))


class Linear(Layer):
    def __init__(self, in_size, out_size):
        super().__init__()
        self.W, self.b = _weights(in_size, out_size), Parameter(np.zeros(out_size))

    def forward(self, x):
        return self.b + x @ self.W


class Recurrent(Layer):
    def __init__(self, in_size, hidden_size):
        super().__init__()
        width = self.gates * hidden_size
        self.Wx, self.Wh = _weights(in_size, width), _weights(hidden_size, width)
        self.b, self.state = Parameter(np.zeros(width)), []

    def reset_state(self):
        self.state = []

    def detach_state(self):
        self.state = [x.detach() for x in self.state]

    def forward(self, x):
        zeros = get_array_module(self.b.data).zeros((len(x), len(self.Wh)))
        h, c = self.state or [Variable(zeros)] * 2
        self.state = self.step(x @ self.Wx + h @ self.Wh + self.b, c)
        return self.state[0]


class RNN(Recurrent):
    gates = 1

    def step(self, a, c):
        return [tanh(a), c]


class LSTM(Recurrent):
    gates = 4

    def step(self, a, c):
        a = reshape(a, (len(a), 4, -1))
        c = sigmoid(a[:, 1]) * c + sigmoid(a[:, 0]) * tanh(a[:, 2])
        return [sigmoid(a[:, 3]) * tanh(c), c]


class SGD:
    def __init__(self, params, lr=0.01):
        self.params, self.lr = tuple(params), lr

    def update(self):
        for p in self.params:
            if p.grad is not None:
                p.data = p.data - self.lr * p.grad.data


class Adam:
    def __init__(self, params, lr=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
        self.slots = [(p, np.zeros_like(p.data), np.zeros_like(p.data)) for p in params]
        self.settings, self.t = (lr, beta1, beta2, eps), 0

    def update(self):
        lr, beta1, beta2, eps = self.settings
        self.t += 1
        for p, m, v in self.slots:
            if p.grad is not None:
                m += (1 - beta1) * (p.grad.data - m)
                v += (1 - beta2) * (p.grad.data**2 - v)
                p.data -= lr * m / (1 - beta1**self.t) / (np.sqrt(v / (1 - beta2**self.t)) + eps)


def Dataset(x, t):
    return list(zip(x, t))


class DataLoader:
    def __init__(self, dataset, batch_size, shuffle=True):
        self.dataset, self.size, self.shuffle = dataset, batch_size, shuffle

    def __len__(self):
        return -(-len(self.dataset) // self.size)

    def __iter__(self):
        self.left = list(range(len(self.dataset)))
        if self.shuffle:
            rng.shuffle(self.left)
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        chosen, self.left = self.left[: self.size], self.left[self.size :]
        return [np.array([self.dataset[i][k] for i in chosen]) for k in (0, 1)]
