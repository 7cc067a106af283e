#include "meta/internal/collection.h"

#include <algorithm>
#include <functional>
#include <future>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "support/matchers.h"
#include "support/test_scope.h"
#include "tensormeta/meta/expression.h"
#include "tensormeta/meta/known_values.h"

namespace tensormeta {
namespace {

struct Held {
  explicit Held(Value held) : value(std::move(held)) {}
  void Mark(Marker& marker) const { marker.Keep(value); }

  Value value;
  Root root{this};
};

// Each test must leave nothing behind, which also lets the leak checker see every freed node.
class CollectionTest : public testing::Test {
 protected:
  void TearDown() override {
    collector.Collect();
    EXPECT_EQ(CountExpressions(), before);
  }

  // Other tests' expressions are never freed, so these have names of their own.
  static SymInt Size(int64_t number) { return Dim(Text("collected", number), {.max = 4096}); }

  const size_t before = CountExpressions();
  Collector collector;
};

// Stays inside a trace on a thread of its own, until it is told to go on.
class PausedTrace {
 public:
  template <class First, class Then>
  PausedTrace(First first, Then then)
      : thread_([this, first, then] {
          const TestScope scope;
          const SymInt held = first();
          has_paused_.set_value();
          may_go_on_.get_future().wait();
          then(held);
        }) {
    paused_.wait();
  }
  ~PausedTrace() {
    may_go_on_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> has_paused_;
  std::future<void> paused_ = has_paused_.get_future();
  std::promise<void> may_go_on_;
  std::thread thread_;
};

TEST_F(CollectionTest, EverNewSymbolsAndConstantsStayBounded) {
  const Held kept(Size(0));
  size_t most = 0;
  for (int64_t i = 1; i < 12'000; ++i) {
    collector.CollectIfDue();
    const SymInt sum = Size(i) + ToSymInt(kept.value.number()) * (i + 1);
    ASSERT_EQ(Text(sum), Text(i + 1, "*collected0 + collected", i));
    most = std::max(most, CountExpressions() - before);
  }
  EXPECT_LT(most, 9000);
}

TEST_F(CollectionTest, ARootKeepsItsPartsAndTheirIdentity) {
  const Held kept(Value::List({FloorDiv(Size(1) * Size(2) + 1, 3), Scalar(Size(3)) * 0.7}));
  collector.Collect();
  EXPECT_EQ(Text(kept.value), "[(collected1*collected2 + 1) // 3, collected3 * 0.7]");
  EXPECT_TRUE(Identical(kept.value.list()[0], FloorDiv(Size(1) * Size(2) + 1, 3)));
}

TEST_F(CollectionTest, AViewKeepsTheSizesOfItsStorage) {
  const Held view(Tensor({Size(1) + 4}).View({4}, {1}, 0));
  collector.Collect();
  EXPECT_EQ(Text(view.value.tensor().storage_bytes()), "4*collected1 + 16");
}

TEST_F(CollectionTest, ATensorKeepsTheValuesThatItCarries) {
  const Held held(Tensor({1}, kInt64));
  SetKnownValues(held.value.tensor(), [](Ints) { return Scalar(Size(1) * 2); });
  collector.Collect();
  EXPECT_EQ(Text(KnownValues(held.value.tensor())->at(0)), "2*collected1");
}

TEST_F(CollectionTest, ARememberedAnswerIsNeverAFreedOne) {
  const Held kept(Size(1));
  const SymInt size = ToSymInt(kept.value.number());
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(Text(size + 1, ", ", size < 5), "collected1 + 1, collected1 <= 4");
    collector.Collect();
    EXPECT_EQ(CountExpressions(), before + 1);
  }
}

TEST_F(CollectionTest, NoHandleIsUsedTwice) {
  std::set<int64_t> seen;
  for (int64_t i = 0; i < 300; ++i) {
    EXPECT_TRUE(seen.insert(Size(i % 2).word()).second);
    collector.Collect();
  }
}

TEST_F(CollectionTest, AStaleHandleIsAnError) {
  const SymInt size = Size(1);
  const SymBool condition = size > 7;
  const Scalar real = Scalar(size) * 0.7;
  for (int64_t i = 2; i < 200; ++i) Size(i);  // So that their page goes back to the system.
  collector.Collect();
  const SymInt again = Size(1);
  const std::vector<std::function<void()>> uses = {
      [&] { Text(size); },
      [&] { size + 1; },
      [&] { return size == again; },
      [&] { Max(size, again); },
      [&] { FloorDiv(again, size); },
      [&] { Typical(size); },
      [&] { Example(size); },
      [&] { GuardInt(size); },
      [&] { Simplify(size); },
      [&] { BoundsOf(size); },
      [&] { AsSymbol(size); },
      [&] { OperationOf(size); },
      [&] { Provable(condition); },
      [&] { !condition; },
      [&] { condition&(again > 1); },
      [&] { Select(condition, 1, 2); },
      [&] { real + 1.5; },
      [&] { return real < 2.0; },
      [&] { FloorToInt(real); },
  };
  for (size_t i = 0; i < uses.size(); ++i) {
    EXPECT_THAT(uses[i], testing::ThrowsMessage<Error>(testing::HasSubstr("had been freed"))) << i;
  }
}

TEST_F(CollectionTest, NothingIsFreedFromInsideATrace) {
  const TestScope scope;
  const SymInt size = Size(1) + 1;
  collector.Collect();
  EXPECT_EQ(Text(size), "collected1 + 1");
}

TEST_F(CollectionTest, AnotherThreadKeepsWhatItMadeAndNoMore) {
  const PausedTrace other([] { return Size(1) * 3; },
                          [](SymInt held) { EXPECT_EQ(Text(held + 1), "3*collected1 + 1"); });
  collector.Collect();
  for (int64_t i = 2; i < 6; ++i) {
    Size(i);
    collector.Collect();
    EXPECT_EQ(CountExpressions(), before + 2);
  }
}

TEST_F(CollectionTest, AnotherThreadsTraceKeepsWhatItTookFromARootThatHasGone) {
  std::optional<Held> root(std::in_place, Size(1) * 3);
  collector.Collect();
  const PausedTrace other([&] { return ToSymInt(root->value.number()); },
                          [](SymInt held) { EXPECT_EQ(Text(held), "3*collected1"); });
  root.reset();
  collector.Collect();
  collector.Collect();
}

}  // namespace
}  // namespace tensormeta
