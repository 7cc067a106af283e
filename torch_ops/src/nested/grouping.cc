#include "tensormeta/torch_ops/grouping.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "tensormeta/meta/error.h"
#include "tensormeta/meta/tensor.h"

namespace tensormeta::torch {
namespace {

bool FindPath(const GroupTree& tree, int64_t levels, int64_t component, std::string& path) {
  if (levels == 0) return tree.component == component;
  for (size_t i = 0; i < tree.children.size(); ++i) {
    if (!FindPath(tree.children[i], levels - 1, component, path)) continue;
    path.insert(0, Text("[", i, "]"));
    return true;
  }
  return false;
}

}  // namespace

Grouping Grouping::Of(const GroupTree& tree, int64_t depth, std::vector<int64_t>& components) {
  Grouping grouping{SymInts()};
  Members members;
  std::vector<const GroupTree*> groups = {&tree};
  for (int64_t level = 0; level < depth; ++level) {
    std::vector<int64_t>& sizes = members.emplace_back();
    std::vector<const GroupTree*> next;
    for (const GroupTree* group : groups) {
      sizes.push_back(std::ssize(group->children));
      for (const GroupTree& child : group->children) next.push_back(&child);
    }
    const bool even = std::ranges::adjacent_find(sizes, std::not_equal_to()) == sizes.end();
    grouping.counts_.emplace_back(!even ? -1 : sizes.empty() ? 0 : sizes[0]);
    groups = std::move(next);
  }
  for (const GroupTree* leaf : groups) components.push_back(leaf->component);
  if (std::ranges::any_of(grouping.counts_, [](SymInt count) { return count.Is(-1); })) {
    grouping.members_ = std::make_shared<const Members>(std::move(members));
  }
  return grouping;
}

SymInt Grouping::count() const {
  if (is_regular()) return Product(counts_);
  return std::reduce(members_->back().begin(), members_->back().end());
}

std::optional<SymInt> Grouping::size(int64_t level) const {
  return counts_[level].Is(-1) ? std::nullopt : std::optional(counts_[level]);
}

GroupTree Grouping::Tree() const {
  GroupTree tree;
  std::vector<GroupTree*> groups = {&tree};
  for (int64_t level = 0; level < depth(); ++level) {
    const int64_t even = GuardInt(counts_[level]);
    std::vector<GroupTree*> next;
    for (size_t i = 0; i < groups.size(); ++i) {
      const int64_t size = is_regular() ? even : (*members_)[level][i];
      TM_CHECK_AS(kUnsupported, size <= kMaxOutputs - std::ssize(next),
                  "this op handles components one by one, and takes up to ", kMaxOutputs);
      groups[i]->children.resize(size);
      for (GroupTree& child : groups[i]->children) {
        child.component = std::ssize(next);
        next.push_back(&child);
      }
    }
    groups = std::move(next);
  }
  return tree;
}

std::string Grouping::PathOf(int64_t component) const {
  std::string path;
  FindPath(Tree(), depth(), component, path);
  return path;
}

bool Grouping::Matches(const Grouping& other) const {
  if (is_regular() != other.is_regular()) return false;
  return is_regular() ? Require(Equal(counts_, other.counts_)) : *members_ == *other.members_;
}

void AppendTo(std::string& out, const Grouping& grouping) {
  std::vector<std::string> sizes;
  sizes.reserve(grouping.depth());
  for (int64_t level = 0; level < grouping.depth(); ++level) {
    sizes.push_back(grouping.size(level) ? Text(*grouping.size(level)) : "*");
  }
  out += Text(sizes);
}

}  // namespace tensormeta::torch
