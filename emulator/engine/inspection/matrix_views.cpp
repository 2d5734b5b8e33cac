// Learns how the matrices in local memories are laid out, so that a snapshot can show them row by row.
//
// Bytes have a layout only in how an instruction takes them. A copy from GM, an Mmad and a Fixpipe each write a whole
// matrix. L0A and L0B are often filled a fractal at a time, so there the Mmad that reads them next has the say.
#include "../core/core.h"
#include "inspection.h"

namespace ascend_emu {
namespace {

class MatrixViews : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        if (!Inspection::current.aim || step.pipe == Pipe::S) return;
        const Instruction& in = step.instruction;
        const MatrixWork& work = step.matrix;
        if (in.op == Op::Mmad) {
            learn_from_reader(in.a, {in.a.type, work.rows, work.depth, work.a});
            learn_from_reader(in.b, {in.b.type, work.depth, work.columns, work.b});
        }
        if (in.dst.in_gm() || in.dst.starts_with(in.a) || in.dst.starts_with(in.b)) return;
        const bool writes_whole =
            in.op == Op::Mmad || in.op == Op::ConvertMatrix || (in.op == Op::MoveMatrix && in.a.in_gm());
        if (writes_whole && work.count == 1) {
            Inspection::current.views[key_of(in.dst)] = {in.dst.type, work.rows, work.columns, work.dst};
        } else {
            Inspection::current.views.erase(key_of(in.dst));
        }
    }

private:
    std::tuple<int32_t, Space, uint64_t> key_of(const Element& first) const {
        return {core_.index, first.space, first.address};
    }

    void learn_from_reader(const Element& first, const MatrixView& view) {
        Inspection::current.views[key_of(first)] = view;
        for (Snapshot& snapshot : Inspection::current.snapshots) {
            if (!snapshot.view && snapshot.core == core_.index && snapshot.start.starts_with(first))
                snapshot.view = view;
        }
    }
};

const ObserverRegistration<MatrixViews> matrix_views;

}  // namespace
}  // namespace ascend_emu
