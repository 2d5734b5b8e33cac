// Makes a file's `kernel_entry` a function that tasks may name. The build puts this after the file.
//
// Each such file is a program of its own on the device, and all of them use the same names. So it is compiled as a
// whole program, of which only these two functions keep a global name.
#pragma once

#include "entry.h"
#include "program_abi.h"

#define ASCEND_EMU_EXPORTED extern "C" __attribute__((visibility("default"), externally_visible))

#define ASCEND_EMU_TASK_FUNCTION(id) \
    ASCEND_EMU_EXPORTED void ascend_emu_task_function_##id(int64_t* words) { kernel_entry(words); }

// The engine looks for a launch's lines in the library of its kernel, so the launch is made from here.
ASCEND_EMU_EXPORTED void ascend_emu_launch_task(const ascend_emu::Task& task) {
    using namespace ascend_emu;
    static const Task* current;
    current = &task;
    const auto on_vector = [](const Value*) {
        const int32_t lane = block_index() % cores_per_block();
        if (current->on_lanes[lane]) current->enter(current->on_lanes[lane], group_index(), block_count(), lane);
    };
    Kernel kernel{task.name, 0, on_vector, 0, kAutoSync, kRawPointers, &loads_scalars};
    kernel.run_on_cube = [](const Value*, const void*) {
        if (current->on_cube) current->enter(current->on_cube, group_index(), block_count(), 0);
    };
    if (task.on_lanes[1] || (task.on_cube && task.on_lanes[0])) {
        kernel.mix = CoreMix::OneToTwo;
    } else if (task.on_cube) {
        kernel.mix = CoreMix::CubeOnly;
    }
    register_kernel(kernel);
    launch(task.name, task.blocks, nullptr, 0);
}
