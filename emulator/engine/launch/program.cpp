// Runs the `main` of a standalone program inside the worker.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "../options.h"
#include "ascend_emu/program_abi.h"
#include "core_scheduler.h"

namespace ascend_emu {
namespace {

std::jmp_buf program_end;
int exit_status;

}  // namespace

ProgramHooks program_hooks;

void set_tiling_key(uint64_t key) { options.tiling_key = key; }
bool is_on_core() { return CoreScheduler::current != nullptr; }

}  // namespace ascend_emu

#pragma GCC visibility push(default)

// This is std::random_device. A program is run more than once, and must make the same inputs each time.
extern "C" unsigned __wrap__ZNSt13random_device9_M_getvalEv(void*) { return std::rand(); }

// Programs are linked with --wrap=exit. Callers take exit for noexcept, so it cannot throw.
extern "C" [[noreturn]] void __wrap_exit(int status) {
    ascend_emu::exit_status = status;
    std::longjmp(ascend_emu::program_end, 1);
}

// Returns the text of an exception that left `main`, or null.
extern "C" const char* ascend_emu_run_program(int (*main)(int, char**), int count, char** words,
                                              const ascend_emu::ProgramHooks* hooks, int* status) {
    using namespace ascend_emu;
    static std::string thrown;
    thrown.clear();
    program_hooks = *hooks;
    try {
        if (!setjmp(program_end)) exit_status = main(count, words);
    } catch (const std::exception& error) {
        thrown = error.what();
    }
    program_hooks = {};
    std::cout.flush();
    std::fflush(nullptr);
    *status = exit_status;
    return thrown.empty() ? nullptr : thrown.c_str();
}

#pragma GCC visibility pop
