"""The FP-growth search, on flat arrays.

A pattern is extended only by ranks below its last one. Its conditional base therefore consists of the ranks
that precede the last one in the rows that contain the pattern, minus infrequent ranks and the last one's
ancestors. Equal rows are merged, which compresses the base as an FP-tree would, but without pointers.
A dense base that is extended only by pairs is stored as bitsets instead.

The search uses an explicit stack, so it can return when a buffer is full and resume on the next call.
"""

from typing import NamedTuple

import numpy as np

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.prefetch import prefetch_row
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.fpgrowth.bitsets import count_intersections, fill_matrix, get_matrix_size, is_dense_base
from hierarules_spark.fpgrowth.rows import COUNTER, HEADER_SIZE, LENGTH, WEIGHT

# The fields of a stack frame, which represents a pattern to extend.
RANK = 0  # the last rank of the pattern
DEPTH = 1  # the number of ranks before it
POSTINGS_START, POSTINGS_END = 2, 3  # the range of `Rows.postings` that lists the pattern's rows
ARENA_BUFFER_END, ARENA_POSTINGS_END = 4, 5  # the used lengths of the arena's arrays
PART_INDEX, PART_COUNT = 6, 7  # the frame covers the rank `r` if `r % PART_COUNT == PART_INDEX`
CONSTRAINT_BITS = 8  # the union over the ranks before the last
BITSET_INDEX = 9  # if not 0, the postings' range is a bitset matrix, and this is the index of RANK in it
FRAME_SIZE = 10

# The fields of the state that persists between calls.
FRAME_COUNT = 0
ITEMSET_COUNT = 1  # in the output buffer
MAX_INFREQUENT_COUNT = 2
REQUIRED_BUFFER, REQUIRED_POSTINGS, REQUIRED_FRAMES = 3, 4, 5  # total capacities for the top frame
REQUIRED_ITEMSETS, REQUIRED_RANKS = 6, 7  # free capacities of the output buffer for the top frame
STATE_SIZE = 8

HASH_TABLE_SIZE = 1 << 16
_HASH_SHIFT = np.uint64(48)  # selects the 16 high bits
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class SearchParameters(NamedTuple):
    """The conditions under which an itemset is emitted."""

    min_count: np.ndarray  # per rank
    ancestors: RaggedArray  # per rank
    constraint_bits: np.ndarray  # per rank
    all_constraint_bits: int  # the union that an itemset of `max_size` ranks must have
    max_size: int
    counter_count: int
    eligible_counter_count: int  # only this many leading counters contribute to reaching `min_count`


class Rows(NamedTuple):
    """Rows with an inverted index."""

    buffer: np.ndarray  # the concatenated rows
    postings: np.ndarray  # int64: for each indexed rank in turn, the offsets of the rows that contain it


class Workspace(NamedTuple):
    """Scratch arrays. Between patterns, `totals`, `counts` and `rank_mask` are 0 for every rank."""

    totals: np.ndarray  # [rank]
    counts: np.ndarray  # [rank, counter]; the extra last row counts the pattern itself
    rank_mask: np.ndarray  # [rank]
    extensions: np.ndarray  # the ranks that occur in the conditional base, and then only the frequent ones
    pattern: np.ndarray  # the ranks of the current pattern
    hash_table: np.ndarray  # offsets of projected rows; a collision replaces the entry


class OutputBuffer(NamedTuple):
    """Itemset `i` is `ranks[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray
    ranks: np.ndarray
    counts: np.ndarray  # [itemset, counter]


@compile_kernel
def search_itemsets(
    shard: Rows,
    arena: Rows,
    stack: np.ndarray,
    state: np.ndarray,
    parameters: SearchParameters,
    workspace: Workspace,
    output: OutputBuffer,
) -> None:
    """Extend patterns until `stack` is empty, or an array has less than its REQUIRED capacity in `state`.

    Frames of depth 0 refer to `shard`. Deeper frames refer to conditional bases, which are stored in `arena`.
    """
    # Emitting and pushing are inline: as separate functions they would update the reference count of every
    # array in their arguments on each call, which doubles the time of a search with small conditional bases.
    totals, counts, rank_mask, extensions, pattern, _ = workspace
    while state[FRAME_COUNT]:
        top = state[FRAME_COUNT] - 1
        frame = stack[top]
        rank, depth = frame[RANK], frame[DEPTH]
        part_index, part_count = frame[PART_INDEX], frame[PART_COUNT]
        base_start, postings_end = frame[ARENA_BUFFER_END], frame[ARENA_POSTINGS_END]
        pattern_bits = frame[CONSTRAINT_BITS] | parameters.constraint_bits[rank]
        buffer, postings = arena if depth else shard
        row_offsets = postings[frame[POSTINGS_START] : frame[POSTINGS_END]]
        pattern[depth] = rank

        if frame[BITSET_INDEX]:
            occurrence_count = 0
            candidate_count = count_intersections(
                row_offsets, frame[BITSET_INDEX], extensions, totals, counts
            )
        else:
            candidate_count, occurrence_count = _count_extensions(buffer, row_offsets, rank, workspace)
        extension_count = _select_frequent_extensions(candidate_count, rank, parameters, workspace, state)
        itemset_size = depth + 2
        needs_projection = itemset_size < parameters.max_size and extension_count > 1

        state[REQUIRED_BUFFER], state[REQUIRED_POSTINGS] = base_start, postings_end
        uses_bitsets = False
        if needs_projection:
            frequent_total = 0
            for index in range(extension_count):
                frequent_total += totals[extensions[index]]
            occurrence_count = min(occurrence_count, frequent_total)
            uses_bitsets = (
                itemset_size + 1 == parameters.max_size
                and counts[-1].sum() == len(row_offsets)  # a bit cannot represent a weight
                and is_dense_base(len(row_offsets), extension_count, occurrence_count)
            )
        if uses_bitsets:
            state[REQUIRED_POSTINGS] += get_matrix_size(counts[-1], extension_count)
        elif needs_projection:
            state[REQUIRED_BUFFER] += occurrence_count + HEADER_SIZE * (len(row_offsets) + 1) + 1
            state[REQUIRED_POSTINGS] += occurrence_count
        state[REQUIRED_FRAMES] = top + extension_count
        state[REQUIRED_ITEMSETS] = extension_count + 1
        state[REQUIRED_RANKS] = (extension_count + 1) * itemset_size
        has_capacity = (
            state[REQUIRED_BUFFER] <= len(arena.buffer)
            and state[REQUIRED_POSTINGS] <= len(arena.postings)
            and state[REQUIRED_FRAMES] <= len(stack)
            and state[REQUIRED_ITEMSETS] <= len(output.counts) - state[ITEMSET_COUNT]
            and state[REQUIRED_RANKS] <= len(output.ranks) - output.offsets[state[ITEMSET_COUNT]]
        )

        # Emit the extended patterns that the frame covers. Part 0 of a prefix also emits the prefix itself.
        if has_capacity and depth == 0 and part_index == 0:
            itemset = _append_itemset(output, state, pattern, depth + 1)
            for counter in range(parameters.counter_count):
                output.counts[itemset, counter] = counts[-1, counter]
        for index in range(extension_count):
            extension = extensions[index]
            is_allowed = itemset_size < parameters.max_size or (
                itemset_size == parameters.max_size
                and pattern_bits | parameters.constraint_bits[extension] == parameters.all_constraint_bits
            )
            if has_capacity and is_allowed and (part_count == 1 or extension % part_count == part_index):
                pattern[depth + 1] = extension
                itemset = _append_itemset(output, state, pattern, itemset_size)
                for counter in range(parameters.counter_count):
                    output.counts[itemset, counter] = (
                        counts[extension, counter] if parameters.counter_count > 1 else totals[extension]
                    )
            totals[extension] = 0
            for counter in range(parameters.counter_count):
                counts[extension, counter] = 0
        if not has_capacity:
            return  # the frame remains on the stack, and the next call counts it again

        # Replace the frame with one per extension that it covers.
        frame_count, base_end = top, base_start
        if uses_bitsets:
            matrix_start, postings_end = postings_end, state[REQUIRED_POSTINGS]
            matrix = arena.postings[matrix_start:postings_end]
            fill_matrix(buffer, row_offsets, rank, extensions[:extension_count], counts[-1], totals, matrix)
            for index in range(1, extension_count):
                if extensions[index] % part_count == part_index:
                    stack[frame_count, RANK], stack[frame_count, BITSET_INDEX] = extensions[index], index + 1
                    stack[frame_count, POSTINGS_START] = matrix_start
                    stack[frame_count, POSTINGS_END] = postings_end
                    frame_count += 1
        elif needs_projection:
            base_end = _project_rows(buffer, row_offsets, frame, extension_count, arena.buffer, workspace)
            for index in range(extension_count):
                rank_mask[extensions[index]] = part_count == 1 or extensions[index] % part_count == part_index
            # `totals` stores row counts and then cursors. A row's first rank has no extension in that row.
            count_postings(arena.buffer, base_start, base_end, 1, rank_mask, totals)
            for index in range(extension_count):
                extension = extensions[index]
                if totals[extension]:
                    stack[frame_count, RANK], stack[frame_count, POSTINGS_START] = extension, postings_end
                    postings_end += totals[extension]
                    stack[frame_count, POSTINGS_END], stack[frame_count, BITSET_INDEX] = postings_end, 0
                    totals[extension] = stack[frame_count, POSTINGS_START]
                    frame_count += 1
            write_postings(arena, base_start, base_end, 1, rank_mask, totals)
            for index in range(extension_count):
                totals[extensions[index]] = rank_mask[extensions[index]] = 0
        for index in range(top, frame_count):
            stack[index, DEPTH], stack[index, CONSTRAINT_BITS] = depth + 1, pattern_bits
            stack[index, ARENA_BUFFER_END], stack[index, ARENA_POSTINGS_END] = base_end, postings_end
            stack[index, PART_INDEX], stack[index, PART_COUNT] = 0, 1
        state[FRAME_COUNT] = frame_count


@compile_kernel
def _count_extensions(
    buffer: np.ndarray, row_offsets: np.ndarray, rank: int, workspace: Workspace
) -> tuple[int, int]:
    """Count the ranks that precede `rank` in the rows at `row_offsets`, and list them in `extensions`.

    Return the number of distinct ranks and the unweighted number of their occurrences.
    """
    totals, counts, extensions = workspace.totals, workspace.counts, workspace.extensions
    has_multiple_counters = counts.shape[1] > 1
    candidate_count = occurrence_count = 0
    is_dense = rank <= 2 * len(row_offsets)  # scanning `totals` is then cheaper than tracking first writes
    counts[-1] = 0
    for row_index, row in enumerate(row_offsets):
        prefetch_row(buffer, row_offsets, row_index)
        weight, counter = buffer[row + WEIGHT], buffer[row + COUNTER]
        counts[-1, counter] += weight
        index = np.uint64(row + HEADER_SIZE)  # Numba omits the negative-index check for unsigned indices
        while buffer[index] != rank:
            extension = buffer[index]
            if not is_dense:
                extensions[np.uint64(candidate_count)] = extension
                candidate_count += totals[extension] == 0
            totals[extension] += weight
            if has_multiple_counters:
                counts[extension, counter] += weight
            index += np.uint64(1)
        occurrence_count += int(np.int64(index)) - row - HEADER_SIZE
    for extension in range(rank * is_dense):
        extensions[np.uint64(candidate_count)] = extension
        candidate_count += totals[extension] != 0
    return candidate_count, occurrence_count


@compile_kernel
def _select_frequent_extensions(
    candidate_count: int, rank: int, parameters: SearchParameters, workspace: Workspace, state: np.ndarray
) -> int:
    """Remove infrequent ranks and ancestors of `rank` from `extensions`, sort it, and return its length."""
    totals, counts, extensions = workspace.totals, workspace.counts, workspace.extensions
    ancestors = parameters.ancestors
    for index in range(ancestors.offsets[rank], ancestors.offsets[rank + 1]):
        totals[ancestors.values[index]] = 0
    min_count = parameters.min_count[rank]
    extension_count = 0
    for index in range(candidate_count):
        extension = extensions[index]
        count = totals[extension]
        if count >= min_count and parameters.eligible_counter_count < parameters.counter_count:
            count = 0
            for counter in range(parameters.eligible_counter_count):
                count += counts[extension, counter]
        if count >= min_count:
            extensions[extension_count] = extension
            extension_count += 1
        else:
            state[MAX_INFREQUENT_COUNT] = max(state[MAX_INFREQUENT_COUNT], count)
            totals[extension] = 0
            if parameters.counter_count > 1:
                for counter in range(parameters.counter_count):
                    counts[extension, counter] = 0
    sort_span(extensions, 0, extension_count)
    return extension_count


@compile_kernel
def _append_itemset(output: OutputBuffer, state: np.ndarray, ranks: np.ndarray, size: int) -> int:
    """Append `ranks[:size]` to `output`, and return its itemset index."""
    itemset = state[ITEMSET_COUNT]
    start = output.offsets[itemset]
    for index in range(size):
        output.ranks[start + index] = ranks[index]
    output.offsets[itemset + 1] = start + size
    state[ITEMSET_COUNT] += 1
    return itemset


@compile_kernel
def _project_rows(
    source: np.ndarray,
    row_offsets: np.ndarray,
    frame: np.ndarray,
    extension_count: int,
    target: np.ndarray,
    workspace: Workspace,
) -> int:
    """Write the conditional base of `frame` to `target` at its ARENA_BUFFER_END; return the end offset."""
    rank_mask, hash_table = workspace.rank_mask, workspace.hash_table
    rank, end = frame[RANK], frame[ARENA_BUFFER_END]
    for index in range(extension_count):
        rank_mask[workspace.extensions[index]] = 1
    max_weight = np.iinfo(target.dtype).max
    slot_count = 16
    while slot_count < min(2 * len(row_offsets), HASH_TABLE_SIZE):
        slot_count *= 2
    hash_table[:slot_count] = -1
    for row_index, row in enumerate(row_offsets):
        prefetch_row(source, row_offsets, row_index)
        weight, counter = source[row + WEIGHT], source[row + COUNTER]
        read_index, write_index = np.uint64(row + HEADER_SIZE), np.uint64(end + HEADER_SIZE)
        row_hash = np.uint64(counter)
        while source[read_index] != rank:
            extension = source[read_index]
            target[write_index] = extension  # branchless append: the next write overwrites a masked rank
            write_index += rank_mask[extension]
            row_hash = (
                (row_hash + extension + np.uint64(1)) * _HASH_MULTIPLIER if rank_mask[extension] else row_hash
            )
            read_index += np.uint64(1)
        length = np.int64(write_index) - end - HEADER_SIZE
        if length < 2:  # the row contains no pair of extensions
            continue
        target[end + WEIGHT], target[end + COUNTER], target[end + LENGTH] = weight, counter, length
        slot = np.int64(row_hash >> _HASH_SHIFT) & (slot_count - 1)
        other_row, field = hash_table[slot], COUNTER  # the comparison covers every field except WEIGHT
        while (
            other_row >= 0
            and field < HEADER_SIZE + length
            and target[other_row + field] == target[end + field]
        ):
            field += 1
        if field == HEADER_SIZE + length and target[other_row + WEIGHT] <= max_weight - weight:
            target[other_row + WEIGHT] += weight
        else:
            hash_table[slot] = end
            end += HEADER_SIZE + int(length)
    for index in range(extension_count):
        rank_mask[workspace.extensions[index]] = 0
    return end


@compile_kernel
def count_postings(
    buffer: np.ndarray, start: int, end: int, skip_count: int, rank_mask: np.ndarray, row_counts: np.ndarray
) -> None:
    """Add to `row_counts` the number of rows in `buffer[start:end]` that contain each rank in `rank_mask`.

    The first `skip_count` ranks of each row are ignored.
    """
    while start < end:
        row_end = start + HEADER_SIZE + int(buffer[start + LENGTH])
        for index in range(start + HEADER_SIZE + skip_count, row_end):
            row_counts[buffer[index]] += rank_mask[buffer[index]]
        start = row_end


@compile_kernel
def write_postings(
    rows: Rows, start: int, end: int, skip_count: int, rank_mask: np.ndarray, cursors: np.ndarray
) -> None:
    """Write the offset of each row that `count_postings` counts to `rows.postings`, at the rank's cursor."""
    buffer, postings = rows
    while start < end:
        row_end = start + HEADER_SIZE + int(buffer[start + LENGTH])
        for index in range(start + HEADER_SIZE + skip_count, row_end):
            rank = buffer[index]
            if rank_mask[rank]:
                postings[cursors[rank]] = start
                cursors[rank] += 1
        start = row_end


@compile_kernel
def sort_span(values: np.ndarray, start: int, end: int) -> None:
    """Sort `values[start:end]` in place. Shellsort is fast on short spans, and compiles quickly."""
    gap = 1
    while gap * 9 < end - start:
        gap = 3 * gap + 1
    while gap:
        for index in range(start + gap, end):
            value = values[index]
            while index >= start + gap and values[index - gap] > value:
                values[index] = values[index - gap]
                index -= gap
            values[index] = value
        gap //= 3
