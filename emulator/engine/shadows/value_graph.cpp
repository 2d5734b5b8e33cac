#include "value_graph.h"

namespace ascend_emu {
namespace {

constexpr size_t kMostValues = 8u << 20, kMostOperands = 24u << 20, kMostPages = 16u << 10;
constexpr size_t kMostDescribed = 400000, kMostMakers = 60000;
constexpr int32_t kPartsOfAStatement = 1024;
const char* const kRoleNames[] = {"load", "step", "sum", "extreme", "index"};

}  // namespace

// The keys of sites are positive.
int64_t ValueGraph::Maker::key() const {
    return actor.site_key ? actor.site_key : -(int64_t{statement + 2} * kPartsOfAStatement + part);
}

ValueGraph::ValueGraph() : nodes_(1) {}

bool ValueGraph::is_full() const {
    return nodes_.size() > kMostValues || operands_.size() > kMostOperands || pages_.size() > kMostPages ||
           makers_.size() > kMostMakers;
}

ValueGraph::Id ValueGraph::add(const Maker& maker, const Value& value, const std::vector<Id>& operands,
                               const std::vector<Id>& indices) {
    const auto [known, is_new] = maker_numbers_.try_emplace(maker.key(), 0);
    if (is_new) {
        known->second = makers_.size();
        makers_.emplace_back(maker, nodes_.size());
    }
    const auto first = static_cast<uint32_t>(operands_.size());
    std::copy_if(operands.begin(), operands.end(), std::back_inserter(operands_), [](Id id) { return id != kNone; });
    operands_.insert(operands_.end(), indices.begin(), indices.end());
    nodes_.push_back({value, first, static_cast<uint32_t>(operands_.size() - first), maker.actor.tile, known->second,
                      static_cast<uint32_t>(maker.actor.core)});
    return nodes_.size() - 1;
}

ValueGraph::Id ValueGraph::held_at(uint64_t address) const {
    const auto page = pages_.find(address / kPageBytes);
    return page == pages_.end() ? kNone : (*page->second)[address % kPageBytes];
}

void ValueGraph::put(uint64_t address, uint64_t bytes, Id id) {
    for (const uint64_t end = address + bytes; address < end;) {
        const uint64_t count = std::min(end - address, kPageBytes - address % kPageBytes);
        auto page = pages_.find(address / kPageBytes);
        if (page == pages_.end() && id != kNone)
            page = pages_.emplace(address / kPageBytes, std::make_unique<std::array<Id, kPageBytes>>()).first;
        if (page != pages_.end()) std::fill_n(page->second->begin() + address % kPageBytes, count, id);
        address += count;
    }
}

bool ValueGraph::reach(Id root, std::vector<bool>& is_reached, size_t& count) const {
    std::vector<Id> found;
    const auto visit = [&](Id id) {
        if (!is_reached[id]) is_reached[id] = true, found.push_back(id);
    };
    visit(root);
    for (size_t next = 0; next < found.size(); ++next) {
        const Node& node = nodes_[found[next]];
        std::for_each_n(operands_.begin() + node.first_operand, node.operands, visit);
    }
    if (count + found.size() > kMostDescribed) {
        for (const Id id : found) is_reached[id] = false;
        return false;
    }
    count += found.size();
    return true;
}

Json ValueGraph::describe(const std::vector<Id>& roots) const {
    std::vector<bool> is_reached(nodes_.size());
    size_t count = 0;
    for (const Id root : roots) {
        if (root != kNone && !reach(root, is_reached, count)) break;
    }
    Json values = Json::array(), makers = Json::array(), places_of_roots = Json::array();
    std::unordered_map<Id, int64_t> places;
    for (Id id = 1; id < nodes_.size(); ++id) {
        if (!is_reached[id]) continue;
        const Node& node = nodes_[id];
        Json operands = Json::array(), row = Json::array();
        for (uint32_t i = 0; i < node.operands; ++i) operands.add(places[operands_[node.first_operand + i]]);
        row.add(uint32_t(node.maker)).add(kRoleNames[static_cast<int>(node.value.role)]).add(name_of(node.value.type));
        values.add(row.add(node.value.number)
                       .add(operands)
                       .add(node.value.source)
                       .add(uint32_t(node.core))
                       .add(uint32_t(node.tile)));
        places.emplace(id, places.size());
    }
    for (const auto& [maker, first] : makers_) {
        Json row = Json::array().add(maker.key()).add(maker.actor.site_key).add(maker.actor.api);
        makers.add(row.add(maker.statement).add(maker.part).add(nodes_[first].value.number));
    }
    for (const Id root : roots) places_of_roots.add(places.count(root) ? places[root] : -1);
    return Json::object().add("values", values).add("makers", makers).add("roots", places_of_roots);
}

}  // namespace ascend_emu
