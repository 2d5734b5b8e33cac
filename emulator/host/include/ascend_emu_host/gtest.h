// GoogleTest, as far as kernels' test programs use it. Of its options there are --gtest_list_tests, and --gtest_filter
// with one whole name.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace testing {

class Test {
public:
    virtual ~Test() = default;

    static void SetUpTestSuite() {}
    static void TearDownTestSuite() {}
    static void SetUpTestCase() {}
    static void TearDownTestCase() {}
    static bool HasFailure();
    static bool HasFatalFailure() { return HasFailure(); }

    void Run() {
        SetUp();
        if (!HasFailure()) TestBody();
        TearDown();
    }

protected:
    virtual void SetUp() {}
    virtual void TearDown() {}
    virtual void TestBody() = 0;
};

struct TestInfo {
    const char* name() const { return own_name; }
    const char* test_suite_name() const { return suite; }
    const char* test_case_name() const { return suite; }

    const char *suite, *own_name;
    void (*run)();
};

struct UnitTest {
    static UnitTest* GetInstance() {
        static UnitTest only;
        return &only;
    }

    const TestInfo* current_test_info() const { return current; }

    int Run() {
        has_failed = false;
        for (const TestInfo& test : tests) {
            const std::string name = std::string(test.suite) + "." + test.own_name;
            if (name.find("DISABLED_") != std::string::npos) continue;
            if (lists) std::cout << "test: " << name << "\n";
            if (lists || (!filter.empty() && filter != name)) continue;
            current = &test;
            test.run();
        }
        return has_failed;
    }

    std::vector<TestInfo> tests;
    const TestInfo* current = nullptr;
    std::string filter;
    bool lists = false, has_failed = false;
};

inline bool Test::HasFailure() { return UnitTest::GetInstance()->has_failed; }

inline void InitGoogleTest(int* count, char** words) {
    UnitTest& all = *UnitTest::GetInstance();
    all.filter.clear();
    all.lists = false;
    for (const std::string word : std::vector<const char*>(words, words + *count)) {
        if (word == "--gtest_list_tests") all.lists = true;
        if (word.rfind("--gtest_filter=", 0) == 0) all.filter = word.substr(word.find('=') + 1);
    }
}

struct Message {
    template <typename T>
    Message& operator<<(const T& part) {
        text << part;
        return *this;
    }

    Message& operator<<(std::ostream& (*)(std::ostream&)) { return *this; }

    std::ostringstream text;
};

// Assigning gives void, so that an assertion can return it.
struct Outcome {
    void operator=(const Message& message) const {
        UnitTest::GetInstance()->has_failed |= is_failure;
        std::cout << (is_failure ? "test failure: " : "test skipped: ") << what << " " << message.text.str() << "\n";
    }

    const char* what;
    bool is_failure = true;
};

template <typename Case>
bool add_test(const char* suite, const char* name) {
    const auto run = [] {
        Case::set_up_suite();
        Case().Run();
        Case::tear_down_suite();
    };
    UnitTest::GetInstance()->tests.push_back({suite, name, run});
    return true;
}

// The two may be four units in the last place apart.
template <typename Real>
bool are_almost_equal(Real a, Real b) {
    for (int step = 0; step < 4; ++step) a = std::nextafter(a, b);
    return a == b;
}

}  // namespace testing

inline int RUN_ALL_TESTS() { return testing::UnitTest::GetInstance()->Run(); }

// This is the `main` of a program that has none.
extern "C" __attribute__((used, visibility("default"))) inline int ascend_emu_default_main(int count, char** words) {
    testing::InitGoogleTest(&count, words);
    return RUN_ALL_TESTS();
}

#define ASCEND_EMU_TEST(Base, suite, name)                                                                 \
    class suite##_##name##_Test : public Base {                                                            \
    public:                                                                                                \
        static void set_up_suite() { SetUpTestSuite(), SetUpTestCase(); }                                  \
        static void tear_down_suite() { TearDownTestSuite(), TearDownTestCase(); }                         \
        void TestBody() override;                                                                          \
    };                                                                                                     \
    static const bool suite##_##name##_is_added = testing::add_test<suite##_##name##_Test>(#suite, #name); \
    void suite##_##name##_Test::TestBody()
#define TEST(suite, name) ASCEND_EMU_TEST(::testing::Test, suite, name)
#define TEST_F(suite, name) ASCEND_EMU_TEST(suite, suite, name)

#define ASCEND_EMU_OUTCOME(...) ::testing::Outcome{__VA_ARGS__} = ::testing::Message()
#define ASCEND_EMU_HOLDS(ending, what, ...) \
    if (__VA_ARGS__) {                      \
    } else                                  \
        ending ASCEND_EMU_OUTCOME(what)
#define ASCEND_EMU_RELATION(ending, a, relation, b) ASCEND_EMU_HOLDS(ending, #a " " #relation " " #b, (a)relation(b))
#define ASCEND_EMU_NEAR(ending, a, b, most) \
    ASCEND_EMU_HOLDS(ending, #a " is near " #b, std::fabs(double(a) - double(b)) <= (most))
#define ASCEND_EMU_ALMOST(ending, Real, a, b) \
    ASCEND_EMU_HOLDS(ending, #a " == " #b, ::testing::are_almost_equal<Real>(a, b))

#define ADD_FAILURE() ASCEND_EMU_OUTCOME("")
#define FAIL() return ADD_FAILURE()
#define SUCCEED() ::testing::Message()
#define GTEST_SKIP() return ASCEND_EMU_OUTCOME("", false)
#define SCOPED_TRACE(...) (void)0
#define EXPECT_TRUE(...) ASCEND_EMU_HOLDS(, #__VA_ARGS__, __VA_ARGS__)
#define EXPECT_FALSE(...) EXPECT_TRUE(!(__VA_ARGS__))
#define EXPECT_EQ(a, b) ASCEND_EMU_RELATION(, a, ==, b)
#define EXPECT_NE(a, b) ASCEND_EMU_RELATION(, a, !=, b)
#define EXPECT_LT(a, b) ASCEND_EMU_RELATION(, a, <, b)
#define EXPECT_LE(a, b) ASCEND_EMU_RELATION(, a, <=, b)
#define EXPECT_GT(a, b) ASCEND_EMU_RELATION(, a, >, b)
#define EXPECT_GE(a, b) ASCEND_EMU_RELATION(, a, >=, b)
#define EXPECT_NEAR(a, b, most) ASCEND_EMU_NEAR(, a, b, most)
#define EXPECT_FLOAT_EQ(a, b) ASCEND_EMU_ALMOST(, float, a, b)
#define EXPECT_DOUBLE_EQ(a, b) ASCEND_EMU_ALMOST(, double, a, b)
#define ASSERT_TRUE(...) ASCEND_EMU_HOLDS(return, #__VA_ARGS__, __VA_ARGS__)
#define ASSERT_FALSE(...) ASSERT_TRUE(!(__VA_ARGS__))
#define ASSERT_EQ(a, b) ASCEND_EMU_RELATION(return, a, ==, b)
#define ASSERT_NE(a, b) ASCEND_EMU_RELATION(return, a, !=, b)
#define ASSERT_LT(a, b) ASCEND_EMU_RELATION(return, a, <, b)
#define ASSERT_LE(a, b) ASCEND_EMU_RELATION(return, a, <=, b)
#define ASSERT_GT(a, b) ASCEND_EMU_RELATION(return, a, >, b)
#define ASSERT_GE(a, b) ASCEND_EMU_RELATION(return, a, >=, b)
#define ASSERT_NEAR(a, b, most) ASCEND_EMU_NEAR(return, a, b, most)
#define ASSERT_FLOAT_EQ(a, b) ASCEND_EMU_ALMOST(return, float, a, b)
#define ASSERT_DOUBLE_EQ(a, b) ASCEND_EMU_ALMOST(return, double, a, b)
