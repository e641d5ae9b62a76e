"""The base class of optimizers, which manages parameters, hooks and per-parameter state."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from dezero import frames
from dezero.backend import Array, devices, in_blocks, xp
from dezero.backend.accumulation import cast
from dezero.backend.hot_spots import hot_spot
from dezero.core import Variable, convert, extend
from dezero.optimizers.arguments import Target, Trainable, as_target, check_range, parameters_of
from dezero.optimizers.gradients import check_updatable, has_own_rule, update_dtype, with_gradients
from dezero.optimizers.schedules import AdvanceSchedule, Progress, Schedule
from dezero.optimizers.state import OptimizerState
from dezero.tracing.effects import Read, Update

Hook = Callable[[list[Variable]], object]
Rule = Callable[..., None]
_FLOAT16 = xp.dtype(xp.float16)


class ApplyRule(Update, traceable=True):
    """Run an elementwise rule on p, g and slots of one shape. The last input holds its settings.

    A small step would be lost in a float16 p. So the rule updates the last slot instead, which is
    p's master copy in float32, and p is that copy after rounding.

    A complex p = a + ib is two real parameters. Its gradient is dL/da - i dL/db.
    """

    _host_inputs = slice(-1, None)

    def __init__(self, rule: Rule) -> None:
        self.rule = rule

    @hot_spot(passes=8)
    def forward(self, *inputs: Array) -> Array:
        *arrays, settings = inputs
        numbers = settings.tolist()  # as Python floats, which do not promote float32 to float64
        for p, g, *slots in in_blocks(arrays):
            dtype = p.dtype
            master = slots.pop() if dtype == _FLOAT16 else p
            if master is not p:  # where the two disagree, p is new or the user has changed it
                master[...] = xp.where(master.astype(dtype) == p, master, p)
            if g.dtype is not master.dtype:
                g = cast(g, xp.promote_types(g.dtype, master.dtype))
            if dtype.kind == "c":  # `real` and `imag` are views, so the rule writes to p
                self.rule(p.real, g.real, *[slot.real for slot in slots], *numbers)
                self.rule(p.imag, -g.imag, *[slot.imag for slot in slots], *numbers)
            else:
                self.rule(master, g, *slots, *numbers)
            if master is not p:
                p[...] = master
        return arrays[0]


class ReadSettings(Read, traceable=True):
    """Read an optimizer's settings. A property, such as Adam's `lr`, depends on the rate too."""

    def __init__(self, optimizer: "Optimizer", names: Sequence[str], lr_scale: float) -> None:
        super().__init__(optimizer, *names)
        self.rate = optimizer._rate
        self.factors: tuple[float, ...] | None = None
        if lr_scale != 1:  # each replay of a tape calls `forward`, so the usual case stays short
            self.factors = tuple(lr_scale if name in ("lr", self.rate) else 1.0 for name in names)

    def _attributes(self) -> list[tuple[object, str]]:
        return [*super()._attributes(), (self.owner, self.rate)]

    def forward(self) -> Array:
        settings = np.array([getattr(self.owner, name) for name in self.names], np.float64)
        return settings if self.factors is None else settings * self.factors


class Optimizer:
    """Updates parameters from their gradients. Subclasses define `update_one`."""

    _rate = "lr"  # the attribute that a schedule sets
    _squares_gradients = False  # if so, `Trainer.step` refuses a gradient whose square overflows

    def __init__(self) -> None:
        self.target: Target | None = None
        self.hooks: list[Hook] = []
        self._state: dict[Variable, dict[str, Variable]] = {}
        self._progress: Progress | None = None
        self._lr_scales: dict[Variable, float] = {}

    def setup(self, target: Trainable) -> Self:
        """Choose what to train: a Layer, or some Parameters and Layers.

        They may be in nested dicts, lists and tuples. A Layer's weights need not exist yet.
        """
        self.target = as_target(target)
        self._forget_others()
        extend.move_listeners[id(self)] = self
        return self

    def add_hook(self, f: Hook) -> None:
        """Call `f` before each update, with the list of the parameters that will be updated."""
        self.hooks.append(f)

    def set_schedule(self, schedule: Schedule | None) -> Self:
        """Scale the learning rate by `schedule(n)`, where n counts the updates from now on.

        The rate attribute (`lr`, or Adam's `alpha`) always shows the rate of the next update.
        Changing it rescales the rest of the schedule. None ends the schedule at the current rate.
        """
        self._progress = None if schedule is None else Progress(schedule, self, self._rate)
        return self

    def set_lr_scale(self, part: Trainable, scale: float) -> Self:
        """Train some of the parameters at `scale` times the learning rate. Call `setup` first.

        `part` is a Layer, or Layers and Parameters as `setup` takes them. A schedule applies to all
        parts together. A later call replaces the scale of the parameters that it names.
        """
        name, own = type(self).__name__, set(self._params())
        check_range(self, scale=scale)
        if not self._can_scale_rate():
            raise TypeError(
                f"{name} cannot use different learning rates: that needs a built-in optimizer with "
                "a rate and with update(). Give each part an optimizer of its own."
            )
        params = list(parameters_of(as_target(part)))
        if not (params and own.issuperset(params)):
            raise ValueError(
                f"set_lr_scale: the part has no parameters, or some that this {name} does not "
                "train. Give a part of what you gave to setup."
            )
        self._lr_scales = self._lr_scales | dict.fromkeys(params, float(scale))
        return self

    def update(self) -> None:
        """Run the hooks, then update each parameter that has a gradient and is not frozen.

        Gradients are kept.
        """
        params = with_gradients(self._params())
        if not params:
            advice = self._advice_without_gradients(
                "Call cleargrads(), then loss.backward(), then update(), with the optimizer set up "
                "on the model that the loss comes from."
            )
            name = type(self).__name__
            frames.warn(f"{name}.update() found no gradients, so nothing has changed. {advice}")
        for hook in self.hooks:
            hook(params)
            params = with_gradients(params, after_hook=True)  # it may have cleared or set some
        for param in params:  # check all first, so that an error leaves no partial update
            check_updatable(param, self)
        self._begin_update()
        for param in params:
            self.update_one(param)
        if self._progress is not None:
            AdvanceSchedule(self._progress, self)()

    def update_one(self, param: Variable) -> None:
        """Update `param` in place, using `param.grad`."""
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
        # The book's optimizers store their state by id(param), and copied parameters have new ids.
        params = state.pop("_params_by_id", {})
        vars(self).update({"_lr_scales": {}} | state)  # an older pickle lacks them
        extend.move_listeners[id(self)] = self
        for value in state.values():
            if isinstance(value, dict):
                value.update({id(params[k]): value.pop(k) for k in list(value) if k in params})

    def _params(self) -> Iterable[Variable]:
        if self.target is None:
            raise RuntimeError(f"{type(self).__name__} has nothing to train. Call setup(model).")
        return parameters_of(self.target)

    def _forget_others(self) -> None:
        """Drop the settings of parameters that are no longer trained, such as a replaced head's."""
        if scales := self._lr_scales:
            self._lr_scales = {p: scales[p] for p in self._params() if p in scales}

    def _optional_state(self) -> dict[str, Any]:
        """The attributes that a state dict omits while they have these values."""
        return {"_lr_scales": {}}

    def _can_scale_rate(self) -> bool:
        return hasattr(self, self._rate) and not has_own_rule(self)

    def _advice_without_gradients(self, usual: str) -> str:
        """What to tell the user if no parameter has a gradient. Freezing may be the cause."""
        frozen = [not param.requires_grad for param in self._params()]
        if not any(frozen):
            return usual
        remedy = "Before you compute the loss, call unfreeze() or set requires_grad = True."
        if all(frozen):
            return f"All the parameters are frozen. {remedy}"
        return f"{usual} {sum(frozen)} of the {len(frozen)} parameters are frozen. {remedy}"

    def _on_move(self, param: Variable) -> None:
        """Move a parameter's state to its device. The book's optimizers store it by id(param)."""
        gpu = devices.on_gpu(extend.array_of(param))
        for states in vars(self).values():
            for key in (param, id(param)) if isinstance(states, dict) else ():
                if key in states:
                    states[key] = extend.move_tree(states[key], gpu)

    def _begin_update(self) -> None:
        """Called once in each update, before the calls of `update_one`."""

    def _apply(
        self, rule: Rule, param: Variable, slots: Sequence[str], settings: Sequence[str]
    ) -> None:
        """Call `rule(p, g, *slots, *settings)`. A slot is state of p's shape, initially 0."""
        inputs = [param, param.grad]
        for name in (*slots, "master") if param.dtype == _FLOAT16 else slots:
            inputs.append(self._state_array(param, name))
        ApplyRule(rule)(*inputs, ReadSettings(self, settings, self._lr_scales.get(param, 1.0))())

    def _state_array(self, param: Variable, name: str) -> Variable:
        state = self._state.setdefault(param, {})
        if name not in state:
            state[name] = convert.zeros_like(param)
        array = extend.array_of(state[name])
        # The parameter may be float16, or may have been converted since the state was made.
        if array.dtype != param.dtype or array.dtype == _FLOAT16:
            extend.set_array(state[name], cast(array, update_dtype(param.dtype)))
        if type(array) is not type(extend.array_of(param)):
            self._on_move(param)  # loading weights or state can leave them on different devices
        return state[name]
