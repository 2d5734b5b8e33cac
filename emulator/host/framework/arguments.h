// What the generated function aclnn<Op>GetWorkspaceSize receives from a caller that may have its types wrong.
#pragma once

#include "../../engine/json.h"
#include "prototype.h"

namespace ascend_emu {

// An attribute that a device may read as another value than the caller meant.
struct Misreading {
    const char* cause;
    size_t attribute;
    Attribute meant, read;
    bool is_always_wrong;  // as opposed to wrong for some values, or on some hosts
    Json facts;
};

struct Received {
    uint64_t words[kMostWords] = {};
    double reals[kMostReals] = {};
    std::vector<Misreading> misreadings;
};

// Notes the mistake and throws a Refusal if the arguments do not land in parameters of their kind.
Received receive(const Prototype& prototype, const Call& call);

// Only sorts the arguments, for an operator whose parameters are not known here.
Received receive_unchecked(const Call& call);

// The arguments that came in these registers, from the code at `caller`. Empty if their types cannot be told.
std::vector<Argument> arguments_from(const void* caller, const uint64_t* words, const double* reals);

}  // namespace ascend_emu
