// Builds the graph of values from the units' flows, and from the statements of a kernel that has watches in it.
// A copy makes no new value. Without watches, a scalar is put down to the reads just before its use.
#include <cmath>
#include <utility>

#include "../core/core.h"
#include "../units/convert.h"
#include "ascend_emu/watch.h"
#include "substitutions.h"
#include "value_graph.h"

namespace ascend_emu {
namespace {

using Id = ValueGraph::Id;
using Maker = ValueGraph::Maker;
using Role = ValueGraph::Role;
using Value = ValueGraph::Value;

double number_at(Type type, const void* bytes) {
    if (type == Type::F64) return *static_cast<const double*>(bytes);
    float real = 0;
    int64_t integer = 0;
    is_real(type) ? decode(type, static_cast<const uint8_t*>(bytes), &real, 1)
                  : decode(type, static_cast<const uint8_t*>(bytes), &integer, 1);
    return is_real(type) ? real : static_cast<double>(integer);
}

bool is_same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

Role role_of(Op op) {
    if (op == Op::Max || op == Op::Min) return Role::Extreme;
    return op == Op::Add ? Role::Sum : Role::Step;
}

void append(std::vector<Id>& ids, const std::vector<Id>& more) { ids.insert(ids.end(), more.begin(), more.end()); }

class Derivation;
Derivation* watching = nullptr;

class Derivation : public Tracker {
public:
    // A negative core stands for all.
    explicit Derivation(int32_t core) : core_(core) {
        wants_every_scalar = true;
        watching = this;
    }
    ~Derivation() override { watching = nullptr; }

    bool is_following() const { return !graph_.is_full() && (core_ < 0 || Core::here().index == core_); }
    Substitutions& substitutions() { return substitutions_; }

    void on_flow(const Actor& actor, const Flow& flow) override {
        if (!is_following()) return;
        if (flow.kind == Flow::Part) {
            for (uint32_t lane = 0; lane < flow.from[0].count; ++lane)
                parts_.push_back(graph_.held_at(flow.from[0].address_of(lane)));
            return;
        }
        is_spent_ = true;
        if (bits_in(flow.to.type) < 8) {
            if (flow.op == Op::Compare) note_comparisons(flow);
            return graph_.put(flow.to.address(), flow.to.bytes(), ValueGraph::kNone);
        }
        // All are made before any is put, since the destination may be a source.
        const Maker maker = maker_of(actor);
        Id made[kChunk];
        for (uint32_t lane = 0; lane < flow.to.count; ++lane) made[lane] = make(maker, flow, lane);
        for (uint32_t lane = 0; lane < flow.to.count; ++lane) store(maker, flow.to, lane, made[lane]);
        parts_.clear();
    }

    void on_scalar_read(const Actor& actor, const Span& element, uint64_t bits) override {
        if (!is_following()) return;
        if (std::exchange(is_spent_, false)) call_.operands.clear();
        const Maker maker = maker_of(actor);
        Id id = read(maker, element, element.address(), number_at(element.type, &bits));
        // The index that picks an element of the input out of UB may be as wrong as that of the copy.
        if (!element.in_gm() && graph_[id].role == Role::Load)
            id = graph_.add(maker, Value(graph_[id]), integer_operands(id), call_.indices);
        call_.operands.push_back(id);
    }

    void on_scalar_write(const Actor& actor, const Span& element, uint64_t bits) override {
        if (!is_following()) return;
        const Maker maker = maker_of(actor);
        const double number = number_at(element.type, &bits);
        operands_ = call_.operands;
        for (const Statement& branch : branches_) append(operands_, branch.operands);
        store(maker, element, 0, computed(maker, element.type, number, operands_, call_.indices));
        is_spent_ = true;
    }

    void on_forget(const uint8_t* at, uint64_t bytes, Space) override {
        graph_.put(reinterpret_cast<uint64_t>(at), bytes, ValueGraph::kNone);
    }

    void explain(const Query& query, Json& answer) override {
        std::vector<Id> roots;
        for (uint64_t i = 0; i < query.count; ++i) roots.push_back(root_at(query.addresses[i], query.size));
        Json statements = Json::array();
        for (size_t number = 0; number < has_run_.size(); ++number) {
            if (has_run_[number]) statements.add(number);
        }
        answer.add("graph", graph_.describe(roots)).add("statements", statements).add("work", begun_ + graph_.size());
    }

    void begin(int32_t statement) {
        if (static_cast<size_t>(statement) >= has_run_.size()) has_run_.resize(statement + 1);
        has_run_[statement] = true;
        ++begun_;
        substitutions_.write_pending();
        call_.statement = statement;
        call_.operands.clear();
        call_.indices.clear();
        call_.result = ValueGraph::kNone;
        call_.uses = 0;
        is_spent_ = false;
    }

    // A scalar that no watched statement made, such as a field of the tiling, enters the graph where it is first used.
    void use(const SeenScalar& scalar) {
        const int32_t position = call_.uses++;
        if (!scalar.address) return;
        Id id = held_by(scalar);
        if (!id) put(scalar, id = graph_.add(maker_of(call_, position), value_of(scalar, !scalar.is_real), {}));
        take_up(call_, id);
    }

    void define(const SeenScalar& scalar) {
        const bool is_result = call_.result && is_same_number(graph_[call_.result].number, scalar.value);
        put(scalar, is_result ? call_.result : computed(call_, scalar));
    }

    void enter() { callers_.push_back(std::exchange(call_, {})); }

    // An argument is one of the caller's operands, or else computed from them by the caller's statement.
    void take(const SeenScalar& parameter) {
        // The kernel's own arguments come from the host.
        if (held_by(parameter) || callers_.empty() || callers_.back().statement < 0) return;
        Statement caller = callers_.back();
        const auto is_passed = [&](Id id) { return is_same_number(graph_[id].number, parameter.value); };
        const auto passed = std::find_if(caller.operands.begin(), caller.operands.end(), is_passed);
        if (passed != caller.operands.end()) return put(parameter, *passed);
        if (!parameter.is_real) {
            caller.operands.clear();
            std::vector<Id> alike;
            std::copy_if(caller.indices.begin(), caller.indices.end(), std::back_inserter(alike), is_passed);
            if (!alike.empty()) caller.indices = alike;
        }
        put(parameter, computed(caller, parameter, ValueGraph::kArgument));
    }

    void give(const SeenScalar& result) {
        if (callers_.empty()) return;
        append(call_.operands, call_.exits);
        callers_.back().result = computed(call_, result);
        take_up(callers_.back(), callers_.back().result);
    }

    void leave() {
        if (callers_.empty()) return;
        call_ = std::move(callers_.back());
        callers_.pop_back();
        is_spent_ = false;
    }

    void enter_branch() { branches_.emplace_back(); }

    void decide_branch(bool may_return) {
        if (branches_.empty()) return;
        if (may_return) append(call_.exits, call_.operands);
        branches_.back().statement = call_.statement;
        branches_.back().operands = call_.operands;
    }

    void choose(const SeenScalar& scalar) {
        if (branches_.empty() || branches_.back().operands.empty()) return;
        operands_ = branches_.back().operands;
        operands_.push_back(held_by(scalar));
        const Maker maker = maker_of(branches_.back(), ValueGraph::kResult);
        Value value = value_of(scalar, false);
        value.role = Role::Extreme;
        put(scalar, substituted(maker, graph_.add(maker, value, operands_), scalar));
    }

    void leave_branch() {
        if (!branches_.empty()) branches_.pop_back();
    }

private:
    // The statement that a function is at, and the scalars that it has taken so far.
    struct Statement {
        int32_t statement = -1;
        std::vector<Id> operands, indices;
        Id result = ValueGraph::kNone;  // of the last function that it called
        int32_t uses = 0;
        std::vector<Id> exits;  // of the conditions so far under which the function returns
    };

    Maker maker_of(const Actor& actor) const { return {actor, call_.statement}; }
    static Maker maker_of(const Statement& statement, int32_t part) {
        return {{0, "", Core::here().index, 0}, statement.statement, part};
    }

    static Value value_of(const SeenScalar& scalar, bool is_index) {
        return {scalar.value, is_index ? Role::Index : Role::Step, scalar.is_real ? Type::F32 : Type::I64};
    }

    void take_up(Statement& statement, Id id) {
        (graph_[id].role == Role::Index ? statement.indices : statement.operands).push_back(id);
    }

    static uint64_t bit_of(const Span& mask, uint32_t lane) { return 8 * mask.address() + lane; }

    // What a Compare has looked at goes into the Select that its bit decides.
    void note_comparisons(const Flow& flow) {
        const auto side = [&](int i, uint32_t lane) {
            return flow.from[i].at ? graph_.held_at(flow.from[i].address_of(lane)) : ValueGraph::kNone;
        };
        for (uint32_t lane = 0; lane < flow.to.count; ++lane)
            compared_[bit_of(flow.to, lane)] = {side(0, lane), side(1, lane)};
    }

    Id make(const Maker& maker, const Flow& flow, uint32_t lane) {
        const Type type = flow.to.type;
        if (flow.kind == Flow::Move) {
            const double number = number_at(type, flow.data + lane * size_of(type));
            return read(maker, flow.from[0], flow.from[0].address_of(lane), number);
        }
        // The second element of a fold is an index, and a fill has one result for all.
        const bool is_known = flow.results && !flow.is_summary && (flow.kind != Flow::Fold || lane == 0);
        const double number = is_known ? flow.results[flow.kind == Flow::Lanes ? lane : 0] : NAN;
        if (flow.kind == Flow::Fold) return graph_.add(maker, {number, role_of(flow.op), type}, parts_, call_.indices);
        const bool is_choice = flow.op == Op::Select && flow.values[2];
        const int chosen = is_choice ? flow.values[2][lane] == 0 : -1;
        operands_.clear();
        for (int i = 0; i < 3; ++i) {
            if (flow.from[i].at && (chosen < 0 || chosen == i))
                operands_.push_back(graph_.held_at(flow.from[i].address_of(lane)));
        }
        const auto bit = is_choice ? compared_.find(bit_of(flow.from[2], lane)) : compared_.end();
        if (bit != compared_.end()) operands_.insert(operands_.end(), bit->second.begin(), bit->second.end());
        if (!flow.takes_scalar || chosen == 0) return graph_.add(maker, {number, role_of(flow.op), type}, operands_);
        append(operands_, call_.operands);
        return graph_.add(maker, {number, Role::Step, type}, operands_, call_.indices);
    }

    // Returns this value, and those of the statement that may be in an address though they come from data or reals.
    const std::vector<Id>& integer_operands(Id first = ValueGraph::kNone) {
        operands_.assign(1, first);
        const auto is_integer = [&](Id id) { return !is_real(graph_[id].type); };
        std::copy_if(call_.operands.begin(), call_.operands.end(), std::back_inserter(operands_), is_integer);
        return operands_;
    }

    // A value that is read as another type is a new one.
    Id read(const Maker& maker, const Span& source, uint64_t address, double number) {
        const Id held = graph_.held_at(address);
        if (held == ValueGraph::kNone && source.in_gm())
            return graph_.add(maker, {number, Role::Load, source.type, address}, integer_operands(), call_.indices);
        if (held == ValueGraph::kNone) return graph_.add(maker, {number, Role::Step, source.type}, {});
        if (std::isnan(graph_[held].number)) graph_[held].number = number;
        if (is_same_number(graph_[held].number, number)) return held;
        return graph_.add(maker, {number, Role::Step, source.type}, {held});
    }

    void store(const Maker& maker, const Span& to, uint32_t lane, Id id) {
        graph_.put(to.address_of(lane), size_of(to.type), id);
        if (!to.in_gm()) {
            substitutions_.in_memory(maker.key(), graph_[id].number, to.type, to.address_of(lane));
        } else if (to.type == Type::F32) {
            stored_.push_back(id);
        }
    }

    Id computed(const Maker& maker, Type type, double number, const std::vector<Id>& operands,
                const std::vector<Id>& indices) {
        if (operands.size() == 1 && is_same_number(graph_[operands[0]].number, number)) return operands[0];
        double sum = 0;
        for (const Id operand : operands) sum += graph_[operand].number;
        const bool is_sum = operands.size() > 1 && static_cast<float>(sum) == static_cast<float>(number);
        return graph_.add(maker, {number, is_sum ? Role::Sum : Role::Step, type}, operands, indices);
    }

    Id computed(const Statement& statement, const SeenScalar& scalar, int32_t part = ValueGraph::kResult) {
        const Maker maker = maker_of(statement, part);
        const std::vector<Id>& indices = statement.indices;
        if (!scalar.is_real && statement.operands.empty()) {
            const bool is_copy = indices.size() == 1 && graph_[indices[0]].number == scalar.value;
            return is_copy ? indices[0] : graph_.add(maker, value_of(scalar, true), indices);
        }
        const Type type = value_of(scalar, false).type;
        return substituted(maker, computed(maker, type, scalar.value, statement.operands, indices), scalar);
    }

    Id substituted(const Maker& maker, Id id, const SeenScalar& scalar) {
        if (substitutions_.in_place(maker.key(), graph_[id].number)) scalar.assign(scalar.address, graph_[id].number);
        return id;
    }

    // The stack is reused unseen, so a variable must still have the value that was put there.
    Id held_by(const SeenScalar& scalar) {
        const Id id = graph_.held_at(reinterpret_cast<uint64_t>(scalar.address));
        return id && is_same_number(graph_[id].number, scalar.value) ? id : ValueGraph::kNone;
    }

    void put(const SeenScalar& scalar, Id id) { graph_.put(reinterpret_cast<uint64_t>(scalar.address), 1, id); }

    // The host may have moved an element since it was stored. A float32 that only one store had is known by its value.
    Id root_at(uint64_t address, uint32_t size) {
        const Id held = graph_.held_at(address);
        if (held || size != sizeof(float)) return held;
        const auto is_alike = [&](Id id) { return graph_[id].number == *reinterpret_cast<const float*>(address); };
        const auto first = std::find_if(stored_.begin(), stored_.end(), is_alike);
        const auto is_another = [&](Id id) { return id != *first && is_alike(id); };
        return first == stored_.end() || std::any_of(first, stored_.end(), is_another) ? ValueGraph::kNone : *first;
    }

    const int32_t core_;
    ValueGraph graph_;
    Substitutions substitutions_;
    Statement call_;
    std::vector<Statement> callers_;
    std::vector<Statement> branches_;  // the conditions of those that are running
    bool is_spent_ = false;            // the operands have been used, and the next read starts afresh
    std::vector<Id> parts_, operands_;
    std::unordered_map<uint64_t, std::array<Id, 2>> compared_;  // by the bit of a mask
    std::vector<Id> stored_;                                    // to GM, as float32
    std::vector<bool> has_run_;
    uint64_t begun_ = 0;  // statements, on all cores
};

bool is_watching() { return watching && watching->is_following(); }

}  // namespace

void begin_statement(int32_t number) {
    if (watching) watching->begin(number);
}
void use_scalar(const SeenScalar& scalar) {
    if (is_watching()) watching->use(scalar);
}
void define_scalar(const SeenScalar& scalar) {
    if (scalar.address && is_watching()) watching->define(scalar);
}
void enter_function() {
    if (is_watching()) watching->enter();
}
void take_argument(const SeenScalar& scalar) {
    if (scalar.address && is_watching()) watching->take(scalar);
}
void give_result(const SeenScalar& scalar) {
    if (scalar.address && is_watching()) watching->give(scalar);
}
void leave_function() {
    if (is_watching()) watching->leave();
}
void enter_branch() {
    if (is_watching()) watching->enter_branch();
}
void decide_branch(bool may_return) {
    if (is_watching()) watching->decide_branch(may_return);
}
void choose_scalar(const SeenScalar& scalar) {
    if (scalar.address && is_watching()) watching->choose(scalar);
}
void leave_branch() {
    if (is_watching()) watching->leave_branch();
}

}  // namespace ascend_emu

#pragma GCC visibility push(default)

// Starts a graph of this core's values, in place of the other shadows. `ascend_emu_track` ends it.
extern "C" void ascend_emu_derive(int32_t core) {
    ascend_emu::trackers().clear();
    ascend_emu::trackers().push_back(std::make_unique<ascend_emu::Derivation>(core));
}

// For as long as that graph lasts, the maker with this key gives `replacement` wherever it would give `original`.
extern "C" void ascend_emu_substitute(int64_t maker, double original, double replacement) {
    ascend_emu::watching->substitutions().add(maker, original, replacement);
}

#pragma GCC visibility pop
