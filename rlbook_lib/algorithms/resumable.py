"""The decorator that gives a learner `resume=`, `callback=` and `checkpoint=`."""

import contextlib
import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from os import PathLike
from typing import Any

from rlbook_lib.core import checks
from rlbook_lib.training.config import RESUMABLE_OPTIONS, Options
from rlbook_lib.training.interruption import keep_interrupted_result
from rlbook_lib.training.invocation import INVOCATION_OPTION, Checkpointer, Invocation
from rlbook_lib.training.result import Result
from rlbook_lib.training.settings import inherit_settings
from rlbook_lib.training.value_function import ValueFunction

# These belong to one call, so a resumed run neither inherits nor compares them.
_CALL_OPTIONS = ("episodes", "steps", "progress", "compiled")


def resumable[**Parameters, Outcome: Result](
    learner: Callable[Parameters, Outcome],
) -> Callable[Parameters, Outcome]:
    """Give a learner the options `resume`, `callback` and `checkpoint`.

    Its results then carry their settings and their training state: every array among the arguments
    of its loop, and the generator.

    Parameters
    ----------
    learner : function
        Takes the environment first, and passes its `**options` on to `build_setup`.

    Returns
    -------
    function
        A function with the same signature.

    Raises
    ------
    TypeError
        If `learner` has no `**options`.
    """
    parameters = inspect.signature(learner, annotation_format=Format.FORWARDREF).parameters.values()
    names = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    if not names or not any(p.kind is p.VAR_KEYWORD for p in parameters):
        raise TypeError(f"{learner.__name__} must have the parameters (world, ..., **options)")
    defaults = {"seed": 0} | {p.name: p.default for p in parameters if p.default is not p.empty}

    @functools.wraps(learner)
    def wrapper(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Outcome:
        given = dict(zip(names, arguments, strict=False)) | keywords
        is_malformed = len(given) < len(arguments) + len(keywords) or names[0] not in given
        # Python reports a malformed call. An invocation comes from a learner that wraps this one.
        if is_malformed or INVOCATION_OPTION in keywords:
            return learner(*arguments, **keywords)
        return _call_learner(learner, given.pop(names[0]), given, defaults)

    return wrapper


def _call_learner[Outcome: Result](
    learner: Callable[..., Outcome], world: object, given: dict[str, Any], defaults: dict[str, Any]
) -> Outcome:
    own = {name: given.pop(name, None) for name in RESUMABLE_OPTIONS}
    call_options = {name: given.pop(name) for name in _CALL_OPTIONS if name in given}
    earlier, callback = own["resume"], own["callback"]
    if earlier is not None:
        inherited = _get_earlier_settings(learner.__name__, earlier)
        given = inherit_settings(given, inherited, Options.__optional_keys__)
    if callback is not None:
        _check_callback(callback)
    callback_interval = _validate_interval("callback", own)
    checkpoint_interval, checkpointer = _validate_interval("checkpoint", own), None
    if own["checkpoint"] is not None:
        checkpointer = _build_checkpointer(own["checkpoint"], checkpoint_interval)
    settings = defaults | given
    call_options[INVOCATION_OPTION] = Invocation(
        learner.__name__, world, settings, earlier, callback, callback_interval, checkpointer
    )
    result = learner(world, **given, **call_options)
    if checkpointer is not None and result.diverged_at is None:
        try:
            checkpointer.save(result)
        except (KeyboardInterrupt, Exception) as error:
            keep_interrupted_result(error, result)
            raise
    return result


def _build_checkpointer(path: Any, interval: int | None) -> Checkpointer:
    # Imported here, since serialisation imports the planners and the search.
    from rlbook_lib.serialization.archive import validate_writable
    from rlbook_lib.serialization.saving import save, serialise

    write = functools.partial(save, path=validate_writable("checkpoint", path))
    return Checkpointer(write, serialise, interval)


def _get_earlier_settings(learner_name: str, earlier: object) -> dict[str, object]:
    if not isinstance(earlier, Result):
        hint = "; read a file with rl.load" if isinstance(earlier, str | PathLike) else ""
        if isinstance(earlier, ValueFunction):
            raise ValueError(
                "resume is a value function without training state, as in a file of version 1 or "
                "2; start from its weights with initial=rl.load(path).w"
            )
        raise TypeError(f"resume must be a learner's result, not a {type(earlier).__name__}{hint}")
    if earlier.diverged_at is not None:
        raise ValueError(f"the run in resume diverged at step {earlier.diverged_at:,}")
    if (state := earlier.log.state) is None:
        raise ValueError(f"resume is a result of {earlier.method}, which has no training state")
    if state.learner != learner_name:
        raise ValueError(
            f"resume is a result of {state.learner}, which {learner_name} cannot continue; "
            "to start from its weights, give initial=result.w"
        )
    return dict(state.settings)


def _check_callback(callback: object) -> None:
    message = f"callback must be a function of one result, not {checks.format_value(callback)}"
    if not callable(callback):
        raise TypeError(message)
    # ValueError means a built-in function without a signature.
    with contextlib.suppress(ValueError):
        try:
            inspect.signature(callback, annotation_format=Format.FORWARDREF).bind(None)
        except TypeError:
            raise TypeError(message) from None


def _validate_interval(name: str, options: dict[str, Any]) -> int | None:
    if (interval := options[f"{name}_every"]) is None:
        return None
    if options[name] is None:
        raise TypeError(f"{name}_every needs {name}=")
    return checks.validate_integer(f"{name}_every", interval)
