import numpy as np

from buildtrack.fake_cupy import CONVERSION, MIXTURE, cupy
from buildtrack.probes import two_outputs

CUPY = cupy  # what `import cupy` gives during this check
HINTS = [
    "Search your package for `np.`. At each place, ask whether it creates an array from a shape or "
    "a number, or converts one. Those places need xp.",
    "Start with `Variable.__init__`, where `np.asarray` becomes `xp.asarray`. Then in "
    "`Function.__call__`, find xp from the inputs, and convert each constant with `xp.asarray`.",
    "The other usual places are the zeros for an unused output, the zeros in the backward of "
    "indexing, the mask of dropout, a first hidden state, and the first m and v of Adam.",
]


def check(exam):
    exam.begin("get_array_module", "to_gpu", "to_cpu", "Layer.to_gpu")
    dz, p, q = exam.package, exam.numbers(3, 3), exam.numbers(3, 3)

    def part(name, at=None):
        exam.part(name, at)
        exam.place = exam.place if at else (None, None)
        exam.if_raised(CONVERSION, "Use `xp.asarray`, with `xp = get_array_module(...)`.")
        exam.if_raised(
            MIXTURE,
            "One operand was created with NumPy, perhaps on an earlier line. Create it with xp. "
            "A number such as the 2 in `x * 2` must go to the GPU if any other input is there. "
            "Give `get_array_module` an array such as `x.data`: for a Variable it returns numpy.",
        )

    def fetched(array, what):
        exam.require(
            isinstance(array, cupy.ndarray),
            f"{what} should be on the GPU, and its type is {type(array).__name__}. Create it with "
            "xp, and do not move data to the CPU to compute.",
        )
        return array.get()

    part("get_array_module", "get_array_module")
    module_of = exam.get("get_array_module")
    exam.require(module_of(p) is np, "`get_array_module` should return numpy for a NumPy array.")
    exam.require(module_of(2.0) is np, "`get_array_module` should return numpy for a number.")
    exam.require(module_of(cupy.asarray(p)) is cupy, "For a CuPy array, it should return cupy.")

    part("to_gpu and to_cpu", "to_gpu")
    to_gpu, to_cpu = exam.get("to_gpu"), exam.get("to_cpu")
    for array in [p, cupy.asarray(p)]:
        exam.look_at("to_gpu")
        exam.same(fetched(to_gpu(array), "`to_gpu(array)`"), p, "`to_gpu(array)`")
        exam.look_at("to_cpu")
        exam.require(isinstance(to_cpu(array), np.ndarray), "`to_cpu` should return a NumPy array.")
        exam.same(to_cpu(array), p, "`to_cpu(array)`")

    part("Variable", "Variable")
    fetched(dz.Variable(cupy.asarray(p)).data, "The data of `Variable(gpu_array)`")

    # The earlier stages have compared the results on the CPU with formulas.
    labels = np.array([2, 0, 2])
    for name, f in {
        "arithmetic": lambda a, b: -(a + b) * a / b - a**3,
        "numbers as operands": lambda a, b: (2 - a) * 3.0 + 1 / b,
        "functions of one input": lambda a, b: dz.sin(dz.exp(a)) + dz.cos(dz.log(dz.square(b))),
        "tanh and sigmoid": lambda a, b: dz.tanh(a) * dz.sigmoid(b),
        "an unused output": lambda a, b: two_outputs(exam, a)[0] * b,
        "shapes": lambda a, b: dz.reshape(dz.transpose(a), (9,)) * dz.reshape(b, (9,)),
        "indexing": lambda a, b: a[labels] * b[:, 1:2],
        "broadcasting": lambda a, b: dz.broadcast_to(dz.sum(a, axis=1), (3, 3)) * dz.sum(b),
        "regression": lambda a, b: dz.mean_squared_error(a @ b, b),
        "the cross entropy": lambda a, b: dz.softmax_cross_entropy(a * b, labels),
    }.items():
        part(name)
        results = []
        for move in [np.array, cupy.asarray]:
            a, b = dz.Variable(move(p)), dz.Variable(move(q))
            y = f(a, b)
            y.backward()
            results.append([y.data, a.grad.data, b.grad.data])
        for what, cpu, gpu in zip(["The result", "A gradient", "A gradient"], *results):
            exam.same(fetched(gpu, what), cpu, f"{what} on the GPU")

    part("dropout", "dropout")
    x = dz.Variable(cupy.ones((20, 20)))
    y = dz.dropout(x)
    y.backward()
    exam.same(fetched(x.grad.data, "The gradient"), fetched(y.data, "The result"), "The gradient")

    exam.get("Layer.to_gpu"), exam.get("Layer.to_cpu")
    for name, optimizer in [("Linear", "SGD"), ("RNN", "Adam"), ("LSTM", "Adam")]:
        part(f"training {name} with {optimizer}", "Layer.to_gpu")
        on_cpu, on_gpu = (getattr(dz, name)(3, 3) for _ in range(2))
        names = ["W", "b"] if name == "Linear" else ["Wx", "Wh", "b"]
        for key in names:
            getattr(on_gpu, key).data = getattr(on_cpu, key).data.copy()
        on_gpu.to_gpu()
        for key in names:
            fetched(getattr(on_gpu, key).data, f"After `layer.to_gpu()`, `{key}.data`")
        for layer, move in [(on_cpu, np.array), (on_gpu, cupy.asarray)]:
            updater = getattr(dz, optimizer)(layer.params(), lr=0.1)
            for _ in range(2):
                layer.cleargrads()
                dz.mean_squared_error(layer(layer(dz.Variable(move(p)))), move(q)).backward()
                updater.update()
                if name != "Linear":
                    layer.detach_state()
        on_gpu.to_cpu()
        exam.look_at("Layer.to_cpu")
        for key in names:
            data = getattr(on_gpu, key).data
            exam.require(isinstance(data, np.ndarray), f"`to_cpu()` leaves {key} on the GPU.")
            exam.same(data, getattr(on_cpu, key).data, f"After training on the GPU, {key}")
