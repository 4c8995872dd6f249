"""Numba pipelines that optimise a loop once. Importing this module imports Numba.

The default pipeline optimises each function and generates its machine code, and repeats both at
every level of the call tree. Here only the entry point does: the rest stop at LLVM IR.
"""

import copy
from typing import Any

from llvmlite.binding import Linkage, parse_assembly
from numba.core import compiler, ir, ir_utils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.datamodel import models
from numba.core.targetconfig import ConfigStack
from numba.core.untyped_passes import IRProcessing
from numba.extending import register_model

from rlbook_lib.jit.pcg64 import sample_uniform
from rlbook_lib.jit.registry import is_compilable


class _RecordModel(models.TupleModel):
    """Passes a compilable named tuple as one value.

    Numba passes each of its hundreds of scalars separately, and that IR is slow to generate.
    """

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


@register_model(types.containers.NamedTuple)
def _build_named_tuple_model(manager: Any, tuple_type: Any) -> Any:
    model = _RecordModel if is_compilable(tuple_type.instance_class) else models.TupleModel
    return model(manager, tuple_type)


class _EntryLibrary(JITCodeLibrary):
    """Omits the function-level passes, and leaves the argument-unboxing wrapper unoptimised."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """A caller of shared kernels spends its time in them, so it omits Numba's first pass."""
        if self._reload_init:
            manager, pass_builder = self._codegen._module_pass_manager()
            manager.run(self._final_module, pass_builder)
        else:
            super()._optimize_final_module()

    def serialize_using_object_code(self) -> Any:
        """Omit the IR, which is slow to load and serves only linking: nothing links to an entry.

        Numba looks up only those symbols that the stored IR defines, so their names remain.
        """
        names = (function.name for function in self.get_defined_functions())
        stubs = parse_assembly("".join(f'define void @"{name}"() {{ret void}}' for name in names))
        return self.name, "object", (self._get_compiled_object(), stubs.as_bitcode())


class _UnoptimisedLibrary(_EntryLibrary):
    """LLVM IR that can be linked into another library, but not executed."""

    _shared_module: Any

    def __init__(self, codegen: Any, name: str, may_unroll: bool) -> None:
        codegen = copy.copy(codegen)
        # Without machine code, there is no global variable to store the environment in.
        codegen.set_env = lambda name, environment: None
        super().__init__(codegen, name)
        self._may_unroll = may_unroll

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def add_ir_module(self, module: Any) -> None:
        if not self._may_unroll:
            _disable_runtime_unrolling(module)
        super().add_ir_module(module)

    def finalize(self) -> None:
        """Linking is deferred, since it would copy each callee once for every level above it."""
        for library in self._linking_libraries:
            self._reload_init.update(library._reload_init)
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        if self._shared_module is None:
            libraries = list(dict.fromkeys(self._linking_libraries))
            for library in libraries:  # The list grows to the transitive closure.
                if isinstance(library, _UnoptimisedLibrary):
                    callees = dict.fromkeys(library._linking_libraries)
                    libraries += [callee for callee in callees if callee not in libraries]
            module = self._final_module.clone()
            # The linker takes from an optimised library only what is referenced by then.
            for library in sorted(libraries, key=lambda item: type(item) is not type(self)):
                is_unlinked = isinstance(library, _UnoptimisedLibrary)
                source = library._final_module if is_unlinked else library._get_module_for_linking()
                module.link_in(source, preserve=True)
            for function in module.functions:
                if not function.is_declaration and function.linkage == Linkage.external:
                    function.linkage = Linkage.linkonce_odr
            self._shared_module = module
        return self._shared_module


def add_loop_metadata(module: Any, option_name: str) -> Any:
    """Return the `llvm.loop` metadata that applies the option to a loop."""
    option = module.add_metadata([option_name])
    loop_id = module.add_metadata([option])
    loop_id.operands = loop_id, option  # LLVM requires the reference to itself.
    return loop_id


def _disable_runtime_unrolling(module: Any) -> None:
    """Loops over actions or tilings are short, so unrolling them only adds code and branches."""
    loop_id = add_loop_metadata(module, "llvm.loop.unroll.runtime.disable")
    for function in module.functions:
        for block in function.blocks:
            if block.terminator is not None and block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", loop_id)


@register_pass(mutates_CFG=False, analysis_only=False)
class _InlineUniformDraws(FunctionPass):
    """Rewrite each `rng.random()` without arguments as `sample_uniform(rng)`."""

    _name = "rlbook_inline_uniform_draws"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in list(block.find_exprs("call")):
                assignment = block.find_variable_assignment(call.func.name)
                method = assignment and assignment.value
                is_method = isinstance(method, ir.Expr) and method.op == "getattr"
                has_arguments = call.args or call.kws or call.vararg
                if is_method and method.attr == "random" and not has_arguments:
                    assignment.value = ir.Global("sample_uniform", sample_uniform, call.loc)
                    call.args = [method.value]
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


class EntryPipeline(compiler.Compiler):
    """Compiles a function that Python calls rarely, and with many arguments."""

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _EntryLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class KernelPipeline(compiler.Compiler):
    """Checks indices if its caller does, so that a user's loop is checked all the way down.

    It then also counts references if its caller does, since the caller releases a returned array.
    """

    may_omit_reference_counts = False

    def __init__(self, *arguments: Any) -> None:
        *_, flags, _ = arguments
        if (caller := ConfigStack.top_or_none()) is not None and caller.boundscheck:
            flags.boundscheck = True
            flags.nrt = caller.nrt or (flags.nrt and not self.may_omit_reference_counts)
        super().__init__(*arguments)


class UserPipeline(KernelPipeline):
    """Compiles a user's function, which allocates only where a checked caller may."""

    may_omit_reference_counts = True


class InlinePipeline(KernelPipeline):
    """Compiles a function that only compiled code calls, and that needs no Python objects."""

    def define_pipelines(self) -> list[Any]:
        state = self.state
        codegen, name = state.targetctx.codegen(), state.func_id.func_qualname
        # `fastmath` marks a network's kernels, whose loops are long.
        state.library = _UnoptimisedLibrary(codegen, name, may_unroll=bool(state.flags.fastmath))
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        passes.add_pass_after(_InlineUniformDraws, IRProcessing)
        passes.finalize()
        return [passes]
