// Hands a step to the unit of its family.
#include "units.h"

namespace ascend_emu {

bool run_step(const Step& step, LocalMemories& memory) {
    if (step.instruction.op == Op::Copy && step.instruction.dst.space == Space::L1) {
        for (const auto& tracker : trackers()) tracker->on_matrix_step(step);
    }
    switch (family_of(step.instruction.op)) {
        case Family::Copy: run_copy(step, memory); break;
        case Family::Lanes: run_lanes(step, memory); break;
        case Family::Move: run_move(step, memory); break;
        case Family::Fill: run_fill(step, memory); break;
        case Family::Clobber: run_clobber(step, memory); break;
        case Family::Gather: return run_gather(step, memory);
        case Family::GatherMask: return run_gather_mask(step, memory);
        case Family::Rearrange: run_rearrange(step, memory); break;
        case Family::Transpose: run_transpose_blocks(step, memory); break;
        case Family::Sort: run_sort(step, memory); break;
        case Family::Merge: run_merge(step, memory); break;
        case Family::Reduce: run_reduction(step, memory); break;
        case Family::Matrix: run_matrix(step, memory); break;
        case Family::Function: break;  // its body is the kernel's own code
    }
    return true;
}

}  // namespace ascend_emu
