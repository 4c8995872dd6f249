"""LLVM IR for loops over matrices, in the processor's vectors. Importing this imports Numba."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from rlbook_lib.jit.pipeline import add_loop_metadata

type Value = Any

INDEX, INT32, BOOLEAN = cgutils.intp_t, ir.IntType(32), ir.IntType(1)


class Matrix(NamedTuple):
    """The strides count elements."""

    data: Value
    row_stride: Value
    column_stride: Value

    def transpose(self) -> Matrix:
        return Matrix(self.data, self.column_stride, self.row_stride)


class VectorGenerator:
    """The base of generators that emit vectors of `dtype` at the position of `builder`."""

    def __init__(self, context: Any, builder: Any, dtype: Any) -> None:
        self.context, self.builder, self.dtype = context, builder, dtype
        self.scalar, self.itemsize = context.get_value_type(self.dtype), self.dtype.bitwidth // 8
        vector_bytes = 64 if "+avx512f" in context.codegen().magic_tuple()[2] else 32
        self.lane_count = vector_bytes // self.itemsize
        self.vector = ir.VectorType(self.scalar, self.lane_count)
        self.zeros = self.vector([0.0] * self.lane_count)

    def _unpack_matrix(self, array_type: Any, value: Value) -> tuple[Matrix, list[Value]]:
        builder = self.builder
        array = self.context.make_array(array_type)(self.context, builder, value)
        shape = cgutils.unpack_tuple(builder, array.shape)
        if array_type.layout == "C":
            return Matrix(array.data, shape[1], INDEX(1)), shape
        strides = cgutils.unpack_tuple(builder, array.strides)
        return Matrix(array.data, *(builder.sdiv(x, INDEX(self.itemsize)) for x in strides)), shape

    def _get_submatrix(self, matrix: Matrix, row: Value | int, column: Value | int) -> Matrix:
        """Return the submatrix that starts at [row, column]."""
        data = matrix.data
        for index, stride in (row, matrix.row_stride), (column, matrix.column_stride):
            if not (isinstance(index, int) and index == 0):
                data = self.builder.gep(data, [self.builder.mul(_to_index(index), stride)])
        return matrix._replace(data=data)

    def _select_matrix(self, condition: Value, chosen: Matrix, other: Matrix) -> Matrix:
        pairs = zip(chosen, other, strict=True)
        return Matrix(*(self.builder.select(condition, *pair) for pair in pairs))

    def _allocate_elements(self, size: int) -> Value:
        """Return a pointer to `size` elements on the stack, aligned for vectors."""
        storage = cgutils.alloca_once(self.builder, self.vector, size // self.lane_count)
        return self.builder.bitcast(storage, self.scalar.as_pointer())

    def _load_element(self, matrix: Matrix, row: Value | int, column: Value | int) -> Value:
        return self.builder.load(self._get_submatrix(matrix, row, column).data)

    def _load_vector(self, matrix: Matrix, mask: Value | None) -> Value:
        """Load the vector at the start of `matrix`. Masked lanes are zero, and are not read."""
        pointer = self.builder.bitcast(matrix.data, self.vector.as_pointer())
        if mask is None:
            return self.builder.load(pointer, align=1)
        return self._call_intrinsic(
            "masked.load.{}.p0", self.vector, (pointer, INT32(1), mask, self.zeros)
        )

    def _store_vector(self, vector: Value, matrix: Matrix, mask: Value | None) -> None:
        pointer = self.builder.bitcast(matrix.data, self.vector.as_pointer())
        if mask is None:
            self.builder.store(vector, pointer, align=1)
        else:
            self._call_intrinsic(
                "masked.store.{}.p0", ir.VoidType(), (vector, pointer, INT32(1), mask)
            )

    def _add_product(self, total: Value, left: Value, right: Value) -> None:
        arguments = left, right, self.builder.load(total)
        self.builder.store(self._call_intrinsic("fmuladd.{}", self.vector, arguments), total)

    def _call_intrinsic(
        self, name: str, return_type: Any, arguments: Sequence[Value], flags: Sequence[str] = ()
    ) -> Value:
        """Call an LLVM intrinsic. `name` has a placeholder for the vector type."""
        name = "llvm." + name.format(f"v{self.lane_count}f{self.dtype.bitwidth}")
        function_type = ir.FunctionType(return_type, [value.type for value in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, function_type, name)
        return self.builder.call(function, arguments, fastmath=flags)

    def _broadcast_scalar(self, scalar: Value) -> Value:
        empty = ir.VectorType(scalar.type, self.lane_count)(ir.Undefined)
        vector = self.builder.insert_element(empty, scalar, INT32(0))
        lanes = ir.VectorType(INT32, self.lane_count)([0] * self.lane_count)
        return self.builder.shuffle_vector(vector, empty, lanes)

    def _transpose_vectors(self, vectors: list[Value]) -> list[Value]:
        """Transpose a square block by exchanging its off-diagonal blocks of 1, 2, 4, … lanes."""
        count, vectors = self.lane_count, vectors.copy()
        for size in (1 << exponent for exponent in range(count.bit_length() - 1)):
            upper = [count + j - size if j & size else j for j in range(count)]
            orders = [ir.VectorType(INT32, count)([j + s for j in upper]) for s in (0, size)]
            for i in range(count):
                if not i & size:
                    pair = vectors[i], vectors[i + size]
                    vectors[i], vectors[i + size] = (
                        self.builder.shuffle_vector(*pair, order) for order in orders
                    )
        return vectors

    def _get_minimum(self, value: Value, limit: Value | int) -> Value:
        return self.builder.select(
            self._compare_integers("<", value, limit), value, _to_index(limit)
        )

    def _get_mask(self, start: Value, stop: Value) -> Value:
        """Return which lanes of a vector that begins at index `start` are before `stop`."""
        lanes = ir.VectorType(INT32, self.lane_count)(list(range(self.lane_count)))
        count = self.builder.trunc(self.builder.sub(stop, start), INT32)
        return self.builder.icmp_signed("<", lanes, self._broadcast_scalar(count))

    def _round_down(self, start: Value, stop: Value, step: int) -> Value:
        """Return the end of the last whole `step` from `start` to `stop`."""
        return self.builder.sub(stop, self.builder.urem(self.builder.sub(stop, start), INDEX(step)))

    def _compare_integers(self, operator: str, left: Value, right: Value | int) -> Value:
        return self.builder.icmp_signed(operator, left, _to_index(right))

    def _conjoin_conditions(self, *conditions: Value) -> Value:
        return functools.reduce(self.builder.and_, conditions)

    @contextmanager
    def _emit_loop(self, start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
        """LLVM must not unroll the loop: tiles are unrolled already, and it would take seconds."""
        builder, bounds = self.builder, map(_to_index, (start, stop, step))
        with cgutils.for_range_slice(builder, *bounds) as (index, _):
            yield index
            last_block = builder.block
        loop_id = add_loop_metadata(builder.module, "llvm.loop.unroll.disable")
        last_block.terminator.set_metadata("llvm.loop", loop_id)


def _to_index(value: Value | int) -> Value:
    return INDEX(value) if isinstance(value, int) else value
