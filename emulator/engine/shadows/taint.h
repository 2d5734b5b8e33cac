// A mark that elements pass on to whatever is made from them, and that names where it began.
#pragma once

#include <map>
#include <unordered_map>

#include "tracker.h"

namespace ascend_emu {

class Taint : public Tracker {
public:
    void on_flow(const Actor& actor, const Flow& flow) override;
    void on_scalar_read(const Actor& actor, const Span& element, uint64_t bits) override;
    void on_scalar_write(const Actor& actor, const Span& element, uint64_t bits) override;
    void on_forget(const uint8_t* at, uint64_t bytes, Space) override;
    void explain(const Query& query, Json& answer) override;

protected:
    using Tag = uint16_t;  // 0: no mark

    // Marks are stored only once there are any, and the tags of most flows need never be cleared.
    struct Tags {
        Tag lanes[kChunk];
        uint32_t count = 0;
        bool any = false;

        Tag operator[](uint32_t lane) const { return any ? lanes[count > 1 ? lane : 0] : 0; }
        void set(uint32_t lane, Tag tag) {
            if (!any) std::fill_n(lanes, count, 0);
            any = true;
            lanes[lane] = tag;
        }
    };

    // `key` names this taint in the answer to a query.
    explicit Taint(const char* key) : key_(key) {}

    // May mark elements of a source as they are read. `data` holds their bytes.
    virtual void mark_source(const Actor&, const Span&, const uint8_t* /*data*/, Tags&) {}
    // May mark or clear the lanes of a result, which come with the marks of their sources.
    virtual void mark_result(const Actor&, const Flow&, Tags&) {}

    // Marks one element, in place of any mark that it had.
    void mark(const Span& element, Tag tag) {
        if (tag) *tag_at(element.address(), true) = tag;
    }

    // Gives an element the mark of another, if that has one.
    void pass_on(const Span& from, const Span& to) {
        Tags tags;
        read(from, tags);
        if (tags.any) write(to, tags);
    }

    // A site gets up to `most` origins, and then goes on using its last. `describe` fills in the facts of a new one.
    template <typename Describe>
    Tag origin(const Actor& actor, int variant, uint32_t most, Describe describe) {
        auto& [count, tag] = by_site_[{actor.site_key, variant}];
        if (count >= most || origins_.size() == UINT16_MAX) return tag;
        ++count;
        describe(origins_.emplace_back(Origin{actor}).facts);
        return tag = origins_.size();
    }

private:
    struct Origin {
        Actor actor;
        Json facts = Json::object();
    };
    static constexpr uint64_t kPageBytes = 4096;

    // There is one tag for every two bytes.
    Tag* tag_at(uint64_t address, bool create);
    Tag common_tag(const Flow& flow);
    Tag inherited_tag(const Flow& flow, uint32_t lane, Tag common) const;
    bool has_pages(const Span& span) const;
    void read(const Span& span, Tags& tags);
    void write(const Span& span, const Tags& tags);

    const char* key_;
    std::unordered_map<uint64_t, std::unique_ptr<Tag[]>> pages_;
    uint64_t last_page_ = 0;
    Tag* last_tags_ = nullptr;
    std::vector<Origin> origins_;
    std::map<std::pair<int64_t, int>, std::pair<uint32_t, Tag>> by_site_;
    Tag folding_ = 0;
    // The latest marked real and integer that the scalar unit has read.
    Tag scalar_real_ = 0, scalar_integer_ = 0;
    Tags sources_[3], result_;
};

}  // namespace ascend_emu
