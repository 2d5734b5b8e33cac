#include "mover.h"

namespace ascend_emu {

void Mover::add(const Element& to, const Element& from, uint32_t count, uint32_t source_count) {
    runs_.push_back(
        {memory_.span(to, to.address, count), memory_.span(from, from.address, source_count), staged_.size()});
    const Span& source = runs_.back().from;
    staged_.insert(staged_.end(), source.at, source.at + source.bytes());
}

void Mover::commit() {
    for (const Run& run : runs_) {
        auto* to = const_cast<uint8_t*>(run.to.at);
        if (run.from.count == run.to.count) {
            std::memcpy(to, &staged_[run.staged], run.to.bytes());
        } else {
            fill_with(to, run.to.bytes(), repeated(&staged_[run.staged], run.to.type));
        }
    }
    if (is_tracking()) announce_runs();
    runs_.clear();
    staged_.clear();
}

// Where sources are overwritten, the shadows too must go by way of the staging memory.
void Mover::announce_runs() const {
    const Access& written = step_.accesses.empty() ? Access{} : step_.accesses.back();
    const bool in_place = std::any_of(step_.accesses.begin(), step_.accesses.end(), [&](const Access& access) {
        return !access.write && written.write && access.region.overlaps(written.region);
    });
    const auto staged = [this](const Run& run) {
        return Span{&staged_[run.staged], run.from.type, run.from.count, Space::Hidden};
    };
    if (in_place) {
        for (const Run& run : runs_) announce_move(step_.actor, staged(run), run.from);
    }
    for (const Run& run : runs_) announce_move(step_.actor, run.to, in_place ? staged(run) : run.from);
}

}  // namespace ascend_emu
