// Builds the graph of values from the units' flows, and from the statements of a kernel that has watches in it.
// A copy makes no new value. Without watches, a scalar is put down to the reads just before its use.
#include <cmath>
#include <utility>

#include "../core/core.h"
#include "../units/convert.h"
#include "ascend_emu/watch.h"
#include "value_graph.h"

namespace ascend_emu {
namespace {

using Id = ValueGraph::Id;
using Role = ValueGraph::Role;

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

    void on_flow(const Actor& actor, const Flow& flow) override {
        if (!is_following()) return;
        if (flow.kind == Flow::Part) {
            for (uint32_t lane = 0; lane < flow.from[0].count; ++lane)
                parts_.push_back(graph_.held_at(flow.from[0].address_of(lane)));
            return;
        }
        is_spent_ = true;
        if (bits_in(flow.to.type) < 8) return graph_.put(flow.to.address(), flow.to.bytes(), ValueGraph::kNone);
        // All are made before any is put, since the destination may be a source.
        Id made[kChunk];
        for (uint32_t lane = 0; lane < flow.to.count; ++lane) made[lane] = make(maker_of(actor), flow, lane);
        for (uint32_t lane = 0; lane < flow.to.count; ++lane)
            graph_.put(flow.to.address_of(lane), size_of(flow.to.type), made[lane]);
        parts_.clear();
    }

    void on_scalar_read(const Actor& actor, const Span& element, uint64_t bits) override {
        if (!is_following()) return;
        if (std::exchange(is_spent_, false)) call_.operands.clear();
        call_.operands.push_back(read(maker_of(actor), element, element.address(), number_at(element.type, &bits)));
    }

    void on_scalar_write(const Actor& actor, const Span& element, uint64_t bits) override {
        if (!is_following()) return;
        const Id id = computed(maker_of(actor), element.type, number_at(element.type, &bits), call_.operands);
        graph_.put(element.address(), element.bytes(), id);
        is_spent_ = true;
    }

    void on_forget(const uint8_t* at, uint64_t bytes, Space) override {
        graph_.put(reinterpret_cast<uint64_t>(at), bytes, ValueGraph::kNone);
    }

    void explain(const Query& query, Json& answer) override {
        std::vector<Id> roots;
        for (uint64_t i = 0; i < query.count; ++i) roots.push_back(graph_.held_at(query.addresses[i]));
        Json statements = Json::array();
        for (size_t number = 0; number < has_run_.size(); ++number) {
            if (has_run_[number]) statements.add(number);
        }
        answer.add("graph", graph_.describe(roots)).add("statements", statements);
    }

    void begin(int32_t statement) {
        if (static_cast<size_t>(statement) >= has_run_.size()) has_run_.resize(statement + 1);
        has_run_[statement] = true;
        call_.statement = statement;
        call_.operands.clear();
        call_.result = ValueGraph::kNone;
        is_spent_ = false;
    }

    void use(const SeenScalar& scalar) {
        if (const Id id = held_by(scalar)) call_.operands.push_back(id);
    }

    void define(const SeenScalar& scalar) {
        const bool is_result = call_.result && is_same_number(graph_.value_of(call_.result), scalar.value);
        put(scalar, is_result ? call_.result : computed(call_, scalar));
    }

    void enter() { callers_.push_back(std::exchange(call_, {})); }

    // An argument is one of the caller's operands, or else computed from them by the caller's statement.
    void take(const SeenScalar& parameter) {
        if (held_by(parameter) || callers_.empty()) return;
        std::vector<Id>& operands = callers_.back().operands;
        const auto is_passed = [&](Id id) { return is_same_number(graph_.value_of(id), parameter.value); };
        const auto passed = std::find_if(operands.begin(), operands.end(), is_passed);
        if (passed != operands.end()) return put(parameter, *passed);
        put(parameter, parameter.is_real ? computed(callers_.back(), parameter, "argument") : ValueGraph::kNone);
    }

    void give(const SeenScalar& result) {
        if (callers_.empty()) return;
        callers_.back().result = computed(call_, result);
        callers_.back().operands.push_back(callers_.back().result);
    }

    void leave() {
        if (callers_.empty()) return;
        call_ = std::move(callers_.back());
        callers_.pop_back();
        is_spent_ = false;
    }

private:
    // The statement that a function is at, and the scalars that it has taken so far.
    struct Statement {
        int32_t statement = -1;
        std::vector<Id> operands;
        Id result = ValueGraph::kNone;  // of the last function that it called
    };

    ValueGraph::Maker maker_of(const Actor& actor) const { return {actor.site_key, actor.api, call_.statement}; }

    Id make(const ValueGraph::Maker& maker, const Flow& flow, uint32_t lane) {
        const Type type = flow.to.type;
        if (flow.kind == Flow::Move) {
            const double value = number_at(type, flow.data + lane * size_of(type));
            return read(maker, flow.from[0], flow.from[0].address_of(lane), value);
        }
        // The second element of a fold is an index, and a fill has one result for all.
        const bool is_known = flow.results && (flow.kind != Flow::Fold || lane == 0);
        const double value = is_known ? flow.results[flow.kind == Flow::Lanes ? lane : 0] : NAN;
        if (flow.kind == Flow::Fold) return graph_.add(maker, role_of(flow.op), type, value, parts_);
        const int chosen = flow.op == Op::Select && flow.values[2] ? flow.values[2][lane] == 0 : -1;
        operands_.clear();
        for (int i = 0; i < 3; ++i) {
            if (flow.from[i].at && (chosen < 0 || chosen == i))
                operands_.push_back(graph_.held_at(flow.from[i].address_of(lane)));
        }
        if (flow.takes_scalar && chosen != 0)
            operands_.insert(operands_.end(), call_.operands.begin(), call_.operands.end());
        return graph_.add(maker, flow.takes_scalar ? Role::Step : role_of(flow.op), type, value, operands_);
    }

    // A value that is read as another type is a new one.
    Id read(const ValueGraph::Maker& maker, const Span& source, uint64_t address, double value) {
        const Id held = graph_.held_at(address);
        if (held == ValueGraph::kNone)
            return graph_.add(maker, source.in_gm() ? Role::Load : Role::Step, source.type, value, {});
        if (std::isnan(graph_.value_of(held))) graph_.value_of(held) = value;
        if (is_same_number(graph_.value_of(held), value)) return held;
        return graph_.add(maker, Role::Step, source.type, value, {held});
    }

    Id computed(const ValueGraph::Maker& maker, Type type, double value, const std::vector<Id>& operands) {
        if (operands.size() == 1 && is_same_number(graph_.value_of(operands[0]), value)) return operands[0];
        double sum = 0;
        for (const Id operand : operands) sum += graph_.value_of(operand);
        const bool is_sum = operands.size() > 1 && static_cast<float>(sum) == static_cast<float>(value);
        return graph_.add(maker, is_sum ? Role::Sum : Role::Step, type, value, operands);
    }

    // An integer that no data went into is a count or an index, and no value of the formula.
    Id computed(const Statement& statement, const SeenScalar& scalar, const char* as = "") {
        if (!scalar.is_real && statement.operands.empty()) return ValueGraph::kNone;
        const Type type = scalar.is_real ? Type::F32 : Type::I64;
        return computed({0, as, statement.statement}, type, scalar.value, statement.operands);
    }

    // The stack is reused unseen, so a variable must still have the value that was put there.
    Id held_by(const SeenScalar& scalar) {
        const Id id = graph_.held_at(reinterpret_cast<uint64_t>(scalar.address));
        return id && is_same_number(graph_.value_of(id), scalar.value) ? id : ValueGraph::kNone;
    }

    void put(const SeenScalar& scalar, Id id) { graph_.put(reinterpret_cast<uint64_t>(scalar.address), 1, id); }

    const int32_t core_;
    ValueGraph graph_;
    Statement call_;
    std::vector<Statement> callers_;
    bool is_spent_ = false;  // the operands have been used, and the next read starts afresh
    std::vector<Id> parts_, operands_;
    std::vector<bool> has_run_;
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
    if (is_watching()) watching->define(scalar);
}
void enter_function() {
    if (is_watching()) watching->enter();
}
void take_argument(const SeenScalar& scalar) {
    if (is_watching()) watching->take(scalar);
}
void give_result(const SeenScalar& scalar) {
    if (is_watching()) watching->give(scalar);
}
void leave_function() {
    if (is_watching()) watching->leave();
}

}  // namespace ascend_emu

// Starts a graph of this core's values, in place of the other shadows. `ascend_emu_track` ends it.
extern "C" __attribute__((visibility("default"))) void ascend_emu_derive(int32_t core) {
    ascend_emu::trackers().clear();
    ascend_emu::trackers().push_back(std::make_unique<ascend_emu::Derivation>(core));
}
