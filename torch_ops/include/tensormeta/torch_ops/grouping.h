// How the components of a nested tensor are arranged in levels.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tensormeta/meta/sym_int.h"

namespace tensormeta::torch {

// Groups within groups, down to the positions of components.
struct GroupTree {
  std::vector<GroupTree> children;
  // Of a leaf.
  int64_t component = 0;
};

class Grouping {
 public:
  // Every group of a level has as many members. The counts may be symbolic.
  explicit Grouping(SymInts counts) : counts_(counts.begin(), counts.end()) {}
  // The arrangement of the first `depth` levels of `tree`. Adds its leaves to `components`.
  static Grouping Of(const GroupTree& tree, int64_t depth, std::vector<int64_t>& components);

  int64_t depth() const { return std::ssize(counts_); }
  // Of components.
  SymInt count() const;
  bool is_regular() const { return members_ == nullptr; }
  // Of a regular grouping.
  SymInts counts() const { return counts_; }
  // How many members the groups of a level have, unless they differ.
  std::optional<SymInt> size(int64_t level) const;

  // These guard symbolic counts.
  GroupTree Tree() const;
  // Such as "[1][2]".
  std::string PathOf(int64_t component) const;

  // Whether they are the same. If so, the trace now requires it.
  bool Matches(const Grouping& other) const;

 private:
  using Members = std::vector<std::vector<int64_t>>;

  // -1 where groups differ.
  Shape counts_;
  // If any do: for each level, the number of members of each of its groups.
  std::shared_ptr<const Members> members_;
};

// Such as "[2, 3]", with * for an uneven level.
void AppendTo(std::string& out, const Grouping& grouping);

}  // namespace tensormeta::torch
