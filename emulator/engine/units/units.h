// The execution units. They carry a step out on memory, and know nothing of when or whether it is safe.
#pragma once

#include "../core/step.h"
#include "../memory/local_memory.h"
#include "../shadows/tracker.h"

namespace ascend_emu {

// Returns false if a gather, whose addresses depend on data, leaves its memory.
bool run_step(const Step& step, LocalMemories& memory);
// Changes every real element that the step has written to a local memory, by differing amounts.
void perturb(const Step& step, LocalMemories& memory);
// Returns how many elements a GatherMask will keep.
uint64_t count_kept(const Step& step, const LocalMemories& memory);

// There is one of these for each family of operations.
void run_copy(const Step& step, LocalMemories& memory);
void run_lanes(const Step& step, LocalMemories& memory);
void run_move(const Step& step, LocalMemories& memory);
void run_fill(const Step& step, LocalMemories& memory);
void run_clobber(const Step& step, LocalMemories& memory);
bool run_gather(const Step& step, LocalMemories& memory);
bool run_gather_mask(const Step& step, LocalMemories& memory);
void run_rearrange(const Step& step, LocalMemories& memory);
void run_transpose_blocks(const Step& step, LocalMemories& memory);
void run_sort(const Step& step, LocalMemories& memory);
void run_merge(const Step& step, LocalMemories& memory);
void run_reduction(const Step& step, LocalMemories& memory);
void run_integer_reduction(const Step& step, LocalMemories& memory);
// The units for matrices are in cube/.
void run_matrix(const Step& step, LocalMemories& memory);

// Combines these bytes with those at an address of GM, by the step's atomic mode and type.
void store_atomically(const Step& step, const Allocation& owner, uint64_t to, Span from);

// Returns how many lanes of a reduction make one result within a repeat.
inline uint32_t group_lanes(const Step& step) {
    const Instruction& in = step.instruction;
    if (in.op == Op::ReducePair) return 2;
    return in.op == Op::ReduceBlock ? kBlockBytes / size_of(in.a.type) : step.coverage.lanes;
}

// Returns the lane operation that combines two values as a fold does.
constexpr Op op_of(Fold fold) {
    if (fold == Fold::Sum) return Op::Add;
    return fold == Fold::Max ? Op::Max : Op::Min;
}

}  // namespace ascend_emu
