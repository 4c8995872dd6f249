"""Generates the LLVM IR of `multiply_matrices`. Importing this module imports Numba.

The scheme is Goto and van de Geijn's (2008): a panel of B is packed into contiguous memory, and a
tile of C stays in vector registers while it sums over the panel. In a wide panel the tile is one
row, which skips the zeros of A: about half of a ReLU layer's activations and derivatives.

A is m × k, B is k × n, and C is m × n. Apart from tile shapes, the numbers here are LLVM values.
"""

import math
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from numba.core import cgutils

from rlbook_lib.jit.bitmap_generator import BITMAP, BitmapGenerator
from rlbook_lib.jit.matrices import ACCUMULATE, ADD_BIAS, ADD_BIAS_RELU, MASK
from rlbook_lib.jit.vector_generator import BOOLEAN, INDEX, INT32, Matrix, Value

type Loop = AbstractContextManager[Value]

# The rows of a packed panel. With the rows of A that it multiplies, it fits in the L1 cache.
PANEL_DEPTH = BITMAP.width
# With fewer rows or columns in C, packing B costs more than it saves.
MIN_PACKED_SIZE = 4
# The elements of each buffer on the stack, other than a panel.
BUFFER_SIZE = 2048
# The inner products that are computed together, so that they share their loads of A.
INNER_PRODUCT_COUNT = 4
# By a panel's width in vectors, the heights of its tiles. The first nearly fills 16 registers.
TILE_HEIGHTS = {2: (6, 4, 1), 1: (8, 1)}
# The widths in vectors of the tiles of a single row. The last, of one vector, is masked.
ROW_TILE_WIDTHS = (8, 2, 1)
# The width in vectors of a tile of one row that skips zeros: enough sums to hide their latency.
SPARSE_WIDTH = 8
# Skipping zeros is faster than dense tiles if more than one entry in this many is zero.
ZERO_RATIO = 5
# With up to this many rows in C, a tile of one row is faster even without zeros.
MAX_SHORT_SIZE = 64
# The rows whose bitmaps are computed in advance, so that a loop's exit is resolved early.
BITMAP_COUNT = 32


class Block(NamedTuple):
    """C ← A B over `depth` terms, plus C itself if `accumulates`; then the step of `mode`."""

    A: Matrix
    B: Matrix
    depth: Value
    accumulates: Value
    mode: Value


class ProductGenerator(BitmapGenerator):
    """Emits one product at the position of `builder`."""

    def __init__(self, context: Any, builder: Any, types: Any, arguments: Any) -> None:
        super().__init__(context, builder, types[0].dtype)
        self.mode = builder.sext(arguments[3], INDEX)
        self.A, (self.m, self.k) = self._unpack_matrix(types[0], arguments[0])
        self.B, (_, self.n) = self._unpack_matrix(types[1], arguments[1])
        self.C, _ = self._unpack_matrix(types[2], arguments[2])
        self.operand, _ = self._unpack_matrix(types[4], arguments[4])

    def emit_product(self) -> None:
        """A narrow C would leave most lanes idle, so it is computed as Cᵀ = Bᵀ Aᵀ in a buffer."""
        builder, A, B, C, m, n = self.builder, self.A, self.B, self.C, self.m, self.n
        accumulates = self._compare_integers("==", self.mode, ACCUMULATE)
        is_transposed = self._conjoin_conditions(
            self._compare_integers("<", n, MIN_PACKED_SIZE),
            self._compare_integers(">", m, n),
            self._compare_integers("<=", builder.mul(m, n), BUFFER_SIZE),
            builder.or_(accumulates, self._compare_integers("==", self.mode, ADD_BIAS)),
        )
        addend = self._select_matrix(accumulates, C, self.operand._replace(row_stride=INDEX(0)))
        buffer = Matrix(self._allocate_elements(BUFFER_SIZE), m, INDEX(1))
        self.A = self._select_matrix(is_transposed, B.transpose(), A)
        self.B = self._select_matrix(is_transposed, A.transpose(), B)
        self.C = self._select_matrix(is_transposed, buffer, C)
        self.m, self.n = builder.select(is_transposed, n, m), builder.select(is_transposed, m, n)
        self.mode = builder.select(is_transposed, INDEX(ACCUMULATE), self.mode)
        self._emit_by_shape(builder.and_(accumulates, builder.not_(is_transposed)))
        with builder.if_then(is_transposed), self._emit_loop(0, n) as j, self._emit_loop(0, m) as i:
            total = builder.fadd(self._load_element(buffer, j, i), self._load_element(addend, i, j))
            builder.store(total, self._get_submatrix(C, i, j).data)

    def _emit_by_shape(self, accumulates: Value) -> None:
        """Where inner products compute the sums, the tiles only apply `mode` to them."""
        builder = self.builder
        is_short = self._compare_integers("<", self.m, MIN_PACKED_SIZE)
        is_summed = self._conjoin_conditions(
            is_short,
            self._compare_integers("!=", self.B.column_stride, 1),
            self._compare_integers("==", self.B.row_stride, 1),
            self._compare_integers("<=", self.k, BUFFER_SIZE),
        )
        with builder.if_then(is_summed):
            self._emit_inner_products(accumulates)
        depth = builder.select(is_summed, INDEX(0), self.k)
        block = Block(self.A, self.B, depth, builder.or_(accumulates, is_summed), self.mode)
        has_contiguous_rows = self._compare_integers("==", self.B.column_stride, 1)
        is_outer_product = builder.and_(accumulates, self._compare_integers("==", self.k, 1))
        is_thin = builder.or_(is_short, is_outer_product)
        is_by_rows = builder.or_(is_summed, builder.and_(is_thin, has_contiguous_rows))
        is_complete = builder.and_(is_summed, self._compare_integers("==", self.mode, ACCUMULATE))
        with (
            builder.if_then(builder.not_(is_complete)),
            builder.if_else(is_by_rows) as (by_rows, by_panels),
        ):
            with by_rows:
                self._emit_rows(block)
            with by_panels:
                self._emit_panels(block)

    def _emit_rows(self, block: Block) -> None:
        with self._emit_loop(0, self.m) as row:
            start = INDEX(0)
            for width in ROW_TILE_WIDTHS:
                stop = self._get_strip_stop(start, width)
                with self._emit_loop(start, stop, width * self.lane_count) as column:
                    strip = block._replace(B=self._get_submatrix(block.B, 0, column))
                    self._emit_tile(strip, self._emit_loop(0, block.depth), row, column, 1, width)
                start = stop

    def _emit_panels(self, whole: Block) -> None:
        builder = self.builder
        data = self._allocate_elements(PANEL_DEPTH * SPARSE_WIDTH * self.lane_count)
        # An empty sum still needs one pass, to write C.
        term_count = builder.select(self._compare_integers(">", self.k, 0), self.k, INDEX(1))
        with self._emit_loop(0, term_count, PANEL_DEPTH) as first_term:
            remaining = builder.sub(self.k, first_term)
            is_last = self._compare_integers("<=", remaining, PANEL_DEPTH)
            depth = builder.select(is_last, remaining, INDEX(PANEL_DEPTH))
            accumulates = builder.or_(whole.accumulates, self._compare_integers(">", first_term, 0))
            mode = builder.select(is_last, whole.mode, INDEX(ACCUMULATE))
            A, B = (
                self._get_submatrix(self.A, 0, first_term),
                self._get_submatrix(self.B, first_term, 0),
            )
            start = INDEX(0)
            for width in SPARSE_WIDTH, *TILE_HEIGHTS:
                buffer = Matrix(data, INDEX(width * self.lane_count), INDEX(1))
                stop = self._get_strip_stop(start, width)
                if width == SPARSE_WIDTH:
                    stop = builder.select(self._should_skip_zeros(A, depth), stop, start)
                with self._emit_loop(start, stop, width * self.lane_count) as column:
                    panel = self._emit_packing(B, column, depth, buffer, width)
                    block = Block(A, panel, depth, accumulates, mode)
                    if width == SPARSE_WIDTH:
                        self._emit_sparse_rows(block, column)
                    else:
                        self._emit_tiles(block, column, width)
                start = stop

    def _emit_packing(
        self, B: Matrix, column: Value, depth: Value, buffer: Matrix, width: int
    ) -> Matrix:
        """Return a panel of `width` vectors of B's columns: B itself, or a copy in `buffer`.

        Lanes beyond B's last column have arbitrary values.
        """
        builder, strip = self.builder, self._get_submatrix(B, 0, column)
        has_contiguous_rows = self._compare_integers("==", B.column_stride, 1)
        address = builder.ptrtoint(strip.data, INDEX)
        is_packed = self._conjoin_conditions(
            BOOLEAN(width == SPARSE_WIDTH),
            has_contiguous_rows,
            self._compare_integers("==", B.row_stride, buffer.row_stride),
            self._compare_integers(
                "==", builder.urem(address, INDEX(self.lane_count * self.itemsize)), 0
            ),
        )
        with (
            builder.if_then(builder.not_(is_packed)),
            builder.if_else(has_contiguous_rows) as (copying, gathering),
        ):
            with copying, self._emit_loop(0, depth) as term:
                mask = self._get_mask(column, self.n) if width == 1 else None
                for offset in range(0, width * self.lane_count, self.lane_count):
                    vector = self._load_vector(self._get_submatrix(strip, term, offset), mask)
                    self._store_vector(vector, self._get_submatrix(buffer, term, offset), None)
            with gathering, self._emit_loop(0, buffer.row_stride, self.lane_count) as start:
                target, is_wide = self._get_submatrix(buffer, 0, start), width == SPARSE_WIDTH
                self._emit_gathering(B, builder.add(column, start), depth, target, is_wide)
        return buffer._replace(data=builder.select(is_packed, strip.data, buffer.data))

    def _emit_gathering(
        self, B: Matrix, column: Value, depth: Value, target: Matrix, may_transpose: bool
    ) -> None:
        """Copy one vector of B's columns: as square blocks if they are contiguous."""
        builder, start, lanes = self.builder, INDEX(0), range(self.lane_count)
        if may_transpose:
            block_stop = self._round_down(start, depth, self.lane_count)
            start = builder.select(self._compare_integers("==", B.row_stride, 1), block_stop, start)
            columns = self._get_submatrix(Matrix(B.data, B.column_stride, INDEX(1)), column, 0)
            with self._emit_loop(0, start, self.lane_count) as term:
                vectors = [
                    self._load_vector(self._get_submatrix(columns, lane, term), None)
                    for lane in lanes
                ]
                for lane, vector in enumerate(self._transpose_vectors(vectors)):
                    self._store_vector(
                        vector,
                        self._get_submatrix(self._get_submatrix(target, term, 0), lane, 0),
                        None,
                    )
        with self._emit_loop(start, depth) as term:
            vector = self.zeros
            for lane in lanes:
                element = self._load_element(B, term, self._clamp_column(column, lane))
                vector = builder.insert_element(vector, element, INT32(lane))
            self._store_vector(vector, self._get_submatrix(target, term, 0), None)

    def _should_skip_zeros(self, A: Matrix, depth: Value) -> Value:
        """Return whether A suits `_emit_bitmaps`, and has enough zeros on its diagonal.

        A short A needs no zeros, since it would not repay the packing of narrow panels.
        """
        builder, zero_count = self.builder, cgutils.alloca_once_value(self.builder, INDEX(0))
        is_suited = self._conjoin_conditions(
            self._compare_integers(">=", self.n, SPARSE_WIDTH * self.lane_count),
            self._compare_integers(">=", self.m, self.lane_count),
            self._compare_integers(">=", depth, self.lane_count),
            builder.or_(*(self._compare_integers("==", stride, 1) for stride in A[1:])),
        )
        with builder.if_then(is_suited), self._emit_loop(0, depth) as term:
            entry = self._load_element(
                A, self._get_minimum(term, builder.sub(self.m, INDEX(1))), term
            )
            is_zero = builder.zext(builder.fcmp_ordered("==", entry, self.scalar(0)), INDEX)
            builder.store(builder.add(builder.load(zero_count), is_zero), zero_count)
        is_sparse = self._compare_integers(
            ">", builder.mul(builder.load(zero_count), INDEX(ZERO_RATIO)), depth
        )
        is_short = self._compare_integers("<=", self.m, MAX_SHORT_SIZE)
        return builder.and_(is_suited, builder.or_(is_sparse, is_short))

    def _emit_sparse_rows(self, block: Block, column: Value) -> None:
        """Each row of C sums only the rows of the panel whose factors in A are not zero."""
        builder = self.builder
        bitmaps = self._allocate_bitmaps(BITMAP_COUNT)
        with self._emit_loop(0, self.m, BITMAP_COUNT) as first_row:
            count = self._get_minimum(builder.sub(self.m, first_row), BITMAP_COUNT)
            self._emit_bitmaps(
                self._get_submatrix(block.A, first_row, 0), count, block.depth, bitmaps
            )
            with self._emit_loop(0, count) as i:
                terms = self._emit_bit_loop(builder.load(builder.gep(bitmaps, [i])))
                self._emit_tile(block, terms, builder.add(first_row, i), column, 1, SPARSE_WIDTH)

    def _emit_tiles(self, block: Block, column: Value, width: int) -> None:
        start = INDEX(0)
        for height in TILE_HEIGHTS[width]:
            stop = self._round_down(start, self.m, height)
            with self._emit_loop(start, stop, height) as row:
                self._emit_tile(block, self._emit_loop(0, block.depth), row, column, height, width)
            start = stop

    def _emit_tile(
        self, block: Block, terms: Loop, row: Value, column: Value, height: int, width: int
    ) -> None:
        """Compute `height` rows by `width` vectors of C. `block.B` starts at `column`."""
        builder, mode = self.builder, block.mode
        mask = self._get_mask(column, self.n) if width == 1 else None
        A, C = self._get_submatrix(block.A, row, 0), self._get_submatrix(self.C, row, column)
        offsets = range(0, width * self.lane_count, self.lane_count)
        sums = {
            (i, j): cgutils.alloca_once_value(builder, self.zeros)
            for i in range(height)
            for j in offsets
        }
        with builder.if_then(block.accumulates):
            for (i, j), total in sums.items():
                builder.store(self._load_vector(self._get_submatrix(C, i, j), mask), total)
        with terms as term:
            vectors = {
                j: self._load_vector(self._get_submatrix(block.B, term, j), mask) for j in offsets
            }
            for i in range(height):
                factor = self._broadcast_scalar(self._load_element(A, i, term))
                for j in offsets:
                    self._add_product(sums[i, j], factor, vectors[j])
        has_relu = self._compare_integers("==", mode, ADD_BIAS_RELU)
        with builder.if_then(builder.or_(has_relu, self._compare_integers("==", mode, ADD_BIAS))):
            bias = self._get_submatrix(self.operand, 0, column)
            floor = self._broadcast_scalar(
                builder.select(has_relu, self.scalar(0), self.scalar(-math.inf))
            )
            for (_, j), total in sums.items():
                z = builder.fadd(
                    builder.load(total), self._load_vector(self._get_submatrix(bias, 0, j), mask)
                )
                # The comparison is false for NaN, which therefore propagates.
                builder.store(builder.select(builder.fcmp_ordered("<", z, floor), floor, z), total)
        with builder.if_then(self._compare_integers("==", mode, MASK)):
            operand = self._get_submatrix(self.operand, row, column)
            for (i, j), total in sums.items():
                values = self._load_vector(self._get_submatrix(operand, i, j), mask)
                is_positive = builder.fcmp_ordered(">", values, self.zeros)
                builder.store(builder.select(is_positive, builder.load(total), self.zeros), total)
        for (i, j), total in sums.items():
            self._store_vector(builder.load(total), self._get_submatrix(C, i, j), mask)

    def _emit_inner_products(self, accumulates: Value) -> None:
        """For a few rows of A and contiguous columns of B, which then need no packing."""
        builder = self.builder
        a = Matrix(self._allocate_elements(BUFFER_SIZE), INDEX(0), INDEX(1))
        columns = self.B.transpose()._replace(column_stride=INDEX(1))
        stop = self._round_down(INDEX(0), self.k, self.lane_count)
        with self._emit_loop(0, self.m) as row:
            with self._emit_loop(0, self.k) as term:
                builder.store(
                    self._load_element(self.A, row, term), self._get_submatrix(a, 0, term).data
                )
            with self._emit_loop(0, self.n, INNER_PRODUCT_COUNT) as first:
                indices = [self._clamp_column(first, j) for j in range(INNER_PRODUCT_COUNT)]
                sums = [cgutils.alloca_once_value(builder, self.zeros) for _ in indices]
                for start, end, is_masked in (0, stop, False), (stop, self.k, True):
                    with self._emit_loop(start, end, self.lane_count) as term:
                        mask = self._get_mask(term, self.k) if is_masked else None
                        factor = self._load_vector(self._get_submatrix(a, 0, term), mask)
                        for column, total in zip(indices, sums, strict=True):
                            vector = self._load_vector(
                                self._get_submatrix(columns, column, term), mask
                            )
                            self._add_product(total, factor, vector)
                # Clamped columns repeat, so all are read before any is written.
                previous = [self._load_element(self.C, row, column) for column in indices]
                for column, value, total in zip(indices, previous, sums, strict=True):
                    terms = builder.select(accumulates, value, self.scalar(0)), builder.load(total)
                    result = self._call_intrinsic(
                        "vector.reduce.fadd.{}", self.scalar, terms, ["reassoc"]
                    )
                    builder.store(result, self._get_submatrix(self.C, row, column).data)

    def _clamp_column(self, column: Value, offset: int) -> Value:
        index, last = self.builder.add(column, INDEX(offset)), self.builder.sub(self.n, INDEX(1))
        return self.builder.select(self._compare_integers("<", index, last), index, last)

    def _get_strip_stop(self, start: Value, width: int) -> Value:
        """Strips of one vector are masked, and so cover all the remaining columns."""
        return self.n if width == 1 else self._round_down(start, self.n, width * self.lane_count)
