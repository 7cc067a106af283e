// The words in which the files in ops/ write OpInfos. See docs/writing-opinfos.md.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "tensormeta/meta/text.h"
#include "tensormeta/opinfo/opinfo.h"

namespace tensormeta::opinfo {

using enum ErrorKind;

// Text that is a literal or was composed with Text(). It must be used within its statement.
class Words {
 public:
  constexpr Words(const char* text) : text_(text) {}
  Words(const std::string& text) : text_(text.c_str()) {}

  const char* text() const { return text_; }

 private:
  const char* text_;
};

// Fills in one OpInfo.
class Entry {
 public:
  explicit Entry(OpInfo& info) : info_(&info) {}

  // Valid calls. One that is valid in only some dtypes is dropped from the others.
  Entry Samples(std::initializer_list<Words> calls) const;
  // Calls that may or may not be valid, on which the op must agree with eager.
  Entry Edges(std::initializer_list<Words> calls) const;
  // A call that raises `kind`, with `fragment` in its message.
  Entry Error(ErrorKind kind, Words call, Words fragment) const;

  // The dtypes to sweep, if not those that the op declares.
  Entry DTypes(DTypeSet dtypes) const;
  // The positions at which eager takes a number for a tensor.
  Entry Numbers(std::initializer_list<int> positions) const;
  // For a prim or clang op, the torch op that computes the same values from the same arguments.
  Entry Like(Words name) const;

  // Each result depends on one element of each operand, so the op is given any values at all.
  Entry Elementwise() const;

  // Multiplies the tolerances.
  Entry Tolerance(double factor) const;
  // The results must be eager's very values, with the signs of its zeros.
  Entry Exact() const;
  // These take positions among the results, and apply to all results if given none. Random ops
  // ignore values without being told.
  Entry IgnoreValues(std::initializer_list<int> results = {}) const;
  Entry UpToSign(std::initializer_list<int> results = {}) const;
  Entry UnlessTied(std::initializer_list<int> results = {}) const;

  // Excuses a known difference from eager in one check, on the cases that have every tag of
  // `condition`, such as "float16 empty". `call` is one of them, and a test fails if it agrees.
  Entry Waive(Words check, Words condition, Words call, Words reason) const;
  // Leaves out the cases that eager cannot run, or answers by processor. `condition` is tags, or
  // alternatives between bars: "near-miss | mixed empty".
  Entry Skip(Words condition, Words reason) const;

 private:
  Entry Compare(std::initializer_list<int> results, Comparison comparison) const;

  OpInfo* info_;
};

// The OpInfo of this name, which starts with no samples.
Entry Info(Words name);

// Calls Exact on each OpInfo of this file so far, as ops that only move elements deserve.
void AllExact();

// OpInfos that start with the samples and errors of a family. A domain is what may stand between a
// tensor's braces, and `rest` is further arguments, such as "p=2".
Entry Unary(Words name, Words domain = "", Words rest = "");
// Eager is taken to accept a number as the second operand.
Entry Binary(Words name, Words left_domain = "", Words right_domain = "", Words rest = "");
// Takes `dim=`, and may take several, none, or `keepdim=`.
Entry Reduction(Words name, Words domain = "", Words rest = "");
// Takes a tensor and then one dimension, as scans and softmax do.
Entry AlongDim(Words name, Words domain = "", Words rest = "");

}  // namespace tensormeta::opinfo

// Opens the body that defines a file's OpInfos. `name` is the file's stem.
#define TM_OPINFOS(name) void Define_##name()
