from buildtrack.probes import initial_weights

HINTS = [
    "Parameter needs no code of its own. Its type is the mark that `params` looks for. "
    "`vars(self).values()` gives the values of all the attributes of an object.",
    "There are three kinds of value to handle: a Parameter, a Layer, and a list or tuple. The last "
    "two contain more values, which you search in the same way.",
    "Keep one set of `id(p)` for the whole search, and skip a Parameter that is in it. For W, "
    "divide `np.random.randn(in_size, out_size)` by the square root of in_size.",
]


def check(exam):
    exam.begin("Parameter", "Layer", "Linear")
    Parameter, Layer, p = exam.get("Parameter"), exam.get("Layer"), exam.numbers(3)

    exam.part("Parameter", at="Parameter")
    exam.require(issubclass(Parameter, exam.get("Variable")), "Parameter should extend Variable.")
    exam.require(
        not isinstance(Parameter(p) * 2, Parameter),
        "The result of an operation on a Parameter should be a plain Variable.",
    )

    class Holder(Layer):
        def __init__(self, **attributes):
            super().__init__()
            for name, value in attributes.items():
                setattr(self, name, value)

        def forward(self, x, y):
            return self.a * x + y

    exam.part("calling a Layer", at="Layer.__call__")
    a, b, c, d = (Parameter(exam.numbers(3)) for _ in range(4))
    exam.require(callable(Holder()), "A Layer cannot be called yet. Define `__call__`.")
    y = Holder(a=a)(exam.variable(p), exam.variable(p))
    exam.same(exam.data(y, "calling a Layer"), a.data * p + p, "The result of calling a Layer")

    exam.get("Layer.params")
    for part, layer, expected, advice in [
        (
            "its own parameters",
            Holder(a=a, b=b, size=3, name="net"),
            [a, b],
            "Search `vars(self).values()`. A loop over `vars(self)` gives only the names.",
        ),
        ("a plain Variable", Holder(a=a, h=exam.variable(p)), [a], "Only a Parameter counts."),
        (
            "layers inside layers",
            Holder(a=a, inner=Holder(b=b, inner=Holder(c=c))),
            [a, b, c],
            "Search the attributes that are Layers too, to any depth.",
        ),
        (
            "a shared parameter",
            Holder(a=a, again=a, inner=Holder(a=a, b=b)),
            [a, b],
            "Give each Parameter once, or an optimizer will update it twice.",
        ),
        (
            "lists and tuples",
            Holder(layers=[Holder(a=a), Holder(b=b)], pair=(c, d), sizes=[1, 2]),
            [a, b, c, d],
            "Search the items of lists and tuples too.",
        ),
    ]:
        exam.part(f"params: {part}", at="Layer.params")
        for call in ["The first", "A second"]:
            found = list(layer.params())
            exam.require(
                all(isinstance(item, exam.get("Variable")) for item in found),
                "`params()` should give the Parameters themselves, not names, arrays or lists.",
            )
            exam.require(
                sorted(map(id, found)) == sorted(map(id, expected)),
                f"{call} call of `params()` gives {len(found)} item(s), and should give the "
                f"{len(expected)} Parameter(s) of this layer.\n{advice}",
            )
            advice = "Each call should start a new search. Is a set kept between calls?"

    exam.part("cleargrads", at="Layer.cleargrads")
    exam.get("Layer.cleargrads")
    (a * b * c * d).backward()
    layer.cleargrads()
    exam.require(
        all(item.grad is None for item in expected),
        "`cleargrads()` should clear every Parameter that `params()` gives.",
    )

    exam.part("Linear", at="Linear.__init__")
    Linear = exam.get("Linear")
    initial_weights(exam, Linear(100, 400), W=(100, 400), b=(400,))

    def linear(x, W, b):
        layer = Linear(3, 2)
        layer.W, layer.b = W, b
        return layer(x)

    arrays = exam.numbers(4, 3), exam.numbers(3, 2), exam.numbers(2)
    text, at = "`Linear` as a function of (x, W, b)", "Linear.forward"
    exam.operation(text, linear, lambda x, W, b: x @ W + b, *arrays, at=at, order=1)
