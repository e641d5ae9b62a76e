"""Typical mistakes, as changes to the reference of a stage.

Each is (file, right code, wrong code, words of the diagnosis). A fifth item is code on the line
that the report must point to. The first stage to fail may be an earlier one.
"""

SUM = "x.grad = gx if x.grad is None else x.grad + gx"
RESTORE = "    try:\n        yield\n    finally:\n        settings[name] = before"
DETACH_BOTH = "self.h, self.c = self.h.detach(), self.c.detach()"
SOFTMAX = "z - log(sum(exp(z), axis=1, keepdims=True))"
SUM_TO_DROPS_AXES = """class SumTo(BroadcastTo):
    def forward(self, x):
        x = x.sum(axis=tuple(range(x.ndim - len(self.shape))))
        return x.sum(axis=tuple(i for i, n in enumerate(self.shape) if n == 1))

    def backward(self, gy):
        return broadcast_to(gy, self.inputs[0].shape)

def sum_to(x, shape):
    return SumTo(shape)(x)
"""
WEAK_INPUTS = """self.refs = [weakref.ref(x) for x in inputs]
        Function.inputs = property(lambda f: [ref() for ref in f.refs])"""
INSERTS_THE_AXIS = """shape = list(gy.shape)
        if isinstance(self.axis, int) and not self.keepdims:
            shape.insert(self.axis, 1)
        return broadcast_to(reshape(gy, tuple(shape))"""

# fmt: off
MISTAKES = {
    1: [
        ("elementary", "Square()(x)", "Square(x)", "first make the object", "Square(x)"),
        ("variable", "np.asarray(data)", "data", "np.asarray", "def __init__"),
        ("function", "x.data", "x", "give it the `data`", "self.forward(x)"),
        ("function", "return Variable(", "return (", "should be a Variable", "def __call__"),
        ("function", "return Variable(", "Variable(", "`return` missing"),
        ("elementary", "x**2", "x * 2", "`square(x)` is", "def forward"),
        ("elementary", "np.exp(x)", "np.exp(x, out=x)", "changes its input"),
        ("elementary", "x**2", "x**", "Python cannot read this line", "return x**"),
        ("__init__", "exp, square", "square", "Add `from .elementary import exp`"),
        ("__init__", "from .", "# from .", "Add `from .variable import Variable`"),
        ("function", "from .variable", "from variable", "write `from .name import"),
    ],
    2: [
        ("variable", "np.ones_like(self.data)", "1.0", "in the shape of the output"),
        ("elementary", "gy * np.exp(self.input.data)", "np.exp(gy)", "That is exp(gy)"),
        ("elementary", "gy * 2 *", "2 *", "if `gy` were 1", "def backward"),
        ("elementary", "np.exp(self.input.data)", "self.input.data", "you used x"),
        ("elementary", "2 * self.input.data", "2 * self.input", "where an array is needed"),
        ("function", ", creator=self", "", "Set it in `__call__`"),
        ("variable", "self.grad = gy", "self.grad = gy = np.ones_like(gy)", "a second method"),
        ("variable", "if self.creator is not None", "if True", "has no creator"),
        ("elementary", "square(x):\n    return Square()", "square(x, f=Square()):\n    return f",
         "share one Function object"),
    ],
    3: [
        ("variable", "while y.creator", "if y.creator", "still None"),
        ("variable", "backward(y.grad)", "backward(self.grad)", "starts from ones again"),
    ],
    4: [
        ("variable", "isinstance(value, tuple)", "True", "single result in a tuple"),
        ("arithmetic", "return gy, gy", "return [gy, gy]", "not a list"),
        ("arithmetic", "gy * b.data, gy * a.data", "gy * a.data, gy * b.data", "the other input"),
        ("variable", "np.zeros_like(y.data) if y.grad is None else ", "", "should get zeros"),
        ("function", "*[x.data for x in inputs]", "[x.data for x in inputs]", "self.forward(*xs)"),
        ("variable", "pending.append(x.creator)", "pending = [x.creator]", "reach every input"),
        ("elementary", "self.inputs[0]", "self.input", "`Function.__call__` stores", "self.input"),
    ],
    5: [
        ("variable", "gx if x.grad is None", "gx if x.grad == None", "write `is None`"),
        ("variable", SUM, "x.grad = gx", "overwrites"),
        ("variable", SUM, "x.grad = gx if x.grad is None else x.grad.__iadd__(gx)", "`+=`"),
        ("variable", SUM, "x.grad = x.grad + gx", "has not arrived yet", "x.grad + gx"),
        ("variable", "(self):\n        self.grad = None", "(self):\n        pass", "be None"),
    ],
    6: [
        ("graph", "if uses[f] == 0:", "if uses[f] >= 0:", "none waits twice"),
        ("graph", "if uses[f] == 0:", "if f not in order + ready:", "its whole gradient"),
        ("graph", "if uses[f] == 0:", "if True:", "runs 2 times"),
        ("graph", "if uses[f] == 0:", "if f not in order + ready:", "largest number first"),
        ("graph", "    return order", "    return order[::-1]", "`c * (c * (c * x))`"),
    ],
    7: [
        ("function", "creator=self", "creator=weakref.ref(self)", "other direction weak"),
        ("function", "creator=self", "creator=weakref.proxy(self)", "other direction weak"),
        ("function", "self.inputs = inputs", WEAK_INPUTS, "to its outputs should be weak"),
        ("function", "y = ref()\n", "y = ref\n", "Call it", "y.grad"),
        ("function", "weakref.ref(y)", "(lambda y=y: y)", "reference cycle"),
        ("function", "y is None or ", "", "weak reference gives None"),
        ("function", "self.inputs = inputs", "self.inputs = inputs; Function.last = self",
         "never freed"),
        ("variable", "if not retain_grad", "if False", "should be None"),
        ("variable", "if not retain_grad", "if True", "should be kept"),
    ],
    8: [
        ("config", RESTORE, "    yield\n    settings[name] = before", "in `finally`"),
        ("config", "settings[name] = before", "settings[name] = True", "ends the outer one"),
        ("config", "settings[name] = before", "pass", "still active after its block"),
        ("config", "finally:", "except Exception:\n        pass\n    finally:", "hides an"),
        ("config", "@contextmanager\n", "", "contextlib.contextmanager"),
        ("function", 'if settings["recording"]', "if True", "still gets a creator"),
    ],
    9: [
        ("function", "x if isinstance(x, Variable) else Variable(x)", "Variable(x)", "wrap only"),
        ("variable", "__array_priority__ = 200", "pass", "__array_priority__"),
        ("arithmetic", "add(other, mul(-1.0, x))", "x - other", "self is on the right"),
        ("arithmetic", "Div()(other, x)", "Div()(x, other)", "self is on the right"),
        ("arithmetic", "Variable.__rmul__ = ", "", "reflected method `__rmul__`"),
        ("arithmetic", "Div()(x, other)", "x * Pow(-1)(other)", "array of integers"),
        ("arithmetic", "-gy * a.data", "gy * a.data", "sign is wrong"),
        ("function", "x if isinstance(x, Variable) else Variable(x)", "x", "Wrap each input"),
    ],
    10: [
        ("variable", "Variable(np.ones_like(self.data))", "np.ones_like(self.data)", "holds ones"),
        ("elementary", "2 * self.inputs[0]", "2 * self.inputs[0].data", "outside the graph",
         "def backward"),
        ("arithmetic", "gy * b, gy * a", "gy * b.data, gy * a.data", "outside the graph"),
        ("arithmetic", "a / b**2", "a / b.data**2", "outside the graph"),
        ("elementary", "self.outputs[0]()", "self.outputs[0]", "Call it"),
        ("elementary", "gy * cos(", "gy * np.cos(", "not NumPy's", "np.cos("),
        ("variable", '"recording", create_graph', '"recording", True', "should record nothing"),
        ("variable", "x.grad + gx", "Variable(x.grad.data + gx.data)", "added as Variables"),
        ("function", "Variable(np.zeros(shape))", "np.zeros(shape)", "zeros for an unused output"),
    ],
    11: [
        ("shapes", "return transpose(gy)", "return transpose(gy, np.argsort(None))", "None too"),
        ("shapes", "np.add.at(y,", "y = np.add.at(y,", "and returns None"),
        ("shapes", "np.add.at(y, self.index, x)", "y[self.index] += x", "selected twice"),
        ("shapes", "[axes.index(axis) for axis in range(gy.ndim)]", "axes", "inverse permutation"),
        ("shapes", "reshape(gy, self.inputs[0].shape)", "gy", "shape of the input"),
        ("shapes", "self.inputs[0].shape)(gy)", "self.inputs[0].shape)(gy.data)",
         "outside the graph"),
        ("variable", "@property\n    def ndim", "def ndim", "@property"),
    ],
    12: [
        ("broadcasting", "def sum_to(x, shape):\n", SUM_TO_DROPS_AXES, "`sum_to` returns exactly"),
        ("broadcasting", "return broadcast_to(reshape(gy, self.kept_shape)", INSERTS_THE_AXIS,
         "A negative axis"),
        ("arithmetic", "sum_to(gy, b.shape)", "gy", "Apply `sum_to`"),
        ("arithmetic", "sum_to(gy / b, a.shape)", "gy / b", "Apply `sum_to`"),
        ("broadcasting", "reshape(gy, self.kept_shape)", "gy", "summed axes back"),
        ("broadcasting", "reshape(sum(x, axes), shape)", "sum(x, axes)", "keepdims, or reshape"),
    ],
    13: [
        ("matrices", "transpose(W)", "W.T", "`transpose(x)` for `x.T`", "W.T"),
        ("matrices", "error.data.size", "error.size", "`x.data.size`"),
        ("matrices", "sum(error**2) / error.data.size", "np.mean(error**2)", "Use your `sum`"),
        ("matrices", "transpose(W)", "W", "`gy @ W.T`"),
        ("matrices", "W, x: matmul(x, W)", "W, x: matmul(W, x)", "self is on the right"),
        ("matrices", "error.data.size", "error.shape[0]", "number of rows"),
        ("matrices", "y.shape != t.shape", "False", "should raise ValueError"),
    ],
    14: [
        ("layers", "vars(item).values()", "vars(item)", "only the names"),
        ("layers", " / np.sqrt(in_size))", ") / np.sqrt(in_size)", "make the Parameter last"),
        ("layers", "item, Parameter", "item, Variable", "Only a Parameter counts"),
        ("layers", "seen.add(id(item))", "pass", "update it twice"),
        ("layers", "pending.extend(item)", "pass", "lists and tuples"),
        ("layers", " / np.sqrt(in_size)", "", "square root"),
        ("layers", "Parameter(np.zeros(", "Variable(np.zeros(", "`Linear.b` should be a Parameter"),
        ("layers", "x, self.W)", "x, self.W.data)", "cuts the graph"),
    ],
    15: [
        ("optimizers", "list(params)", "params", "read only once"),
        ("optimizers", "p.data -=", "p.data +=", "up the gradient"),
        ("optimizers", "p.data -=", "p -=", "only a local name"),
        ("optimizers", "if p.grad is not None", "if True", "Skip a parameter"),
        ("optimizers", "m_hat / (v_hat", "m / (v", "bias correction"),
        ("optimizers", "(v_hat**0.5 + self.eps)", "(v_hat + self.eps) ** 0.5", "after the square"),
        ("optimizers", "self.state[p] = t, m, v", "pass", "start again"),
        ("optimizers", "t, m, v = self.state.get(p,", "p = 0; t, m, v = self.state.get(p,",
         "its own state"),
    ],
    16: [
        ("losses", "[np.arange(n), t]", "[t]", "whole rows"),
        ("losses", "exp(z), axis=1, keepdims=True", "exp(z)", "over the whole array"),
        ("losses", "x - x.data.max(axis=1, keepdims=True)", "x", "exp overflows"),
        ("losses", "max(axis=1, keepdims=True)", "max()", "its own maximum"),
        ("losses", SOFTMAX, "log(exp(z) / sum(exp(z), 1, True))", "probability underflows"),
        ("losses", "exp(z), axis=1", "exp(z), axis=0", "keepdims=True"),
        ("losses", "exp(z), axis=1, keepdims=True", "exp(z), axis=1", "broadcast as a row"),
        ("losses", "t]) / n", "t])", "Take the mean"),
        ("losses", "[np.arange(n), t]", "[:, t]", "whole columns"),
    ],
    17: [
        ("data", "yield np", "return np", "with `yield`"),
        ("data", "range(0, n,", "range(0, n - self.batch_size + 1,", "last samples are lost"),
        ("data", "math.ceil", "math.floor", "Round up"),
        ("data", "np.random.permutation", "np.random.default_rng(0).permutation", "same order"),
        ("data", "permutation(n)", "randint(n, size=n)", "exactly once"),
        ("data", "np.stack(xs)", "xs", "pair (x, t) of NumPy arrays"),
    ],
    18: [
        ("regularization", "random(x.shape)", "randn(*x.shape)", "not of `randn`"),
        ("regularization", "keep / (1 - ratio)", "keep", "should be divided"),
        ("regularization", ">= ratio", "< ratio", "not that it is kept"),
        ("regularization", "random(x.shape)", "random(x.shape[1])", "independently"),
        ("regularization", '"training"', '"recording"', "return x unchanged"),
        ("config", 'using("training", False)', "no_grad()", "return x unchanged"),
    ],
    19: [
        ("recurrent", "self.h = self.h.detach()", "self.h.detach()", "store its result"),
        ("recurrent", "self.h = self.h.detach()", "self.h = None", "keep the values"),
        ("recurrent", "matmul(self.h,", "matmul(self.h.data,", "reach the earlier steps"),
        ("recurrent", "a if self.h is None", "a if True", "state is lost"),
        ("recurrent", "if self.h is not None", "if True", "no state yet"),
        ("variable", "return Variable(self.data)", "self.creator = None; return self",
         "should not change y"),
    ],
    20: [
        ("recurrent", "a[:, k * n", "a[k * n", "all the rows"),
        ("recurrent", "(a[:, k * n : (k + 1) * n] for k in range(4))", "np.split(a, 4, axis=1)",
         "`np.split` does not work"),
        ("recurrent", "0.5 * tanh(0.5 * x) + 0.5", "1 / (1 + exp(-x))", "overflows"),
        ("recurrent", "i, f, g, o =", "f, i, g, o =", "i and f exchanged"),
        ("recurrent", "sigmoid(o) * tanh(c)", "sigmoid(o) * c", "tanh is missing"),
        ("recurrent", "if self.c is not None", "if False", "cell state is lost"),
        ("recurrent", DETACH_BOTH, "self.h = self.h.detach()", "every Variable of the state"),
    ],
    21: [
        ("function", "x.data if isinstance(x, Variable) else x for", "x for", "for a Variable it"),
        ("variable", "get_array_module(data).asarray", "np.asarray", "xp.asarray", "np.asarray"),
        ("function", "self.xp.asarray(x)", "x", "the 2 in `x * 2`"),
        ("function", "self.xp.zeros", "np.zeros", "Create it with xp"),
        ("shapes", "self.xp.zeros", "np.zeros", "Create it with xp", "add.at"),
        ("optimizers", "(0, 0.0, 0.0)", "(0, np.zeros(g.shape), 0.0)", "Create it with xp"),
        ("backend", "except ImportError", "except KeyError", "also work without CuPy"),
        ("layers", "p.data = to_gpu(p.data)", "to_gpu(p.data)", "should be on the GPU"),
    ],
}
# fmt: on

# The wrong code may use a name that the right code does not need.
IMPORTS = {"np.": "import numpy as np\n", "exp(-x)": "from .elementary import exp\n"}
