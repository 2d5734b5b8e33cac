// Two tasks, of which the second reads what the first has made.
#include "pto_orchestration_api.h"

extern "C" void make_plan(const ChipTaskArgs& given) {
    PTO2Runtime* const runtime = framework_current_runtime();
    const MixedKernels doubling{INVALID_KERNEL_ID, 0, INVALID_KERNEL_ID};
    CoreTaskArgs first, second;
    first.add_input(given.tensor(0).ref());
    first.add_output({given.tensor(0).ref().buffer.size});
    first.scalars = second.scalars = given.scalars;
    second.add_input(runtime->ops->submit_task(runtime, doubling, first).get_ref(0));
    second.add_input(given.tensor(1).ref());
    runtime->ops->submit_task(runtime, doubling, second);
}
