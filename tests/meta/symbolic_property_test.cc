// Builds random expressions beside their values at every point of a small grid, which plain
// integer arithmetic gives. TENSORMETA_SEEDS sets how many seeds each test tries.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "support/matchers.h"
#include "support/test_scope.h"

namespace tensormeta {
namespace {

using Point = std::array<int64_t, 3>;

// An expression, and its value at each point. Conditions have the values 0 and 1.
struct Sample {
  Scalar expression;
  std::vector<int64_t> values;

  SymInt integer() const { return ToSymInt(expression); }
  SymBool condition() const { return ToSymBool(expression); }
};

int64_t Floor(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

class World {
 public:
  explicit World(int seed) : random_(seed) {
    for (const int64_t a : {1, 2, 3, 4, 6, 8, 13, 24}) {
      for (const int64_t b : {0, 1, 2, 3, 4, 8, 9}) {
        for (const int64_t c : {-7, -2, -1, 0, 1, 2, 4, 12}) points_.push_back({a, b, c});
      }
    }
    possible_.assign(points_.size(), true);
  }

  int Below(int limit) { return static_cast<int>(random_() % limit); }

  Sample Integer(int depth) {
    if (depth == 0 || Below(8) == 0) return Leaf();
    const Sample x = Integer(depth - 1);
    const Sample y = Integer(Below(depth));
    const SymInt a = x.integer();
    const SymInt b = y.integer();
    const bool divides = std::ranges::count(y.values, 0) == 0;
    const auto zip = [&](SymInt result, auto function) { return Zip(result, x, y, function); };
    switch (Below(divides ? 11 : 7)) {
      case 0:
        return zip(a + b, [](int64_t p, int64_t q) { return p + q; });
      case 1:
      case 2:
        return zip(a - b, [](int64_t p, int64_t q) { return p - q; });
      case 3:
        return zip(a * b, [](int64_t p, int64_t q) { return p * q; });
      case 4:
        return zip(Min(a, b), [](int64_t p, int64_t q) { return std::min(p, q); });
      case 5:
        return zip(Max(a, b), [](int64_t p, int64_t q) { return std::max(p, q); });
      case 6: {
        const Sample test = Condition(depth - 1);
        Sample chosen{Select(test.condition(), a, b), x.values};
        for (size_t k = 0; k < points_.size(); ++k) {
          if (test.values[k] == 0) chosen.values[k] = y.values[k];
        }
        return Remember(chosen);
      }
      case 7:
      case 8:
        return zip(FloorDiv(a, b), Floor);
      default:
        return zip(Mod(a, b), [](int64_t p, int64_t q) { return p - q * Floor(p, q); });
    }
  }

  Sample Condition(int depth) {
    if (depth > 0 && Below(5) == 0) {
      const Sample x = Condition(depth - 1);
      const Sample y = Condition(depth - 1);
      return Below(2) == 0 ? Zip(x.condition() & y.condition(), x, y, std::logical_and<>())
                           : Zip(x.condition() | y.condition(), x, y, std::logical_or<>());
    }
    const Sample x = Integer(depth);
    const Sample y = Integer(Below(depth + 1));
    switch (Below(4)) {
      case 0:
        return Zip(x.integer() == y.integer(), x, y, std::equal_to<>());
      case 1:
        return Zip(x.integer() != y.integer(), x, y, std::not_equal_to<>());
      case 2:
        return Zip(x.integer() < y.integer(), x, y, std::less<>());
      default:
        return Zip(x.integer() >= y.integer(), x, y, std::greater_equal<>());
    }
  }

  // Requires a random condition that some point meets, and rules out the others.
  void Assume() {
    const Sample fact = Below(3) == 0 ? Congruence() : Condition(Below(3));
    if (!Somewhere(fact, 1)) return;
    ASSERT_TRUE(Require(fact.condition())) << Text(fact.expression);
    for (size_t k = 0; k < points_.size(); ++k) possible_[k] = possible_[k] && fact.values[k] == 1;
  }

  bool Somewhere(const Sample& sample, int64_t value) const {
    for (size_t k = 0; k < points_.size(); ++k) {
      if (possible_[k] && sample.values[k] == value) return true;
    }
    return false;
  }

  // Evaluates at a few of the points that are possible.
  void ExpectValues(const Scalar& expression, const Sample& sample) {
    const size_t first = Below(static_cast<int>(points_.size()));
    for (size_t step = 0, tried = 0; step < points_.size() && tried < 10; ++step) {
      const size_t k = (first + step * 45) % points_.size();
      if (!possible_[k]) continue;
      ++tried;
      const Point& point = points_[k];
      const Scalar value = Substitute(
          expression, [&](const Symbol& symbol) { return Scalar(point[symbol.name[0] - 'a']); });
      ASSERT_EQ(value.integer(), sample.values[k]) << Text(expression, " at ", point);
    }
  }

 private:
  // Random conditions seldom say that one thing divides another.
  Sample Congruence() {
    const Sample x = Remember(Integer(Below(2)));
    const Sample y = Leaf();
    if (std::ranges::count(y.values, 0) > 0) return Condition(1);
    const int64_t rest = Below(4) == 0 ? 1 : 0;
    Zip(FloorDiv(x.integer(), y.integer()), x, y, Floor);
    return Zip(Mod(x.integer(), y.integer()) == rest, x, y,
               [rest](int64_t p, int64_t q) { return p - q * Floor(p, q) == rest; });
  }

  Sample Leaf() {
    // Parts that recur are what the rules for cancelling need.
    if (!small_.empty() && Below(3) == 0) return small_[Below(static_cast<int>(small_.size()))];
    const int which = Below(5);
    const int64_t constant = Below(4) == 0 ? Below(13) - 4 : Below(4) + 1;
    Sample leaf{which < 3 ? symbols_[which] : SymInt(constant), {}};
    for (const Point& point : points_) leaf.values.push_back(which < 3 ? point[which] : constant);
    return leaf;
  }

  template <class Function>
  Sample Zip(const Scalar& expression, const Sample& x, const Sample& y, Function function) {
    Sample result{expression, x.values};
    for (size_t k = 0; k < points_.size(); ++k)
      result.values[k] = function(x.values[k], y.values[k]);
    return Remember(result);
  }

  Sample Remember(const Sample& sample) {
    const auto [least, most] = std::ranges::minmax(sample.values);
    if (sample.expression.is_int() && -100 < least && most < 100 &&
        Text(sample.expression).size() < 30) {
      small_.push_back(sample);
    }
    return sample;
  }

  std::mt19937 random_;
  std::array<SymInt, 3> symbols_ = {Dim("a"), Dim("b", {.min = 0, .max = 9}),
                                    Dim("c", {.min = std::nullopt})};
  std::vector<Point> points_;
  std::vector<bool> possible_;
  std::vector<Sample> small_;
};

int SeedCount() {
  const char* text = std::getenv("TENSORMETA_SEEDS");
  return text == nullptr ? 40 : static_cast<int>(std::strtol(text, nullptr, 10));
}

template <class Check>
void ForEachWorld(Check check) {
  for (int seed = 0; seed < SeedCount() && !testing::Test::HasFailure(); ++seed) {
    TestScope scope;
    World world(seed);
    for (int facts = seed % 5; facts > 0; --facts) world.Assume();
    SCOPED_TRACE(Text("seed ", seed, ", given ", scope.assertions));
    for (int round = 0; round < 12; ++round) check(world);
  }
}

TEST(SymbolicPropertyTest, SimplifyingKeepsTheValue) {
  ForEachWorld([](World& world) {
    const Sample sample = world.Integer(3);
    world.ExpectValues(sample.expression, sample);
    world.ExpectValues(Simplify(sample.integer()), sample);
  });
}

TEST(SymbolicPropertyTest, WhatIsProvableIsTrue) {
  int proofs = 0;
  ForEachWorld([&proofs](World& world) {
    const Sample claim = world.Condition(2);
    world.ExpectValues(claim.expression, claim);
    for (const bool expected : {true, false}) {
      if (!Provable(expected ? claim.condition() : !claim.condition())) continue;
      if (!claim.expression.is_constant()) ++proofs;
      EXPECT_FALSE(world.Somewhere(claim, expected ? 0 : 1)) << Text(claim.expression);
    }
  });
  EXPECT_GT(proofs, SeedCount() / 2);
}

}  // namespace
}  // namespace tensormeta
