"""What all optimizers share: their parameters, their hooks and their per-parameter state."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from dezero.backend import Array, devices, in_blocks, xp
from dezero.core import Variable, checks, constant
from dezero.core.extend import array_of, move_listeners, move_tree
from dezero.layers import Layer
from dezero.optimizers.arguments import as_parameters
from dezero.optimizers.schedules import Advance, Progress, Schedule
from dezero.optimizers.state import OptimizerState
from dezero.tracing.effects import Read, Update

Hook = Callable[[list[Variable]], object]
Rule = Callable[..., None]


class Apply(Update, traceable=True):
    """Run an elementwise rule on arrays of one shape. The last input holds its settings."""

    _host_inputs = slice(-1, None)

    def __init__(self, rule: Rule) -> None:
        self.rule = rule

    def forward(self, *inputs: Array) -> Array:
        *arrays, settings = inputs
        numbers = settings.tolist()  # as Python floats, which do not widen float32
        for block in in_blocks(arrays):
            self.rule(*block, *numbers)
        return arrays[0]


class Settings(Read, traceable=True):
    """An optimizer's settings. One that is a property, as Adam's `lr`, follows from its rate."""

    def _attributes(self) -> list[tuple[object, str]]:
        return [*super()._attributes(), (self.owner, getattr(self.owner, "_rate", "lr"))]


class Optimizer:
    """A rule that changes parameters by their gradients. Subclasses define `update_one`."""

    _rate = "lr"  # the attribute that a schedule sets

    def __init__(self) -> None:
        self.target: Layer | list[Variable] | None = None
        self.hooks: list[Hook] = []
        self._state: dict[Variable, dict[str, Variable]] = {}
        self._progress: Progress | None = None

    def setup(self, target: Layer | Iterable[Variable]) -> Self:
        """Choose what to train: a Layer, whose weights need not exist yet, or some Parameters."""
        self.target = target if isinstance(target, Layer) else as_parameters(target)
        move_listeners[id(self)] = self
        return self

    def add_hook(self, f: Hook) -> None:
        """Have `f` called before each update, with the list of the parameters to be updated."""
        self.hooks.append(f)

    def set_schedule(self, schedule: Schedule | None) -> Self:
        """From now on, scale the learning rate by `schedule(n)`, after n more updates.

        The rate attribute (`lr`, or Adam's `alpha`) always shows the rate of the next update.
        Changing it rescales the rest of the schedule. None ends the schedule at the present rate.
        """
        self._progress = None if schedule is None else Progress(schedule, self, self._rate)
        return self

    def update(self) -> None:
        """Run the hooks, then update each parameter that has a gradient. Nothing is cleared."""
        params = _with_gradients(self._params())
        if not params:
            warnings.warn(
                f"{type(self).__name__}.update() found no gradients, so nothing has changed. Call "
                "cleargrads(), then loss.backward(), then update(), with the optimizer set up on "
                "the model that the loss comes from.",
                stacklevel=2,
            )
        for hook in self.hooks:
            hook(params)
            params = _with_gradients(params)  # it may freeze some
        for param in params:  # all are checked first, so that no update is left half done
            _check_updatable(param)
        self._begin_update()
        for param in params:
            self.update_one(param)
        if self._progress is not None:
            Advance(self._progress, self)()

    def update_one(self, param: Variable) -> None:
        """Change `param` in place, by `param.grad`."""
        raise NotImplementedError(f"{type(self).__name__} needs an update_one method.")

    def state_dict(self) -> dict[str, Any]:
        """A copy of the settings, the per-parameter state, and the state of hooks and schedule."""
        return OptimizerState(self).state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore what `state_dict` returned, after `setup`. An error changes nothing."""
        OptimizerState(self).load_state_dict(state)

    def __getstate__(self) -> dict[str, Any]:
        params = () if self.target is None else self._params()
        return {**vars(self), "_params_by_id": {id(param): param for param in params}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Rules in the book's style key their state by id(param), and copied parameters get new ids.
        params = state.pop("_params_by_id", {})
        vars(self).update(state)
        move_listeners[id(self)] = self
        for value in state.values():
            if isinstance(value, dict):
                value.update({id(params[k]): value.pop(k) for k in list(value) if k in params})

    def _params(self) -> Iterable[Variable]:
        if self.target is None:
            raise RuntimeError(f"{type(self).__name__} has nothing to train. Call setup(model).")
        return self.target.params() if isinstance(self.target, Layer) else self.target

    def _on_move(self, param: Variable) -> None:
        """Bring what is kept for a parameter to its device, also by rules in the book's style."""
        gpu = devices.on_gpu(array_of(param))
        for kept in vars(self).values():
            for key in (param, id(param)) if isinstance(kept, dict) else ():
                if key in kept:
                    kept[key] = move_tree(kept[key], gpu)

    def _begin_update(self) -> None:
        """What a rule does once an update, rather than once a parameter."""

    def _apply(
        self, rule: Rule, param: Variable, slots: Sequence[str], settings: Sequence[str]
    ) -> None:
        """Call `rule(p, g, *slots, *settings)`. A slot is an array like p that starts as zeros."""
        inputs = [param, param.grad]
        for name in slots:
            state = self._state.setdefault(param, {})
            if name not in state:
                state[name] = constant(xp.zeros_like(array_of(param)))
            elif type(array_of(state[name])) is not type(
                array_of(param)
            ):  # as after loading either
                self._on_move(param)
            inputs.append(state[name])
        Apply(rule)(*inputs, Settings(self, *settings)())


def _with_gradients(params: Iterable[Variable]) -> list[Variable]:
    found = [param for param in params if param.grad is not None]
    for param in found:
        if not isinstance(param.grad, Variable):  # a user has put an array there
            param.grad = Variable(param.grad)
    return found


def _check_updatable(param: Any) -> None:
    data, name = array_of(param), param.name or "without a name"
    if data.dtype.kind != "f":
        raise TypeError(
            f"The parameter {name} is {data.dtype}, which cannot take small steps. "
            "Create it from floats: Parameter(2.0), not Parameter(2)."
        )
    gradient = array_of(param.grad)
    if type(gradient) is not type(data) and devices.on_gpu(gradient) != devices.on_gpu(data):
        raise TypeError(
            f"The parameter {name} and its gradient are on different devices. {checks.MOVING}"
        )
    if gradient.shape != data.shape:
        raise ValueError(
            f"The parameter {name} has shape {data.shape}, but its gradient has shape "
            f"{param.grad.shape}. Clear the gradient when you replace a parameter's data."
        )
