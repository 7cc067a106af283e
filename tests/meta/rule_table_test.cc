#include "meta/internal/rule_table.h"

#include <gmock/gmock.h>

namespace tensormeta {
namespace {

using ::testing::ElementsAre;

Tensor Same(const Tensor& a) { return a; }

extern const UnaryOp own, by_default, exempt, twice;
TM_FAMILY(ruled, Layer::kCustom);
TM_OP(own, Same, "own(a)");
TM_OP(by_default, Same, "by_default(a)");
TM_OP(exempt, Same, "exempt(a)");
TM_OP(twice, Same, "twice(a)");

bool Always(const OpBase& /*op*/) { return true; }
bool IsOwn(const OpBase& op) { return &op == &own; }

TM_RULE_TABLE(Costs, int, Always);
TM_RULE(Costs, 1, own);
TM_RULE(Costs, 2, this_family);
TM_NO_RULE(Costs, "it is free", exempt);

TM_RULE_TABLE(Faulty, int, IsOwn);
TM_RULE(Faulty, 1, twice);
TM_NO_RULE(Faulty, "it has none", twice);

TEST(RuleTable, AnOpsEntryComesBeforeItsFamilys) {
  EXPECT_EQ(*Costs().Find(own), 1);
  EXPECT_EQ(*Costs().Find(by_default), 2);
  EXPECT_EQ(Costs().Find(exempt), nullptr);
  EXPECT_EQ(Costs().WhyNone(exempt), "it is free");
  EXPECT_THAT(Costs().Faults(ruled_family.ops), ElementsAre());
}

TEST(RuleTable, AFormTakesItsPlainOpsRule) {
  const BoxedOp form(own, own.schema(), kMutates, [](Values args) { return args[0]; });
  EXPECT_EQ(*Costs().Find(form), 1);
}

TEST(RuleTable, ReportsMissingAndRepeatedEntries) {
  EXPECT_THAT(Faulty().Faults(ruled_family.ops),
              ElementsAre("Faulty has no entry for custom.own (family ruled)",
                          "Faulty has two entries for custom.twice (family ruled)"));
}

}  // namespace
}  // namespace tensormeta
