"""LLVM IR that finds the non-zero entries of a matrix's rows. Importing this imports Numba."""

from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir
from numba.core import cgutils

from rlbook_lib.jit.vector_generator import BOOLEAN, INDEX, Matrix, Value, VectorGenerator

BITMAP = ir.IntType(64)


class BitmapGenerator(VectorGenerator):
    """Emits bitmaps, and loops over their set bits."""

    def _allocate_bitmaps(self, count: int) -> Value:
        """Return a pointer to `count` bitmaps on the stack, with a vector's padding before it."""
        storage = cgutils.alloca_once(self.builder, BITMAP, self.lane_count + count)
        return self.builder.gep(storage, [INDEX(self.lane_count)])

    def _emit_bitmaps(self, A: Matrix, row_count: Value, depth: Value, bitmaps: Value) -> None:
        """Set bit t of `bitmaps[i]` if A[i, t] is not zero, for t < `depth` ≤ `BITMAP.width`.

        One of A's strides must be 1. Masked loads are slow on some processors, so a last vector
        overlaps the one before it: `depth`, and the rows up to A's last, must fill a vector.
        """
        with self.builder.if_else(self._compare_integers("==", A.column_stride, 1)) as (
            by_rows,
            by_columns,
        ):
            with by_rows:
                self._emit_row_bitmaps(A, row_count, depth, bitmaps)
            with by_columns:
                self._emit_column_bitmaps(A, row_count, depth, bitmaps)

    def _emit_row_bitmaps(self, A: Matrix, row_count: Value, depth: Value, bitmaps: Value) -> None:
        builder, A = self.builder, A._replace(column_stride=INDEX(1))
        last_term = builder.sub(depth, INDEX(self.lane_count))
        terms = [self._get_minimum(last_term, t) for t in range(0, BITMAP.width, self.lane_count)]
        # Vectors beyond `depth` repeat the last one. With fixed shifts, they are masked off.
        whole_depth = self._round_down(INDEX(0), depth, self.lane_count)
        whole_mask = builder.lshr(BITMAP(-1), builder.sub(INDEX(BITMAP.width), whole_depth))
        with self._emit_loop(0, row_count) as row:
            bitmap = BITMAP(0)
            for index, term in enumerate(terms):
                flags = self._find_nonzero(self._get_submatrix(A, row, term))
                bits = builder.zext(builder.bitcast(flags, ir.IntType(self.lane_count)), BITMAP)
                bitmap = builder.or_(bitmap, builder.shl(bits, INDEX(index * self.lane_count)))
            bitmap = builder.or_(builder.and_(bitmap, whole_mask), builder.shl(bits, last_term))
            builder.store(bitmap, builder.gep(bitmaps, [row]))

    def _emit_column_bitmaps(
        self, A: Matrix, row_count: Value, depth: Value, bitmaps: Value
    ) -> None:
        """Each lane builds the bitmap of one row, in words as wide as an element."""
        builder, word_bits = self.builder, self.dtype.bitwidth
        words = ir.VectorType(ir.IntType(word_bits), self.lane_count)
        wide_words = ir.VectorType(BITMAP, self.lane_count)
        last_row = builder.sub(row_count, INDEX(self.lane_count))
        with self._emit_loop(0, row_count, self.lane_count) as start:
            row, result = self._get_minimum(start, last_row), wide_words(0)
            for first in range(0, BITMAP.width, word_bits):
                word = cgutils.alloca_once_value(builder, words(0))
                bit = cgutils.alloca_once_value(builder, words(1))
                with self._emit_loop(first, self._get_minimum(depth, first + word_bits)) as term:
                    flags = self._find_nonzero(self._get_submatrix(A, row, term))
                    bits = builder.select(flags, builder.load(bit), words(0))
                    builder.store(builder.or_(builder.load(word), bits), word)
                    builder.store(builder.shl(builder.load(bit), words(1)), bit)
                part = builder.zext(builder.load(word), wide_words)
                result = builder.or_(result, builder.shl(part, wide_words(first)))
            pointer = builder.bitcast(builder.gep(bitmaps, [row]), wide_words.as_pointer())
            builder.store(result, pointer, align=1)

    def _find_nonzero(self, matrix: Matrix) -> Value:
        """Return which lanes at the start of `matrix` are not zero. NaN is not zero."""
        return self.builder.fcmp_unordered("!=", self._load_vector(matrix, None), self.zeros)

    @contextmanager
    def _emit_bit_loop(self, bitmap: Value) -> Iterator[Value]:
        """Loop over the indices of the set bits of `bitmap`, in ascending order."""
        builder = self.builder
        remaining = cgutils.alloca_once_value(builder, bitmap)
        body, end = (builder.append_basic_block(name) for name in ("bits.body", "bits.end"))
        builder.cbranch(self._compare_integers("!=", bitmap, 0), body, end)
        builder.position_at_end(body)
        bits = builder.load(remaining)
        yield builder.cttz(bits, BOOLEAN(1))
        bits = builder.and_(bits, builder.sub(bits, BITMAP(1)))
        builder.store(bits, remaining)
        builder.cbranch(self._compare_integers("!=", bits, 0), body, end)
        builder.position_at_end(end)
